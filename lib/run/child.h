/* A program that runs as if we were not there: its signals and its end are passed through. */
#ifndef RUN_CHILD_H
#define RUN_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

struct rp_child {
	pid_t pid;
	int status;
	struct rusage usage;
	bool told_to_end; /* SIGTERM came */
	pid_t group_signaller;
	sigset_t watched;
};

/* A program that cannot be run says so and exits with 126 or 127, as under a shell. */
bool rp_child_start(struct rp_child *child, char *const *argv);

/* Waits up to NS, passing signals on. Returns false once the child has ended. */
bool rp_child_wait(struct rp_child *child, int64_t ns);

/* Ends this process in the way that the wait status says. */
_Noreturn void rp_end_like(int status);

#endif
