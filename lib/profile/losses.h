/*
 * Chooses the few call paths that account for lost time, such as imbalance or poor scaling, so that
 * no loss is listed twice: once for a callee and again for its callers.
 */
#ifndef PROFILE_LOSSES_H
#define PROFILE_LOSSES_H

#include <rankpipe/tree.h>

#include "base/alloc.h"

struct rp_loss {
	uint32_t node;
	double amount;
	int32_t rank; /* where it arises, or -1 */
	bool is_own;  /* it is that of the path without its children */
	bool in_mpi;  /* the path is an MPI call, so the loss may be waiting for other paths */
};

typedef RP_ARRAY(struct rp_loss) rp_losses;

/*
 * Sets the amount and rank of the node's loss with its children, and without. Both start at 0.
 * Returns false if no rank has the path.
 */
typedef bool rp_loss_source(void *context, uint32_t node, struct rp_loss *total,
                            struct rp_loss *own);

/*
 * Returns at most MOST losses: those outside MPI and then MPI calls, each sorted by amount. A loss
 * goes to the deepest paths that explain it. The caller frees the array.
 */
rp_losses rp_losses_choose(const struct rp_tree *tree, rp_loss_source *source, void *context,
                           size_t most);

#endif
