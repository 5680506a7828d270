/* Tidies the names in stacks, and recognises MPI calls and idle threads. */
#include <ctype.h>

#include "base/alloc.h"
#include "base/demangle.h"
#include "base/number.h"
#include "calltree/frame_names.h"
#include "record/mpi_calls.h"

static const char start_up[] =
    "_start __libc_start_main __libc_start_main_impl __libc_start_call_main generic_start_main "
    "clone clone3 thread_start";

static const char runtime_functions[] =
    "event_base_loop event_base_dispatch opal_libevent* epoll_dispatch poll_dispatch "
    "progress_engine pmix_progress* gomp_thread_start gomp_barrier_wait* gomp_team_barrier_wait* "
    "gomp_simple_barrier_wait __kmp_launch_* __kmp_fork_barrier __kmp_hyper_barrier_release "
    "__kmp_suspend* __kmp_wait_* __kmp_yield kmp_flag* blas_thread_server ucs_async_thread_func "
    "ucs_event_set_wait ips_ptl_pollintr listen_thread gloo::transport::tcp::Loop::run "
    "c10d::ProcessGroupGloo::runLoop c10d::detail::LibUVStoreDaemon::run uv_run uv__io_poll "
    "torch::autograd::Engine::thread_* torch::autograd::python::PythonEngine::thread_init "
    "torch::autograd::ReadyQueue::pop";

static const char runtime_modules[] =
    "libgomp* libomp.* libomp-* libiomp* libevent* libpmix* libopen-pal* libopen-rte* mca_* libucs* "
    "libfabric* libpsm* libcuda.* libhsa-runtime* libopenblas* libtbb.*";

static const char waiting_functions[] =
    "start_thread poll ppoll epoll_wait epoll_pwait select pselect syscall sched_yield nanosleep "
    "clock_nanosleep usleep futex_wait do_wait do_spin cpu_relax pthread_cond_wait* "
    "pthread_cond_timedwait* pthread_cond_clockwait* __pthread_cond_wait* __futex_abstimed_wait* "
    "futex_wait_cancelable __syscall_cancel* __internal_syscall_cancel "
    "execute_native_thread_routine std::condition_variable::wait";

/* glibc's names for these have underscores or a prefix before them. */
static const char libc_functions[] =
    "sched_yield poll ppoll select pselect epoll_wait epoll_pwait nanosleep clock_nanosleep sleep "
    "usleep pause read write pread64 pwrite64 recv recvfrom send accept connect waitpid wait4 "
    "sigsuspend sigtimedwait raise abort ioctl clone clone3 clock_gettime gettimeofday "
    "process_vm_readv sem_wait lll_lock_wait pthread_mutex_* pthread_cond_wait "
    "pthread_cond_timedwait pthread_join pthread_barrier_wait pthread_rwlock_* pthread_kill";

static bool
add_fortran_call(struct rp_buf *out, struct rp_str name)
{
	char lower[48];
	struct rp_str call = {lower, name.n};
	const struct rp_mpi_call *known;
	bool decorated;

	if (name.n > sizeof(lower))
		return false;
	for (size_t i = 0; i < name.n; i++)
		lower[i] = (char)tolower((unsigned char)name.p[i]);
	decorated = !rp_str_equal(call, name);
	while (rp_str_chop(&call, "_"))
		decorated = true;
	decorated |=
	    rp_str_chop(&call, "_f08ts") || rp_str_chop(&call, "_f08") || rp_str_chop(&call, "_f");
	if (!rp_str_skip(&call, "mpi_") && !rp_str_skip(&call, "pmpi_") &&
	    !(rp_str_ends(name, "_f") && rp_str_skip(&call, "ompi_")))
		return false;
	/* gdb drops the underscore from mpi_f08's routines, so only "pmpi" marks them. */
	if (!decorated && name.p[0] != 'p')
		return false;
	/* Programs use the prefix mpi_ too, so only known calls count. */
	if ((known = rp_mpi_call_find_fortran(call)))
		rp_buf_adds(out, known->name + strlen("MPI_"));
	return known;
}

bool
rp_name_mpi_call(struct rp_buf *out, struct rp_str name)
{
	struct rp_str call;

	if (name.n < 6 || ((name.p[1] | 0x20) != 'p' && (name.p[2] | 0x20) != 'p'))
		return false;
	call = rp_str_cut(&name, ' '); /* HPCToolkit adds the library. */
	if (add_fortran_call(out, call))
		return true;
	if ((!rp_str_skip(&call, "MPI_") && !rp_str_skip(&call, "PMPI_")) ||
	    !isupper((unsigned char)call.p[0]))
		return false;
	for (size_t i = 1; i < call.n; i++)
		if (!islower((unsigned char)call.p[i]) && !rp_is_digit(call.p[i]) &&
		    call.p[i] != '_')
			return false;
	rp_buf_add(out, call);
	return true;
}

/* "f(int) const" becomes "f", and "operator()(int)" becomes "operator()". */
static struct rp_str
without_parameters(struct rp_str name)
{
	struct rp_str rest = name;
	int depth = 0;

	while (rp_str_chop(&rest, " const") || rp_str_chop(&rest, " volatile") ||
	       rp_str_chop(&rest, " &&") || rp_str_chop(&rest, " &"))
		continue;
	if (!rp_str_ends(rest, ")"))
		return name;
	do {
		rest.n--;
		depth += (rest.p[rest.n] == ')') - (rest.p[rest.n] == '(');
	} while (depth > 0 && rest.n > 0);
	return rest.n == 0 || rp_str_ends(rest, "operator") ? name : rest;
}

/* Removes the suffix of a compiler-made clone. An outlined OpenMP region keeps its own name. */
static struct rp_str
without_clone(struct rp_str name)
{
	static const char *const marks[] = {".part.", ".isra.", ".constprop.", ".cold",
	                                    ".lto_priv."};

	for (size_t i = 0; i < sizeof(marks) / sizeof(marks[0]); i++) {
		const char *mark = rp_str_find(name, marks[i]);

		if (mark && mark > name.p)
			name = rp_str_between(name.p, mark);
	}
	return name;
}

static struct rp_str
without_libc_prefix(struct rp_str name)
{
	struct rp_str bare;

	rp_str_skip(&name, "__GI_");
	bare = name;
	while (rp_str_skip(&bare, "_"))
		continue;
	if (bare.n == name.n)
		return name;
	rp_str_skip(&bare, "libc_");
	return rp_str_among(bare, libc_functions) ? bare : name;
}

static void
add_tidy_name(struct rp_buf *out, struct rp_str name)
{
	const char *version = rp_str_find(name, "@"), *clone = rp_str_find(name, " [clone .");
	struct rp_str outlined = {0};
	size_t start = out->n;

	if (version && version > name.p && version + 1 < name.p + name.n &&
	    (version[1] == '@' || isupper((unsigned char)version[1])))
		name = rp_str_between(name.p, version);
	if (clone && clone < name.p + name.n) {
		outlined = rp_str_between(clone + strlen(" [clone "), name.p + name.n);
		outlined = rp_str_cut(&outlined, ']');
		name = rp_str_between(name.p, clone);
	}
	name = without_libc_prefix(without_clone(without_parameters(name)));
	rp_buf_adds(out, "PMPI_");
	if (rp_name_mpi_call(out, name))
		return;
	out->n = start;
	if (!rp_demangle(out, name))
		rp_buf_add(out, name);
	if (rp_str_starts(outlined, "._omp_fn."))
		rp_buf_add(out, outlined);
}

/* gdb leaves some C++ names mangled, and adds parameters to them. */
void
rp_name_tidy(struct rp_buf *out, struct rp_str name)
{
	struct rp_buf plain = {0};

	if (rp_str_starts(name, "_Z") && rp_demangle(&plain, without_parameters(name)))
		name = rp_buf_str(&plain);
	add_tidy_name(out, name);
	rp_buf_free(&plain);
}

bool
rp_frame_is_mpi(struct rp_frame frame)
{
	struct rp_buf call = {0};
	bool is = frame.type.n ? rp_str_is(frame.type, "mpi") : rp_name_mpi_call(&call, frame.name);

	rp_buf_free(&call);
	return is;
}

/* The state of rp_stack_tidy as it walks a stack. */
struct tidying {
	struct rp_buf name, call; /* of the current frame, and of the outermost MPI call */
	size_t call_at, interpreter_at;
	bool past_start_up, in_interpreter, in_python;
};

/* mpi4py finalizes MPI once the script has ended, even if it ended with an exception. */
static void
add_outermost_call(struct rp_buf *out, struct tidying *state, struct rp_frame call)
{
	if (state->in_interpreter && !state->in_python && rp_str_is(call.name, "PMPI_Finalize")) {
		out->n = RP_MIN(out->n, state->interpreter_at);
		rp_path_add(out, (struct rp_frame){.name = RP_STR(RP_END_OF_SCRIPT)});
	}
	rp_buf_add(&state->call, call.name);
	state->call_at = out->n;
	state->past_start_up = true;
	rp_path_add(out, call);
}

/* Removes the outermost MPI call if it was only the probe's wrapper. */
static bool
drop_wrapper(struct rp_buf *out, struct tidying *state)
{
	if (!rp_str_find(rp_str_from(rp_buf_str(out), state->call_at), "librankpipe-probe"))
		return false;
	out->n = state->call_at;
	state->call.n = 0;
	return true;
}

static void
add_function(struct rp_buf *out, struct tidying *state, struct rp_frame frame, bool is_last)
{
	state->name.n = 0;
	rp_name_tidy(&state->name, frame.name);
	frame.name = rp_buf_str(&state->name);
	if (!state->past_start_up && !is_last && rp_str_among(frame.name, start_up)) {
		out->n = 0;
		return;
	}
	/* Without debug symbols, the C library's start-up frames have no names. */
	if (!out->n && !is_last && rp_str_is(frame.name, RP_UNNAMED) &&
	    rp_str_starts(frame.place, "libc.so"))
		return;
	if (!state->past_start_up && rp_str_is(frame.name, "main"))
		out->n = 0;
	state->past_start_up |= rp_str_among(frame.name, "main start_thread");
	if (state->call.n && rp_str_equal(frame.name, rp_buf_str(&state->call))) {
		out->n = state->call_at; /* What lay between was a binding or a wrapper. */
	} else if (!state->call.n && rp_frame_is_mpi(frame)) {
		add_outermost_call(out, state, frame);
		return;
	} else if (rp_str_is(frame.name, "ompi_mpi_finalize") &&
	           (!state->call.n || drop_wrapper(out, state))) {
		/* Open MPI's MPI_Finalize jumps here, and leaves no frame of its own. */
		add_outermost_call(out, state, (struct rp_frame){.name = RP_STR("PMPI_Finalize")});
	}
	rp_path_add(out, frame);
}

/* Drops the Python interpreter's own frames, except the one that shows that the script ended. */
static void
add_interpreter(struct rp_buf *out, struct tidying *state, struct rp_frame frame, bool is_last)
{
	if (!state->in_interpreter)
		state->interpreter_at = out->n;
	state->in_interpreter = true;
	if (rp_str_is(frame.name, "Py_FinalizeEx") || (is_last && !out->n))
		rp_path_add(out, frame);
}

/* The generated code between Python and a library: mpi4py's, pybind11's or nanobind's. */
static bool
is_python_binding(struct rp_frame frame)
{
	return rp_str_among(frame.name,
	                    "pybind11::* nanobind::* __pyx_pw_6mpi4py* __pyx_pf_6mpi4py* "
	                    "__pyx_f_6mpi4py* __Pyx_*") ||
	       (rp_str_starts(frame.place, "MPI.") && rp_str_find(frame.place, ".so+"));
}

void
rp_stack_tidy(struct rp_buf *out, struct rp_str path)
{
	struct tidying state = {0};
	struct rp_str text;

	out->n = 0;
	while (rp_path_next(&path, &text)) {
		struct rp_frame frame = rp_frame_split(text);

		state.in_python |= rp_str_among(frame.type, "python pylib");
		state.past_start_up |= state.in_python;
		if (rp_str_is(frame.type, "interp"))
			add_interpreter(out, &state, frame, !path.n);
		else if (frame.type.n)
			rp_path_add(out, frame);
		else if (!state.in_python || !is_python_binding(frame))
			add_function(out, &state, frame, !path.n);
	}
	rp_buf_free(&state.name);
	rp_buf_free(&state.call);
}

static struct rp_str
module_of(struct rp_frame frame)
{
	struct rp_str module = rp_place_module(frame.place);

	if (module.n == frame.place.n && !rp_str_is(frame.name, RP_UNNAMED))
		module.n = 0;
	return rp_str_basename(module);
}

/* A thread that runs none of the user's Python, and waits in the standard library for work. */
static bool
is_idle_python(struct rp_str path)
{
	struct rp_frame innermost = {0};
	struct rp_str text;

	while (rp_path_next(&path, &text)) {
		struct rp_frame frame = rp_frame_split(text);

		if (rp_str_is(frame.type, "python") || rp_frame_is_mpi(frame))
			return false;
		if (rp_str_is(frame.type, "pylib"))
			innermost = frame;
	}
	return rp_str_among(innermost.name, "wait get select _worker _wait_for_tstate_lock") &&
	       rp_str_among(innermost.place,
	                    "threading.py:* queue.py:* selectors.py:* thread.py:*");
}

/*
 * Hiding a thread that matters is worse than showing an idle one. So the stack must be in a known
 * runtime, and every frame must belong to that runtime or be a known wait function.
 */
bool
rp_stack_is_idle(struct rp_str path)
{
	bool in_runtime = !path.n, has_modules = false, has_unknown_frame = false;
	struct rp_str text;

	if (rp_str_find(path, "|pylib"))
		return is_idle_python(path);
	while (rp_path_next(&path, &text)) {
		struct rp_frame frame = rp_frame_split(text);
		struct rp_str module = module_of(frame);
		bool unnamed = rp_str_is(frame.name, RP_UNNAMED);

		has_modules |= module.n > 0;
		if (rp_str_among(frame.name, runtime_functions) ||
		    (rp_str_among(module, runtime_modules) &&
		     !rp_str_among(frame.name, "GOMP_* omp_* __kmpc_*")))
			in_runtime = true;
		else if (unnamed && !module.n)
			has_unknown_frame = true;
		else if (!(unnamed ? rp_str_among(module,
		                                  "libc.* libc-* libpthread* libstdc++.* [vdso]")
		                   : rp_str_among(frame.name, waiting_functions)))
			return false;
	}
	/*
	 * If a tool names the modules of libraries, a frame without a module is the program's own.
	 */
	return in_runtime && !(has_unknown_frame && has_modules);
}

struct rp_str
rp_stack_above_mpi(struct rp_str path, struct rp_str *call)
{
	for (struct rp_str rest = path; rp_path_next(&rest, call);)
		if (rp_frame_is_mpi(rp_frame_split(*call)))
			return rp_str_between(path.p, call->p > path.p ? call->p - 1 : path.p);
	*call = (struct rp_str){0};
	return path;
}
