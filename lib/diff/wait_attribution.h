/* Telling an MPI call that only waits longer from one that got slower. */
#ifndef DIFF_WAIT_ATTRIBUTION_H
#define DIFF_WAIT_ATTRIBUTION_H

#include "diff/comparison.h"

/*
 * Once all paths have been judged: marks the MPI calls that are worse because of work elsewhere,
 * ignores those that wait only for what the limits allow, and names work that was not yet blamed.
 */
void rp_find_waiting(struct rp_comparison *comparison, const struct rp_repeated_runs *repeats,
                     const struct rp_limits *limits);

#endif
