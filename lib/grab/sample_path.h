/* From an unwound stack to its path in a profile, for trace-run --sample and stack-grab --count. */
#ifndef GRAB_SAMPLE_PATH_H
#define GRAB_SAMPLE_PATH_H

#include "grab/wait_reason.h"
#include "python/python.h"
#include "symbol/stack_walk.h"

struct rp_sample_namer;

struct rp_sample_namer *rp_sample_namer_create(void);
void rp_sample_namer_destroy(struct rp_sample_namer *self);

struct rp_sampled_stack {
	const struct rp_stack *native;
	struct rp_python *python; /* or NULL */
	const struct rp_python_stack *python_stack;
	enum rp_wait_reason reason;
	bool is_main;     /* it is of the main thread */
	unsigned options; /* those of rp_profile_path */
};

struct rp_sample_path {
	struct rp_str path; /* valid until the next call */
	struct rp_str wait; /* the frame that follows it if the thread waits, or empty */
	bool is_idle;       /* a runtime's own thread, or a worker that has no work */
	bool is_whole, is_in_mpi, is_in_probe;
	bool is_loading;    /* the program has not begun */
	bool lacks_callers; /* of its OpenMP region, where the main thread was not seen yet */
};

struct rp_sample_path rp_name_sample(struct rp_sample_namer *self, struct rp_symbols *symbols,
                                     const struct rp_sampled_stack *stack);

/* A random pause of 0.5 to 1.5 times AVERAGE, so that samples do not lock onto a program's loop. */
int64_t rp_varied_pause(int64_t average);

#endif
