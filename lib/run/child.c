/* Starts the recorder and the program, and passes signals and the exit status through. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/procfs.h"
#include "run/child.h"
#include "shm/death.h"

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

/* A scheduler signals the processes of a job one after another. */
#define SIGNALS_ARRIVE_WITHIN (20 * RP_MILLISECOND)

/* How signals were when trace-run started; the program gets them that way. */
struct inherited {
	void (*on_child)(int);
	sigset_t mask;
};

static void
restore_signals(const struct inherited *inherited)
{
	signal(SIGCHLD, inherited->on_child);
	sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

/* Job control is to stop trace-run along with the program. */
static sigset_t
watched_signals(void)
{
	sigset_t set;

	sigfillset(&set);
	sigdelset(&set, SIGTSTP);
	sigdelset(&set, SIGTTIN);
	sigdelset(&set, SIGTTOU);
	return set;
}

/* The launcher's binding is for the program; we would only compete with it there. */
static void
leave_cores_to_program(void)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
}

static _Noreturn void
fail_to_run(const char *name)
{
	rp_error("%s: %s", name, strerror(errno));
	_exit(errno == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

void
rp_child_exec(char *const *argv)
{
	execvp(argv[0], argv);
	fail_to_run(argv[0]);
}

/* The pipe also ends if the recorder dies. */
static _Noreturn void
become_program(struct rp_child *child, const struct rp_child_setup *setup,
               const struct inherited *inherited, int fd)
{
	char message[PIPE_BUF] = {0};

	restore_signals(inherited);
	while (read(fd, message, sizeof(message) - 1) < 0 && errno == EINTR)
		continue;
	close(fd);
	if (*message)
		setup->before_exec(message, setup->context);
	execvp(setup->argv[0], setup->argv);
	child->exec_failed = true;
	fail_to_run(setup->argv[0]);
}

static _Noreturn void
become_recorder(struct rp_child *child, const struct rp_child_setup *setup,
                const struct inherited *inherited)
{
	pid_t pid, none = 0;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0 || (pid = fork()) < 0)
		_exit(0);
	if (!atomic_compare_exchange_strong(&child->pid, &none, pid ? pid : getpid()) && none < 0)
		_exit(0);
	close(ends[pid ? 0 : 1]);
	if (pid == 0)
		become_program(child, setup, inherited, ends[0]);
	child->release_fd = ends[1];
	setsid();
	sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDSTOP}, NULL);
	prctl(PR_SET_PDEATHSIG, SIGCHLD);
	leave_cores_to_program();
	setup->record(child, setup->context);
	exit(0);
}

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

static void
note_signal(struct rp_child *child, int signal)
{
	if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGKILL) {
		child->ending_signal = signal;
		child->told_to_end = rp_clock(CLOCK_REALTIME);
	}
	child->signals |= UINT64_C(1) << (signal - 1);
}

bool
rp_child_was_sent(const struct rp_child *child, int signal)
{
	return signal > 0 && signal <= 64 && child->signals >> (signal - 1) & 1;
}

/* What the terminal or the launcher sent to the whole group, the program has had already. */
static void
pass_on(struct rp_child *child, const siginfo_t *info, pid_t recorder, pid_t group_signaller)
{
	pid_t sender = info->si_code > 0 ? 0 : info->si_pid;

	if (info->si_signo == SIGCHLD ||
	    (sender && (sender == getpid() || sender == recorder || sender == child->pid)))
		return;
	note_signal(child, info->si_signo);
	if (info->si_code <= 0 && (!sender || sender != group_signaller) && !child->ended)
		kill(child->pid, info->si_signo);
}

/* Processes that lose their parent become ours, and so does the program if the recorder dies. */
static void
reap(struct rp_child *child, pid_t *recorder)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == child->pid && !child->ended) {
			child->status = status;
			child->ended = true;
		}
		if (pid != *recorder)
			continue;
		*recorder = 0;
		if (status != 0)
			rp_warn(
			    "the recorder %s; the program is not affected, but its records are cut short",
			    WIFSIGNALED(status) ? "was killed" : "failed");
	}
}

/* Returns false if the recorder has ended without starting the program. */
static bool
await_start(struct rp_child *child, pid_t *recorder)
{
	pid_t none = 0;

	while (!child->pid && *recorder) {
		rp_sleep(RP_MILLISECOND / 4);
		reap(child, recorder);
	}
	return !atomic_compare_exchange_strong(&child->pid, &none, -1);
}

static void
await_end(struct rp_child *child, pid_t recorder)
{
	sigset_t watched = watched_signals();
	pid_t group_signaller = find_group_signaller();
	siginfo_t info;

	leave_cores_to_program();
	while (recorder || !child->ended) {
		uint32_t asked;

		if (sigwaitinfo(&watched, &info) > 0)
			pass_on(child, &info, recorder, group_signaller);
		asked = child->asked;
		while (sigtimedwait(&watched, &info, &(struct timespec){0}) > 0)
			pass_on(child, &info, recorder, group_signaller);
		child->answered = asked;
		reap(child, &recorder);
	}
}

int
rp_child_run(const struct rp_child_setup *setup, int *forced_exit)
{
	struct rp_child *child =
	    mmap(NULL, sizeof(*child), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct inherited inherited = {.on_child = signal(SIGCHLD, SIG_DFL)};
	sigset_t watched = watched_signals();
	pid_t recorder = -1;

	sigprocmask(SIG_BLOCK, &watched, &inherited.mask);
	if (child != MAP_FAILED && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0) {
		child->trace_run = getpid();
		if ((recorder = fork()) == 0)
			become_recorder(child, setup, &inherited);
	}
	if (recorder < 0 || !await_start(child, &recorder)) {
		rp_warn(
		    "cannot start the recorder, for lack of processes, files or memory; running %s without measuring it",
		    setup->argv[0]);
		prctl(PR_SET_CHILD_SUBREAPER, 0);
		restore_signals(&inherited);
		rp_child_exec(setup->argv);
	}
	await_end(child, recorder);
	*forced_exit = child->forced_exit;
	return child->status;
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

void
rp_child_release(struct rp_child *child, const char *message)
{
	if (strlen(message) < PIPE_BUF)
		rp_write_all(child->release_fd, rp_str(message));
	close(child->release_fd);
}

static bool
is_orphan(struct rp_child *child)
{
	if (getppid() == child->trace_run)
		return false;
	if (!rp_child_was_sent(child, SIGKILL))
		note_signal(child, SIGKILL);
	return true;
}

/* The program is reaped only once its status is safe, so that it is not lost if we die now. */
static bool
has_ended(struct rp_child *child)
{
	siginfo_t info = {0};

	syscall(SYS_waitid, P_PID, (pid_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT,
	        &child->usage);
	if (!info.si_pid || (info.si_code != CLD_EXITED && info.si_code != CLD_KILLED &&
	                     info.si_code != CLD_DUMPED))
		return false;
	child->status = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0)
	                                           : W_EXITCODE(0, info.si_status);
	child->ended = true;
	waitpid(child->pid, NULL, WNOHANG);
	return true;
}

bool
rp_child_wait(struct rp_child *child, int64_t ns, bool *woken)
{
	struct timespec timeout = rp_timespec(ns);
	sigset_t awaited;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, RP_WAKE_SIGNAL);
	*woken |= sigtimedwait(&awaited, NULL, &timeout) == RP_WAKE_SIGNAL;
	if (is_orphan(child))
		kill(child->pid, SIGKILL);
	return !has_ended(child);
}

void
rp_child_learn_signals(struct rp_child *child)
{
	int64_t deadline = rp_now() + 2 * RP_SECOND;

	if (!child->told_to_end)
		rp_sleep(SIGNALS_ARRIVE_WITHIN);
	child->asked++;
	if (!is_orphan(child))
		kill(child->trace_run, SIGCHLD);
	while (!is_orphan(child) && child->answered != child->asked && rp_now() < deadline)
		rp_sleep(RP_MILLISECOND);
}

bool
rp_child_is_suspended(const struct rp_child *child)
{
	struct rp_proc_status status;

	return rp_proc_status(&status, child->trace_run) && status.state == 'T';
}
