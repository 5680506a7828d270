/* A hash index over cells, looked up in batches. */
#include "profile/cost_table.h"
#include "base/hashtable.h"

void
rp_adder_start(struct rp_adder *adder)
{
	*adder = (struct rp_adder){.index = rp_index_create()};
}

static inline uint32_t
hash_of(struct rp_cell_key key)
{
	return (uint32_t)rp_mix((uint64_t)key.node << 32 | key.thread,
	                        (uint64_t)key.metric << 1 | key.has_rare_counts);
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

static void
add(struct rp_adder *adder, const struct rp_cell *cost, uint32_t hash)
{
	struct rp_index_slot *slot =
	    rp_index_seek(&adder->index, adder->cells.v, sizeof(*cost), RP_KEY(cost->key), hash);

	if (slot->number && merge(&adder->cells.v[slot->number - 1], cost))
		return;
	rp_index_fill(&adder->index, slot, hash, adder->cells.n);
	*RP_PUSH(adder->cells) = *cost;
}

/* Prefetches the slots, then the cells that they most likely point to, and only then adds. */
void
rp_adder_flush(struct rp_adder *adder)
{
	const struct rp_index *index = &adder->index;
	uint32_t hashes[RP_CELL_BATCH], likely[RP_CELL_BATCH];
	size_t count = adder->waiting;

	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_of(adder->batch[i].key);
		__builtin_prefetch(rp_index_home(index, hashes[i]));
	}
	for (size_t i = 0; i < count; i++) {
		bool is_displaced = rp_index_home(index, hashes[i])->hash != hashes[i];

		if ((likely[i] = rp_index_home(index, hashes[i] + is_displaced)->number)) {
			__builtin_prefetch(&adder->cells.v[likely[i] - 1].key);
			__builtin_prefetch(&adder->cells.v[likely[i] - 1].bytes);
		}
	}
	for (size_t i = 0; i < count; i++) {
		const struct rp_cell *cost = &adder->batch[i];
		struct rp_cell *cells = adder->cells.v;

		if (!likely[i] ||
		    memcmp(&cells[likely[i] - 1].key, &cost->key, sizeof(cost->key)) != 0 ||
		    !merge(&cells[likely[i] - 1], cost))
			add(adder, cost, hashes[i]);
	}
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
