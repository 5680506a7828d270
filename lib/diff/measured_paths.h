/* Compares sampled runs with unsampled ones at the level they share: regions, kernels and MPI
 * calls. */
#ifndef DIFF_MEASURED_PATHS_H
#define DIFF_MEASURED_PATHS_H

#include "diff/runs.h"

/* Takes the function frames out of all paths, and gives their time to their callers. */
void rp_keep_measured_paths(struct rp_runs *runs);

#endif
