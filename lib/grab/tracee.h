/*
 * Stops one thread with ptrace and resumes it, without changing the results of its system calls.
 * All calls for one tracee must come from one thread, which waits for its stops.
 */
#ifndef GRAB_TRACEE_H
#define GRAB_TRACEE_H

#include <signal.h>

#include "grab/short_transfer.h"

/* For waitid. The stop is not consumed, so a signal that caused it is still delivered if we die. */
#define RP_TRACEE_EVENTS (WSTOPPED | WEXITED | WNOWAIT | __WALL)

struct rp_tracee {
	pid_t tid;
	bool is_finishing; /* a transfer that the stop has cut short; its stops are not ours to use
	                    */
	struct rp_short_transfer transfer;
};

/*
 * Both set errno. A seized thread can be detached only once it has stopped, or when its tracer
 * ends.
 */
bool rp_tracee_seize(const struct rp_tracee *tracee);
bool rp_tracee_interrupt(const struct rp_tracee *tracee);

/* Of a stopped thread. CALL is the one that it is returning from. Returns 0 or an errno value. */
int rp_tracee_registers(const struct rp_tracee *tracee, struct rp_registers *registers,
                        struct rp_system_call *call);

/* Lets the thread go on from STOP. Returns false if it is still traced, and will stop again. */
bool rp_tracee_release(struct rp_tracee *tracee, const siginfo_t *stop);

/* Detaches from a thread that is finishing a transfer. The transfer stays short. */
void rp_tracee_abandon(struct rp_tracee *tracee);

#endif
