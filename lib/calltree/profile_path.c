/* Reduces a stack to what users can act on: their own functions, and the calls that those make. */
#include "calltree/profile_path.h"
#include "base/alloc.h"
#include "calltree/frame_names.h"
#include "calltree/function_frames.h"
#include "calltree/system_code.h"

/* A solver may run inside itself, and that is worth seeing. Deeper recursion is folded. */
enum { MOST_REPEATS = 3, DEEPEST = 200 };

/* One frame for the insides of importlib, however deeply modules import each other. */
#define PYTHON_IMPORT "import"

static const char barriers[] =
    "GOMP_parallel* GOMP_barrier* GOMP_loop_end* GOMP_sections_end* "
    "GOMP_taskwait* GOMP_taskgroup_end GOMP_single_copy* ?? gomp_* "
    "__kmpc_fork_call __kmpc_barrier* __kmpc_omp_taskwait __kmpc_reduce*";
static const char critical_sections[] =
    "GOMP_critical* GOMP_atomic_start GOMP_ordered_start omp_set_lock* "
    "omp_set_nest_lock* __kmpc_critical* __kmpc_ordered";

/* The runtime's entry points use tail calls, so one wait would appear under several names. */
static const char parallel_runtime[] = "GOMP_parallel* ?? gomp_* __kmpc_fork_call";

/* Users of these libraries choose the call and its sizes, but cannot change the kernels inside. */
static const char math_libraries[] =
    "libblas.so* libcblas.so* liblapack.so* libopenblas* libscipy_openblas* libblis* libarmpl* "
    "libfftw3.so* libfftw3f.so* libfftw3_omp* libfftw3f_omp* libfftw3_threads* libfftw3f_threads* "
    "libmkl_rt* libmkl_core* libmkl_intel_* libmkl_gf_* libmkl_gnu_* libmkl_sequential* "
    "libmkl_def* libmkl_mc* libmkl_avx* libmkl_vml*";

struct kept {
	size_t start, name_length; /* in the path */
};

struct builder {
	struct rp_buf *out;
	unsigned options;
	struct rp_path_facts facts;
	struct kept kept[DEEPEST];
	size_t count;

	/* Of the system code since the user's last frame. */
	struct rp_frame entry; /* its first frame */
	enum rp_code_owner owner;
	bool has_thread_runtime;
};

static bool
is_python_extension(struct rp_str module)
{
	return rp_str_find(module, ".cpython-") || rp_str_ends(module, ".abi3.so");
}

/* To the author of a script, mpi4py and NumPy's unnamed internals are part of the language. */
static enum rp_code_owner
owner_of(struct rp_frame frame)
{
	struct rp_str module = rp_place_module(frame.place);

	if (module.n == frame.place.n)
		return rp_str_starts(frame.name, "__pyx_") && rp_str_find(frame.name, "6mpi4py")
		           ? RP_LANGUAGE_RUNTIME
		           : RP_USER_CODE;
	if (is_python_extension(module) &&
	    (rp_str_is(frame.name, RP_UNNAMED) || rp_str_starts(module, "MPI.")))
		return RP_LANGUAGE_RUNTIME;
	return rp_str_among(module, math_libraries) ? RP_LANGUAGE_RUNTIME
	                                            : rp_code_owner_of(module);
}

static void
cut_at(struct builder *self, size_t count)
{
	self->out->n = self->kept[count].start - (self->kept[count].start > 0);
	self->count = count;
	if (self->facts.parallel_part > self->kept[count].start + 1)
		self->facts.parallel_part = 0;
}

static void
fold_recursion(struct builder *self, struct rp_str name)
{
	size_t repeats = 0, last = 0;

	for (size_t i = 0; i < self->count; i++)
		if (rp_str_equal(name, (struct rp_str){self->out->p + self->kept[i].start,
		                                       self->kept[i].name_length})) {
			repeats++;
			last = i;
		}
	if (repeats >= (rp_str_is(name, PYTHON_IMPORT) ? 1 : MOST_REPEATS) ||
	    (repeats && last == self->count - 1))
		cut_at(self, last);
	else if (self->count == DEEPEST)
		cut_at(self, DEEPEST - 1);
}

static void
add_frame(struct builder *self, struct rp_frame frame)
{
	if (rp_str_is(frame.name, RP_UNNAMED) && frame.place.n)
		frame = (struct rp_frame){frame.place, {0}, frame.type};
	if (rp_str_starts(frame.place, "<frozen importlib"))
		frame = (struct rp_frame){.name = RP_STR(PYTHON_IMPORT)};
	fold_recursion(self, frame.name);
	self->kept[self->count++] = (struct kept){self->out->n + (self->out->n > 0), frame.name.n};
	rp_path_add(self->out, frame);
}

static void
add_user_frame(struct builder *self, struct rp_frame frame)
{
	self->facts.is_worker |= self->has_thread_runtime && !self->facts.has_user_code;
	self->facts.has_user_code = true;
	add_frame(self, frame);
	if (self->has_thread_runtime && !self->facts.parallel_part)
		self->facts.parallel_part = self->kept[self->count - 1].start + 1;
	self->owner = RP_USER_CODE;
	self->has_thread_runtime = false;
}

static void
note_system_frame(struct builder *self, struct rp_frame frame, enum rp_code_owner owner)
{
	if (!self->owner) {
		self->entry = frame;
		self->owner = owner;
	}
	self->has_thread_runtime |= owner == RP_THREAD_RUNTIME;
	self->facts.is_mpi_thread |= owner == RP_MPI_LIBRARY && !self->facts.has_user_code;
}

/* Adds an MPI call with the probe's name for it, and the source location of the call. */
static void
add_mpi_call(struct builder *self, struct rp_frame call, struct rp_str site)
{
	if (!(self->options & RP_PATH_KEEPS_PMPI))
		rp_str_skip(&call.name, "P");
	if (!(self->options & RP_PATH_OF_CALLERS))
		rp_path_add(self->out, self->options & RP_PATH_MPI_MEASURED
		                           ? (struct rp_frame){call.name, {0}, RP_STR("lib")}
		                           : (struct rp_frame){call.name, site, RP_STR("mpi")});
	self->facts.end = RP_ENDS_IN_MPI;
}

/* A function of the C library may jump to a private one, or to a variant for the processor. */
static struct rp_str
public_name(struct rp_str name)
{
	static const char *const renamed[][2] = {{"__pthread_clockjoin_ex", "pthread_join"},
	                                         {"do_system", "system"}};
	static const char *const suffixes[] = {"_sse",  "_ssse", "_avx", "_evex",   "_fma",
	                                       "_erms", "_simd", "_sve", "_usercnt"};
	const char *suffix;

	for (size_t i = 0; i < RP_COUNT(renamed); i++)
		if (rp_str_is(name, renamed[i][0]))
			return rp_str(renamed[i][1]);
	if (!rp_str_skip(&name, "__libc_") && !rp_str_skip(&name, "__ieee754_"))
		rp_str_skip(&name, "__");
	for (size_t i = 0; i < RP_COUNT(suffixes); i++)
		if ((suffix = rp_str_find(name, suffixes[i])))
			name = rp_str_between(name.p, suffix);
	return name;
}

/* Without its debug symbols, the C library has no names for the variants of memcpy or exp. */
static void
add_library_call(struct builder *self)
{
	struct rp_frame frame = {self->entry.name, {0}, RP_STR("lib")};

	if (self->owner == RP_THREAD_RUNTIME)
		self->facts.end = rp_str_among(frame.name, barriers) ? RP_ENDS_IN_BARRIER
		                  : rp_str_among(frame.name, critical_sections)
		                      ? RP_ENDS_IN_CRITICAL
		                      : RP_ENDS_IN_FUNCTION;
	if (self->owner == RP_THREAD_RUNTIME && rp_str_among(frame.name, parallel_runtime) &&
	    !rp_str_starts(self->entry.place, "libtbb"))
		frame.name = RP_STR("OpenMP");
	/* FFTW's entry points jump to private functions with names like "apply". */
	if (rp_str_is(frame.name, RP_UNNAMED) ||
	    (rp_str_starts(self->entry.place, "libfftw") && !rp_str_find(frame.name, "fftw")))
		frame.name = rp_place_module(self->entry.place);
	if (is_python_extension(frame.name) || rp_str_find(frame.name, ".so."))
		frame.name.n =
		    (size_t)(rp_str_find(frame.name,
		                         is_python_extension(frame.name) ? "." : ".so.") -
		             frame.name.p);
	if (rp_str_among(rp_place_module(self->entry.place),
	                 "libc.so* libc-2* libm.so* libm-2* libpthread* [vdso]"))
		frame.name = public_name(frame.name);
	rp_path_add(self->out, frame);
}

struct rp_path_facts
rp_profile_path(struct rp_buf *out, struct rp_str stack, unsigned options)
{
	struct builder self = {.out = out, .options = options};
	bool is_whole = !(options & RP_PATH_IS_CUT);
	struct rp_buf tidy = {0};
	struct rp_str text, site = {0};

	rp_stack_tidy(&tidy, stack);
	self.facts.may_be_idle = rp_stack_is_idle(rp_buf_str(&tidy));
	out->n = 0;
	if (!is_whole)
		add_frame(&self, (struct rp_frame){.name = RP_STR(RP_UNKNOWN_CALLERS)});
	for (struct rp_str rest = rp_buf_str(&tidy); rp_path_next(&rest, &text);) {
		struct rp_frame frame = rp_frame_split(text);
		enum rp_code_owner owner = owner_of(frame);

		if (owner)
			note_system_frame(&self, frame, owner);
		if (rp_frame_is_mpi(frame) && (self.facts.has_user_code || !is_whole)) {
			add_mpi_call(&self, frame, site);
			self.owner = RP_USER_CODE;
			break;
		}
		if (!owner) {
			add_user_frame(&self, frame);
			site = frame.place;
		}
	}
	if (self.owner && self.owner != RP_PROBE_CODE && !(options & RP_PATH_OF_CALLERS))
		add_library_call(&self);
	rp_buf_free(&tidy);
	return self.facts;
}

static bool
begins_region(struct rp_str name)
{
	static const char *const words[] = {
	    "begin", "Begin",  "start",   "Start",           "push",
	    "Push",  "Region", "Timer::", "Kokkos::Tools::", "Kokkos::Profiling::"};

	name = rp_str_cut(&name, '<');
	for (size_t i = 0; i < RP_COUNT(words); i++)
		if (rp_str_find(name, words[i]))
			return true;
	return false;
}

/* A function that is dropped by mistake still shows, inside the region instead of around it. */
void
rp_path_drop_region_helpers(struct rp_buf *path)
{
	const char *last;

	while ((last = rp_str_find_last(rp_buf_str(path), ";")) &&
	       begins_region(rp_frame_split(rp_str_between(last + 1, path->p + path->n)).name))
		path->n = (size_t)(last - path->p);
}
