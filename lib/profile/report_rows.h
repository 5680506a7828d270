/* The rows of a time report, with their figures. See thresh-report(1). */
#ifndef PROFILE_REPORT_ROWS_H
#define PROFILE_REPORT_ROWS_H

#include "profile/over_ranks.h"
#include "profile/probe_gaps.h"

/* What the threshold applies to; in the order of RP_BY_CHOICES. */
enum rp_by { RP_BY_MAX, RP_BY_AVG };

#define RP_BY_CHOICES "max|avg"

struct rp_breakdown_options {
	double threshold; /* percent */
	int by;           /* enum rp_by */
	int depth;        /* 0 for any */
};

/* Amounts are in seconds for time, and shares in percent. */
struct rp_row {
	struct rp_frame frame;
	uint32_t node, depth;
	uint32_t parent; /* 1 + its index among the rows, or 0 */
	bool is_last;    /* of its siblings, hidden ones included */
	double average, max, share, kokkos, imbalance, remainder, kernel_rate;
	rp_sum calls, bytes; /* on the rank that has most */
	int64_t samples;     /* likewise */
	uint32_t shown_children;
	int64_t ranks;
	int32_t maxrank; /* or -1 if the input does not tell */
};

typedef RP_ARRAY(struct rp_row) rp_rows;

enum { RP_MOST_IMBALANCES = 10 };

/* A path whose maximum over ranks is above its average. */
struct rp_imbalance {
	struct rp_row row;
	bool is_own; /* the row's figures are without the path's children */
	bool in_mpi;
};

/* Times are in seconds. A rank is -1, and its figure 0, if the input does not tell. */
struct rp_time_summary {
	double average[RP_ACTIVITIES], share[RP_ACTIVITIES];
	double least, most; /* computing on one rank */
	int32_t least_rank, most_rank;
	double done_early; /* how long before the last rank the average one ends */
	int32_t last_rank;
	double sample_rate;           /* a second, or 0 */
	double unnamed;               /* the average in sampled functions that have no symbol */
	struct rp_str unnamed_module; /* which has most of that; escaped */
	bool has_functions;           /* from any sampling profiler */
	bool has_threads;             /* so a rank's time may be more than the run's */
};

struct rp_breakdown {
	struct rp_str metric, unit; /* escaped */
	bool is_time;
	double total;
	int64_t ranks;
	const struct rp_tree *paths; /* of the top-down rows */
	const struct rp_stats *stats;
	uint32_t metric_index;

	rp_rows rows[RP_DIRECTIONS]; /* each before its children, the costliest first */
	bool has_callers;            /* the bottom-up rows account for all the cost */

	struct rp_row outside; /* the cost in no path; its max is 0 if it is not worth a row */

	RP_ARRAY(struct rp_imbalance) imbalances; /* work, and then MPI calls; largest loss first */
	bool has_summary;                         /* the metric is time */
	struct rp_time_summary summary;

	RP_ARRAY(uint32_t) unfinished; /* the innermost paths that were left open */
	struct rp_rank_status rank_status;
	struct rp_rankset missing;
	struct rp_probe_gaps gaps;
};

/* Breaks down one metric of a reduced PROFILE, which must outlive the result. */
void rp_breakdown_build(struct rp_breakdown *breakdown, const struct rp_profile *profile,
                        uint32_t metric, const struct rp_breakdown_options *options);
void rp_breakdown_free(struct rp_breakdown *breakdown);

/* The samples a second with which trace-run measured the run; of several rates, the lowest. Or 0.
 */
double rp_sample_rate(const struct rp_profile *profile);

/* Whether frames of this type are Kokkos kernels, copies or fences. */
bool rp_type_is_kokkos(struct rp_str type);

#endif
