/*
 * The wrappers. C programs call MPI_X, and Open MPI's Fortran bindings call PMPI_X, so both are
 * wrapped, and a thread that is inside one passes all others straight on. The Fortran names are
 * wrapped only to learn where the program called them.
 */
#include <stdlib.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/procfs.h"
#include "probe/spans.h"
#include "probe/track_call.h"
#include "shm/ticks.h"

/* The longest call has 13 arguments, and one more in Fortran. Passing on spare words is harmless.
 */
#define PARAMETERS                                                                                 \
	rp_word a, rp_word b, rp_word c, rp_word d, rp_word e, rp_word f, rp_word g, rp_word h,    \
	    rp_word i, rp_word j, rp_word k, rp_word l, rp_word m, rp_word n
#define WORDS                                                                                      \
	(rp_word[])                                                                                \
	{                                                                                          \
		0, a, b, c, d, e, f, g, h, i, j, k, l, m, n                                        \
	}

typedef int any_call(PARAMETERS);

struct call {
	const char *name;
	struct rp_mpi_call shape;
};

/* One symbol that we define, and the definition that it hides. */
struct hidden {
	const char *symbol;
	any_call *next; /* threads that race here store the same */
};

static RP_THREAD_LOCAL struct {
	bool inside;
	const struct call *fortran_call;
	const void *fortran_site;
} state;

static inline int
pass_on(struct hidden *hidden, const rp_word *w)
{
	any_call *next = __atomic_load_n(&hidden->next, __ATOMIC_RELAXED);

	if (!next) {
		*(void **)&next = rp_next_symbol(hidden->symbol);
		__atomic_store_n(&hidden->next, next, __ATOMIC_RELAXED);
		if (!next) {
			rp_error("rankpipe: %s was called, but no library has it", hidden->symbol);
			abort();
		}
	}
	return next(w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12],
	            w[13], w[14]);
}

static int
count_threads(void)
{
	struct rp_proc_status status;

	rp_proc_status(&status, getpid());
	return status.threads;
}

/* MPI's start-up and shut-down are not the program's time. */
static int
start_or_end(struct rp_map *map, const struct call *call, struct hidden *hidden,
             const rp_word *args)
{
	uint64_t since = map->leaving_out_since = rp_ticks(map->clock.cycles), taken;
	bool starts = call->shape.role == RP_STARTS_MPI;
	int threads = starts ? count_threads() : 0, result;

	map->finalized = !starts;
	rp_pending_progress();
	result = pass_on(hidden, args);
	if (result == 0 && starts) {
		map->mpi_threads = count_threads() - threads;
		rp_pending_start(map);
	}
	rp_pending_progress();
	taken = rp_ticks(map->clock.cycles) - since;
	map->left_out += taken;
	map->start_up += starts ? taken : 0;
	map->leaving_out_since = 0;
	return result;
}

static int
name_comm(struct hidden *hidden, const rp_word *args)
{
	int result = pass_on(hidden, args);

	if (result == 0)
		rp_pending_name(args[1], (const char *)args[2]);
	return result;
}

/* For --sync-sends: the synchronous twin of a standard send, if CALL is one. */
static struct hidden *
twin_of(const struct call *call)
{
	static struct hidden twins[] = {
	    {"PMPI_Ssend", NULL}, {"PMPI_Issend", NULL}, {"PMPI_Ssend_init", NULL}};

	if (call->shape.act != RP_SENDS || call->shape.synchronous || strstr(call->name, "rsend") ||
	    strstr(call->name, "Rsend"))
		return NULL;
	return &twins[call->shape.persistent ? 2 : call->shape.request != 0];
}

static inline int
measure(struct rp_map *map, const struct call *call, struct hidden *hidden, rp_word *args,
        const void *site)
{
	struct hidden *twin = map->sync_sends ? twin_of(call) : NULL;
	struct rp_tracked_call under_way;
	struct rp_map_message moved;
	uint64_t end;
	int result;

	rp_span_enter(RP_MAP_MPI, call->name, site);
	rp_pending_before(&under_way, &call->shape, args, twin || call->shape.synchronous);
	result = pass_on(twin ? twin : hidden, args);
	end = rp_ticks(map->clock.cycles);
	moved = rp_pending_after(&under_way, result == 0);
	/* Threads that receive at once must end in the order of their messages' numbers. */
	if (map->multiple && map->traces)
		end = rp_ticks(map->clock.cycles);
	rp_span_leave_mpi(end, moved, under_way.mark);
	return result;
}

static __attribute__((noinline)) int
intercept(const struct call *call, struct hidden *hidden, rp_word *args, const void *site)
{
	struct rp_map *map = rp_probe_map || rp_probe_attach() ? rp_probe_map : NULL;
	enum rp_role role = call->shape.role;
	int result;

	if (!map && role == RP_STARTS_MPI)
		rp_probe_warning(RP_MAP_SECOND_MPI);
	if (!map || state.inside || (state.fortran_call && state.fortran_call != call))
		return pass_on(hidden, args);
	state.inside = true;
	if (role == RP_STARTS_MPI || role == RP_ENDS_MPI)
		result = start_or_end(map, call, hidden, args);
	else if (role == RP_NAMES)
		result = name_comm(hidden, args);
	else
		result = measure(map, call, hidden, args,
		                 state.fortran_call ? state.fortran_site : site);
	state.inside = false;
	return result;
}

static __attribute__((noinline)) int
note_site(const struct call *call, struct hidden *hidden, const rp_word *args, const void *site)
{
	int result;

	if (state.fortran_call)
		return pass_on(hidden, args);
	state.fortran_call = call;
	state.fortran_site = site;
	result = pass_on(hidden, args);
	state.fortran_call = NULL;
	return result;
}

#define WRAPPER(symbol, call, handler)                                                             \
	RP_EXPORT any_call symbol;                                                                 \
	int symbol(PARAMETERS)                                                                     \
	{                                                                                          \
		static struct hidden hidden = {#symbol, NULL};                                     \
		return handler(&(call), &hidden, WORDS, __builtin_return_address(0));              \
	}

#define RP_CALL(Name, name, ...)                                                                   \
	static const struct call call_##name = {"MPI_" #Name, {__VA_ARGS__}};                      \
	WRAPPER(MPI_##Name, call_##name, intercept)                                                \
	WRAPPER(PMPI_##Name, call_##name, intercept)                                               \
	WRAPPER(mpi_##name##_, call_##name, note_site)                                             \
	WRAPPER(mpi_##name##_f08_, call_##name, note_site)                                         \
	WRAPPER(mpi_##name##_f08ts_, call_##name, note_site)

#define RP_LOCAL_CALL(Name, name)

#include "record/mpi_calls.def"
