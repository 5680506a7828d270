/*
 * The three processes of a rank. trace-run is the one that the launcher knows: it passes signals on
 * and ends as the program does. Its child is the recorder, which does all the work, and whose child
 * is the program. The program runs on if the recorder dies, and the recorder can finish its records
 * when a launcher kills the other two as a process group.
 */
#ifndef RUN_CHILD_H
#define RUN_CHILD_H

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

/* In memory that trace-run and the recorder share. */
struct rp_child {
	pid_t trace_run;
	_Atomic pid_t pid; /* the program's */
	atomic_bool released, ended, exec_failed;
	int status; /* a wait status */
	struct rusage usage;

	/* If the recorder sets this, the rank exits with it instead. */
	int forced_exit;

	/* The signals that trace-run was sent, a bit each, and the last that asks a job to end. */
	_Atomic uint64_t signals;
	_Atomic int64_t told_to_end; /* when, since the epoch; or 0 */
	atomic_int ending_signal;

	_Atomic uint32_t asked, answered; /* for rp_child_learn_signals */
	int release_fd;

	char mapping[PATH_MAX]; /* for trace-run to remove, if it starts the program without the
	                           recorder */
};

struct rp_child_setup {
	char *const *argv;

	/* Runs in the recorder. The program waits until this calls rp_child_release. */
	void (*record)(struct rp_child *child, const void *context);

	/* Runs in the program's process before exec, if it was released with a MESSAGE. */
	void (*before_exec)(const char *message, const void *context);

	const void *context;

	/* A recorder that is blocked this long while the start or the end waits for it is killed.
	 */
	int64_t timeout; /* or 0 */
};

/*
 * Runs the program and the recorder, and returns the program's wait status. A program that cannot
 * be run says so and exits with 126 or 127, as under a shell. If no process can be made, the
 * program replaces this one.
 */
int rp_child_run(const struct rp_child_setup *setup, int *forced_exit);

/* Replaces this process with the program. */
_Noreturn void rp_child_exec(char *const *argv);

/* Ends this process in the way that the wait status says. */
_Noreturn void rp_end_like(int status);

/* The rest is for the recorder. */

/* Lets the program start. MESSAGE may be empty. */
void rp_child_release(struct rp_child *child, const char *message);

/*
 * Waits up to NS, and returns false once the program has ended. Sets *WOKEN if RP_WAKE_SIGNAL came.
 * Kills the program if trace-run has been killed.
 */
bool rp_child_wait(struct rp_child *child, int64_t ns, bool *woken);

/* Brings SIGNALS and TOLD_TO_END up to date, with SIGKILL if trace-run is gone. */
void rp_child_learn_signals(struct rp_child *child);

bool rp_child_was_sent(const struct rp_child *child, int signal);

/* Whether trace-run is stopped, as it is while the whole job is suspended. */
bool rp_child_is_suspended(const struct rp_child *child);

#endif
