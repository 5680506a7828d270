/* The table of the lines in tracebacks. To read another runtime's, add its rows here. */
#include <ctype.h>

#include "backtrace/log_forms.h"
#include "base/alloc.h"
#include "base/number.h"

const struct rp_form_traits rp_forms[RP_FORMS] = {
    [RP_GFORTRAN] = {.is_numbered = true, .source_always_follows = true},
    [RP_OPEN_MPI] = {.is_numbered = true},
    [RP_UCX] = {.is_numbered = true},
    [RP_MVAPICH] = {.is_numbered = true},
    [RP_PETSC] = {.is_numbered = true, .first_number = 1, .needs_heading = true},
    [RP_AMREX] = {.is_numbered = true, .needs_heading = true},
    [RP_PYTHON] = {.is_python = true, .outermost_first = true},
    [RP_FAULTHANDLER] = {.is_python = true, .has_threads = true, .main_thread_last = true},
    [RP_PY_SPY] = {.is_python = true,
                   .has_threads = true,
                   .needs_heading = true,
                   .is_never_mixed = true},
    [RP_LLDB] = {.is_numbered = true, .has_threads = true, .is_never_mixed = true},
};

#define SIGNAL RP_DIED_OF_SIGNAL
#define ERROR RP_DIED_OF_ERROR
#define ABORT RP_DIED_OF_ABORT
#define NONE RP_NO_DEATH

/* What glibc's backtrace_symbols makes of a frame, after the text BEFORE. */
#define GLIBC_FRAMES(form, before)                                                                 \
	{form, RP_FRAME, before "%M(+0x%o)%*[0x%a]", NONE},                                        \
	    {form, RP_FRAME, before "%M(%f+0x%*)%*[0x%a]", NONE},                                  \
	    {form, RP_FRAME, before "%M()%*[0x%a]", NONE},                                         \
	    {form, RP_FRAME, before "%M [0x%a]", NONE},                                            \
	{                                                                                          \
		form, RP_FRAME, before "%M[0x%a]", NONE                                            \
	}

/* See pattern.h for the fields. The prefixes of Open MPI, PETSc and MVAPICH are already removed. */
/* clang-format off */
static const struct rp_line_form rows[] = {
	{RP_INTEL_FORTRAN, RP_STARTS_PROCESS, "forrtl: %W (%d): SIG%G, %*", SIGNAL},
	{RP_INTEL_FORTRAN, RP_STARTS_PROCESS, "forrtl: %W (%d): process %W (SIG%G)", SIGNAL},
	{RP_INTEL_FORTRAN, RP_STARTS_PROCESS, "forrtl: warning (%d): %*", NONE},
	{RP_INTEL_FORTRAN, RP_STARTS_PROCESS, "forrtl: %W (%d): %e", ERROR},
	{RP_INTEL_FORTRAN, RP_STARTS_STACK, "Image PC Routine Line Source", NONE},

	{RP_GFORTRAN, RP_STARTS_PROCESS, "Program received signal SIG%G: %*", SIGNAL},
	{RP_GFORTRAN, RP_STARTS_PROCESS, "Fortran runtime error: %e", ERROR},
	{RP_GFORTRAN, RP_STARTS_PROCESS, "Operating system error: %e", ERROR},
	{RP_GFORTRAN, RP_STARTS_PROCESS, "%>ERROR STOP %*", ERROR},
	{RP_GFORTRAN, RP_FRAME, "#%n 0x%a in %F at %s:%l", NONE},
	{RP_GFORTRAN, RP_FRAME, "#%n 0x%a in %F", NONE},
	{RP_GFORTRAN, RP_FRAME, "#%n 0x%a", NONE},
	{RP_GFORTRAN, RP_SOURCE, "at %s:%l", NONE},

	{RP_OPEN_MPI, RP_STARTS_PROCESS, "*** Process received signal ***", SIGNAL},
	{RP_OPEN_MPI, RP_ADDS_DETAIL, "Signal: %g (%k)", NONE},
	{RP_OPEN_MPI, RP_ADDS_DETAIL, "Failing at address: %X", NONE},
	GLIBC_FRAMES(RP_OPEN_MPI, "[ %n] "),
	GLIBC_FRAMES(RP_OPEN_MPI, "[%n] "),
	{RP_OPEN_MPI, RP_STARTS_PROCESS, "*** An error occurred in %F", ERROR},
	{RP_OPEN_MPI, RP_ADDS_DETAIL, "*** reported by process [%d,%r]", NONE},
	{RP_OPEN_MPI, RP_IGNORED, "*** MPI_ERRORS_%*", NONE},
	{RP_OPEN_MPI, RP_ADDS_DETAIL, "*** %>MPI_ERR_%*", NONE},
	{RP_OPEN_MPI, RP_NAMES_RANK, "MPI_ABORT was invoked on rank %r in communicator MPI_COMM_WORLD", ABORT},
	{RP_OPEN_MPI, RP_ADDS_DETAIL, "with errorcode %c.", NONE},
	{RP_OPEN_MPI, RP_ADDS_DETAIL, "Errorcode: %c", NONE},
	{RP_OPEN_MPI, RP_NAMES_RANK, "%W noticed that process rank %r with PID %p on node %H exited on signal %k %*", SIGNAL},
	{RP_OPEN_MPI, RP_NAMES_RANK, "%W noticed that process rank %r with PID %p on node %H exited on", SIGNAL},
	{RP_OPEN_MPI, RP_ADDS_DETAIL, "signal %k (%g).", NONE},

	{RP_UCX, RP_STARTS_PROCESS, "[%H:%p%*:%d:%*%t] Caught signal %k (%* at address %X)", SIGNAL},
	{RP_UCX, RP_STARTS_PROCESS, "[%H:%p%*:%d:%*%t] Caught signal %k %*", SIGNAL},
	{RP_UCX, RP_STARTS_PROCESS, "[%H:%p%*:%d:%*%t] %W:%l %e", ERROR},
	{RP_UCX, RP_FRAME, "%n 0x%a %f() %s:%l", NONE},
	GLIBC_FRAMES(RP_UCX, "%n "),

	{RP_MVAPICH, RP_STARTS_PROCESS, "[error_sighandler] Caught error: %g (signal %k)", SIGNAL},
	GLIBC_FRAMES(RP_MVAPICH, "[print_backtrace] %n: "),

	/* MPICH and the libraries built on it. Their "node" is the rank in MPI_COMM_WORLD. */
	{RP_GLIBC, RP_NAMES_RANK, "Abort(%c) on node %r %*: application called MPI_Abort%*", ABORT},
	{RP_GLIBC, RP_NAMES_RANK, "Abort(%c) on node %r %*): %e, error stack:", ERROR},
	{RP_GLIBC, RP_NAMES_RANK, "Abort(%c) on node %r%*: %e", ERROR},
	{RP_GLIBC, RP_NAMES_RANK, "MPICH ERROR [Rank %r]%* Abort(%c)%*: application called MPI_Abort%*", ABORT},
	{RP_GLIBC, RP_NAMES_RANK, "MPICH ERROR [Rank %r]%* Abort(%c)%*: %e", ERROR},
	{RP_GLIBC, RP_NAMES_RANK, "application called MPI_Abort(MPI_COMM_WORLD, %c) - process %r", ABORT},
	{RP_GLIBC, RP_STARTS_PROCESS, "%>Assertion failed in file %*", ERROR},
	{RP_GLIBC, RP_NAMES_RANK, "= RANK %r PID %p RUNNING AT %H", SIGNAL},
	{RP_GLIBC, RP_ADDS_DETAIL, "= KILLED BY SIGNAL: %k %*", NONE},

	/* Other launchers, and what C and C++ print before they abort. */
	{RP_GLIBC, RP_NAMES_RANK, "srun: error: %H: task %r: %g", SIGNAL},
	{RP_GLIBC, RP_NAMES_RANK, "%H: rank %r died from signal %k%*", SIGNAL},
	{RP_GLIBC, RP_NOTES_ERROR, "%W: %W:%d: %*: %>Assertion %* failed.", NONE},
	{RP_GLIBC, RP_NOTES_ERROR, "terminate called after throwing an instance of '%e'", NONE},
	{RP_GLIBC, RP_NOTES_ERROR, "what(): %e", NONE},

	{RP_PETSC, RP_STARTS_MESSAGE, "-%* Error Message -%*", ERROR},
	{RP_PETSC, RP_ENDS_MESSAGE, "See http%*", NONE},
	{RP_PETSC, RP_ENDS_MESSAGE, "WARNING! %*", NONE},
	{RP_PETSC, RP_STARTS_PROCESS, "Caught signal number %k %*", SIGNAL},
	{RP_PETSC, RP_FRAME, "#%n %f() at %s:%l", NONE},
	{RP_PETSC, RP_FRAME, "#%n %f() line %l in %s", NONE},
	{RP_PETSC, RP_FRAME, "[%d] %f() at %s:%l", NONE},
	{RP_PETSC, RP_FRAME, "[%d] %F line %l %s", NONE},

	{RP_AMREX, RP_NAMES_RANK, "amrex::%W::%r::%e !!!", ERROR},
	{RP_AMREX, RP_IGNORED, "=== Please note %*", NONE},
	{RP_AMREX, RP_STARTS_STACK, "=== %*", NONE},
	GLIBC_FRAMES(RP_AMREX, "%n: "),
	{RP_AMREX, RP_INLINED_IN, "(inlined by) %f at %s:%l%*", NONE},
	{RP_AMREX, RP_INLINED_IN, "%f inlined at %* in %*", NONE},
	{RP_AMREX, RP_SOURCE, "%f at %S:%l%*", NONE},

	{RP_PYTHON, RP_STARTS_STACK, "Traceback (most recent call last):", NONE},
	{RP_PYTHON, RP_STARTS_STACK, "+ Exception Group Traceback (most recent call last):", NONE},
	{RP_PYTHON, RP_FRAME, "File \"%s\", line %l, in %f", NONE},
	{RP_PYTHON, RP_FRAME, "| File \"%s\", line %l, in %f", NONE},
	{RP_PYTHON, RP_REPEAT, "[Previous line repeated %n more time%*]", NONE},
	{RP_PYTHON, RP_CHAIN, "During handling of the above exception, %*", NONE},
	{RP_PYTHON, RP_CHAIN, "The above exception was the direct cause %*", NONE},

	{RP_FAULTHANDLER, RP_STARTS_PROCESS, "Fatal Python error: %g", SIGNAL},
	{RP_FAULTHANDLER, RP_STARTS_PROCESS, "Timeout (%d:%d:%*)!", NONE},
	{RP_FAULTHANDLER, RP_STARTS_FAULT, "Current thread 0x%a %*(most recent call first):", NONE},
	{RP_FAULTHANDLER, RP_STARTS_STACK, "Thread 0x%a %*(most recent call first):", NONE},
	{RP_FAULTHANDLER, RP_STARTS_FAULT, "Stack (most recent call first):", NONE},
	{RP_FAULTHANDLER, RP_FRAME, "File \"%s\", line %l in %f", NONE},
	{RP_FAULTHANDLER, RP_FRAME, "File \"%s\", line ??? in %f", NONE},
	{RP_PYTHON, RP_FRAME, "File \"%s\", line %l", NONE},

	{RP_LLDB, RP_STARTS_PROCESS, "Process %p stopped", NONE},
	{RP_LLDB, RP_STARTS_FAULT, "* thread #%j%*stop reason = signal SIG%G:%*", SIGNAL},
	{RP_LLDB, RP_STARTS_FAULT, "* thread #%j%*stop reason = signal SIG%G", SIGNAL},
	{RP_LLDB, RP_STARTS_FAULT, "* thread #%j%*", NONE},
	{RP_LLDB, RP_STARTS_STACK, "thread #%j%*", NONE},
	{RP_LLDB, RP_FRAME, "%*frame #%n: 0x%a %M`%f + %d", NONE},
	{RP_LLDB, RP_FRAME, "%*frame #%n: 0x%a %M`%f", NONE},
	{RP_LLDB, RP_FRAME, "%*frame #%n: 0x%a %M", NONE},
	{RP_LLDB, RP_FRAME, "%*frame #%n: 0x%a", NONE},

	{RP_PY_SPY, RP_STARTS_PROCESS, "Process %p: %*", NONE},
	{RP_PY_SPY, RP_STARTS_STACK, "Thread %t (%W)%*", NONE},
	{RP_PY_SPY, RP_STARTS_STACK, "Thread 0x%a (%W)%*", NONE},
	{RP_PY_SPY, RP_FRAME, "%f (%S:%l)", NONE},
	{RP_PY_SPY, RP_FRAME, "%f (<%*>:%l)", NONE},
	{RP_PY_SPY, RP_FRAME, "%f (%M)", NONE},

	/* These start with any word, so they come last. */
	{RP_INTEL_FORTRAN, RP_FRAME, "%M %a %F %l %s", NONE},
	{RP_INTEL_FORTRAN, RP_FRAME, "%M %a %F Unknown %s", NONE},
	GLIBC_FRAMES(RP_GLIBC, ""),
};
/* clang-format on */

/*
 * Checks what a pattern cannot. Intel's addresses have a fixed width, which tells its frames from a
 * table that the program prints.
 */
static bool
is_plausible(const struct rp_line_form *row, const struct rp_match *match)
{
	size_t digits = rp_field(match, 'a').n;

	if (row->role != RP_FRAME)
		return true;
	if (row->form == RP_GLIBC)
		return rp_str_find(rp_field(match, 'm'), "/") || rp_field(match, 'f').n ||
		       rp_field(match, 'o').n || digits >= 6;
	return row->form != RP_INTEL_FORTRAN ||
	       (digits == 16 && (rp_str_find(rp_field(match, 's'), ".") ||
	                         rp_str_is(rp_field(match, 's'), "Unknown")));
}

const struct rp_line_form *
rp_find_line_form(struct rp_match *match, struct rp_str text, unsigned open_forms)
{
	for (const struct rp_line_form *row = rows; row < rows + RP_COUNT(rows); row++) {
		bool is_open = open_forms >> row->form & 1,
		     may_open = row->form != RP_PETSC && row->role < RP_FRAME;

		if ((is_open || may_open || !rp_forms[row->form].needs_heading) &&
		    rp_match_line(match, row->pattern, text) && is_plausible(row, match))
			return row;
	}
	return NULL;
}

bool
rp_looks_like_frame(struct rp_str text)
{
	static const char *const patterns[] = {
	    "%*#%d 0x%a%*",          "#%d %f (%*) at %*:%d",
	    "%*frame #%d: %*",       "%*File \"%*\", line %d%*",
	    "%*+0x%a)%*[0x%a]%*",    "%* %a %W Unknown Unknown%*",
	    "%*PETSC ERROR: #%d %*",
	};

	for (size_t i = 0; i < RP_COUNT(patterns); i++)
		if (rp_match_line(NULL, patterns[i], text))
			return true;
	return false;
}

bool
rp_is_python_exception(struct rp_str text, bool follows_frame)
{
	static const char *const endings[] = {"Error",   "Exception", "Interrupt", "Exit",
	                                      "Warning", "Iteration", "Group"};
	struct rp_str name = rp_str_cut(&text, ':');
	size_t capitals = 0;

	for (size_t i = 0; i < name.n; i++) {
		if (!isalnum((unsigned char)name.p[i]) && !strchr("_.<>", name.p[i]))
			return false;
		capitals += isupper((unsigned char)name.p[i]) != 0;
	}
	for (size_t i = 0; i < RP_COUNT(endings); i++)
		if (rp_str_ends(name, endings[i]) &&
		    (follows_frame || name.n > strlen(endings[i]) || i == 1))
			return true;
	return follows_frame && name.n > capitals && !rp_is_digit(*name.p) &&
	       (capitals > 1 || rp_str_find(name, "."));
}
