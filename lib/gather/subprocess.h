/*
 * A command that cannot outlive us. A reaper process stands between us and it, and kills it and
 * all that it has started when told to, or when we are gone, even by SIGKILL.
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

/* It gets none of the launcher's variables, descriptors or binding to cores. Sets errno. */
bool rp_subprocess_start(struct rp_subprocess *process, struct rp_subprocess_options options);

/* Waits for the command itself, and gives its status as waitpid does. Call once. */
int rp_subprocess_await(struct rp_subprocess *process);

/* Has it and its descendants killed, without waiting. */
void rp_subprocess_kill(struct rp_subprocess *process);

/* The same, and waits a moment for them to go. */
void rp_subprocess_close(struct rp_subprocess *process);

#endif
