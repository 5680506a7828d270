/* From a captured thread to its call path. */
#ifndef GRAB_UNWIND_H
#define GRAB_UNWIND_H

#include "grab/ptrace_capture.h"
#include "vars/thread_records.h"

/* What is read besides the stack while a thread is not running. Zeroed, it is empty. */
struct rp_capture_extras {
	struct rp_python *python; /* or NULL */
	struct rp_python_stack python_stack;
	bool wants_vectors, has_vectors;
	unsigned char vectors[RP_VECTOR_BYTES];
};

/* Has CAPTURE fill EXTRAS, which must stay in place until it has been unwound. */
void rp_capture_also(struct rp_capture *capture, struct rp_capture_extras *extras,
                     struct rp_python *python, bool for_vars);

struct rp_unwinder;

struct rp_unwinder *rp_unwinder_create(void);
void rp_unwinder_destroy(struct rp_unwinder *self);

/* Reads the memory map of a process, through any of its live threads. */
void rp_unwinder_visit(struct rp_unwinder *self, pid_t tid);

/* The path of a thread of the process last visited, valid until the next call. Never empty. */
struct rp_str rp_unwind(struct rp_unwinder *self, const struct rp_capture *capture);

/* The path in a profile of the thread that has just been unwound; empty if the thread is idle. */
struct rp_str rp_unwind_for_profile(struct rp_unwinder *self, const struct rp_capture *capture,
                                    bool is_main);

/* Calls WRITE for each variable of the thread that has just been unwound. */
void rp_unwind_vars(struct rp_unwinder *self, const struct rp_capture *capture,
                    rp_var_writer *write, void *context);

#endif
