/* The functions, lines and calls with the largest own cost. */
#ifndef PROFILE_HOT_SPOTS_H
#define PROFILE_HOT_SPOTS_H

#include "profile/report_rows.h"

enum { RP_MOST_HOT_FRAMES = 12 };

struct rp_hot_spot {
	const struct rp_row *row;
	/* From its usual caller, if it has one, to where the cost arose. The whole run has none. */
	struct rp_frame frames[RP_MOST_HOT_FRAMES];
	size_t depth;
};

typedef RP_ARRAY(struct rp_hot_spot) rp_hot_spots;

/*
 * Sorted by average cost. Time in MPI, in a system library or in waiting is listed for each of the
 * user's functions that caused it. BREAKDOWN must outlive the array, which the caller frees.
 */
rp_hot_spots rp_hot_spots_find(const struct rp_breakdown *breakdown);

#endif
