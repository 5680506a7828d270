/* A rank's place in the tree, and the work that it does there on threads that may wait. */
#ifndef GATHER_TREE_RANK_H
#define GATHER_TREE_RANK_H

#include <pthread.h>

#include "gather/assign_files.h"
#include "gather/progress.h"
#include "gather/queue.h"
#include "gather/root_output.h"

struct rp_tree_child {
	int rank;
	struct rp_queue *chunks;
};

struct rp_tree_rank {
	struct rp_gather_task task;
	struct rp_world world;
	int wake_fd; /* an eventfd that wakes the transport */
	struct rp_file_assignment assignment;
	RP_ARRAY(struct rp_tree_child) children;
	struct rp_subtree_status
	    below; /* the children's; the transport owns it until their queues have ended */
	struct rp_subtree_status subtree;
	atomic_bool finished; /* SUBTREE is final, and at the root so is STATUS */

	int parent;
	struct rp_queue *up;

	/* At the root. */
	struct rp_expected_inputs expected;
	struct rp_progress *progress;
	struct rp_root_output output;
	int status;
};

/*
 * The thread function for the rank CONTEXT. Merges the rank's own inputs with its children's,
 * reduces them, and sends them to its parent or, at the root, writes them.
 */
void *rp_tree_rank_work(void *context);

#endif
