/* From a captured thread to its call path. */
#ifndef GRAB_UNWIND_H
#define GRAB_UNWIND_H

#include "grab/ptrace_capture.h"

struct rp_unwinder;

struct rp_unwinder *rp_unwinder_create(void);
void rp_unwinder_destroy(struct rp_unwinder *self);

/* Learns where the code of a process lies, through any live thread of it. */
void rp_unwinder_visit(struct rp_unwinder *self, pid_t tid);

/* The path of a thread of the process last visited, valid until the next call. Never empty. */
struct rp_str rp_unwind(struct rp_unwinder *self, const struct rp_capture *capture);

#endif
