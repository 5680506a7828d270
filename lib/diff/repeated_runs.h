/*
 * What repeated runs say about each path: a figure before and after, and the chance that noise
 * explains the difference. There are two ways to look, and each sees what the other misses.
 */
#ifndef DIFF_REPEATED_RUNS_H
#define DIFF_REPEATED_RUNS_H

#include "diff/runs.h"

enum rp_view {
	/* The median of the runs' figures. It sees a slow rank that is another in each run. */
	RP_BY_RUN,
	/* The maximum of the ranks' medians. It sees one rank through the noise of many. */
	RP_BY_RANK,
	RP_VIEWS
};

struct rp_before_after {
	double was, now;
	int32_t rank; /* that of now or, if that is 0, of was; or -1 */
};

struct rp_repeated_runs;

/* RUNS must outlive the result. */
struct rp_repeated_runs *rp_repeated_runs_gather(const struct rp_runs *runs);
void rp_repeated_runs_destroy(struct rp_repeated_runs *repeats);

/* How many of the views these runs allow. RP_BY_RANK has only RP_TOTAL and RP_OWN. */
int rp_repeated_runs_views(const struct rp_repeated_runs *repeats);

struct rp_before_after rp_repeated_runs_figure(const struct rp_repeated_runs *repeats,
                                               uint32_t node, enum rp_measure figure,
                                               enum rp_view view);

/* The values behind a values, one a run, for the rank test. Valid until the next call. */
const double *rp_repeated_runs_series(const struct rp_repeated_runs *repeats, uint32_t node,
                                      enum rp_measure figure, enum rp_view view);

/* The work of the rank on which it grew most or, if the runs do not tell, its maximum. */
struct rp_before_after rp_repeated_runs_growth(const struct rp_repeated_runs *repeats,
                                               uint32_t node);

#endif
