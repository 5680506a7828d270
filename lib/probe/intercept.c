/* Decides how each wrapped call is made: measured, or passed straight on if it is inside another.
 */
#include <stdio.h>

#include "probe/comms.h"
#include "probe/follow.h"
#include "probe/intercept.h"
#include "probe/requests.h"
#include "probe/spans.h"
#include "probe/startup.h"
#include "probe/weak_symbols.h"

enum { MPI_ERR_OTHER = 16 };

/* Threads that race here store the same. */
static rp_any_call *_Atomic next_functions[RP_MPI_ROWS][RP_SPELLINGS];

static RP_THREAD_LOCAL struct rp_call *fortran_call;

static rp_follower *const followers[RP_MPI_EFFECTS] = {
    [RP_ACTS_UNSEEN] = rp_follow_other,
    [RP_SENDS] = rp_follow_send,
    [RP_BUFFERS] = rp_follow_send,
    [RP_RECEIVES] = rp_follow_receive,
    [RP_EXCHANGES] = rp_follow_exchange,
    [RP_JOINS] = rp_follow_collective,
    [RP_STARTS] = rp_follow_start,
    [RP_WAITS] = rp_follow_wait,
    [RP_PEEKS] = rp_follow_wait,
    [RP_FREES] = rp_follow_free,
    [RP_CANCELS] = rp_follow_cancel,
    [RP_EMPTIES_BUFFER] = rp_follow_buffer,
    [RP_JOINS_GROUP] = rp_follow_group,
    [RP_BEGINS_EXPOSURE] = rp_follow_epoch_begin,
    [RP_ENDS_EXPOSURE] = rp_follow_epoch_end,
    [RP_BEGINS_ACCESS] = rp_follow_epoch_begin,
    [RP_ENDS_ACCESS] = rp_follow_epoch_end,
    [RP_LOCKS] = rp_follow_lock,
    [RP_UNLOCKS] = rp_follow_access,
    [RP_FLUSHES] = rp_follow_access,
    [RP_ACCESSES] = rp_follow_access,
};

/* For a program that found a wrapper with dlsym, although no library has the function. */
static int
fail(RP_PARAMETERS)
{
	(void)a, (void)b, (void)c, (void)d, (void)e, (void)f, (void)g;
	(void)h, (void)i, (void)j, (void)k, (void)l, (void)m, (void)n;
	if (rp_probe_map)
		rp_probe_map->missing_function = true;
	return MPI_ERR_OTHER;
}

static __attribute__((cold)) rp_any_call *
find_next(enum rp_mpi_row index, enum rp_spelling spelling)
{
	static const char *const affixes[RP_SPELLINGS][2] = {
	    {"MPI", ""},          {"PMPI", ""},
	    {"MPIX", ""},         {"PMPIX", ""},
	    {"MPI", "_c"},        {"PMPI", "_c"},
	    {"mpi_", "_"},        {"mpi_", "_f08_"},
	    {"mpi_", "_f08ts_"},  {"mpi_", "_f08ts_large_"},
	    {"mpi_", "_c_f08ts_"}};
	const struct rp_mpi_call *row = &rp_mpi_calls[index];
	rp_any_call *next;
	char name[80];

	snprintf(name, sizeof(name), "%s%s%s", affixes[spelling][0],
	         spelling < RP_F77 ? strchr(row->name, '_') : row->fortran, affixes[spelling][1]);
	*(void **)&next = rp_next_symbol(name);
	next_functions[index][spelling] = next;
	return next ? next : fail;
}

static inline rp_any_call *
next_function(enum rp_mpi_row index, enum rp_spelling spelling)
{
	rp_any_call *next =
	    atomic_load_explicit(&next_functions[index][spelling], memory_order_relaxed);

	return next ? next : find_next(index, spelling);
}

static void
make_synchronous(struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;

	if (row->act != RP_SENDS || row->synchronous || row->ready || row->partitioned)
		return;
	call->synchronous = true;
	call->next = next_function(row->persistent ? RP_ROW_Ssend_init
	                           : row->request  ? RP_ROW_Issend
	                                           : RP_ROW_Ssend,
	                           call->large ? RP_PMPI_LARGE : RP_PMPI);
}

/* Without knowing the MPI, only a poll's flag can be read. */
static void
time_only(struct rp_call *call)
{
	call->thread->activity.opaque = true;
	rp_call_waits(call, RP_WAIT_UNKNOWN);
	if (rp_call_succeeds(call))
		rp_call_was_in_vain(call);
}

/* An exception or a thread's cancellation is passing through the call. */
static inline void
end_call(struct rp_call **call)
{
	if (rp_outer_call == *call)
		rp_span_abandon_call(false);
}

static inline void
measure(struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	struct rp_map_activity *activity = &call->thread->activity;

	if (!row->flag) {
		rp_note_progress(activity);
		activity->wait = RP_WAIT_UNKNOWN;
	}
	activity->node = call->node;
	activity->polled = call->start;
	call->moved = RP_NO_MESSAGE;
	call->mark = RP_NO_MARK;
	call->synchronous = row->synchronous;
	call->in_vain = false;
	if (rp_mpi.sync_sends)
		make_synchronous(call);
	(rp_mpi.running || rp_join_late() ? followers[row->act] : time_only)(call);
	if (rp_outer_call != call)
		return;
	if (!call->in_vain)
		rp_note_progress(activity);
	if (call->result || call->in_vain)
		call->moved = RP_NO_MESSAGE;
	if (call->result)
		call->mark = RP_NO_MARK;
	rp_span_leave_call(call->moved, call->mark);
}

/* What must be known also of a call that is not measured, lest its handles be mistaken for others.
 */
static void
run_unmeasured(struct rp_call *call, bool nested)
{
	const struct rp_mpi_call *row = call->row;
	rp_word handle = rp_mpi.running ? rp_call_object(call) : 0;
	struct rp_map_comm *comm =
	    handle && handle != rp_mpi.abi.self ? rp_comm_find(handle) : NULL;

	if (comm && row->act >= RP_SENDS && row->act <= RP_EXCHANGES &&
	    (row->count || row->statuses))
		rp_probe_miscount();
	if (comm && row->frees && comm != rp_world) {
		rp_comm_bind(handle, NULL);
		rp_mpi_lock();
		rp_comm_retire(comm);
		rp_mpi_unlock();
	}
	call->result = rp_pass_on(call->next, call->args);
	if (call->result || !rp_mpi.running)
		return;
	if (comm && row->role == RP_NAMES && !nested) {
		rp_comm_name(comm, (const char *)call->args[2]);
		comm->named = true;
	}
	if (row->request && (row->act < RP_STARTS || row->act == RP_ACCESSES)) {
		rp_mpi_lock();
		rp_request_forget(rp_handle_at((const void *)call->args[row->request], 0));
		rp_mpi_unlock();
	}
}

/* Returns whether the call is made by MPI itself or by a callback. Gives it its Fortran site. */
static __attribute__((noinline)) bool
is_nested(struct rp_call *call)
{
	if (rp_outer_call && rp_call_encloses(rp_outer_call, call->site))
		return true;
	if (rp_outer_call)
		rp_span_abandon_call(true);
	if (fortran_call && !rp_call_encloses(fortran_call, call->site))
		fortran_call = NULL;
	if (!fortran_call)
		return false;
	call->site = fortran_call->site;
	return fortran_call->row != call->row;
}

static __attribute__((noinline)) void
run_other_role(struct rp_call *call)
{
	if (call->row->role == RP_STARTS_MPI)
		rp_follow_startup(call);
	else if (call->row->role == RP_ENDS_MPI)
		rp_follow_shutdown(call);
	else
		run_unmeasured(call, false);
}

static inline void
run_outermost(struct rp_call *call)
{
	struct rp_call *guard __attribute__((cleanup(end_call))) = rp_outer_call = call;

	if (guard->row->role == RP_MOVES && rp_span_enter_call(call))
		measure(call);
	else
		run_other_role(call);
	if (rp_outer_call == call)
		rp_outer_call = NULL;
}

int
rp_intercept(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args, const void *site)
{
	struct rp_call call;

	call.row = &rp_mpi_calls[index];
	call.index = index;
	call.args = args;
	call.next = next_function(index, spelling);
	call.site = site;
	call.frame = __builtin_frame_address(0);
	call.self = &call;
	call.large = spelling >= RP_MPI_LARGE;
	if (!rp_probe_map && !rp_probe_attach()) {
		if (call.row->role == RP_STARTS_MPI) {
			rp_probe_warning(RP_MAP_SECOND_MPI);
			rp_unbind_weak_symbols();
		}
		return rp_pass_on(call.next, args);
	}
	if ((rp_outer_call || fortran_call) && is_nested(&call))
		run_unmeasured(&call, true);
	else
		run_outermost(&call);
	return call.result;
}

static inline void
end_fortran_call(struct rp_call *call)
{
	if (fortran_call == call)
		fortran_call = NULL;
}

int
rp_note_fortran_site(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args,
                     const void *site)
{
	struct rp_call call __attribute__((cleanup(end_fortran_call))) = {
	    .row = &rp_mpi_calls[index], .site = site, .self = &call};

	if (!fortran_call || !rp_call_encloses(fortran_call, site))
		fortran_call = &call;
	return rp_pass_on(next_function(index, spelling), args);
}
