/* Adding up costs by thread, metric, kind and path. */
#ifndef PROFILE_COST_TABLE_H
#define PROFILE_COST_TABLE_H

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "base/hashindex.h"

/* A sum of records. A key has several cells if workers shared it, or if one was too narrow. */
struct rp_cell {
	struct rp_cell_key {
		uint32_t thread, node, metric;
		uint16_t kind;
		bool open;
		bool has_rare_counts; /* the second of each pair below */
	} key;
	uint64_t amount; /* of proc records, the largest */
	union {
		uint64_t calls, samples;
	};
	union {
		uint64_t bytes, sent;
	};
	uint32_t block, line; /* of the first record */
};

typedef RP_ARRAY(struct rp_cell) rp_cells;

/* Whether two cells of a thread have one metric, and are both or neither of proc records. */
static inline bool
rp_cells_belong_together(const struct rp_cell *a, const struct rp_cell *b)
{
	return a->key.metric == b->key.metric &&
	       (a->key.kind == RP_PROC) == (b->key.kind == RP_PROC);
}

enum { RP_CELL_BATCH = 64 };

/*
 * The cells of a large job do not fit the processor's cache. So costs wait until there is a batch
 * of them, whose cells can all be fetched at once.
 */
struct rp_adder {
	rp_cells cells; /* in order of arrival */
	struct rp_index index;
	size_t waiting;
	struct rp_cell batch[RP_CELL_BATCH];
};

void rp_adder_start(struct rp_adder *adder);

/* Adds what is waiting to the cells. */
void rp_adder_flush(struct rp_adder *adder);

/* Ends the adder, and moves its cells to ALL. */
void rp_adder_finish(struct rp_adder *adder, rp_cells *all);

static inline void
rp_adder_add(struct rp_adder *adder, struct rp_cell cost)
{
	if (adder->waiting == RP_CELL_BATCH)
		rp_adder_flush(adder);
	adder->batch[adder->waiting++] = cost;
}

#endif
