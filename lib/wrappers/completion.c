/*
 * The calls that start, wait for, test, cancel and free requests. MPI is never asked about a
 * request, since that could change how it completes or fails. Which of several is still pending is
 * worked out later, from the counts of both ranks.
 */
#include <errno.h>

#include "probe/spans.h"
#include "wrappers/arguments.h"
#include "wrappers/barriers.h"
#include "wrappers/follow.h"
#include "wrappers/messages.h"

enum { FEW = 16 };

/* The requests that a call was given. */
struct batch {
	const void *handles;
	int count;
	struct rp_request **requests; /* NULL where there is nothing to record */
	char *status_room;
	const char *statuses; /* NULL if they are ignored */

	struct rp_request *few[FEW];
	struct rp_status_room few_statuses[FEW];
};

/* Old room is not freed: a call on another user-level thread may still be using it. */
static __attribute__((noinline)) bool
use_scratch(struct rp_map_thread *thread, struct batch *batch)
{
	size_t size = (size_t)batch->count * (sizeof(void *) + sizeof(struct rp_status_room));
	int saved = errno;
	char *larger = size > thread->scratch_size ? malloc(2 * size) : NULL;

	errno = saved;
	if (larger) {
		thread->scratch = larger;
		thread->scratch_size = 2 * size;
	}
	if (size > thread->scratch_size)
		return false;
	batch->requests = (struct rp_request **)(void *)thread->scratch;
	batch->status_room = (char *)(batch->requests + batch->count);
	return true;
}

static inline void
open_batch(const struct rp_call *call, struct batch *batch)
{
	const struct rp_mpi_call *row = call->row;
	bool by_value = row->act == RP_PEEKS && row->request == 1;

	batch->handles = by_value ? &call->args[1] : (const void *)call->args[row->request];
	batch->count = !batch->handles ? 0 : row->request == 2 ? RP_MAX((int)call->args[1], 0) : 1;
	batch->requests = batch->few;
	batch->status_room = (char *)batch->few_statuses;
	if (batch->count > FEW && !use_scratch(call->thread, batch)) {
		batch->count = 0;
		call->thread->activity.opaque = true;
		rp_probe_drop(RP_PART_REQUESTS);
	}
}

/* A standard send's handle may be one that MPI gives to many, so its reuse proves nothing. */
static bool
had_handle_of_its_own(const struct rp_map_op *op)
{
	return op->persistent || (op->kind != RP_OP_SENT && op->message.peer != RP_MAP_NO_PEER &&
	                          (op->kind != RP_OP_SEND || op->synchronous));
}

static void
note_unknown(const struct rp_call *call, rp_word handle)
{
	const struct rp_request *old;
	struct rp_map_op *misuse;

	call->thread->activity.opaque = true;
	rp_mpi_lock();
	if ((old = rp_request_find_released(handle)) && had_handle_of_its_own(&old->op) &&
	    (misuse = rp_note_misuse(call, RP_OP_FREED_REQUEST,
	                             old->op.comm ? rp_probe_at(old->op.comm) : rp_world,
	                             old->op.message)))
		rp_call_awaits(call, misuse);
	rp_mpi_unlock();
}

/* The operation of the INDEXth handle, or NULL. */
static inline struct rp_request *
look_up(const struct rp_call *call, const struct batch *batch, int index)
{
	rp_word handle = rp_handle_at(batch->handles, index);
	struct rp_request *request;

	if (handle == rp_mpi.abi.no_request || rp_request_is_complete(handle))
		return NULL;
	if (!RP_USUALLY(request = rp_request_find(handle)))
		note_unknown(call, handle);
	return request;
}

static inline bool
needs_status(const struct rp_map_op *op)
{
	return op->flags & RP_OP_CANCELLED ||
	       (op->kind == RP_OP_RECEIVE && (rp_mpi.numbers || op->message.peer == RP_MAP_ANY ||
	                                      op->message.tag == RP_MAP_ANY));
}

/* Marks the active requests as awaited. Returns whether their statuses are needed. */
static inline bool
await_requests(const struct rp_call *call, struct batch *batch)
{
	struct rp_map_activity *activity = &call->thread->activity;
	bool statuses = false;
	int awaited = 0;

	for (int i = 0; i < batch->count; i++) {
		struct rp_request *request = look_up(call, batch, i);

		if (!(batch->requests[i] = request && request->op.active ? request : NULL))
			continue;
		rp_call_awaits(call, &request->op);
		statuses |= needs_status(&request->op);
		awaited += !call->row->index;
		if (request->op.kind == RP_OP_OTHER)
			activity->opaque = true;
		if (request->op.partner) {
			rp_call_awaits(call, &rp_request_at(request->op.partner)->op);
			awaited += 2;
		}
	}
	if (awaited > 1 || (awaited && activity->opaque))
		activity->several = true;
	return statuses;
}

static bool
was_cancelled(const struct rp_request *request, const void *status)
{
	int cancelled = 0;

	if (!(request->op.flags & RP_OP_CANCELLED))
		return false;
	if (!status || rp_mpi.Test_cancelled(status, &cancelled) ||
	    (cancelled && request->op.kind != RP_OP_RECEIVE))
		rp_probe_miscount();
	return !status || cancelled;
}

/* Without a STATUS, the message is taken to be what the receive asked for. */
static inline void
finish_receive(const struct rp_call *call, struct rp_request *receive, const void *status)
{
	const struct rp_map_op *op = &receive->op;
	struct rp_receipt receipt = {rp_probe_at(op->comm), op->message, receive, op->posts_before,
	                             call->result || call->row->act == RP_FREES};

	if (op->message.peer == RP_MAP_NO_PEER)
		return;
	if (status && needs_status(op))
		receipt.message = rp_status_message(status, receipt.comm);
	if (op->flags & RP_OP_CANCELLED && was_cancelled(receive, status)) {
		rp_number_withdrawn(receive);
	} else if (receipt.message.peer < 0 || receipt.message.tag < 0) {
		rp_probe_miscount();
		rp_number_withdrawn(receive);
	} else {
		rp_note_receive(call->thread, &receipt, op->node,
		                status ? receive->signature : NULL, NULL);
	}
}

/* MPICH does not fill in the status of MPI_Isendrecv. */
static inline void
finish(const struct rp_call *call, struct rp_request *request, const void *status)
{
	struct rp_map_op *op = &request->op;

	if (op->kind == RP_OP_RECEIVE)
		finish_receive(call, request, status);
	else if ((op->kind == RP_OP_SEND || op->kind == RP_OP_SENT) &&
	         !was_cancelled(request, status) && !op->synchronous && op->message.peer >= 0)
		rp_remember_send(call->thread, op->posted, op->node, op->comm, op->message);
	if (op->partner)
		finish_receive(call, rp_request_at(op->partner), NULL);
	if (op->barrier)
		rp_barrier_put_off(op->barrier);
	op->active = false;
	atomic_thread_fence(memory_order_release); /* One of the two shows that it is ending. */
	op->waiter = 0;
	op->flags &= ~RP_OP_CANCELLED;
}

/*
 * Finishes the INDEXth request, whose status is the POSITIONth. Returns whether it was active. One
 * with a shared handle may have been finished by another thread. MPICH 5 gives the status of a
 * persistent receive only once, so that is finished even by MPI_Request_get_status.
 */
static inline bool
complete(const struct rp_call *call, const struct batch *batch, int index, int position)
{
	struct rp_request *request =
	    (unsigned)index < (unsigned)batch->count ? batch->requests[index] : NULL;

	if (!request || request->op.waiter != rp_probe_ref(call->thread))
		return false;
	if (call->row->act == RP_PEEKS &&
	    !(request->op.persistent && request->op.kind == RP_OP_RECEIVE))
		return true;
	finish(call, request,
	       batch->statuses ? batch->statuses + (size_t)position * rp_mpi.abi.status_size
	                       : NULL);
	if (!request->op.persistent)
		rp_request_release(request);
	return true;
}

/* Returns whether a request was completed that had been active. */
static inline bool
complete_all(const struct rp_call *call, const struct batch *batch)
{
	const struct rp_mpi_call *row = call->row;
	const int *indices = row->index ? (const int *)call->args[row->index] : NULL;
	int count = !indices ? batch->count : row->index == 4 ? *(const int *)call->args[3] : 1;
	bool any = false;

	for (int i = 0; i < count; i++)
		any |= complete(call, batch, indices ? indices[i] : i, i);
	return any;
}

/* A call that fails still frees the requests that it ended. Of persistent ones nothing is known. */
static __attribute__((cold)) void
complete_after_error(const struct rp_call *call, struct batch *batch)
{
	batch->statuses = NULL;
	for (int i = 0; i < batch->count; i++)
		if (rp_handle_at(batch->handles, i) == rp_mpi.abi.no_request) {
			complete(call, batch, i, i);
		} else if (batch->requests[i]) {
			batch->requests[i]->op.waiter = 0;
			if (batch->requests[i]->op.persistent)
				rp_probe_miscount();
		}
}

static void
wait_for_barriers(const struct batch *batch)
{
	for (int i = 0; i < batch->count; i++)
		if (batch->requests[i] && batch->requests[i]->op.barrier) {
			rp_barrier_wait(batch->requests[i]->op.barrier);
			batch->requests[i]->op.barrier = 0;
		}
}

void
rp_follow_wait(struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	rp_word *statuses = &call->args[row->statuses];
	struct batch batch;

	open_batch(call, &batch);
	if (await_requests(call, &batch) && row->statuses && *statuses == rp_mpi.abi.status_ignore)
		*statuses = (rp_word)batch.status_room;
	batch.statuses = *statuses == rp_mpi.abi.status_ignore ? NULL : (const char *)*statuses;
	rp_call_waits(call, row->index ? RP_WAIT_ANY : RP_WAIT_ALL);
	if (rp_mpi.strict && !row->flag && !row->index)
		wait_for_barriers(&batch);
	if (!rp_call_run(call))
		return;
	if (call->result)
		complete_after_error(call, &batch);
	else if (!rp_call_was_in_vain(call) && row->statuses)
		call->in_vain =
		    !complete_all(call, &batch) && row->flag && !call->thread->activity.opaque;
}

static void
start(struct rp_call *call, struct rp_request *request)
{
	struct rp_map_op *op = &request->op;
	struct rp_map_comm *comm = rp_probe_at(op->comm);

	if (op->kind == RP_OP_COLLECTIVE)
		op->number = rp_start_collective(call, comm, op->message.bytes);
	else if (op->kind != RP_OP_RECEIVE && op->kind != RP_OP_OTHER && op->message.peer >= 0)
		rp_span_add_message(op->message,
		                    rp_note_send(call, comm, op->message, request->signature));
	op->posted = call->start;
	op->active = true;
}

void
rp_follow_start(struct rp_call *call)
{
	struct rp_map_message sum = {0, RP_MAP_NO_PEER, RP_MAP_NO_TAG};
	struct batch batch;

	open_batch(call, &batch);
	for (int i = 0; i < batch.count; i++) {
		struct rp_request *request = look_up(call, &batch, i);

		if ((batch.requests[i] = request && request->op.persistent ? request : NULL))
			start(call, request);
	}
	if (!rp_call_run(call))
		return;
	if (call->result)
		rp_probe_miscount();
	for (int i = 0; i < batch.count; i++) {
		struct rp_request *request = batch.requests[i];

		if (!request)
			continue;
		if (request->op.kind == RP_OP_RECEIVE && !request->is_queued)
			rp_note_posted(request, rp_posts_so_far(rp_probe_at(request->op.comm)));
		sum.bytes += RP_MAX(request->op.message.bytes, 0);
		if (batch.count == 1)
			sum = request->op.message;
	}
	call->moved = sum;
}

/* Before the call, since another thread may get the handle as soon as it is free. */
void
rp_follow_free(struct rp_call *call)
{
	struct rp_request *request;
	struct batch batch;

	open_batch(call, &batch);
	if (batch.count && (request = look_up(call, &batch, 0))) {
		if (request->op.active &&
		    (request->op.kind == RP_OP_RECEIVE || request->op.partner))
			rp_probe_miscount(); /* Nobody will learn whether it gets a message. */
		if (request->op.active)
			finish(call, request, NULL);
		rp_mpi_lock();
		if (request->op.kind == RP_OP_COLLECTIVE && request->op.persistent)
			rp_comm_retire(rp_probe_at(request->op.comm));
		rp_mpi_unlock();
		rp_request_release(request);
	}
	rp_call_run(call);
}

void
rp_follow_cancel(struct rp_call *call)
{
	struct rp_request *request;
	struct batch batch;

	open_batch(call, &batch);
	request = batch.count ? rp_request_find(rp_handle_at(batch.handles, 0)) : NULL;
	if (request && request->op.active)
		request->op.flags |= RP_OP_CANCELLED;
	rp_call_run(call);
}
