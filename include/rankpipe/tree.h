/*
 * The call-path tree. It only numbers paths: node 0 is the empty one, and a child's number is above
 * its parent's. Callers keep what they know about nodes in arrays of their own. Not thread-safe.
 */
#ifndef RANKPIPE_TREE_H
#define RANKPIPE_TREE_H

#include <stdint.h>

#include <rankpipe/path.h>

struct rp_tree;

#define RP_ROOT UINT32_C(0)
#define RP_NO_NODE UINT32_MAX

struct rp_tree *rp_tree_create(void);
void rp_tree_destroy(struct rp_tree *tree);

/* The node of FRAME under PARENT, or of a whole PATH, added if need be. */
uint32_t rp_tree_child(struct rp_tree *tree, uint32_t parent, struct rp_str frame);
uint32_t rp_tree_add(struct rp_tree *tree, struct rp_str path);

/* The node of PATH, or RP_NO_NODE. */
uint32_t rp_tree_find(const struct rp_tree *tree, struct rp_str path);

/* The number of nodes, the root included. */
uint32_t rp_tree_size(const struct rp_tree *tree);
uint32_t rp_tree_parent(const struct rp_tree *tree, uint32_t node);
uint32_t rp_tree_depth(const struct rp_tree *tree, uint32_t node);

/* Lives as long as the tree. */
struct rp_str rp_tree_frame(const struct rp_tree *tree, uint32_t node);

/* Replaces the contents of OUT with the node's path, and returns them. */
struct rp_str rp_tree_path(const struct rp_tree *tree, uint32_t node, struct rp_buf *out);

/* A node, and its index among its siblings, from 0. */
struct rp_step {
	uint32_t node, index, siblings;
};

/* Compares two siblings. If it returns 0, or is NULL, they are ordered by their frames. */
typedef int rp_node_order(void *context, uint32_t a, uint32_t b);

/* All nodes, each before its children, the root first. The caller frees the array. */
struct rp_step *rp_tree_walk(const struct rp_tree *tree, rp_node_order *order, void *context);

/*
 * Like rp_tree_walk, but skips the nodes that KEEP rejects, and their subtrees. The array ends with
 * a step whose node is RP_NO_NODE.
 */
typedef bool rp_node_filter(void *context, uint32_t node);
struct rp_step *rp_tree_walk_some(const struct rp_tree *tree, rp_node_filter *keep,
                                  rp_node_order *order, void *context);

#endif
