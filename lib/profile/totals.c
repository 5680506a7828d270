/*
 * Stores totals in a dense array with an index by node, so that memory grows only with the nodes
 * used.
 */
#include "profile/totals.h"

struct rp_total *
rp_totals_add_node(struct rp_totals *totals, const struct rp_tree *tree, uint32_t node)
{
	size_t first = totals->n, end = first;

	if (node >= totals->nodes) {
		size_t nodes = RP_MAX(rp_tree_size(tree), 2 * totals->nodes);

		totals->number = rp_resize(totals->number, nodes, sizeof(*totals->number));
		memset(totals->number + totals->nodes, 0,
		       (nodes - totals->nodes) * sizeof(*totals->number));
		totals->nodes = nodes;
	}
	for (uint32_t up = node; !totals->number[up]; up = rp_tree_parent(tree, up)) {
		totals->number[up] =
		    UINT32_MAX; /* This ends the loop at the root, its own parent. */
		(void)RP_PUSH(*totals);
		end++;
	}
	for (size_t i = end; i-- > first;) {
		uint32_t parent = rp_tree_parent(tree, node);

		totals->number[node] = (uint32_t)i + 1;
		totals->v[i] = (struct rp_total){.node = node,
		                                 .parent = i > first ? (uint32_t)i - 1
		                                                     : totals->number[parent] - 1};
		node = parent;
	}
	return &totals->v[end - 1];
}

/* As in a sampled profile, samples stand for at most twice their time, and this many more. */
enum { SPARE_SAMPLES = 4 };

void
rp_totals_fit_samples(struct rp_totals *totals)
{
	struct span_time {
		uint32_t span; /* the index of the innermost one around the node, or 0 */
		rp_sum exact, sampled, samples, scaled;
	} *of = rp_alloc(totals->n, sizeof(*of));

	for (uint32_t i = 1; i < totals->n; i++) {
		const struct rp_total *own = &totals->v[i];
		uint32_t outer = of[own->parent].span;

		of[i].span = own->calls ? i : outer;
		of[i].exact = own->self;
		of[outer].exact -= own->self;
		of[of[i].span].sampled += own->sampled;
		of[of[i].span].samples += own->samples;
	}
	for (size_t i = 1; i < totals->n; i++) {
		struct span_time *span = &of[of[i].span];
		uint64_t *sampled = &totals->v[i].sampled;
		double time, before = (double)span->scaled, all = (double)span->sampled;

		if (!of[i].span || !*sampled || span->exact < 0)
			continue;
		time = RP_MIN((double)RP_MIN(span->exact, INT64_MAX),
		              all * (2 + SPARE_SAMPLES / (double)RP_MAX(span->samples, 1)));
		span->scaled += *sampled;
		*sampled = (uint64_t)(time * ((double)span->scaled / all)) -
		           (uint64_t)(time * (before / all));
	}
	free(of);
}

void
rp_totals_sum_up(struct rp_totals *totals, bool self_has_children)
{
	for (size_t i = totals->n; i-- > 0;) {
		struct rp_total *own = &totals->v[i];

		if (self_has_children)
			own->self = RP_MAX(own->self - own->total, own->sampled);
		own->total += own->self;
		if (i > 0)
			totals->v[own->parent].total += own->total;
	}
}

void
rp_totals_clear(struct rp_totals *totals)
{
	while (totals->n)
		totals->number[totals->v[--totals->n].node] = 0;
}

void
rp_totals_free(struct rp_totals *totals)
{
	free(totals->v);
	free(totals->number);
}
