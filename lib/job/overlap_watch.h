/*
 * Detects, while costs are read, overlapping spans that make a total too high. It is far cheaper
 * than trace-stat's check, but may miss some: each worker sees only its own blocks.
 */
#ifndef JOB_OVERLAP_WATCH_H
#define JOB_OVERLAP_WATCH_H

#include <rankpipe/reader.h>

#include "base/alloc.h"
#include "job/time_range.h"

/* The last span of one thread at each depth. Start zeroed; release it with free(last). */
struct rp_overlap_watch {
	struct rp_time_range *last;
	uint32_t count;
};

static inline bool
rp_ends_inside(struct rp_time_range a, struct rp_time_range b)
{
	return (a.end > b.start) & (a.end < b.end);
}

/* Whether SPAN overlaps the last span at its DEPTH (at least 1), or a child outlasts its parent. */
static inline bool
rp_overlap_watch_see(struct rp_overlap_watch *watch, struct rp_time_range span, uint32_t depth)
{
	struct rp_time_range *last;
	bool overlaps;

	if (depth + 2 > watch->count) {
		watch->last = rp_resize(watch->last, depth + 2, sizeof(*watch->last));
		while (watch->count < depth + 2)
			watch->last[watch->count++] = (struct rp_time_range){INT64_MIN, INT64_MIN};
	}
	last = &watch->last[depth];
	if (span.end == span.start)
		return false;
	overlaps = (span.start < last->end) & (last->start < span.end);
	overlaps |= rp_ends_inside(last[-1], span);
	overlaps |= rp_ends_inside(span, last[1]);
	*last = span;
	return overlaps;
}

/* PLACE is the line of the first such span. */
void rp_warn_of_overlap(struct rp_place place);

#endif
