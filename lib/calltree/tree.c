/* A tree of call paths, with each frame stored once. */
#include <rankpipe/tree.h>

#include "base/alloc.h"
#include "base/hashindex.h"
#include "base/hashtable.h"

/* The key that identifies a node. */
struct edge {
	uint32_t parent, frame;
};

struct node {
	struct edge edge;
	uint32_t depth;
};

struct rp_tree {
	RP_ARRAY(struct rp_str) frames;
	struct rp_index frame_index;
	struct rp_arena text;
	struct rp_index edges; /* of all nodes but the root */
	RP_ARRAY(struct node) nodes;
};

/* The slot of FRAME, or the free one where it belongs. */
static inline struct rp_index_slot *
seek_frame(const struct rp_tree *tree, struct rp_str frame, uint32_t *hash)
{
	*hash = (uint32_t)rp_hash(frame);
	for (uint32_t at = *hash;; at++) {
		struct rp_index_slot *slot = rp_index_home(&tree->frame_index, at);

		if (!slot->number ||
		    (slot->hash == *hash && rp_same_bytes(tree->frames.v[slot->number - 1], frame)))
			return slot;
	}
}

static uint32_t
add_frame(struct rp_tree *tree, struct rp_str frame)
{
	uint32_t hash;
	struct rp_index_slot *slot = seek_frame(tree, frame, &hash);

	if (slot->number)
		return slot->number - 1;
	rp_index_fill(&tree->frame_index, slot, hash, tree->frames.n);
	*RP_PUSH(tree->frames) = rp_arena_copy(&tree->text, frame);
	return (uint32_t)tree->frames.n - 1;
}

struct rp_tree *
rp_tree_create(void)
{
	struct rp_tree *tree = rp_alloc(1, sizeof(*tree));

	tree->frame_index = rp_index_create();
	tree->edges = rp_index_create();
	add_frame(tree, RP_STR(""));
	*RP_PUSH(tree->nodes) = (struct node){0};
	return tree;
}

void
rp_tree_destroy(struct rp_tree *tree)
{
	if (!tree)
		return;
	free(tree->frames.v);
	rp_index_free(&tree->frame_index);
	rp_arena_free(&tree->text);
	rp_index_free(&tree->edges);
	free(tree->nodes.v);
	free(tree);
}

static inline struct rp_index_slot *
seek(const struct rp_tree *tree, struct edge edge, uint32_t *hash)
{
	*hash = (uint32_t)rp_mix(edge.parent, edge.frame);
	return rp_index_seek(&tree->edges, tree->nodes.v, sizeof(struct node), RP_KEY(edge), *hash);
}

uint32_t
rp_tree_child(struct rp_tree *tree, uint32_t parent, struct rp_str frame)
{
	struct edge edge = {parent, add_frame(tree, frame)};
	struct node child = {edge, tree->nodes.v[parent].depth + 1};
	uint32_t hash;
	struct rp_index_slot *slot = seek(tree, edge, &hash);

	if (slot->number)
		return slot->number - 1;
	rp_index_fill(&tree->edges, slot, hash, tree->nodes.n);
	*RP_PUSH(tree->nodes) = child;
	return (uint32_t)tree->nodes.n - 1;
}

uint32_t
rp_tree_add(struct rp_tree *tree, struct rp_str path)
{
	uint32_t node = RP_ROOT;
	struct rp_str frame;

	while (rp_path_next(&path, &frame))
		node = rp_tree_child(tree, node, frame);
	return node;
}

uint32_t
rp_tree_find(const struct rp_tree *tree, struct rp_str path)
{
	struct edge edge = {RP_ROOT, 0};
	struct rp_str frame;

	while (rp_path_next(&path, &frame)) {
		uint32_t hash, number = seek_frame(tree, frame, &hash)->number;

		if (!number)
			return RP_NO_NODE;
		edge.frame = number - 1;
		if (!(number = seek(tree, edge, &hash)->number))
			return RP_NO_NODE;
		edge.parent = number - 1;
	}
	return edge.parent;
}

uint32_t
rp_tree_size(const struct rp_tree *tree)
{
	return (uint32_t)tree->nodes.n;
}

uint32_t
rp_tree_parent(const struct rp_tree *tree, uint32_t node)
{
	return tree->nodes.v[node].edge.parent;
}

uint32_t
rp_tree_depth(const struct rp_tree *tree, uint32_t node)
{
	return tree->nodes.v[node].depth;
}

struct rp_str
rp_tree_frame(const struct rp_tree *tree, uint32_t node)
{
	return tree->frames.v[tree->nodes.v[node].edge.frame];
}

struct rp_str
rp_tree_path(const struct rp_tree *tree, uint32_t node, struct rp_buf *out)
{
	size_t size = 0;
	char *end;

	for (uint32_t up = node; up != RP_ROOT; up = rp_tree_parent(tree, up))
		size += rp_tree_frame(tree, up).n + 1;
	out->n = 0;
	end = rp_buf_room(out, size) + size;
	for (uint32_t up = node; up != RP_ROOT; up = rp_tree_parent(tree, up)) {
		struct rp_str frame = rp_tree_frame(tree, up);

		*--end = ';';
		end -= frame.n;
		memcpy(end, frame.p, frame.n);
	}
	out->n = size ? size - 1 : 0;
	return rp_buf_str(out);
}

struct ordering {
	const struct rp_tree *tree;
	rp_node_order *order;
	void *context;
};

static int
compare_siblings(const void *a, const void *b, void *context)
{
	const struct ordering *by = context;
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
	int order = by->order ? by->order(by->context, x, y) : 0;

	return order ? order
	             : rp_str_compare(rp_tree_frame(by->tree, x), rp_tree_frame(by->tree, y));
}

struct rp_step *
rp_tree_walk_some(const struct rp_tree *tree, rp_node_filter *keep, rp_node_order *order,
                  void *context)
{
	struct ordering by = {tree, order, context};
	uint32_t size = rp_tree_size(tree), pending = 0;
	uint32_t *first = rp_alloc((size_t)size + 1, sizeof(*first));
	uint32_t *children = rp_alloc(size, sizeof(*children));
	struct rp_step *steps = rp_alloc((size_t)size + 1, sizeof(*steps)), *step = steps,
	               *stack = rp_alloc(size, sizeof(*stack));

	/* The children of a node end up from first[node] to first[node + 1]. */
	for (uint32_t node = 1; node < size; node++)
		first[rp_tree_parent(tree, node)]++;
	for (uint32_t node = 1; node <= size; node++)
		first[node] += first[node - 1];
	for (uint32_t node = size - 1; node > 0; node--)
		children[--first[rp_tree_parent(tree, node)]] = node;

	stack[pending++] = (struct rp_step){RP_ROOT, 0, 1};
	for (; pending; step++) {
		uint32_t *own, n = 0;

		*step = stack[--pending];
		own = children + first[step->node];
		for (uint32_t i = first[step->node]; i < first[step->node + 1]; i++)
			if (!keep || keep(context, children[i]))
				own[n++] = children[i];
		rp_sort(own, n, sizeof(*own), compare_siblings, &by);
		for (uint32_t i = n; i-- > 0;)
			stack[pending++] = (struct rp_step){own[i], i, n};
	}
	step->node = RP_NO_NODE;
	free(stack);
	free(children);
	free(first);
	return steps;
}

struct rp_step *
rp_tree_walk(const struct rp_tree *tree, rp_node_order *order, void *context)
{
	return rp_tree_walk_some(tree, NULL, order, context);
}
