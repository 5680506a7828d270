/* Adds up samples by path in a fixed part of the probe's mapping, where they outlive a kill. */
#ifndef SAMPLE_SAMPLE_TREE_H
#define SAMPLE_SAMPLE_TREE_H

#include <rankpipe/str.h>

#include "shm/layout.h"

struct rp_sample_tree;

/* AREA has its size and is otherwise empty. */
struct rp_sample_tree *rp_sample_tree_create(struct rp_map_samples *area);
void rp_sample_tree_destroy(struct rp_sample_tree *tree);

/*
 * Adds a sample of NS for PATH under the probe's NODE in THREAD. As room runs short, new paths lose
 * their lines, and then their inner frames. Returns false if the path was cut.
 */
bool rp_sample_tree_add(struct rp_sample_tree *tree, int32_t thread, rp_ref node,
                        struct rp_str path, int64_t ns);

/* Keeps PATH as it is, for rp_map_frame's `named`. Returns 0 if there is no room. */
uint32_t rp_sample_tree_keep(struct rp_sample_tree *tree, struct rp_str path);

/* The second takes out the samples that were there at the last call of the first. */
void rp_sample_tree_mark(struct rp_sample_tree *tree);
void rp_sample_tree_forget_marked(struct rp_sample_tree *tree);

#endif
