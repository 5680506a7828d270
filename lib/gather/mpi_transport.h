/* The traffic between a node and its neighbours. It never waits for anything but time. */
#ifndef GATHER_MPI_TRANSPORT_H
#define GATHER_MPI_TRANSPORT_H

#include "gather/tree_node.h"

/*
 * Runs on the thread that started MPI, beside rp_node_work, until the whole gather is over.
 * Returns false if this rank is to end the job by force, because some rank is gone.
 */
bool rp_post_run(struct rp_node *node);

#endif
