/* The MPI call that a thread is in. */
#ifndef PROBE_CURRENT_CALL_H
#define PROBE_CURRENT_CALL_H

#include "probe/mpi_abi.h"
#include "record/mpi_calls.h"

/* The longest call has 13 arguments, and one more in Fortran. Passing spare words is harmless. */
#define RP_PARAMETERS                                                                              \
	rp_word a, rp_word b, rp_word c, rp_word d, rp_word e, rp_word f, rp_word g, rp_word h,    \
	    rp_word i, rp_word j, rp_word k, rp_word l, rp_word m, rp_word n

enum { RP_MOST_ARGS = 14 };

typedef int rp_any_call(RP_PARAMETERS);
typedef int rp_call_of_6(rp_word, rp_word, rp_word, rp_word, rp_word, rp_word);
typedef int rp_call_of_7(rp_word, rp_word, rp_word, rp_word, rp_word, rp_word, rp_word);

/* What signal handlers and nested calls see of a call. It lies on the stack of the wrapper. */
struct rp_open_call {
	const struct rp_mpi_call *row;
	const rp_word *args;
	const void *site;
	const struct rp_open_call *self; /* unless the stack has been used for something else */
};

/* Its address is stored nowhere, so the compiler can keep it in registers and fold its row away. */
struct rp_call {
	const struct rp_mpi_call *row;
	rp_word *args;     /* from 1 */
	rp_any_call *next; /* the library's function */
	const void *site;
	const struct rp_open_call *open;
	int arg_count, result;
	uint16_t index;   /* of the row */
	bool large;       /* its counts have 64 bits */
	bool synchronous; /* a send that is, or that has been made so */
	bool in_vain;     /* a poll that found nothing */

	/* The rest is set only for calls that are measured. */
	rp_ref node, callers; /* the second is 0 unless call paths are kept */
	struct rp_map_thread *thread;
	uint64_t start;
	struct rp_map_message moved; /* for its span */
	struct rp_map_mark mark;
};

/* The outermost call, or NULL. MPI calls itself, and so do the program's callbacks. */
extern RP_THREAD_LOCAL const struct rp_open_call *rp_outer_call;

/* The row and arguments of that call; NULL outside MPI. Safe in a signal handler. */
const struct rp_mpi_call *rp_current_call(const intptr_t **args);

/*
 * Whether the caller, who was called from SITE, runs inside CALL. It does not if the program has
 * left that call by longjmp, as an error handler may.
 */
bool rp_call_encloses(const struct rp_open_call *call, const void *site);

/* Passes at least the first COUNT words. */
static inline int
rp_pass_on(rp_any_call *next, const rp_word *w, int count)
{
	if (__builtin_constant_p(count) && count <= 6)
		return ((rp_call_of_6 *)(void (*)(void))next)(w[1], w[2], w[3], w[4], w[5], w[6]);
	if (__builtin_constant_p(count) && count == 7)
		return ((rp_call_of_7 *)(void (*)(void))next)(w[1], w[2], w[3], w[4], w[5], w[6],
		                                              w[7]);
	return next(w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12],
	            w[13], w[14]);
}

/*
 * Makes the call. Returns false if it is no longer followed, and nothing more must be recorded of
 * it: user-level threads can enter MPI on another stack meanwhile.
 */
static inline bool
rp_call_run(struct rp_call *call)
{
	call->result = rp_pass_on(call->next, call->args, call->arg_count);
	return RP_USUALLY(rp_outer_call == call->open);
}

/* The same, but also false if the call failed. */
static inline bool
rp_call_succeeds(struct rp_call *call)
{
	return rp_call_run(call) && call->result == 0;
}

/* For a call that has succeeded: notes and returns whether it is a poll that found nothing. */
static inline bool
rp_call_was_in_vain(struct rp_call *call)
{
	return call->in_vain = call->row->flag && *(const int *)call->args[call->row->flag] == 0;
}

/* Says how the thread waits in this call, once its operations are marked as awaited. */
static inline void
rp_call_waits(const struct rp_call *call, enum rp_map_wait wait)
{
	atomic_signal_fence(memory_order_release);
	call->thread->activity.wait = call->row->flag ? RP_WAIT_POLLING : wait;
}

static inline void
rp_call_awaits(const struct rp_call *call, struct rp_map_op *op)
{
	op->waiter = rp_probe_ref(call->thread);
	op->awaited = call->thread->activity.progress;
}

/* Fills in an operation that CALL posts. Field by field, since a wide copy would stall here. */
static inline void
rp_call_describe(const struct rp_call *call, struct rp_map_op *op, enum rp_map_op_kind kind,
                 const struct rp_map_comm *comm, struct rp_map_message message)
{
	op->posted = call->start;
	op->message.bytes = message.bytes;
	op->message.peer = message.peer;
	op->message.tag = message.tag;
	op->comm = rp_probe_ref(comm);
	op->node = call->node;
	op->kind = kind;
	op->synchronous = call->synchronous;
	op->active = true;
}

/* Has the thread wait for an operation that lasts only as long as the call. */
static inline void
rp_call_awaits_own(const struct rp_call *call, enum rp_map_op_kind kind,
                   const struct rp_map_comm *comm, struct rp_map_message message)
{
	struct rp_map_activity *activity = &call->thread->activity;
	struct rp_map_op *op = &activity->own[activity->owns++ % RP_MAP_OWN_OPS];

	rp_call_describe(call, op, kind, comm, message);
	rp_call_awaits(call, op);
}

/* The thread has left its call and got somewhere. */
static inline void
rp_note_progress(struct rp_map_activity *activity)
{
	activity->wait = RP_WAIT_NOT;
	activity->several = activity->opaque = false;
	activity->progress++;
}

#endif
