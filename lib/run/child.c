/* Starts the recorder and the program, and passes signals and the exit status through. */
#include <dirent.h>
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
#include "base/number.h"
#include "base/procfs.h"
#include "run/child.h"
#include "run/environment.h"
#include "run/signals.h"
#include "shm/death.h"

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

/* A scheduler signals the processes of a job one after another. */
#define SIGNALS_ARRIVE_WITHIN (20 * RP_MILLISECOND)

/* A program may handle SIGTSTP, and stop only when it has tidied up, or not at all. */
#define STOPS_WITHIN (5 * RP_SECOND)
#define LOOK_FOR_STOP_EVERY (20 * RP_MILLISECOND)

/* What trace-run keeps while it waits. */
struct waiting {
	pid_t recorder;      /* or 0 once it has ended */
	int64_t blocked_for; /* how long it has been blocked while the job waited for it */
	int64_t stop_until;  /* until when to follow the program if it stops */
	bool gave_up;
};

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

/* The terminal is to stop trace-run along with a program that uses it from the background. */
static sigset_t
watched_signals(void)
{
	sigset_t set;

	sigfillset(&set);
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

/*
 * The other end of a pipe must see it when the program closes its end. Standard error stays open
 * for messages, and the socket of PMI so that the launcher waits for the records.
 */
static void
leave_files_to_program(void)
{
	const char *launcher = getenv("PMI_FD");
	DIR *listing = opendir("/proc/self/fd");
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int32_t fd;

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		if (!rp_parse_index(rp_str(entry->d_name), &fd) || fd == STDERR_FILENO ||
		    fcntl(fd, F_GETFD) != 0 || (launcher && strcmp(entry->d_name, launcher) == 0))
			continue;
		if (fd > STDERR_FILENO)
			close(fd);
		else
			dup2(null, fd);
	}
	close(null);
	if (listing)
		closedir(listing);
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
	execvp(rp_take_program_path(argv[0]), argv);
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
	execvp(rp_take_program_path(setup->argv[0]), setup->argv);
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
	leave_files_to_program();
	setup->record(child, setup->context);
	exit(0);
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

static void
pass_on(struct rp_child *child, const siginfo_t *info, struct waiting *waiting)
{
	pid_t sender = info->si_code > 0 ? 0 : info->si_pid;

	if (info->si_signo == SIGCHLD ||
	    (sender && (sender == getpid() || sender == waiting->recorder || sender == child->pid)))
		return;
	note_signal(child, info->si_signo);
	if (!child->ended && !rp_signal_has_reached(info, child->pid))
		kill(child->pid, info->si_signo);
	if (info->si_signo == SIGTSTP || info->si_signo == SIGCONT)
		waiting->stop_until = info->si_signo == SIGTSTP ? rp_now() + STOPS_WITHIN : 0;
}

/* Processes that lose their parent become ours, and so does the program if the recorder dies. */
static void
reap(struct rp_child *child, struct waiting *waiting)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == child->pid && !child->ended) {
			child->status = status;
			child->ended = true;
		}
		if (pid != waiting->recorder)
			continue;
		waiting->recorder = 0;
		if (status != 0 && !waiting->gave_up)
			rp_warn(
			    "the recorder %s; the program is not affected, but its records are cut short",
			    WIFSIGNALED(status) ? "was killed" : "failed");
	}
}

/* Returns false if the recorder has ended without starting the program. */
static bool
await_start(struct rp_child *child, struct waiting *waiting)
{
	pid_t none = 0;

	while (!child->pid && waiting->recorder) {
		rp_sleep(RP_MILLISECOND / 4);
		reap(child, waiting);
	}
	return !atomic_compare_exchange_strong(&child->pid, &none, -1);
}

/* The main thread may end before the others. */
static bool
program_runs(const struct rp_child *child)
{
	struct rp_proc_status status;

	return child->released && !child->ended &&
	       (rp_process_lives(child->pid) ||
	        (rp_proc_status(&status, child->pid) && status.threads > 1));
}

/*
 * A file server that does not answer would hold the job for ever. Pauses are added up, rather than
 * a clock read, so that the time does not count in which the job is suspended or the recorder
 * works.
 */
static void
time_recorder(const struct rp_child *child, struct waiting *waiting, int64_t pause, int64_t timeout)
{
	struct rp_proc_status status;

	if (!waiting->recorder || waiting->gave_up || !timeout)
		return;
	if (program_runs(child))
		waiting->blocked_for = 0;
	else if (rp_proc_status(&status, waiting->recorder) && status.state != 'R')
		waiting->blocked_for += pause;
	if (waiting->blocked_for < timeout)
		return;
	rp_warn("the directory for the records does not answer; %s",
	        child->released ? "ending without finishing them"
	                        : "running the program without measuring it");
	kill(waiting->recorder, SIGKILL);
	if (!child->released)
		unlink(child->mapping);
	waiting->gave_up = true;
}

static void
await_end(struct rp_child *child, struct waiting *waiting, int64_t timeout)
{
	sigset_t watched = watched_signals();
	siginfo_t info;

	leave_cores_to_program();
	leave_files_to_program();
	while (waiting->recorder || !child->ended) {
		bool may_stop = rp_now() < waiting->stop_until;
		int64_t pause = may_stop ? LOOK_FOR_STOP_EVERY : RP_SECOND;
		struct timespec time = rp_timespec(pause);
		uint32_t asked;

		if (sigtimedwait(&watched, &info, &time) > 0)
			pass_on(child, &info, waiting);
		else if (errno == EAGAIN)
			time_recorder(child, waiting, pause, timeout);
		asked = child->asked;
		while (sigtimedwait(&watched, &info, &(struct timespec){0}) > 0)
			pass_on(child, &info, waiting);
		child->answered = asked;
		if (may_stop && waiting->stop_until)
			rp_stop_along_with(child->pid);
		reap(child, waiting);
	}
}

int
rp_child_run(const struct rp_child_setup *setup, int *forced_exit)
{
	struct rp_child *child =
	    mmap(NULL, sizeof(*child), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct inherited inherited = {.on_child = signal(SIGCHLD, SIG_DFL)};
	sigset_t watched = watched_signals();
	struct waiting waiting = {.recorder = -1};

	sigprocmask(SIG_BLOCK, &watched, &inherited.mask);
	if (child != MAP_FAILED && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0) {
		child->trace_run = getpid();
		if ((waiting.recorder = fork()) == 0)
			become_recorder(child, setup, &inherited);
	}
	if (waiting.recorder < 0 || !await_start(child, &waiting)) {
		rp_warn(
		    "cannot start the recorder, for lack of processes, files or memory; running %s without measuring it",
		    setup->argv[0]);
		prctl(PR_SET_CHILD_SUBREAPER, 0);
		restore_signals(&inherited);
		rp_child_exec(setup->argv);
	}
	await_end(child, &waiting, setup->timeout);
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
	child->released = true;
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
