/* Sorts the ranks of a job into classes, while its state is being loaded. */
#ifndef DEADLOCK_RANK_CLASSES_H
#define DEADLOCK_RANK_CLASSES_H

#include "deadlock/mpi_state.h"

/* Sets of ranks that split classes, as operations and peer sets also do. */
enum {
	RP_RANKS_IN_JOB,
	RP_RANKS_WITH_DATA,
	RP_RANKS_WITH_GAPS,
	RP_RANKS_STOPPED,
	RP_RANKS_FINALIZED,
	RP_RANKS_EXITED,
	RP_RANKS_KILLED,
	RP_RANKS_MOVING,
	RP_RANKS_WITH_FREE_THREAD,
	RP_RANK_FLAGS
};

/* Fills the state's classes. It adds what the state's `status` says to FLAGGED. */
void rp_find_classes(struct rp_mpi_state *state, struct rp_rankset flagged[RP_RANK_FLAGS],
                     rp_mpi_ops ops);

/* Into the order that rp_messages_like needs. */
void rp_sort_messages(rp_mpi_ops *messages);

#endif
