/* What is recorded of each message, whichever call starts or completes it. */
#ifndef WRAPPERS_MESSAGES_H
#define WRAPPERS_MESSAGES_H

#include "wrappers/message_numbers.h"
#include "wrappers/peers.h"
#include "wrappers/signatures.h"

/* With --strict, the signature of the datatype at this position; or NULL. */
static inline const struct rp_signature *
rp_call_signature(const struct rp_call *call, int type_at)
{
	return rp_mpi.strict ? rp_signature_of(call->args[type_at]) : NULL;
}

static inline void
rp_add_sent_bytes(const struct rp_call *call, int64_t bytes)
{
	if (call->node)
		((struct rp_map_node *)rp_probe_at(call->node))->sent += bytes;
}

/* Call before a send with a peer starts, so that it is counted before it can arrive. */
static inline struct rp_map_mark
rp_note_send(const struct rp_call *call, const struct rp_map_comm *comm,
             struct rp_map_message message, const struct rp_signature *signature)
{
	uint64_t number = 0;

	rp_count_send(call->thread, comm, message, 1);
	rp_add_sent_bytes(call, message.bytes);
	if (rp_mpi.numbers)
		number = rp_number_send(comm, message);
	if (rp_mpi.strict)
		rp_count_typed(&(struct rp_typed_use){RP_OP_SEND, comm, message, signature,
		                                      call->node, number});
	return rp_map_mark(number ? RP_MAP_SENDS : RP_MAP_ON_COMM, comm->key, number);
}

/* Keeps the last few sends that are complete: they are hints for a receive that waits in vain. */
static inline void
rp_remember_send(struct rp_map_thread *thread, uint64_t posted, rp_ref node, rp_ref comm,
                 struct rp_map_message message)
{
	struct rp_map_op *sent = &thread->activity.sent[thread->activity.sends++ % RP_MAP_SENT];

	sent->posted = posted;
	sent->message = message;
	sent->comm = comm;
	sent->node = node;
	sent->kind = RP_OP_SENT;
	sent->active = true;
}

/*
 * Call once a receive has got a message from a peer. NODE posted it. For MARK see
 * rp_number_receive.
 */
static inline void
rp_note_receive(struct rp_map_thread *thread, const struct rp_receipt *receipt, rp_ref node,
                const struct rp_signature *signature, struct rp_map_mark *mark)
{
	uint64_t number;

	rp_count_receive(thread, receipt->comm, receipt->message);
	if (!rp_mpi.numbers)
		return;
	number = rp_number_receive(thread, receipt, mark);
	if (rp_mpi.strict)
		rp_count_typed(&(struct rp_typed_use){RP_OP_RECEIVE, receipt->comm,
		                                      receipt->message, signature, node, number});
}

/* Call when a non-blocking receive has been posted. */
static inline void
rp_note_posted(struct rp_request *receive, uint64_t posts_before)
{
	if (rp_mpi.numbers && receive->op.message.peer != RP_MAP_NO_PEER) {
		receive->op.posts_before = posts_before;
		rp_number_posted(receive);
	}
}

#endif
