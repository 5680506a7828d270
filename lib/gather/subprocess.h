/*
 * Runs a command that cannot outlive this process. A reaper process is its parent, and kills it and
 * all its descendants on request, or when this process ends, even by SIGKILL.
 */
#ifndef GATHER_SUBPROCESS_H
#define GATHER_SUBPROCESS_H

#include <stdbool.h>
#include <sys/types.h>

/* Zeroed, it was never started. */
struct rp_subprocess {
	pid_t reaper;
	int socket; /* becomes readable when the command has ended */
};

struct rp_subprocess_options {
	char *const *argv;
	const char *file;   /* for RANKPIPE_FILE, or NULL */
	int in, out, err;   /* which stay the caller's */
	bool in_foreground; /* shares our process group, and so our terminal */
};

/* The exit status of a command that could not be started. */
enum { RP_CANNOT_RUN = 127 };

/* Starts the command without the launcher's variables, descriptors or core binding. Sets errno. */
bool rp_subprocess_start(struct rp_subprocess *process, struct rp_subprocess_options options);

/* Waits for the command itself, and gives its status as waitpid does. Call once. */
int rp_subprocess_await(struct rp_subprocess *process);

/* Kills the command and its descendants, without waiting. */
void rp_subprocess_kill(struct rp_subprocess *process);

/* Kills them too, and waits briefly for them to end. */
void rp_subprocess_close(struct rp_subprocess *process);

#endif
