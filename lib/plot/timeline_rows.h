/* Which threads a timeline shows. */
#ifndef PLOT_TIMELINE_ROWS_H
#define PLOT_TIMELINE_ROWS_H

#include "job/time_range.h"
#include "profile/profile.h"

/* It stands for the threads from FIRST to LAST, and shows the one that is least like all others. */
struct rp_line {
	const struct rp_thread *thread, *first, *last;
	double oddness;
};

#define RP_NO_LINE UINT32_MAX

enum { RP_MOST_ODD_LINES = 4 };

struct rp_lines {
	RP_ARRAY(struct rp_line) all; /* in id order */
	size_t threads, per_line;
	size_t idle; /* threads that are left out */
	struct rp_rankset idle_ranks;
	uint32_t odd[RP_MOST_ODD_LINES], odd_count; /* lines far from the rest, the oddest first */
	uint32_t *line_of; /* by a thread's index among the profile's identities */
	uint32_t *holders; /* by node: how many of the threads have it */
};

/* Makes at most MOST lines of the threads that have spans or samples. */
void rp_lines_choose(struct rp_lines *lines, const struct rp_profile *profile,
                     const struct rp_extent *extent, size_t most, bool with_idle);
void rp_lines_free(struct rp_lines *lines);

/* What people call a part of an id: its logical number, or else its physical one. */
static inline rp_sum
rp_part_number(struct rp_id_part part)
{
	if (part.logical != RP_UNNUMBERED)
		return part.logical;
	return part.negative ? (rp_sum)(int64_t)part.physical : (rp_sum)part.physical;
}

#endif
