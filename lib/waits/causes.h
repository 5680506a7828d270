/* Groups the costs of single ranks and paths into the few causes that a report names. */
#ifndef WAITS_CAUSES_H
#define WAITS_CAUSES_H

#include "waits/path_costs.h"

/*
 * Fills CAUSES with the groups of COSTS that have at least LEAST of a METRIC, largest first. Sets
 * each cost's member "cause".
 */
void rp_find_causes(rp_wait_causes *causes, struct rp_table *costs, enum rp_wait_metric metric,
                    const struct rp_tree *paths, double least);

#endif
