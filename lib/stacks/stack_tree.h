/* Stack trees: which ranks are where, a tree a thread. See stack-merge(1). */
#ifndef STACKS_STACK_TREE_H
#define STACKS_STACK_TREE_H

#include <rankpipe/tree.h>

#include "job/rank_status.h"

/* How far a tree goes inside an MPI call; in the order of RP_MPI_FRAMES_CHOICES. */
enum rp_mpi_frames { RP_MPI_NONE, RP_MPI_AGREED, RP_MPI_ALL };

#define RP_MPI_FRAMES_CHOICES "none|agreed|all"

struct rp_stack_options {
	int places;     /* enum rp_places */
	int mpi_frames; /* enum rp_mpi_frames */
	int ranges;     /* how many of a rank set will be shown; 0 for all */
	bool full, vars, follow;
};

/* One value of a variable. Text is escaped. */
struct rp_value {
	uint32_t node;
	bool is_param, is_declared_later;
	struct rp_str name, type, value;
	struct rp_rankset ranks;
};

/* Ranks that have not moved since one snapshot. */
struct rp_standstill {
	int64_t since, duration; /* the snapshot; the shortest of their times */
	struct rp_rankset ranks;
};

/* A frame of the tree, and the ranks that are in it. */
struct rp_branch {
	struct rp_frame frame;
	uint32_t node, parent; /* the parent's index among the branches; the root's is 0 */
	uint32_t depth, index, siblings;
	int64_t count;
	struct rp_rankset ranks; /* at least one range more than will be shown, if there are more */

	struct rp_rankset here;          /* the ranks whose stack, as shown, ends in this frame */
	struct rp_rankset stuck, moving; /* those of them that have been sampled more than once */

	RP_ARRAY(struct rp_standstill)
	standstills; /* with --follow, in place of stuck; longest first */

	const struct rp_value *values; /* parameters, then locals; by name and value */
	size_t value_count;
};

enum { RP_MAX_ODD = 3 };

struct rp_stack_tree {
	struct rp_id thread;
	RP_ARRAY(struct rp_branch) branches; /* each before its children; the first is the root */
	size_t odd[RP_MAX_ODD], odd_count;   /* the branches where a small odd group ends */

	struct rp_tree *paths;
	RP_ARRAY(struct rp_value) values;
	struct rp_arena places;
};

struct rp_forest {
	RP_ARRAY(struct rp_stack_tree) trees;
	struct rp_rank_status status;
	struct rp_rankset ranks;   /* with a stack */
	struct rp_rankset silent;  /* with a proc record but no stack */
	struct rp_rankset missing; /* with neither */
	int64_t idle_threads;      /* hidden */
	size_t snapshots;
};

/* Builds the forest from finished GROUPS, which must outlive it. */
void rp_forest_build(struct rp_forest *forest, const struct rp_merged_records *groups,
                     const struct rp_stack_options *options);
void rp_forest_free(struct rp_forest *forest);

/* The frame of a thread that was nowhere at the chosen moment. */
#define RP_IDLE_FRAME "<idle>"

#endif
