/*
 * The call paths of one thread's intervals, from their times alone, as trace viewers nest them.
 * Intervals must come by start, longer first. A zeroed rp_nesting is empty.
 */
#ifndef CALLTREE_NEST_BY_TIME_H
#define CALLTREE_NEST_BY_TIME_H

#include <stdint.h>

#include <rankpipe/buf.h>

#include "base/alloc.h"

struct rp_nest {
	int64_t end;
	size_t from, to; /* its path in the text */
};

struct rp_nesting {
	RP_ARRAY(struct rp_nest) open;
	struct rp_buf text;
};

void rp_nesting_free(struct rp_nesting *nesting);

/*
 * Adds an interval and returns its path: FRAME under the latest interval that fully contains it. An
 * interval of length 0 contains nothing. The path is valid until the next call.
 */
struct rp_str rp_nesting_add(struct rp_nesting *nesting, int64_t start, int64_t end,
                             struct rp_str frame);

/* Changes the path of the interval just added, and so of those inside it, to PATH. */
void rp_nesting_correct(struct rp_nesting *nesting, struct rp_str path);

#endif
