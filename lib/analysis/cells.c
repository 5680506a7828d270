#include <rankpipe/record.h>

#include "analysis/cells.h"
#include "base/table.h"

void
rp_adder_start(struct rp_adder *adder)
{
	*adder = (struct rp_adder){.index = rp_index_create()};
}

static inline uint32_t
hash_of(struct rp_cell_key key)
{
	return (uint32_t)rp_mix((uint64_t)key.node << 32 | key.thread, key.metric);
}

/* Fails if a sum might not fit. */
static inline bool
merge(struct rp_cell *cell, const struct rp_cell *cost)
{
	if ((cell->amount | cell->calls | cell->bytes | cost->amount) > INT64_MAX)
		return false;
	cell->amount = cost->key.kind == RP_PROC ? RP_MAX(cell->amount, cost->amount)
	                                         : cell->amount + cost->amount;
	cell->calls += cost->calls;
	cell->bytes += cost->bytes;
	return true;
}

static inline void
add(struct rp_adder *adder, const struct rp_cell *cost, uint32_t hash)
{
	struct rp_index_slot *slot =
	    rp_index_seek(&adder->index, adder->cells.v, sizeof(*cost), RP_KEY(cost->key), hash);

	if (slot->number && merge(&adder->cells.v[slot->number - 1], cost))
		return;
	rp_index_fill(&adder->index, slot, hash, adder->cells.n);
	*RP_PUSH(adder->cells) = *cost;
}

void
rp_adder_flush(struct rp_adder *adder)
{
	uint32_t hashes[RP_CELL_BATCH];
	size_t count = adder->waiting;

	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_of(adder->batch[i].key);
		__builtin_prefetch(rp_index_home(&adder->index, hashes[i]));
	}
	for (size_t i = 0; adder->cells.n && i < count; i++) {
		bool is_displaced = rp_index_home(&adder->index, hashes[i])->hash != hashes[i];
		uint32_t number = rp_index_home(&adder->index, hashes[i] + is_displaced)->number;
		const struct rp_cell *likely = &adder->cells.v[number - (number > 0)];

		__builtin_prefetch(&likely->key);
		__builtin_prefetch(&likely->bytes);
	}
	for (size_t i = 0; i < count; i++)
		add(adder, &adder->batch[i], hashes[i]);
	adder->waiting = 0;
}

void
rp_adder_finish(struct rp_adder *adder, rp_cells *all)
{
	rp_cells own;

	rp_adder_flush(adder);
	rp_index_free(&adder->index);
	own = adder->cells;
	if (own.n > all->n) {
		own = *all;
		*all = adder->cells;
	}
	for (size_t i = 0; i < own.n; i++)
		*RP_PUSH(*all) = own.v[i];
	free(own.v);
}
