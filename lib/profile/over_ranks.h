/* Reduces the threads of a profile to its stats. */
#ifndef PROFILE_OVER_RANKS_H
#define PROFILE_OVER_RANKS_H

#include "profile/per_thread.h"

/* Adds the profile's threads to its stats. Fails if a rank would be counted twice in a path. */
bool rp_profile_reduce(struct rp_profile *profile);

/*
 * The same for a report of one metric. If there are many paths, the bottom-up tree gets only the
 * rows that may reach THRESHOLD percent, and the profile's has_few_callers is set.
 */
bool rp_profile_reduce_above(struct rp_profile *profile, double threshold);

/*
 * The same without the bottom-up tree. Calls VISIT for each metric of each set of ranks that have
 * the same records, with their threads summed in TOTALS.
 */
typedef void rp_rank_visitor(void *context, const struct rp_rankset *ranks, uint32_t metric,
                             const struct rp_totals *totals);
bool rp_profile_reduce_down(struct rp_profile *profile, rp_rank_visitor *visit, void *context);

#endif
