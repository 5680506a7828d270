/* A call tree as nested boxes, of which there is a fixed most. See trace-plot(1). */
#ifndef PLOT_FLAME_DATA_H
#define PLOT_FLAME_DATA_H

#include "diff/read_records.h"
#include "profile/report_rows.h"

enum { RP_MOST_BOXES = 3000 };

/* Amounts are in seconds for time. */
struct rp_box {
	struct rp_frame frame;
	uint32_t node, depth, parent; /* the parent's index; the root's is 0 */
	double x, width;              /* as shares of the root's */
	double amount;                /* the average over ranks; in a comparison, the value now */
	double most;  /* the maximum; in a comparison, the larger of now and before */
	int32_t rank; /* that has the maximum, or -1 */

	double own;       /* the average without the path's children */
	double imbalance; /* percent */
	int64_t ranks;    /* that have the path, or 0 if only its children have records */
	rp_sum calls;

	double was; /* these two only in a comparison */
	struct rp_str verdict;
};

struct rp_flame {
	RP_ARRAY(struct rp_box) boxes; /* each before its children; the first is the whole run */
	size_t left_out;               /* the smallest, for lack of room */
	uint32_t depth;
	const struct rp_tree *paths;
	bool is_comparison, is_time;
	bool has_verdicts; /* trace-diff judged the comparison */
	struct rp_str metric, unit;
};

/* What the flame is made from must outlive it. The caller frees its boxes. */
void rp_flame_of_breakdown(struct rp_flame *flame, const struct rp_breakdown *breakdown,
                           const struct rp_stat *whole_run);
void rp_flame_of_changes(struct rp_flame *flame, const struct rp_changes *changes,
                         const struct rp_breakdown_options *options);

/* The index of the box of NODE, or else that of its nearest caller that has one. */
size_t rp_flame_find_box(const struct rp_flame *flame, uint32_t node);

#endif
