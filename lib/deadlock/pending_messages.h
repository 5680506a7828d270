/* Tells whether a pending send or receive has met its other half, and finds near misses. */
#ifndef DEADLOCK_PENDING_MESSAGES_H
#define DEADLOCK_PENDING_MESSAGES_H

#include "deadlock/findings.h"

/* Whether an operation is unfinished. It matters where a thread waits for several at once. */
enum rp_certainty { RP_SURELY_PENDING, RP_MAYBE_PENDING, RP_LIKELY_DONE };

struct rp_message_outlook {
	bool needs_peer; /* it cannot complete until one of its peers goes on */
	enum rp_certainty certainty;
};

/* For a send or receive OP of CLASS. */
struct rp_message_outlook rp_message_outlook(const struct rp_mpi_state *state,
                                             const struct rp_rank_class *class,
                                             const struct rp_mpi_op *op);

/* Adds the messages that would match the stuck OP but for their tag or their communicator. */
void rp_add_near_misses(struct rp_verdict *verdict, const struct rp_rank_class *class,
                        const struct rp_mpi_op *op);

#endif
