/* Finds who waits for whom, and which of those waits can never end. */
#ifndef DEADLOCK_WAIT_FOR_H
#define DEADLOCK_WAIT_FOR_H

#include "deadlock/and_or_graph.h"
#include "deadlock/mpi_state.h"

/* A class waits for an operation, which is done when the node is released. */
struct rp_wait {
	const struct rp_mpi_op *op;
	uint32_t class, node;
	int64_t number; /* a collective's place on its communicator, or 0 */
};

/* The first nodes of the graph are the classes of the state. */
struct rp_waits {
	const struct rp_mpi_state *state;
	struct rp_wait_graph graph;
	RP_ARRAY(struct rp_wait) all; /* by class */
	bool has_deadlock;
};

void rp_waits_find(struct rp_waits *waits, const struct rp_mpi_state *state);
void rp_waits_free(struct rp_waits *waits);

/*
 * A rank that polls may be working in between, and may stop polling by itself. Returns whether some
 * rank polls, and no deadlock is left if those go on.
 */
bool rp_pollers_may_release_all(const struct rp_mpi_state *state);

/* The COUNT classes that WAIT is waiting for. */
const uint32_t *rp_awaited_classes(const struct rp_waits *waits, const struct rp_wait *wait,
                                   size_t *count);

/* Whether WAIT can never end, and keeps its class from ever going on. */
static inline bool
rp_wait_is_stuck(const struct rp_waits *waits, const struct rp_wait *wait)
{
	return waits->graph.nodes.v[wait->class].stuck && waits->graph.nodes.v[wait->node].stuck;
}

#endif
