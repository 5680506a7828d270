/* A rank's place in the tree, and the work that it does there on threads that may wait. */
#ifndef GATHER_TREE_NODE_H
#define GATHER_TREE_NODE_H

#include <pthread.h>

#include "gather/assign_files.h"
#include "gather/progress.h"
#include "gather/queue.h"
#include "gather/root_output.h"

struct rp_inlet {
	int rank;
	struct rp_queue *parcels;
};

struct rp_node {
	struct rp_gather_task task;
	struct rp_world world;
	int bell; /* an eventfd that tells the post of news */
	struct rp_file_assignment hand;
	RP_ARRAY(struct rp_inlet) children;
	struct rp_subtree_status below; /* theirs; the post's until their channels have ended */
	struct rp_subtree_status account;
	atomic_bool finished; /* the account is complete, and at the root so is the status */

	int parent;
	struct rp_queue *up;

	/* At the root. */
	struct rp_expected_inputs roster;
	struct rp_progress *progress;
	struct rp_root_output outlet;
	int status;
};

/*
 * The body of the thread of the node CONTEXT: joins its own inputs with its children's, reduces
 * them, and hands them up or delivers them.
 */
void *rp_node_work(void *context);

#endif
