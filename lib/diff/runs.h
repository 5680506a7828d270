/* The runs of a comparison, with their costs on one tree of paths. */
#ifndef DIFF_RUNS_H
#define DIFF_RUNS_H

#include "profile/report_rows.h"

enum rp_run_side { RP_BASE, RP_NEW, RP_SIDES };

/* What is known of a path's cost. The first two follow --by; the others are always of one rank. */
enum rp_measure {
	RP_TOTAL,
	RP_OWN,   /* without children */
	RP_WORK,  /* without MPI calls, as far as the records tell */
	RP_LEAST, /* the total on the rank where it is least */
	RP_FIGURES,
	RP_FIGURES_OF_RANK = RP_LEAST
};

struct rp_cost {
	double amount[RP_FIGURES];
	double average;                   /* of the total over all ranks, whatever --by says */
	int32_t rank[RP_FIGURES_OF_RANK]; /* -1 if unknown or an average */
	bool present, lacks_own;
};

struct rp_rank_cost {
	uint32_t node;
	double amount[RP_FIGURES_OF_RANK];
};

/* Ranks whose costs are the same: that many of the run's rank_costs. */
struct rp_equal_ranks {
	struct rp_rankset ranks;
	size_t first, count;
};

struct rp_run {
	const char *name;
	double length; /* what shares of the run refer to */
	struct rp_rankset ranks;
	RP_ARRAY(struct rp_cost) costs; /* by node; see rp_run_cost */
	RP_ARRAY(struct rp_equal_ranks) classes;
	RP_ARRAY(struct rp_rank_cost) rank_costs;

	double sample_rate;       /* a second, or 0 */
	bool has_functions;       /* in its paths, from any profiler */
	struct rp_rankset exited; /* without MPI_Finalize, though the probe would have seen it */
	struct rp_probe_gaps gaps;
	bool has_procs, has_stats, finalized, left_in_mpi;
};

struct rp_runs_options {
	const char *metric;
	int by;         /* enum rp_by */
	int places;     /* enum rp_places */
	bool any_ranks; /* the runs are meant to differ in their number of ranks */
};

struct rp_runs {
	struct rp_runs_options options;
	struct rp_tree *paths;
	RP_ARRAY(struct rp_run) all; /* those of the baseline first */
	size_t count[RP_SIDES];
	struct rp_buf unit;       /* escaped */
	struct rp_table *metrics; /* the escaped names of all that the runs have, as keys */
	char *chosen_metric;      /* that of the first run, if the options left it open */
	bool is_time, is_count;
	double sample_rate; /* the lowest, if the runs are compared by sampled functions; else 0 */
	bool hides_functions; /* only some runs have them, so they were taken out */
	bool by_rank;         /* all runs have the same ranks, and each rank's costs */
	bool incomplete;      /* but --partial was given */
};

/* Zeroed if the run lacks the path. */
static inline const struct rp_cost *
rp_run_cost(const struct rp_run *run, uint32_t node)
{
	static const struct rp_cost none;

	return node < run->costs.n ? &run->costs.v[node] : &none;
}

/* Whether the probe could not record all of some run. */
static inline bool
rp_runs_have_gaps(const struct rp_runs *runs)
{
	for (size_t i = 0; i < runs->all.n; i++)
		if (rp_probe_gaps_any(&runs->all.v[i].gaps))
			return true;
	return false;
}

/* The first run of a side. */
static inline const struct rp_run *
rp_runs_of(const struct rp_runs *runs, enum rp_run_side side)
{
	return runs->all.v + (side == RP_NEW ? runs->count[RP_BASE] : 0);
}

#endif
