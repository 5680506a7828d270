/* Decides how each wrapped call is made: measured, or passed straight on if it is inside another.
 */
#include <stdio.h>

#include "probe/spans.h"
#include "wrappers/comms.h"
#include "wrappers/follow.h"
#include "wrappers/intercept.h"
#include "wrappers/requests.h"
#include "wrappers/startup.h"
#include "wrappers/weak_symbols.h"

enum { MPI_ERR_OTHER = 16 };

/* Threads that race here store the same. */
static rp_any_call *_Atomic next_functions[RP_MPI_ROWS][RP_SPELLINGS];

static RP_THREAD_LOCAL const struct rp_open_call *fortran_call;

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

static RP_RARE rp_any_call *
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

static inline __attribute__((always_inline)) void
measure(struct rp_call *call, rp_follower *follow)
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
	if (RP_USUALLY(rp_mpi.running) || rp_join_late())
		follow(call);
	else
		time_only(call);
	if (!RP_USUALLY(rp_outer_call == call->open))
		return;
	if (!call->in_vain)
		rp_note_progress(activity);
	if (call->result || call->in_vain)
		call->moved = RP_NO_MESSAGE;
	if (call->result)
		call->mark = RP_NO_MARK;
	rp_span_leave_call(call);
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
	call->result = rp_pass_on(call->next, call->args, RP_MOST_ARGS);
	if (call->result || !rp_mpi.running)
		return;
	if (comm && row->role == RP_NAMES && !nested) {
		rp_comm_name(comm, (const char *)call->args[2]);
		comm->named = true;
	}
	if (row->request && (row->act < RP_STARTS || row->act == RP_ACCESSES))
		rp_request_forget(rp_handle_at((const void *)call->args[row->request], 0));
}

static inline void
describe(struct rp_call *call, enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args,
         const void *site)
{
	call->row = &rp_mpi_calls[index];
	call->index = index;
	call->args = args;
	call->arg_count = RP_MOST_ARGS;
	call->next = next_function(index, spelling);
	call->site = site;
	call->large = spelling == RP_MPI_LARGE || spelling == RP_PMPI_LARGE;
}

/* Makes the outermost call, if that gets no frame. */
static __attribute__((noinline)) int
run_frameless(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args)
{
	struct rp_call call = {.open = rp_outer_call};

	describe(&call, index, spelling, args, call.open->site);
	if (call.row->role == RP_STARTS_MPI)
		rp_follow_startup(&call);
	else if (call.row->role == RP_ENDS_MPI)
		rp_follow_shutdown(&call);
	else
		run_unmeasured(&call, false);
	return call.result;
}

/* Unless the call has ended, an exception or a thread's cancellation is passing through it. */
static inline void
end_call(const struct rp_open_call *call)
{
	if (!RP_USUALLY(rp_outer_call != call))
		rp_span_abandon_call(false);
}

static inline __attribute__((always_inline)) int
run_outermost(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args, const void *site,
              rp_follower *follow, int arg_count)
{
	struct rp_open_call open
	    __attribute__((cleanup(end_call))) = {&rp_mpi_calls[index], args, site, &open};
	struct rp_call call;

	describe(&call, index, spelling, args, site);
	call.arg_count = arg_count;
	call.open = rp_outer_call = &open;
	if (call.row->role == RP_MOVES && rp_span_enter_call(&call))
		measure(&call, follow);
	else
		call.result = run_frameless(index, spelling, args);
	if (RP_USUALLY(rp_outer_call == &open))
		rp_outer_call = NULL;
	return call.result;
}

typedef int runner(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args,
                   const void *site);

static int
run_any(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args, const void *site)
{
	return run_outermost(index, spelling, args, site, followers[rp_mpi_calls[index].act],
	                     RP_MOST_ARGS);
}

/*
 * The calls that programs make millions of times each get a copy of the same code, from which the
 * compiler drops all that does not apply to their row. The number is that of their arguments.
 */
/* clang-format off */
#define FREQUENT_CALLS(X) \
	X(Send, send, 6) X(Isend, send, 7) X(Recv, receive, 7) X(Irecv, receive, 7) \
	X(Iprobe, receive, 5) X(Wait, wait, 2) X(Waitall, wait, 3) X(Test, wait, 3) \
	X(Testany, wait, 5) X(Allreduce, collective, 6)
/* clang-format on */

#define RUNNER(Name, kind, arg_count)                                                              \
	static __attribute__((flatten, noinline)) int run_##Name(                                  \
	    enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args, const void *site)     \
	{                                                                                          \
		(void)index;                                                                       \
		return run_outermost(RP_ROW_##Name, spelling, args, site, rp_follow_##kind,        \
		                     arg_count);                                                   \
	}
#define ENTRY(Name, ...) [RP_ROW_##Name] = run_##Name,

FREQUENT_CALLS(RUNNER)

static inline runner *
runner_of(enum rp_mpi_row index)
{
	static runner *const runners[RP_MPI_ROWS] = {FREQUENT_CALLS(ENTRY)};

	return runners[index] ? runners[index] : run_any;
}

/* Returns whether the call is made by MPI itself or by a callback. Gives it its Fortran site. */
static bool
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

/* For the first call of a process, and for those inside another. */
static __attribute__((noinline)) int
check_and_run(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args, const void *site)
{
	struct rp_call call;

	describe(&call, index, spelling, args, site);
	if (!rp_probe_map && !rp_probe_attach()) {
		if (call.row->role == RP_STARTS_MPI) {
			rp_probe_warning(RP_MAP_SECOND_MPI);
			rp_unbind_weak_symbols();
		}
		return rp_pass_on(call.next, args, RP_MOST_ARGS);
	}
	if (!is_nested(&call))
		return runner_of(index)(index, spelling, args, call.site);
	run_unmeasured(&call, true);
	return call.result;
}

static inline bool
needs_no_check(void)
{
	return RP_USUALLY(rp_probe_map && !rp_outer_call && !fortran_call);
}

int
rp_intercept(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args, const void *site)
{
	return (needs_no_check() ? runner_of(index) : check_and_run)(index, spelling, args, site);
}

/* Pads the seven ARGS of the wrappers below. */
static __attribute__((noinline)) int
widen_and_run(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args, const void *site)
{
	rp_word all[1 + RP_MOST_ARGS] = {0};

	return check_and_run(index, spelling, memcpy(all, args, (1 + 7) * sizeof(*args)), site);
}

/* Unlike those in entry_points.c, these copy only as many arguments as such calls have. */
#define WRAPPER(Name, kind, arg_count)                                                             \
	RP_EXPORT rp_call_of_7 MPI_##Name;                                                         \
	int MPI_##Name(rp_word a, rp_word b, rp_word c, rp_word d, rp_word e, rp_word f,           \
	               rp_word g)                                                                  \
	{                                                                                          \
		rp_word args[] = {0, a, b, c, d, e, f, g};                                         \
                                                                                                   \
		return (needs_no_check() ? run_##Name : widen_and_run)(                            \
		    RP_ROW_##Name, RP_MPI, args, __builtin_return_address(0));                     \
	}

FREQUENT_CALLS(WRAPPER)

static inline void
end_fortran_call(const struct rp_open_call *call)
{
	if (fortran_call == call)
		fortran_call = NULL;
}

int
rp_note_fortran_site(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args,
                     const void *site)
{
	struct rp_open_call call
	    __attribute__((cleanup(end_fortran_call))) = {&rp_mpi_calls[index], args, site, &call};

	if (!fortran_call || !rp_call_encloses(fortran_call, site))
		fortran_call = &call;
	return rp_pass_on(next_function(index, spelling), args, RP_MOST_ARGS);
}
