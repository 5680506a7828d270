/* From the registers and the stack of a running process's thread to its path in a profile. */
#ifndef SAMPLE_STACK_NAMER_H
#define SAMPLE_STACK_NAMER_H

#include "grab/sample_path.h"
#include "symbol/sites.h"

struct rp_stack_namer;

/* SITES must outlive the namer. */
struct rp_stack_namer *rp_stack_namer_create(struct rp_sites *sites, pid_t pid);
void rp_stack_namer_destroy(struct rp_stack_namer *self);

/* The process's interpreter, once it has been found; it lives as long as the namer. */
const struct rp_python *rp_stack_namer_python(const struct rp_stack_namer *self);

/* Unwinds THREAD into STACK, and names that. The caller has filled in what it knows of the thread.
 */
struct rp_sample_path rp_name_stack(struct rp_stack_namer *self, pid_t tid,
                                    const struct rp_thread_state *thread,
                                    struct rp_sampled_stack *stack);

#endif
