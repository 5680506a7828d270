/* Sends, receives and probes. */
#include "probe/spans.h"
#include "wrappers/arguments.h"
#include "wrappers/follow.h"
#include "wrappers/messages.h"

enum { BUFFERED_KEPT = 64 };

/* The last buffered send to each peer and tag, which MPI_Buffer_detach may have to wait for. */
static struct rp_request *buffered[BUFFERED_KEPT];
static bool buffered_lost;

static inline struct rp_map_comm *
comm_of(struct rp_call *call)
{
	struct rp_map_comm *comm = rp_comm_find(rp_handle(call->args[call->row->comm]));

	if (comm)
		call->mark = rp_map_mark(RP_MAP_ON_COMM, comm->key, 0);
	else
		call->thread->activity.opaque = true;
	return comm;
}

static inline struct rp_request *
add_request(const struct rp_call *call, enum rp_map_op_kind kind, struct rp_map_comm *comm,
            struct rp_map_message message, const struct rp_signature *signature)
{
	struct rp_request *request = rp_request_add(call, comm ? kind : RP_OP_OTHER, comm, message);

	if (request)
		request->signature = signature;
	return request;
}

static void
keep_buffered(const struct rp_call *call, const struct rp_map_comm *comm,
              struct rp_map_message message)
{
	struct rp_request **kept =
	    &buffered[(comm->key + 7 * (uint64_t)message.tag + message.peer) % BUFFERED_KEPT];

	rp_mpi_lock();
	if (*kept)
		buffered_lost |= (*kept)->op.message.peer != message.peer;
	if (*kept || (*kept = rp_request_take())) {
		(*kept)->op.flags = RP_OP_IF_AWAITED | RP_OP_BUFFERED;
		rp_call_describe(call, &(*kept)->op, RP_OP_SEND, comm, message);
	}
	rp_mpi_unlock();
}

void
rp_follow_buffer(struct rp_call *call)
{
	rp_mpi_lock();
	for (int i = 0; i < BUFFERED_KEPT; i++)
		if (buffered[i])
			rp_call_awaits(call, &buffered[i]->op);
	call->thread->activity.opaque = buffered_lost;
	rp_mpi_unlock();
	call->thread->activity.several = true;
	rp_call_waits(call, RP_WAIT_ALL);
	rp_call_run(call);
}

/* A send that MPI refused was never started. */
static __attribute__((cold)) void
take_back_send(struct rp_call *call, const struct rp_map_comm *comm, struct rp_map_message message)
{
	if (message.peer < 0 || call->row->persistent)
		return;
	rp_count_send(call->thread, comm, message, -1);
	rp_add_sent_bytes(call, -message.bytes);
	if (rp_mpi.numbers)
		rp_unnumber_send(comm, message, call->mark.number_and_role / RP_MAP_ROLES);
	if (!rp_is_refusal(call->result))
		rp_probe_miscount();
}

static inline void
remember_send(const struct rp_call *call, const struct rp_map_comm *comm,
              struct rp_map_message message)
{
	if (message.peer >= 0 && !call->synchronous)
		rp_remember_send(call->thread, call->start, call->node, rp_probe_ref(comm),
		                 message);
}

void
rp_follow_send(struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	struct rp_map_comm *comm = comm_of(call);
	struct rp_map_message message = rp_call_message(call, comm);
	const struct rp_signature *signature = rp_call_signature(call, row->count + 1);
	bool pending = false;

	if (message.peer >= 0 && !row->persistent)
		call->mark = rp_note_send(call, comm, message, signature);
	if (message.peer >= 0 && !row->request && row->act == RP_SENDS) {
		rp_call_awaits_own(call, RP_OP_SEND, comm, message);
		rp_call_waits(call, RP_WAIT_ALL);
	}
	if (!rp_call_run(call))
		return;
	if (call->result) {
		take_back_send(call, comm, message);
		return;
	}
	if (row->request)
		pending = add_request(call, row->act == RP_SENDS ? RP_OP_SEND : RP_OP_SENT, comm,
		                      message, signature);
	if (row->act == RP_BUFFERS && message.peer >= 0)
		keep_buffered(call, comm, message);
	if (row->persistent)
		return;
	call->moved = message;
	if (!pending)
		remember_send(call, comm, message);
}

static inline void
post_receive(struct rp_call *call, struct rp_map_comm *comm)
{
	struct rp_map_message message = rp_call_message(call, comm);
	const struct rp_signature *signature = rp_call_signature(call, call->row->count + 1);
	uint64_t posts_before = rp_posts_so_far(comm);
	struct rp_request *request;

	if (!rp_call_succeeds(call))
		return;
	request = add_request(call, RP_OP_RECEIVE, comm, message, signature);
	if (request && !call->row->persistent)
		rp_note_posted(request, posts_before);
	if (!request && message.peer != RP_MAP_NO_PEER)
		rp_probe_miscount();
	if (!call->row->persistent)
		call->moved = message;
}

/* A loop may poll several peers in turn, so a probe stays beside the last few others. */
static inline void
await_receive(const struct rp_call *call, const struct rp_map_comm *comm,
              struct rp_map_message wanted)
{
	const struct rp_map_activity *activity = &call->thread->activity;

	for (int i = 0; call->row->flag && i < RP_MAP_OWN_OPS; i++) {
		const struct rp_map_op *op = &activity->own[i];

		if (op->awaited == activity->progress && op->comm == rp_probe_ref(comm) &&
		    op->message.peer == wanted.peer && op->message.tag == wanted.tag)
			return;
	}
	if (wanted.peer != RP_MAP_NO_PEER)
		rp_call_awaits_own(call, RP_OP_RECEIVE, comm, wanted);
}

/* The status at the position AT. If the program ignores it, it is ROOM, with no source as yet. */
static inline const void *
keep_status(struct rp_call *call, int at, struct rp_status_room *room)
{
	if (call->args[at] == rp_mpi.abi.status_ignore) {
		*room = (struct rp_status_room){0};
		room->fields[rp_mpi.abi.source_at] = -1;
		call->args[at] = (rp_word)room;
	}
	return (const void *)call->args[at];
}

/* Notes the message that a blocking call got. One that was too long for it is used up as well. */
static inline struct rp_map_message
note_receipt(struct rp_call *call, struct rp_receipt *receipt, const void *status,
             const struct rp_signature *signature)
{
	if (call->result && !rp_is_truncation(call->result))
		return RP_NO_MESSAGE;
	receipt->message = rp_status_message(status, receipt->comm);
	receipt->unlisted = call->result != 0;
	if (!receipt->comm || receipt->message.peer < 0)
		return receipt->message;
	rp_note_receive(call->thread, receipt, call->node, call->result ? NULL : signature,
	                call->row->status ? &call->mark : NULL);
	return receipt->message;
}

void
rp_follow_receive(struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	struct rp_map_comm *comm = comm_of(call);
	int status_at = row->status ? row->status : row->statuses;
	struct rp_receipt receipt = {.comm = comm, .posts_before = rp_posts_so_far(comm)};
	const struct rp_signature *signature;
	struct rp_status_room room;
	const void *status;

	if (row->request) {
		post_receive(call, comm);
		return;
	}
	call->moved = row->count
	                  ? rp_call_message(call, comm)
	                  : (struct rp_map_message){RP_MAP_NO_BYTES,
	                                            rp_comm_peer(comm, (int)call->args[row->peer]),
	                                            rp_mpi_tag((int)call->args[row->tag])};
	signature = row->count ? rp_call_signature(call, row->count + 1) : NULL;
	status = status_at ? keep_status(call, status_at, &room) : NULL;
	await_receive(call, comm, call->moved);
	rp_call_waits(call, comm ? RP_WAIT_ALL : RP_WAIT_UNKNOWN);
	if (!rp_call_run(call) || (!call->result && rp_call_was_in_vain(call)) || !status)
		return;
	if (row->status)
		call->moved = note_receipt(call, &receipt, status, signature);
	else
		note_receipt(call, &receipt, status, NULL);
}

/* For --strict: MPI_Sendrecv with a send that is not buffered. */
static int
exchange_synchronously(RP_PARAMETERS)
{
	rp_word request = 0;
	int error = rp_mpi.Issend(a, (int)b, c, (int)d, (int)e, k, &request), later_error;

	(void)m, (void)n;
	if (error)
		return error;
	error = rp_mpi.Recv(f, (int)g, h, (int)i, (int)j, k, l);
	later_error = rp_mpi.Wait(&request, rp_mpi.abi.status_ignore);
	return error ? error : later_error;
}

/* The request of MPI_Isendrecv stands for its send, and that leads to its receive. */
static void
add_exchange(struct rp_call *call, struct rp_map_comm *comm, const struct rp_receipt *wanted,
             const struct rp_signature *signature)
{
	struct rp_request *send = add_request(call, RP_OP_SEND, comm, call->moved, NULL), *receive;

	rp_mpi_lock();
	receive = comm && send ? rp_request_take() : NULL;
	rp_mpi_unlock();
	if (receive) {
		receive->op.flags = RP_OP_EXCHANGE;
		receive->signature = signature;
		rp_call_describe(call, &receive->op, RP_OP_RECEIVE, comm, wanted->message);
		rp_note_posted(receive, wanted->posts_before);
		send->op.partner = rp_probe_ref(receive);
	} else if (wanted->message.peer != RP_MAP_NO_PEER) {
		rp_probe_miscount();
	}
}

void
rp_follow_exchange(struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	const rp_word *args = call->args;
	struct rp_map_comm *comm = comm_of(call);
	struct rp_map_message sent = rp_call_message(call, comm);
	int count_at = row->source == row->tag + 1 ? row->count : row->source - 2;
	struct rp_receipt receipt = {
	    .comm = comm,
	    .message = {row->request
	                    ? rp_bytes_of(rp_call_count(call, count_at), args[count_at + 1])
	                    : RP_MAP_NO_BYTES,
	                rp_comm_peer(comm, (int)args[row->source]),
	                rp_mpi_tag((int)args[row->source + 1])},
	    .posts_before = rp_posts_so_far(comm)};
	const struct rp_signature *signature = rp_call_signature(call, count_at + 1);
	struct rp_status_room room;
	const void *status = row->request ? NULL : keep_status(call, row->statuses, &room);

	if (rp_mpi.strict && call->index == RP_ROW_Sendrecv && !call->large) {
		call->next = exchange_synchronously;
		call->synchronous = true;
	}
	if (sent.peer >= 0)
		call->mark =
		    rp_note_send(call, comm, sent, rp_call_signature(call, row->count + 1));
	if (comm && !row->request) {
		await_receive(call, comm, receipt.message);
		rp_call_awaits_own(call, RP_OP_SEND, comm, sent);
		call->thread->activity.several =
		    sent.peer >= 0 && receipt.message.peer != RP_MAP_NO_PEER;
		rp_call_waits(call, RP_WAIT_ALL);
	}
	if (!rp_call_run(call))
		return;
	call->moved = sent;
	if (call->result && !rp_is_truncation(call->result)) {
		take_back_send(call, comm, sent);
	} else if (row->request) {
		add_exchange(call, comm, &receipt, signature);
	} else if (status) {
		remember_send(call, comm, sent);
		note_receipt(call, &receipt, status, signature);
	}
}
