/*
 * Finds spans of one thread that overlap without nesting. It keeps a few times for each depth, so
 * spans may come in order of their end or of their start. It never reports a false overlap. In
 * sorted input it finds all overlaps between siblings, and between a parent and its children.
 */
#ifndef CHECK_SPAN_OVERLAP_H
#define CHECK_SPAN_OVERLAP_H

#include "job/time_range.h"

/* Of the spans of one depth: the first since the last one above, and the one that ends last. */
struct rp_level {
	struct rp_time_range first, last;
	bool has_first;
};

/* A zeroed one is ready for use; release it with free(levels). */
struct rp_overlaps {
	struct rp_level *levels;
	size_t count;
};

void rp_overlaps_deepen(struct rp_overlaps *seen, size_t count);

static inline bool
rp_spans_meet(struct rp_time_range a, struct rp_time_range b)
{
	return RP_MAX(a.start, b.start) < RP_MIN(a.end, b.end);
}

static inline bool
rp_sticks_out(struct rp_time_range child, struct rp_time_range parent)
{
	return (child.start < parent.start || child.end > parent.end) &&
	       rp_spans_meet(child, parent);
}

/* Takes the next SPAN, whose DEPTH is at least 1. Returns whether it overlaps an earlier one. */
static inline bool
rp_overlaps_see(struct rp_overlaps *seen, struct rp_time_range span, size_t depth)
{
	struct rp_level *level;
	bool overlaps;

	if (depth + 2 > seen->count)
		rp_overlaps_deepen(seen, depth + 2);
	level = &seen->levels[depth];
	overlaps = rp_spans_meet(span, level->last) || rp_sticks_out(span, level[-1].last) ||
	           rp_sticks_out(level[1].last, span) || rp_sticks_out(level[1].first, span);
	level[1].has_first = false;
	if (!level->has_first)
		level->first = span;
	level->has_first = true;
	if (span.end > span.start &&
	    (span.end > level->last.end || level->last.end == level->last.start))
		level->last = span;
	return overlaps;
}

#endif
