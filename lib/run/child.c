#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "run/child.h"

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

/* Open MPI signals each rank's whole process group, whose leader is its child. */
static pid_t
find_group_signaller(void)
{
	struct rp_proc_status leader;

	return getenv("OMPI_COMM_WORLD_RANK") && rp_proc_status(&leader, getpgrp()) &&
	               rp_proc_status(&leader, leader.parent) &&
	               rp_str_among(rp_str(leader.name), "mpirun* mpiexec* orte* prte*")
	           ? leader.group
	           : 0;
}

bool
rp_child_start(struct rp_child *child, char *const *argv)
{
	static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU};
	void (*inherited)(int) = signal(SIGCHLD, SIG_DFL);
	pid_t parent = getpid();
	cpu_set_t all;
	sigset_t old;

	*child = (struct rp_child){0};
	sigfillset(&child->watched);
	for (size_t i = 0; i < RP_COUNT(job_control); i++)
		sigdelset(&child->watched, job_control[i]);
	sigprocmask(SIG_BLOCK, &child->watched, &old);
	if ((child->pid = fork()) < 0)
		return rp_error("cannot start %s: %s", argv[0], strerror(errno));
	if (child->pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL); /* The one signal that we cannot pass on. */
		signal(SIGCHLD, inherited);
		sigprocmask(SIG_SETMASK, &old, NULL);
		if (getppid() == parent)
			execvp(argv[0], argv);
		rp_error("%s: %s", argv[0], strerror(errno));
		_exit(errno == ENOENT ? NOT_FOUND : CANNOT_RUN);
	}
	/* The launcher's binding is for the program; we would only compete with it there. */
	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
	child->group_signaller = find_group_signaller();
	return true;
}

/* What the terminal or the launcher sent to the whole group, the child has had already. */
static bool
needs_passing_on(const struct rp_child *child, const siginfo_t *info)
{
	if (info->si_signo == SIGCHLD || info->si_code > 0)
		return false;
	return info->si_pid != getpid() && info->si_pid != child->pid &&
	       (!info->si_pid || info->si_pid != child->group_signaller);
}

bool
rp_child_wait(struct rp_child *child, int64_t ns)
{
	struct timespec timeout = rp_timespec(ns), none = {0};
	bool any = false;
	siginfo_t info;

	for (; sigtimedwait(&child->watched, &info, any ? &none : &timeout) > 0; any = true) {
		child->told_to_end |= info.si_signo == SIGTERM;
		if (needs_passing_on(child, &info))
			kill(child->pid, info.si_signo);
	}
	/* The sampler's stops of the child are reported too, and must be left to it. */
	info.si_pid = 0;
	if (!any || waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT | WNOHANG) != 0 ||
	    !info.si_pid || info.si_code == CLD_TRAPPED)
		return true;
	return wait4(child->pid, &child->status, WNOHANG, &child->usage) != child->pid;
}

void
rp_end_like(int status)
{
	sigset_t fatal;

	if (WIFSIGNALED(status)) {
		prctl(PR_SET_DUMPABLE, 0); /* Our core would take the place of the program's. */
		signal(WTERMSIG(status), SIG_DFL);
		sigemptyset(&fatal);
		sigaddset(&fatal, WTERMSIG(status));
		sigprocmask(SIG_UNBLOCK, &fatal, NULL);
		raise(WTERMSIG(status));
	}
	exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
