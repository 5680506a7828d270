/* From the registers and the stack of a running process's thread to its path in a profile. */
#ifndef SAMPLE_STACK_NAMER_H
#define SAMPLE_STACK_NAMER_H

#include "calltree/profile_path.h"
#include "python/python.h"
#include "symbol/sites.h"
#include "symbol/stack_walk.h"

struct rp_stack_namer;

/* SITES must outlive the namer. */
struct rp_stack_namer *rp_stack_namer_create(struct rp_sites *sites, pid_t pid);
void rp_stack_namer_destroy(struct rp_stack_namer *self);

/* The process's interpreter, once it has been found; it lives as long as the namer. */
const struct rp_python *rp_stack_namer_python(const struct rp_stack_namer *self);

struct rp_named_stack {
	struct rp_str path; /* valid until the next call */
	struct rp_path_facts facts;
	bool is_whole;
	bool is_in_probe;
	bool is_loading; /* the program has not begun */
	bool left_copy;  /* so its outer frames are as they were a moment later */
};

/* PYTHON has the thread's Python frames, if any. OPTIONS are those of rp_profile_path. */
struct rp_named_stack rp_name_stack(struct rp_stack_namer *self, pid_t tid,
                                    const struct rp_thread_state *thread,
                                    const struct rp_python_stack *python, unsigned options);

/* Whether the stack just named is that of a Python thread that waits for work. */
bool rp_stack_namer_is_idle_python(struct rp_stack_namer *self,
                                   const struct rp_python_stack *python);

#endif
