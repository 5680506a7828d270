/* The costliest paths of each rank, in a fixed number of columns. See trace-plot(1). */
#ifndef PLOT_HEATMAP_DATA_H
#define PLOT_HEATMAP_DATA_H

#include "profile/report_rows.h"

enum { RP_MOST_HEAT_ROWS = 24 };

/* Above the median a rank counts as this many times as far, so that idle ones hide no slow one. */
enum { RP_SLOW_WEIGHT = 4 };

/* Amounts are in seconds for time. */
struct rp_heat_cell {
	double amount;
	int32_t rank;
};

struct rp_heat_row {
	enum { RP_WHOLE_RUN, RP_OUTSIDE_MPI, RP_OWN_COST, RP_WITH_CALLEES } kind;
	uint32_t node;
	bool has_callees;
	double average, median;
	struct rp_heat_cell farthest; /* from the median */
	struct rp_heat_cell *cells;   /* for each column, its rank that is farthest */
};

struct rp_rank_range {
	int32_t first, last;
	struct rp_str host; /* escaped */
};

struct rp_heatmap {
	const struct rp_tree *tree;
	RP_ARRAY(struct rp_heat_row) rows;    /* one for all paths, then the costliest first */
	RP_ARRAY(struct rp_interval) columns; /* of the ranks that have cost; none without those */
	RP_ARRAY(struct rp_rank_range) hosts; /* ascending */
	bool has_several_hosts;
	int64_t ranks, per_column;
	double full_scale; /* the largest distance from a median, or more if that is small */
	struct rp_arena names;
};

/* PROFILE is reduced, and BREAKDOWN is that of its METRIC with OPTIONS. Both must outlive the map.
 */
void rp_heatmap_build(struct rp_heatmap *map, const struct rp_profile *profile, uint32_t metric,
                      const struct rp_breakdown *breakdown,
                      const struct rp_breakdown_options *options, size_t most_columns);
void rp_heatmap_free(struct rp_heatmap *map);

/* The rank's host, or else its node, as escaped text; or nothing. */
struct rp_str rp_heatmap_host(const struct rp_heatmap *map, int32_t rank);

#endif
