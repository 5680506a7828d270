/* Keeps totals side by side, with an index by node, so that memory follows what is used. */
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
