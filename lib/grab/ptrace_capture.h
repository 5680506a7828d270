/* Copies the registers and the stack of threads, stopping only those that do not notice it. */
#ifndef GRAB_PTRACE_CAPTURE_H
#define GRAB_PTRACE_CAPTURE_H

#include <sys/types.h>

#include <rankpipe/buf.h>

#include "grab/system_call.h"
#include "symbol/stack_walk.h"

enum { RP_CAPTURES_AT_ONCE = 64 };

struct rp_capture {
	pid_t tid;
	int error; /* 0, ETIMEDOUT if the thread did not stop, or an errno value from ptrace */
	int64_t time, stopped_for; /* the second counts from asking it to stop */
	struct rp_registers registers;
	struct rp_system_call call;
	struct rp_buf stack; /* its inner part, from stack_start on */
	uint64_t stack_start;

	/* If set, called from another thread while this one is still where it was captured. */
	void (*while_still)(struct rp_capture *capture);
	void *context;
};

/* Fills up to RP_CAPTURES_AT_ONCE captures whose tid is set, in at most TIMEOUT for them all. */
void rp_capture(struct rp_capture *captures, size_t count, int64_t timeout);

/* Copies at most SIZE bytes of the stack that the registers point to, and calls while_still. */
void rp_capture_stack(struct rp_capture *capture, size_t size);

/* What the capture holds, for unwinding. */
struct rp_thread_state rp_capture_state(const struct rp_capture *capture);

#endif
