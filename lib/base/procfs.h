/* What /proc says about a process. */
#ifndef BASE_PROCFS_H
#define BASE_PROCFS_H

#include <sys/types.h>

#include <rankpipe/buf.h>

#include "base/alloc.h"

typedef RP_ARRAY(pid_t) rp_pids;

/* Adds all processes or, with a PID, its threads, oldest first. */
void rp_proc_list(rp_pids *pids, pid_t pid);

/* Replace the contents of BUF with a file in /proc/PID, or a link's target. Failure sets errno. */
bool rp_proc_read(struct rp_buf *buf, pid_t pid, const char *name);
bool rp_proc_link(struct rp_buf *buf, pid_t pid, const char *name);

struct rp_proc_status {
	char name[32];
	char state; /* as ps shows it */
	pid_t parent, tracer, group;
	uid_t user;
	int threads;
};

bool rp_proc_status(struct rp_proc_status *status, pid_t pid);

/* The id of a process or thread in its own pid namespace, which differs in a container. */
pid_t rp_proc_inner_id(pid_t pid);

/* Whether PID exists and is not a zombie. */
bool rp_process_lives(pid_t pid);

/* Why we may not trace PID, naming the setting that forbids it. The caller frees the text. */
char *rp_proc_why_forbidden(pid_t pid);

#endif
