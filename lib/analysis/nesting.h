/*
 * Finds spans of one thread that overlap without one holding the other. It keeps a few times for
 * each depth, so it sees spans as they end or as they begin. What it reports is always an overlap;
 * in sorted input it misses none between siblings, or between a parent and its children.
 */
#ifndef ANALYSIS_NESTING_H
#define ANALYSIS_NESTING_H

#include <stdint.h>

#include "base/alloc.h"

struct rp_stretch {
	int64_t start, end;
};

/* Of the spans of one depth: the first since the last one above, and the one that ends last. */
struct rp_level {
	struct rp_stretch first, last;
	bool has_first;
};

/* Zeroed, it has seen nothing; free(levels) ends it. */
struct rp_nesting {
	struct rp_level *levels;
	size_t count;
};

void rp_nesting_deepen(struct rp_nesting *nesting, size_t count);

static inline bool
rp_stretches_meet(struct rp_stretch a, struct rp_stretch b)
{
	return RP_MAX(a.start, b.start) < RP_MIN(a.end, b.end);
}

static inline bool
rp_sticks_out(struct rp_stretch child, struct rp_stretch parent)
{
	return rp_stretches_meet(child, parent) &&
	       (child.start < parent.start || child.end > parent.end);
}

/* Takes the next SPAN, whose DEPTH is at least 1. Returns whether it overlaps an earlier one. */
static inline bool
rp_nesting_see(struct rp_nesting *nesting, struct rp_stretch span, size_t depth)
{
	struct rp_level *level;
	bool overlaps;

	if (depth + 2 > nesting->count)
		rp_nesting_deepen(nesting, depth + 2);
	level = &nesting->levels[depth];
	overlaps = rp_stretches_meet(span, level->last) || rp_sticks_out(span, level[-1].last) ||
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

/* The number of frames in PATH, at least 1. Reads up to 7 bytes past it, as a record allows. */
size_t rp_nesting_depth(struct rp_str path);

#endif
