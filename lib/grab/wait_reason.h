/* What a thread in the kernel is waiting for, in the words of "Sampled runs" in rankpipe(5). */
#ifndef GRAB_WAIT_REASON_H
#define GRAB_WAIT_REASON_H

#include <sys/types.h>

#include "calltree/profile_path.h"
#include "grab/system_call.h"

enum rp_wait_reason {
	RP_NOT_WAITING,
	RP_WAITS_FOR_FILE,
	RP_WAITS_IN_SLEEP,
	RP_WAITS_FOR_LOCK,
	RP_WAITS_FOR_THREADS,
	RP_WAITS_FOR_CHILD,
	RP_WAITS_FOR_STREAM, /* a pipe, a socket or a terminal */
	RP_WAITS_STOPPED,
	RP_WAITS_OTHERWISE,
};

/* For the thread TID in CALL. Unless it IS_BLOCKED, only work on files counts. */
enum rp_wait_reason rp_wait_reason_of(pid_t tid, const struct rp_system_call *call,
                                      bool is_blocked);

/* The function that waits may tell more than the system call. PATH and END are of rp_profile_path.
 */
enum rp_wait_reason rp_wait_reason_at(struct rp_str path, enum rp_path_end end,
                                      enum rp_wait_reason reason);

/* The last frame of a sample that waits for that reason; empty if it does not wait. */
struct rp_str rp_wait_frame(enum rp_wait_reason reason);

#endif
