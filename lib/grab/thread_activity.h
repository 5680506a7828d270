/* What a thread is doing in the kernel, and which thread is the dying one, as attrs of its stack.
 */
#ifndef GRAB_THREAD_ACTIVITY_H
#define GRAB_THREAD_ACTIVITY_H

#include <sys/types.h>

#include <rankpipe/buf.h>

#include "grab/system_call.h"
#include "shm/death.h"
#include "symbol/registers.h"

/* A thread that waits in the probe for its stack to be taken. */
struct rp_dying_thread {
	const struct rp_death_note *note;
	struct rp_str traceback; /* a path that stands for its stack, or empty */
};

/*
 * Adds "doing" and its details to ATTRS, for the thread TID that is in CALL.
 * Returns the thread that holds the mutex which it waits for, or 0.
 */
pid_t rp_add_thread_activity(struct rp_buf *attrs, pid_t tid, const struct rp_system_call *call);

/* If the thread of NOTE is in a signal's handler, sets REGISTERS as they were when the signal came.
 */
void rp_rewind_to_signal(struct rp_registers *registers, const struct rp_death_note *note);

/* Takes the probe's frames off *PATH, and adds "fault" or what the thread was doing when it was
 * ended. */
pid_t rp_add_dying_activity(struct rp_buf *attrs, const struct rp_dying_thread *dying,
                            struct rp_str *path);

#endif
