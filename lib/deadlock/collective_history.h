/* A communicator's recent collectives, for each group of members that made the same ones. */
#ifndef DEADLOCK_COLLECTIVE_HISTORY_H
#define DEADLOCK_COLLECTIVE_HISTORY_H

#include "deadlock/mpi_state.h"

struct rp_history {
	struct rp_rankset ranks;
	rp_mpi_ops calls; /* by number, one for each */
};

typedef RP_ARRAY(struct rp_history) rp_histories;

/* Fills the empty HISTORIES, in order of their lowest ranks. */
void rp_histories_of(rp_histories *histories, const struct rp_comm *comm);
void rp_histories_free(rp_histories *histories);

/* The collective with this NUMBER, or NULL. */
const struct rp_mpi_op *rp_history_at(const struct rp_history *history, int64_t number);

/* Whether both are the same call, made from the same place. */
bool rp_is_same_step(const struct rp_mpi_op *a, const struct rp_mpi_op *b);

#endif
