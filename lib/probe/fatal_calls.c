/*
 * The calls by which a program ends itself: MPI_Abort, MPI's handler of fatal errors, and exit.
 * No error handler is installed, since MPI would then behave differently. Instead the probe watches
 * for the step in which each MPI tells its launcher to end the job.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/number.h"
#include "probe/fatal.h"
#include "probe/spans.h"

static int launcher_fd = -1;   /* the socket of PMI, or -1 */
static bool has_launcher_port; /* MPI has connected that socket itself, so it may be any */
static bool is_python;
static atomic_bool has_aborted;

RP_EXPORT void rp_probe_on_exit(int status, void *unused);
RP_EXPORT void rp_probe_on_abort(enum rp_cause cause, int code);
RP_EXPORT void rp_probe_on_traceback(void);

/* MPICH's text is "Invalid rank, error stack:" and a line for each of its functions; the last has
 * the detail. */
static void
describe_error(struct rp_death_note *note, const struct rp_map *map, int code)
{
	enum { LONGEST = 8192 };
	static char text[LONGEST];
	int (*error_string)(int, char *, int *), length = 0;
	const char *stack, *detail;

	*(void **)&error_string = rp_next_symbol("PMPI_Error_string");
	if (!map->mpi_size || map->finalized || !error_string ||
	    error_string(code, text, &length) != 0) {
		snprintf(note->error, sizeof(note->error), "%s",
		         map->finalized           ? "a call in or after MPI_Finalize"
		         : map->leaving_out_since ? "MPI could not start"
		         : map->mpi_size          ? "unknown"
		                                  : "a call before MPI_Init");
		return;
	}
	stack = strstr(text, ", error stack:");
	detail = stack && strrchr(stack, '\n') ? strstr(strrchr(stack, '\n'), ": ") : NULL;
	snprintf(note->error, sizeof(note->error), "%.*s%.200s",
	         (int)RP_MIN(stack ? stack - text : 100, 100), text, detail ? detail : "");
}

/* A handler of a signal that ends the program in this way leaves the signal as the cause. */
__attribute__((noinline)) void
rp_probe_on_abort(enum rp_cause cause, int code)
{
	const struct rp_death_note *signal = rp_fatal_signal_in_hand();
	const struct rp_map *map = rp_fatal_map();
	struct rp_death_note note;

	if (!map || atomic_exchange(&has_aborted, true))
		return;
	rp_fatal_begin_note(&note, cause);
	note.status = code;
	if (cause == RP_CAUSE_ERROR && !signal)
		describe_error(&note, map, code);
	if (cause == RP_CAUSE_ERROR)
		rp_fatal_name_call(&note);
	rp_fatal_tell(signal ? signal : &note, true);
}

static int
abort_job(const char *name, intptr_t comm, int code, const void *site)
{
	int (*next)(intptr_t, int);

	if (!has_aborted && !rp_fatal_signal_in_hand() && rp_probe_attach())
		rp_span_enter(RP_MAP_MPI, "MPI_Abort", site);
	rp_probe_on_abort(RP_CAUSE_ABORT, code);
	*(void **)&next = rp_next_symbol(name);
	if (!next)
		_exit(code);
	return next(comm, code);
}

#define ABORT(name)                                                                                \
	RP_EXPORT int name(intptr_t comm, int code);                                               \
	int name(intptr_t comm, int code)                                                          \
	{                                                                                          \
		volatile int result = abort_job(#name, comm, code, __builtin_return_address(0));   \
		return result; /* A tail call would take this name out of the stack. */            \
	}

ABORT(MPI_Abort)
ABORT(PMPI_Abort)

/* Open MPI ends every job through this function of its own. */
RP_EXPORT int ompi_mpi_abort(void *comm, int code);

int
ompi_mpi_abort(void *comm, int code)
{
	int (*next)(void *, int);

	rp_probe_on_abort(RP_CAUSE_ERROR, code);
	*(void **)&next = rp_next_symbol("ompi_mpi_abort");
	return next(comm, code);
}

/* The recorder then looks whether the exception was one that ends the script. */
__attribute__((noinline)) void
rp_probe_on_traceback(void)
{
	struct rp_death_note note;

	rp_fatal_begin_note(&note, RP_CAUSE_EXCEPTION);
	if (note.tid == note.pid)
		rp_fatal_tell(&note, false);
}

static bool
may_lead_to_launcher(int fd)
{
	struct stat st;

	return fd == launcher_fd ||
	       (has_launcher_port && fstat(fd, &st) == 0 && S_ISSOCK(st.st_mode));
}

/* MPICH writes "cmd=abort exitcode=N" to its launcher. */
static void
read_message(int fd, struct rp_str text)
{
	int64_t code;

	if (fd != STDERR_FILENO && rp_str_skip(&text, "cmd=abort exitcode=")) {
		text = rp_str_cut(&text, '\n');
		rp_probe_on_abort(RP_CAUSE_ERROR,
		                  rp_parse_int64(rp_str_cut(&text, ' '), &code) ? (int)code : 0);
	} else if (fd == STDERR_FILENO && rp_str_find(text, "Traceback (most recent call last)")) {
		rp_probe_on_traceback();
	}
}

static void *next_write, *next_exit;

RP_EXPORT ssize_t
write(int fd, const void *buf, size_t n)
{
	enum { LOOKED_AT = 80 };
	ssize_t (*next)(int, const void *, size_t);

	if (buf && fd >= 0 && (fd == STDERR_FILENO ? is_python : may_lead_to_launcher(fd)))
		read_message(fd, (struct rp_str){buf, RP_MIN(n, LOOKED_AT)});
	*(void **)&next = rp_fatal_next(&next_write, "write");
	return next(fd, buf, n);
}

/* MPI is running, or has been, although the probe has seen no call. */
static bool
was_bypassed(const struct rp_map *map)
{
	int (*initialized)(int *), flag = 0;

	if (map->mpi_size || map->unknown_mpi || map->left_out || map->leaving_out_since)
		return false;
	*(void **)&initialized = dlsym(RTLD_DEFAULT, "PMPI_Initialized");
	return initialized && initialized(&flag) == 0 && flag;
}

/* Before MPI_Init and after MPI_Finalize, MPICH answers a call by exiting. */
static bool
exits_in_mpi(struct rp_death_note *note, const struct rp_map *map)
{
	if (!note->status || (map->mpi_size && !map->finalized) || map->leaving_out_since ||
	    !rp_fatal_name_call(note))
		return false;
	note->cause = RP_CAUSE_ERROR;
	describe_error(note, map, note->status);
	return true;
}

static void
note_bypass_at_exit(int status, void *unused)
{
	struct rp_map *map = rp_fatal_map();

	(void)status;
	(void)unused;
	if (map && was_bypassed(map))
		map->bypassed = true;
}

/* Otherwise an exit is a death only between MPI_Init and MPI_Finalize. */
__attribute__((noinline)) void
rp_probe_on_exit(int status, void *unused)
{
	const struct rp_map *map = rp_fatal_map();
	const struct rp_death_note *signal = map ? rp_fatal_signal_in_hand() : NULL;
	struct rp_death_note note;

	(void)unused;
	if (!map || has_aborted)
		return;
	rp_fatal_begin_note(&note, RP_CAUSE_EXIT);
	note.status = status & 0xff;
	if (signal && (note.status || signal->signal != SIGTERM))
		rp_fatal_tell(signal, false);
	else if (exits_in_mpi(&note, map) || (map->owner && map->mpi_size && !map->finalized))
		rp_fatal_tell(&note, false);
	else
		rp_fatal_leave_note(&note);
}

RP_EXPORT void
_exit(int status)
{
	void (*next)(int);

	rp_probe_on_exit(status, NULL);
	*(void **)&next = rp_fatal_next(&next_exit, "_exit");
	next(status);
	__builtin_unreachable();
}

/* Both may first be called in a signal handler, or after vfork. */
__attribute__((constructor)) static void
find_next_functions(void)
{
	rp_fatal_next(&next_write, "write");
	rp_fatal_next(&next_exit, "_exit");
}

/* Registered at load, the hook runs after the program's own, one of which may call MPI_Finalize. */
__attribute__((constructor)) static void
hook_exit(void)
{
	on_exit(rp_probe_on_exit, NULL);
	on_exit(note_bypass_at_exit, NULL);
}

__attribute__((constructor)) static void
choose_writes_to_watch(void)
{
	const char *fd = getenv("PMI_FD");

	if (fd)
		rp_parse_index(rp_str(fd), &launcher_fd);
	has_launcher_port = !fd && getenv("PMI_PORT");
	is_python = dlsym(RTLD_DEFAULT, "Py_Initialize") != NULL;
	dlerror();
}
