/* Copies the registers and stacks of threads. Stops a thread only if that cannot affect it. */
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
	bool was_blocked;    /* in the kernel, before we came */
	size_t most_copied;  /* bytes of the stack; 0 for the default */
	struct rp_buf stack; /* its inner part, from stack_start on */
	uint64_t stack_start;

	/* If set, called from another thread while this one is still where it was captured. */
	void (*while_still)(struct rp_capture *capture);
	void *context;
};

/* Fills up to RP_CAPTURES_AT_ONCE captures whose tid is set, in at most TIMEOUT for them all. */
void rp_capture(struct rp_capture *captures, size_t count, int64_t timeout);

/* Fills the capture of a thread that is blocked, without stopping it. Fails if it runs. */
bool rp_capture_blocked(struct rp_capture *capture);

/* A background thread that fills one capture on each request. */
struct rp_tracer;

/* Returns NULL if no thread can be started. CAPTURE must outlive the tracer. */
struct rp_tracer *rp_tracer_create(struct rp_capture *capture);
void rp_tracer_destroy(struct rp_tracer *tracer);

/* Returns false if the tracer is still busy. Otherwise leave the capture alone until it answers. */
bool rp_tracer_ask(struct rp_tracer *tracer);
bool rp_tracer_has_answered(const struct rp_tracer *tracer);

/* What the capture holds, for unwinding. */
struct rp_thread_state rp_capture_state(const struct rp_capture *capture);

#endif
