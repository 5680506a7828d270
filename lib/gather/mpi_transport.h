/* The MPI messages between a rank and its parent and children. No call blocks. */
#ifndef GATHER_MPI_TRANSPORT_H
#define GATHER_MPI_TRANSPORT_H

#include "gather/tree_rank.h"

/*
 * Runs on the thread that started MPI, beside rp_tree_rank_work, until the whole gather is over.
 * Returns false if this rank is to end the job by force, because some rank is gone.
 */
bool rp_transport_run(struct rp_tree_rank *self);

#endif
