/* The kinds of lines that runtimes and libraries print when a process fails. */
#ifndef BACKTRACE_LOG_FORMS_H
#define BACKTRACE_LOG_FORMS_H

#include "import/cause_of_death.h"
#include "import/pattern.h"

/* The ways to print a traceback. */
enum rp_form {
	RP_INTEL_FORTRAN,
	RP_GFORTRAN,
	RP_OPEN_MPI,
	RP_GLIBC,
	RP_UCX,
	RP_MVAPICH,
	RP_PETSC,
	RP_AMREX,
	RP_PYTHON,
	RP_FAULTHANDLER,
	RP_PY_SPY,
	RP_LLDB,
	RP_FORMS,
};

struct rp_form_traits {
	bool is_numbered;     /* frames have numbers, the innermost the lowest */
	int32_t first_number; /* of the innermost frame */
	bool outermost_first;
	bool is_python;   /* a frame in a .py file is Python's */
	bool has_threads; /* several tracebacks in a row are one process */
	bool main_thread_last;
	bool needs_heading;         /* without one, such a line is not a frame */
	bool is_never_mixed;        /* a debugger prints it, and may print a frame again */
	bool source_always_follows; /* each frame with a name has its source on a later line */
};

extern const struct rp_form_traits rp_forms[RP_FORMS];

enum rp_line_role {
	RP_STARTS_PROCESS, /* with its cause of death, if the row has one */
	RP_ADDS_DETAIL,    /* to the process that was started last */
	RP_NOTES_ERROR,    /* for a SIGABRT that follows */
	RP_STARTS_MESSAGE, /* starts a process; the next lines of its prefix are the error */
	RP_ENDS_MESSAGE,
	RP_NAMES_RANK, /* says how a rank died, whoever prints it */
	RP_STARTS_STACK,
	RP_STARTS_FAULT, /* the stack of the thread that failed */
	RP_FRAME,
	RP_SOURCE,     /* of the frame before */
	RP_INLINED_IN, /* the function that the frame before was inlined into */
	RP_REPEAT,     /* the frame before, n more times */
	RP_CHAIN,      /* the next traceback is of the same process as the last */
	RP_IGNORED,
};

struct rp_line_form {
	enum rp_form form;
	enum rp_line_role role;
	const char *pattern;
	enum rp_death_cause cause;
};

/*
 * The first row that TEXT, without its indentation, matches; or NULL. Rows of the forms that need a
 * heading count only if their bit is in OPEN_FORMS.
 */
const struct rp_line_form *rp_find_line_form(struct rp_match *match, struct rp_str text,
                                             unsigned open_forms);

/* Whether TEXT, without its indentation, resembles a frame of any tool. */
bool rp_looks_like_frame(struct rp_str text);

/* Whether TEXT is like "ValueError: text" or "pkg.Timeout". A program's own line seldom is. */
bool rp_is_python_exception(struct rp_str text, bool follows_frame);

#endif
