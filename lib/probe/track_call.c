#include <stdio.h>

#include "base/alloc.h"
#include "probe/comms.h"
#include "probe/message_numbers.h"
#include "probe/requests.h"
#include "probe/spans.h"
#include "probe/track_call.h"

/* Every MPI buffers a standard send this small. */
enum { SURELY_BUFFERED = 256, SPINS_A_SWEEP = 256 };

void
rp_pending_start(struct rp_map *map)
{
	if (rp_mpi_learn(map)) {
		rp_comms_start();
		rp_mpi.known = true;
	}
}

void
rp_pending_progress(void)
{
	rp_ref node;
	struct rp_map_thread *thread = rp_span_thread(&node);

	if (thread) {
		thread->activity.wait = RP_WAIT_NOT;
		thread->activity.progress++;
	}
}

void
rp_pending_name(rp_word comm, const char *name)
{
	struct rp_map_comm *record = rp_mpi.known ? rp_comm_find((MPI_Comm)comm) : NULL;

	if (record)
		snprintf(record->name, sizeof(record->name), "%s", name);
}

static const struct rp_map_node *
node_of(const struct rp_tracked_call *call)
{
	return rp_probe_at(call->op.node ? call->op.node : call->thread->root);
}

static void
await(const struct rp_tracked_call *call, struct rp_map_op *op)
{
	op->waiter = rp_probe_ref(call->thread);
	op->awaited = call->thread->activity.progress;
}

/* Field by field: a wide copy of what was just stored narrowly stalls the processor. */
static inline void
describe(struct rp_map_op *op, const struct rp_map_op *model, enum rp_map_op_kind kind,
         struct rp_map_message message)
{
	op->posted = model->posted;
	op->message.bytes = message.bytes;
	op->message.peer = message.peer;
	op->message.tag = message.tag;
	op->comm = model->comm;
	op->node = model->node;
	op->kind = kind;
	op->active = true;
}

/* A loop may poll several peers in turn, so a probe stays beside the last few others. */
static void
await_own(struct rp_tracked_call *call, enum rp_map_op_kind kind, struct rp_map_message message)
{
	struct rp_map_activity *activity = &call->thread->activity;
	struct rp_map_op *op;

	for (op = activity->own; call->shape->flag && op < activity->own + RP_MAP_OWN_OPS; op++)
		if (op->awaited == activity->progress && op->comm == call->op.comm &&
		    op->message.peer == message.peer && op->message.tag == message.tag)
			return;
	if (message.peer == RP_MAP_NO_PEER)
		return;
	op = &activity->own[activity->owns++ % RP_MAP_OWN_OPS];
	describe(op, &call->op, kind, message);
	await(call, op);
}

/* Which half of an exchange is done cannot be seen, so it is stuck only if both are. */
static enum rp_map_wait
await_exchange(struct rp_tracked_call *call)
{
	const rp_word *source = call->args + call->shape->source;

	await_own(call, RP_OP_RECEIVE,
	          (struct rp_map_message){RP_MAP_NO_BYTES, rp_comm_peer(call->comm, (int)source[0]),
	                                  rp_mpi_tag((int)source[1])});
	if (call->op.message.bytes > SURELY_BUFFERED)
		await_own(call, RP_OP_SEND, call->op.message);
	return RP_WAIT_ANY;
}

static enum rp_map_wait
join_collective(struct rp_tracked_call *call)
{
	const struct rp_mpi_call *shape = call->shape;
	struct rp_map_past past = {call->op.posted, call->op.message.bytes, call->op.node,
	                           RP_MAP_NO_PEER, ""};

	if (shape->root && !call->comm->remote)
		past.root = rp_comm_peer(call->comm, (int)call->args[shape->root]);
	if (shape->op && !call->comm->remote)
		strncpy(past.op, rp_mpi_op_name((MPI_Op)call->args[shape->op]),
		        sizeof(past.op) - 1);
	rp_comm_enter(call->comm, (uint32_t)(uintptr_t)shape, past);
	call->op.number = call->comm->collectives;
	call->thread->activity.comm = call->op.comm;
	return shape->request ? RP_WAIT_UNKNOWN : RP_WAIT_COLLECTIVE;
}

static MPI_Request *
requests_of(const struct rp_tracked_call *call)
{
	return call->shape->act == RP_PEEKS ? (MPI_Request *)&call->args[1]
	                                    : (MPI_Request *)call->args[call->shape->request];
}

/* Returns whether all requests are known. */
static bool
find_requests(struct rp_tracked_call *call)
{
	const MPI_Request *requests = requests_of(call);
	bool known = true;

	call->count = !requests ? 0 : call->shape->request == 2 ? RP_MAX((int)call->args[1], 0) : 1;
	if (call->count > RP_FEW_REQUESTS)
		call->ops = rp_alloc((size_t)call->count, sizeof(struct rp_map_op *));
	rp_mpi_lock();
	for (int i = 0; i < call->count; i++) {
		call->ops[i] =
		    requests[i] == rp_mpi.no_request ? NULL : rp_request_find(requests[i]);
		known &= call->ops[i] || requests[i] == rp_mpi.no_request;
		if (call->ops[i])
			await(call, call->ops[i]);
	}
	rp_mpi_unlock();
	return known;
}

static bool
is_done(const struct rp_tracked_call *call, int index)
{
	struct rp_map_op *op = call->ops[index];
	int done = 1;

	if (op && op->waiter &&
	    rp_mpi.Request_get_status(requests_of(call)[index], &done, MPI_STATUS_IGNORE) ==
	        MPI_SUCCESS &&
	    !done)
		return false;
	if (op)
		op->waiter = 0;
	return true;
}

/*
 * Inside MPI_Waitall nobody could tell which requests are done, and a send that left long ago would
 * be blamed on its peer. So the waiting is done here, where each is crossed off; MPI only reaps
 * them.
 */
static void
cross_off(const struct rp_tracked_call *call)
{
	for (int first = 0, spins = 0; first < call->count;)
		if (is_done(call, first))
			first++;
		else if (++spins % SPINS_A_SWEEP == 0)
			for (int i = first + 1; i < call->count; i++)
				is_done(call, i);
}

static enum rp_map_wait
begin(struct rp_tracked_call *call)
{
	const struct rp_mpi_call *shape = call->shape;

	if (shape->act >= RP_STARTS)
		return find_requests(call) && shape->act == RP_WAITS && shape->index ? RP_WAIT_ANY
		       : shape->act == RP_WAITS && !shape->index                     ? RP_WAIT_ALL
		                                                 : RP_WAIT_UNKNOWN;
	if (shape->act == RP_ACTS_UNSEEN || !call->comm)
		return RP_WAIT_UNKNOWN;
	if (shape->act == RP_JOINS)
		return join_collective(call);
	if (shape->act == RP_EXCHANGES)
		return await_exchange(call);
	if (shape->request || shape->act == RP_BUFFERS)
		return RP_WAIT_UNKNOWN;
	await_own(call, shape->act == RP_SENDS ? RP_OP_SEND : RP_OP_RECEIVE, call->op.message);
	return RP_WAIT_ALL;
}

/* Gives the call room for the statuses at AT if its caller ignores them. */
static inline void
keep_statuses(struct rp_tracked_call *call, int at)
{
	if ((MPI_Status *)call->args[at] != MPI_STATUS_IGNORE)
		return;
	if (call->count > RP_FEW_REQUESTS && call->shape->index != 3)
		call->many_statuses = rp_alloc((size_t)call->count, sizeof(*call->many_statuses));
	call->args[at] = (rp_word)(call->many_statuses ? call->many_statuses : call->few_statuses);
}

/* Sends are numbered before they can arrive, whichever thread's call returns first. */
static inline void
begin_tracing(struct rp_tracked_call *call)
{
	const struct rp_mpi_call *shape = call->shape;

	if (shape->statuses)
		keep_statuses(call, shape->statuses);
	for (int i = 0; shape->act == RP_STARTS && i < call->count; i++) {
		const struct rp_map_op *op = call->ops[i];

		if (op && op->kind != RP_OP_RECEIVE)
			rp_span_add_message(
			    op->message,
			    rp_number_message(RP_MAP_SENDS, rp_probe_at(op->comm), op->message));
	}
	if (!call->comm)
		return;
	if (!shape->persistent &&
	    (shape->act == RP_SENDS || shape->act == RP_BUFFERS || shape->act == RP_EXCHANGES))
		call->mark = rp_number_message(RP_MAP_SENDS, call->comm, call->op.message);
	else if (shape->act == RP_JOINS && !call->comm->remote)
		call->mark = rp_map_mark(RP_MAP_JOINS, call->comm->key, call->op.number);
	else
		call->mark = rp_map_mark(RP_MAP_ON_COMM, call->comm->key, 0);
}

/* Adds to the call's span the message of its status at INDEX. */
static void
trace_received(const struct rp_tracked_call *call, int index, const struct rp_map_comm *comm)
{
	const MPI_Status *status = (const MPI_Status *)call->args[call->shape->statuses] + index;
	struct rp_map_message message;
	int cancelled = 0;

	if (call->shape->act == RP_WAITS)
		rp_mpi.Test_cancelled(status, &cancelled);
	if (cancelled)
		return;
	message = rp_mpi_received(status, comm);
	rp_span_add_message(message, rp_number_message(RP_MAP_RECEIVES, comm, message));
}

static inline void
end_tracing(struct rp_tracked_call *call, struct rp_map_message *moved)
{
	const struct rp_mpi_call *shape = call->shape;

	if (shape->status)
		call->mark = rp_number_message(RP_MAP_RECEIVES, call->comm, *moved);
	else if (shape->statuses)
		trace_received(call, 0, call->comm);
	else if (shape->root && !call->comm->remote)
		moved->peer = rp_comm_peer(call->comm, (int)call->args[shape->root]);
}

void
rp_pending_before(struct rp_tracked_call *call, const struct rp_mpi_call *shape, rp_word *args,
                  bool synchronous)
{
	struct rp_map_activity *activity;
	enum rp_map_wait wait;
	rp_ref node;

	call->shape = shape;
	call->args = args;
	call->mark = RP_NO_MARK;
	if (!(call->thread = rp_span_thread(&node)))
		return;
	activity = &call->thread->activity;
	activity->progress += !shape->flag;
	activity->node = node;
	if (!rp_mpi.known) {
		call->thread = NULL;
		return;
	}
	call->ops = call->few;
	call->many_statuses = NULL;
	call->count = 0;
	call->comm = shape->comm ? rp_comm_find((MPI_Comm)args[shape->comm]) : NULL;
	call->op.message = shape->window ? RP_NO_MESSAGE : rp_mpi_message(shape, args, call->comm);
	call->op.comm = rp_probe_ref(call->comm);
	call->op.node = node;
	call->op.synchronous = synchronous;
	call->op.new_record = 0;
	activity->polled = call->op.posted = node_of(call)->start;
	if (shape->status)
		keep_statuses(call, shape->status);
	wait = begin(call);
	if (rp_mpi.traces)
		begin_tracing(call);
	activity->wait = shape->flag && (wait != RP_WAIT_UNKNOWN || shape->act == RP_PEEKS)
	                     ? RP_WAIT_POLLING
	                     : wait;
	if (activity->wait == RP_WAIT_ALL && call->count > 1)
		cross_off(call);
}

static void
note_sent(struct rp_tracked_call *call, const struct rp_map_op *op)
{
	struct rp_map_activity *activity = &call->thread->activity;
	struct rp_map_op *sent = &activity->sent[activity->sends++ % RP_MAP_SENT];

	describe(sent, op, op->synchronous ? RP_OP_NONE : RP_OP_SENT, op->message);
}

/* Returns whether there was something to finish. STATUS is the index of its status, or -1. */
static bool
finish(struct rp_tracked_call *call, int index, int status)
{
	struct rp_map_op *op = index >= 0 && index < call->count ? call->ops[index] : NULL, done;

	if (!op || !op->active)
		return false;
	rp_mpi_lock();
	done = *op;
	op->active = false;
	if (!op->persistent)
		rp_request_remove(op);
	rp_mpi_unlock();
	if (done.kind == RP_OP_SEND)
		note_sent(call, &done);
	if (done.kind == RP_OP_RECEIVE && rp_mpi.traces && status >= 0)
		trace_received(call, status, rp_probe_at(done.comm));
	if (done.new_record)
		rp_comm_attach(rp_probe_at(done.new_record), (MPI_Comm)done.new_comm);
	return true;
}

/* Returns whether a request was done, other than one that had been done before. */
static bool
finish_requests(struct rp_tracked_call *call)
{
	const struct rp_mpi_call *shape = call->shape;
	const int *indices = shape->index ? (const int *)call->args[shape->index] : NULL;
	int count = !indices ? call->count : shape->index == 4 ? *(const int *)call->args[3] : 1;
	bool any = false;

	for (int i = 0; i < count; i++)
		any |= finish(call, indices ? indices[i] : i, i);
	return any;
}

/* Open MPI gives one shared handle to all sends that are done at once. */
static void
add_request(struct rp_tracked_call *call)
{
	static const uint8_t kinds[] = {[RP_SENDS] = RP_OP_SEND,
	                                [RP_BUFFERS] = RP_OP_SENT,
	                                [RP_RECEIVES] = RP_OP_RECEIVE,
	                                [RP_JOINS] = RP_OP_COLLECTIVE};
	const struct rp_mpi_call *shape = call->shape;
	MPI_Request request = *requests_of(call);
	struct rp_map_op *op = &call->op, *twin;

	op->kind = kinds[shape->act];
	op->awaited = op->waiter = 0;
	op->persistent = shape->persistent;
	op->active = !shape->persistent;
	rp_mpi_lock();
	twin = rp_request_find(request);
	if (twin && twin->active && op->kind == RP_OP_SEND && !op->persistent)
		note_sent(call, op);
	else if (call->comm && (op->kind == RP_OP_COLLECTIVE || op->persistent ||
	                        op->message.peer != RP_MAP_NO_PEER))
		rp_request_add(request, op);
	rp_mpi_unlock();
}

static void
add_comm(struct rp_tracked_call *call)
{
	MPI_Comm made = *(const MPI_Comm *)call->args[call->shape->made];
	bool later = call->shape->request != 0;
	struct rp_map_comm *record =
	    rp_comm_create(call->comm, later ? (MPI_Comm)call->args[1] : made, node_of(call)->name);

	call->op.new_record = rp_probe_ref(record);
	call->op.new_comm = (uint64_t)made;
	if (!later)
		rp_comm_attach(record, made);
}

static struct rp_map_message
start_requests(struct rp_tracked_call *call)
{
	struct rp_map_message sum = {0, RP_MAP_NO_PEER, RP_MAP_NO_TAG};

	for (int i = 0; i < call->count; i++) {
		struct rp_map_op *op = call->ops[i];

		if (!op)
			continue;
		op->active = true;
		op->posted = call->op.posted;
		sum = call->count == 1 ? op->message
		                       : (struct rp_map_message){sum.bytes + op->message.bytes,
		                                                 sum.peer, sum.tag};
	}
	return sum;
}

static void
free_request(struct rp_tracked_call *call)
{
	rp_mpi_lock();
	if (call->count && call->ops[0])
		rp_request_remove(call->ops[0]);
	rp_mpi_unlock();
}

/* For a call that succeeded and, if it polls, found something. Returns whether that is progress. */
static bool
conclude(struct rp_tracked_call *call, struct rp_map_message *moved)
{
	const struct rp_mpi_call *shape = call->shape;

	*moved = shape->status
	             ? rp_mpi_received((const void *)call->args[shape->status], call->comm)
	         : shape->window     ? rp_mpi_message(shape, call->args, NULL)
	         : shape->persistent ? RP_NO_MESSAGE
	                             : call->op.message;
	if (rp_mpi.traces && call->comm)
		end_tracing(call, moved);
	if (shape->made)
		add_comm(call);
	if (shape->act == RP_WAITS)
		return finish_requests(call) || !shape->flag ||
		       call->thread->activity.wait != RP_WAIT_POLLING;
	if (shape->act == RP_STARTS)
		*moved = start_requests(call);
	else if (shape->act == RP_FREES)
		free_request(call);
	else if (shape->request && shape->act != RP_PEEKS)
		add_request(call);
	else if (shape->act == RP_SENDS || shape->act == RP_BUFFERS || shape->act == RP_EXCHANGES)
		note_sent(call, &call->op);
	return true;
}

struct rp_map_message
rp_pending_after(struct rp_tracked_call *call, bool succeeded)
{
	const struct rp_mpi_call *shape = call->shape;
	struct rp_map_message moved = RP_NO_MESSAGE;
	bool in_vain = succeeded && shape->flag && *(const int *)call->args[shape->flag] == 0;

	if (!call->thread) {
		if (!in_vain)
			rp_pending_progress();
		return moved;
	}
	/* A wait that fails still frees the requests that it ended. */
	for (int i = 0; !succeeded && shape->act == RP_WAITS && i < call->count; i++)
		if (requests_of(call)[i] == rp_mpi.no_request)
			finish(call, i, -1);
	if (!succeeded || (!in_vain && conclude(call, &moved))) {
		call->thread->activity.wait = RP_WAIT_NOT;
		call->thread->activity.progress++;
	}
	if (!succeeded)
		call->mark = RP_NO_MARK;
	if (call->ops != call->few) {
		free(call->ops);
		free(call->many_statuses);
	}
	return moved;
}
