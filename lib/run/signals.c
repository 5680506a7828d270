/* Tells signals for all of a rank's processes from those for trace-run alone. */
#include <stdlib.h>
#include <unistd.h>

#include "base/procfs.h"
#include "run/signals.h"

/* Open MPI and Hydra signal each rank's process group, whose leader is their child. */
static bool
is_launcher_of_group(pid_t sender)
{
	struct rp_proc_status status;

	if (!rp_proc_status(&status, getpgrp()) || status.parent != sender ||
	    !rp_proc_status(&status, sender))
		return false;
	return getenv("OMPI_COMM_WORLD_RANK")
	           ? rp_str_among(rp_str(status.name), "mpirun* mpiexec* orte* prte*")
	           : strcmp(status.name, "hydra_pmi_proxy") == 0;
}

/* Slurm signals all processes of a step, but may signal a batch script alone. */
static bool
is_slurm_step(pid_t sender)
{
	struct rp_buf title = {0};
	bool is_step = rp_proc_read(&title, sender, "cmdline") &&
	               rp_str_starts(rp_buf_str(&title), "slurmstepd: [") &&
	               !rp_str_find(rp_buf_str(&title), ".batch");

	rp_buf_free(&title);
	return is_step;
}

/*
 * The kernel's signals come from the terminal, for its process group. The exceptions are an alarm
 * from before exec, and the hangup that only a session's leader gets.
 */
bool
rp_signal_has_reached(const siginfo_t *info, pid_t program)
{
	bool is_in_group = getpgid(program) == getpgrp();

	if (info->si_code <= 0)
		return is_in_group && info->si_pid &&
		       (is_launcher_of_group(info->si_pid) || is_slurm_step(info->si_pid));
	if (info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid()))
		return false;
	return is_in_group;
}

static bool
is_stopped(pid_t pid)
{
	struct rp_proc_status status;

	return rp_proc_status(&status, pid) && status.state == 'T';
}

/* The signal is raised before the last look, since from then on a SIGCONT cancels it. */
void
rp_stop_along_with(pid_t program)
{
	sigset_t set;

	if (!is_stopped(program) || sigpending(&set) != 0 || sigismember(&set, SIGCONT))
		return;
	raise(SIGTSTP);
	sigemptyset(&set);
	sigaddset(&set, SIGTSTP);
	if (!is_stopped(program))
		sigtimedwait(&set, NULL, &(struct timespec){0});
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
}
