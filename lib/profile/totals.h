/* The costs of one thread or rank, for the few nodes of a call tree that it has. */
#ifndef PROFILE_TOTALS_H
#define PROFILE_TOTALS_H

#include <rankpipe/tree.h>

#include "base/alloc.h"

struct rp_total {
	rp_sum self, total; /* without and with children */
	rp_sum calls, bytes;
	uint64_t sent, samples; /* these stop at UINT64_MAX */
	uint64_t sampled;       /* the least that self can be: the time of samples among spans */
	uint32_t node;
	uint32_t parent; /* its index among the totals */
	bool open, recorded;
};

/* Zeroed, it is empty. Otherwise the root is first, and each node comes after its parent. */
struct rp_totals {
	struct rp_total *v;
	size_t n, capacity;
	uint32_t *number; /* by node: 1 + its index, or 0 */
	size_t nodes;
};

/* NULL if NODE is not among them. */
static inline struct rp_total *
rp_totals_find(const struct rp_totals *totals, uint32_t node)
{
	return node < totals->nodes && totals->number[node] ? &totals->v[totals->number[node] - 1]
	                                                    : NULL;
}

struct rp_total *rp_totals_add_node(struct rp_totals *totals, const struct rp_tree *tree,
                                    uint32_t node);

/* The totals of NODE, which is added with its ancestors if need be. Valid until the next call. */
static inline struct rp_total *
rp_totals_put(struct rp_totals *totals, const struct rp_tree *tree, uint32_t node)
{
	struct rp_total *found = rp_totals_find(totals, node);

	return found ? found : rp_totals_add_node(totals, tree, node);
}

static inline void
rp_count_add(uint64_t *count, uint64_t more)
{
	if (__builtin_add_overflow(*count, more, count))
		*count = UINT64_MAX;
}

/* Before summing up spans: scales the samples that were taken in a span to its exact own time. */
void rp_totals_fit_samples(struct rp_totals *totals);

/*
 * Computes each total from the self costs. If SELF_HAS_CHILDREN, as for spans, first subtracts the
 * children from each self cost.
 */
void rp_totals_sum_up(struct rp_totals *totals, bool self_has_children);

void rp_totals_clear(struct rp_totals *totals);
void rp_totals_free(struct rp_totals *totals);

#endif
