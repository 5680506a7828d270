/* The distinct ids of a stream: what normalize.c collects, and nodes.c and numbers.c decide on. */
#ifndef NORMALIZE_DISTINCT_IDS_H
#define NORMALIZE_DISTINCT_IDS_H

#include <rankpipe/id.h>

#include "base/alloc.h"

struct rp_distinct_id {
	struct rp_id id;    /* becomes the normal id */
	bool has_proc;      /* a proc record is spelt so */
	struct rp_str host; /* the smallest that those name */
	uint64_t pid;

	/* The result. The ranks of a set may lie on several nodes: then an id for each, with tabs.
	 */
	struct rp_str normal;
};

/* Numbers each part below the node that is "?". */
void rp_number_parts(struct rp_distinct_id **spellings, size_t count);

/* Decides on nodes, warns of ranks that had several, and fills `normal` with text in ARENA. */
void rp_place_on_nodes(struct rp_distinct_id **spellings, size_t count, struct rp_arena *arena);

#endif
