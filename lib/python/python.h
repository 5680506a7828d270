/*
 * The Python frames of a CPython process, read from its memory and put among its native frames.
 * Nothing runs in the process. rankpipe(5) describes the frame types.
 */
#ifndef PYTHON_PYTHON_H
#define PYTHON_PYTHON_H

#include <rankpipe/path.h>

#include "base/alloc.h"
#include "base/target.h"

struct rp_python;

/* A program or library in the target's memory. */
struct rp_python_file {
	uint64_t start, end; /* from its first byte to the end of its last mapping */
	const char *path;    /* its name */
	const char *access;  /* where to open it */
};

/* Where the interpreter may be: in the program itself, or in a file for which this is true. */
bool rp_python_is_library(struct rp_str path);

/*
 * The interpreter in FILE, or NULL if there is none. For a version that is not known it is NULL
 * too, and with WARN the first such case gives a warning.
 */
struct rp_python *rp_python_open(struct rp_target target, struct rp_python_file file, bool warn);

/* The same for a live process. */
struct rp_python *rp_python_attach(pid_t pid, bool warn);
void rp_python_close(struct rp_python *python);

/* Whether the code at PC is the interpreter's own. */
bool rp_python_owns(const struct rp_python *python, uint64_t pc);

/* A thread's Python frames, not yet named. Zeroed, it is empty; reusing it saves a search. */
struct rp_python_stack {
	RP_ARRAY(struct rp_python_frame) frames; /* innermost first */
	uint64_t thread_state;
	bool is_cut; /* outer frames are missing */
};

/*
 * Fills STACK for the thread TID, which should be stopped or just have been sampled. Calls with
 * different stacks may overlap. PYTHON may be NULL.
 */
void rp_python_read(const struct rp_python *python, pid_t tid, struct rp_python_stack *stack);
void rp_python_stack_free(struct rp_python_stack *stack);

struct rp_native_frame {
	struct rp_str path; /* the function, then what is inlined into it */
	uint64_t pc, sp;    /* as in the process */
};

enum rp_python_style {
	RP_PYTHON_SNAPSHOT, /* frames have their types, and the interpreter's own stay */
	RP_PYTHON_PROFILE,  /* plain functions, without the interpreter's own */
};

/* Replaces the contents of PATH with the COUNT FRAMES, innermost first, and STACK among them. */
void rp_python_merge(struct rp_python *python, const struct rp_python_stack *stack,
                     const struct rp_native_frame *frames, size_t count, enum rp_python_style style,
                     struct rp_buf *path);

/*
 * If the script has ended with an exception that the interpreter still holds, fills TEXT with the
 * raw "ValueError: message" and TRACEBACK with a path. MAIN is the stack of the main thread.
 */
bool rp_python_exception(struct rp_python *python, const struct rp_python_stack *main,
                         struct rp_buf *text, struct rp_buf *traceback);

#endif
