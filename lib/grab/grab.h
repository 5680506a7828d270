/* The stacks of live processes, as records. See stack-grab(1). */
#ifndef GRAB_GRAB_H
#define GRAB_GRAB_H

#include <signal.h>

#include <rankpipe/writer.h>

#include "grab/find_job.h"
#include "grab/thread_activity.h"

struct rp_grab_options {
	int count; /* 0 to go on until the job ends or *interrupted is set */
	const volatile sig_atomic_t *interrupted;
	bool vars;
	int64_t interval, timeout;
	int32_t snap; /* if set, numbers the one snapshot of ranks known to make no progress */
	const struct rp_dying_thread *dying; /* or NULL */
};

/* Warns of processes that cannot be read, and fails if none can. */
bool rp_grab(const rp_members *members, struct rp_writer *out,
             const struct rp_grab_options *options);

#endif
