/*
 * The wrappers. C programs call MPI_X, and Open MPI's Fortran bindings call PMPI_X, so both are
 * wrapped, and a thread that is inside one passes all others straight on. The Fortran names are
 * wrapped only to learn where the program called them.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include <rankpipe/diag.h>

#include "mapping/ticks.h"
#include "probe/mpiargs.h"
#include "probe/spans.h"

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
	struct rp_shape shape;
};

/* One symbol that we define, and the definition that it hides. */
struct hidden {
	const char *symbol;
	any_call *_Atomic next;
};

static RP_THREAD_LOCAL struct {
	bool inside;
	const struct call *fortran_call;
	const void *fortran_site;
} state;

struct nth_library {
	size_t index;
	char *name;
};

static int
name_library(struct dl_phdr_info *info, size_t size, void *context)
{
	struct nth_library *wanted = context;

	(void)size;
	return wanted->index-- == 0 && (wanted->name = strdup(info->dlpi_name));
}

static bool
is_ours(const void *address)
{
	Dl_info theirs, ours;

	return dladdr(address, &theirs) && dladdr(&rp_probe_map, &ours) &&
	       theirs.dli_fbase == ours.dli_fbase;
}

/* A plugin or a Python module may have loaded MPI for itself alone, where RTLD_NEXT does not look.
 */
void *
rp_next_symbol(const char *name)
{
	void *found = dlsym(RTLD_NEXT, name);

	for (size_t index = 1; !found; index++) {
		struct nth_library library = {index, NULL};
		void *handle;

		if (!dl_iterate_phdr(name_library, &library))
			break;
		if ((handle = dlopen(library.name, RTLD_LAZY | RTLD_NOLOAD)) &&
		    (!(found = dlsym(handle, name)) || is_ours(found))) {
			found = NULL;
			dlclose(handle);
		}
		free(library.name);
	}
	return found;
}

static inline int
pass_on(struct hidden *hidden, const rp_word *w)
{
	any_call *next = atomic_load_explicit(&hidden->next, memory_order_relaxed);

	if (!next) {
		*(void **)&next = rp_next_symbol(hidden->symbol);
		if (!(hidden->next = next)) {
			rp_error("rankpipe: %s was called, but no library has it", hidden->symbol);
			abort();
		}
	}
	return next(w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12],
	            w[13], w[14]);
}

/* MPI's start-up and shut-down are not the program's time. */
static int
start_or_end(struct rp_map *map, const struct call *call, struct hidden *hidden,
             const rp_word *args)
{
	uint64_t since = map->leaving_out_since = rp_ticks(map->clock.cycles);
	int result = pass_on(hidden, args);

	if (result == 0 && call->shape.role == RP_STARTS_MPI)
		rp_mpi_learn(map);
	map->finalized = call->shape.role == RP_ENDS_MPI;
	map->left_out += rp_ticks(map->clock.cycles) - since;
	map->leaving_out_since = 0;
	return result;
}

static inline int
measure(struct rp_map *map, const struct call *call, struct hidden *hidden, rp_word *args,
        const void *site)
{
	struct rp_status_room status;
	uint64_t end;
	int result;

	if (call->shape.status)
		rp_mpi_prepare(&call->shape, args, &status);
	rp_span_enter(RP_MAP_MPI, call->name, site);
	result = pass_on(hidden, args);
	end = rp_ticks(map->clock.cycles);
	rp_span_leave_mpi(end, result == 0 ? rp_mpi_message(&call->shape, args) : RP_NO_MESSAGE);
	return result;
}

static __attribute__((noinline)) int
intercept(const struct call *call, struct hidden *hidden, rp_word *args, const void *site)
{
	struct rp_map *map = rp_probe_map || rp_probe_attach() ? rp_probe_map : NULL;
	enum rp_role role = call->shape.role;
	int result;

	if (!map && role == RP_STARTS_MPI)
		rp_probe_mishap(RP_MAP_SECOND_MPI);
	if (!map || state.inside || (state.fortran_call && state.fortran_call != call))
		return pass_on(hidden, args);
	state.inside = true;
	if (role == RP_STARTS_MPI || role == RP_ENDS_MPI)
		result = start_or_end(map, call, hidden, args);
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
	WRAPPER(mpi_##name##_f08_, call_##name, note_site)

#include "probe/mpicalls.def"
