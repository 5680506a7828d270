/*
 * The distinct ids of a stream. normalize.c collects them, and assign_nodes.c and assign_numbers.c
 * work out their normal form.
 */
#ifndef NORMALIZE_DISTINCT_IDS_H
#define NORMALIZE_DISTINCT_IDS_H

#include <rankpipe/id.h>

#include "base/alloc.h"

struct rp_distinct_id {
	struct rp_id id;    /* becomes the normal id */
	bool has_proc;      /* a proc record has this id */
	struct rp_str host; /* the first in byte order that those records name */
	uint64_t pid;

	/*
	 * The result. If a rank set spans several nodes, it has an id for each, separated by tabs.
	 */
	struct rp_str normal;
};

/* Numbers each part below the node that is "?". */
void rp_number_parts(struct rp_distinct_id **spellings, size_t count);

/* Decides on nodes, warns of ranks that had several, and fills `normal` with text in ARENA. */
void rp_place_on_nodes(struct rp_distinct_id **spellings, size_t count, struct rp_arena *arena);

#endif
