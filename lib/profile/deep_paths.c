/* Replaces the middle of a path that is too deep with one frame. */
#include "profile/deep_paths.h"

#define LEFT_OUT "[frames left out]"

enum { INNER_FRAMES = 64, OUTER_FRAMES = RP_DEEPEST_REPORTED - INNER_FRAMES - 1 };

static uint32_t
shorten(struct rp_tree *tree, uint32_t node, uint32_t outer)
{
	uint32_t inner[INNER_FRAMES];

	for (int i = 0; i < INNER_FRAMES; i++, node = rp_tree_parent(tree, node))
		inner[i] = node;
	node = rp_tree_child(tree, outer, RP_STR(LEFT_OUT));
	for (int i = INNER_FRAMES; i-- > 0;)
		node = rp_tree_child(tree, node, rp_tree_frame(tree, inner[i]));
	return node;
}

uint32_t *
rp_shorten_deep_paths(struct rp_tree *tree, const rp_cells *cells)
{
	uint32_t size = rp_tree_size(tree), node = 0, *outer, *shortened;

	while (node < size && rp_tree_depth(tree, node) <= RP_DEEPEST_REPORTED)
		node++;
	if (node == size)
		return NULL;
	outer = rp_alloc(size, sizeof(*outer));
	for (node = 0; node < size; node++)
		outer[node] = rp_tree_depth(tree, node) <= OUTER_FRAMES
		                  ? node
		                  : outer[rp_tree_parent(tree, node)];
	shortened = rp_alloc(size, sizeof(*shortened));
	for (size_t i = 0; i < cells->n; i++) {
		node = cells->v[i].key.node;
		if (!shortened[node] && rp_tree_depth(tree, node) > RP_DEEPEST_REPORTED)
			shortened[node] = shorten(tree, node, outer[node]);
	}
	free(outer);
	return shortened;
}

bool
rp_shorten_deep_path(struct rp_buf *path)
{
	struct rp_str rest = rp_buf_str(path), frame;
	size_t depth = rest.n > RP_DEEPEST_REPORTED ? rp_path_depth(rest) : 0;
	struct rp_buf shorter = {0};

	if (depth <= RP_DEEPEST_REPORTED)
		return false;
	for (size_t i = 0; i < depth - INNER_FRAMES && rp_path_next(&rest, &frame); i++)
		if (i < OUTER_FRAMES)
			rp_buf_printf(&shorter, "%.*s;", RP_FMT(frame));
	rp_buf_printf(&shorter, LEFT_OUT ";%.*s", RP_FMT(rest));
	rp_buf_free(path);
	*path = shorter;
	return true;
}
