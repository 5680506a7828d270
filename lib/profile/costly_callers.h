/* Builds only the part of the bottom-up tree that a report with a threshold can show. */
#ifndef PROFILE_COSTLY_CALLERS_H
#define PROFILE_COSTLY_CALLERS_H

#include "profile/stats.h"

/*
 * STATS must have the top-down rows of one metric. For each top-down node, sets REVERSED to the
 * bottom-up node of its path, as far as that may reach THRESHOLD percent by maximum or by average.
 */
void rp_reverse_costly_paths(uint32_t *reversed, struct rp_stats *stats, uint32_t metric,
                             double threshold);

#endif
