/* Turns the profile of one run into the figures that are compared. */
#ifndef DIFF_RUN_COSTS_H
#define DIFF_RUN_COSTS_H

#include "diff/runs.h"

/* Reduces PROFILE, and fills in the costs of RUN. On failure, prints an error and returns false. */
bool rp_run_measure(struct rp_runs *runs, struct rp_run *run, struct rp_profile *profile,
                    struct rp_intake *intake);

#endif
