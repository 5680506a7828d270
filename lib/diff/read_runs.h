/* Reads the runs that are to be compared. */
#ifndef DIFF_READ_RUNS_H
#define DIFF_READ_RUNS_H

#include "diff/runs.h"

typedef RP_ARRAY(char *) rp_run_names;

/*
 * Reads each of NAMES, at least one, as a run. Fails on one that is empty or, unless the intake
 * accepts that, incomplete. The caller frees RUNS either way.
 */
bool rp_runs_read(struct rp_runs *runs, const rp_run_names names[RP_SIDES],
                  const struct rp_runs_options *options, struct rp_intake *intake);
void rp_runs_free(struct rp_runs *runs);

#endif
