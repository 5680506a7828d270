/* Starts a command under a reaper process that kills all its descendants. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/launcher.h"
#include "base/number.h"
#include "gather/subprocess.h"

enum { SOCKET = STDERR_FILENO + 1, CLOSING_MS = 2000 };

/*
 * The functions before rp_subprocess_start run in the child of a threaded program, so they must not
 * allocate.
 */

static _Noreturn void
exec_command(char *const *argv, char *const *environment, pid_t group)
{
	cpu_set_t all;
	sigset_t none;

	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
	setpgid(0, group);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	close(SOCKET);
	execvpe(argv[0], argv, environment);
	_exit(RP_CANNOT_RUN);
}

/* Returns whether there were any. */
static bool
kill_children(void)
{
	char text[4096];
	int fd = open("/proc/thread-self/children", O_RDONLY);
	ssize_t n = read(fd, text, sizeof(text));
	struct rp_str list = {text, n > 0 ? (size_t)n : 0};

	close(fd);
	for (int32_t pid; rp_take_index(&list, &pid) && rp_str_skip(&list, " ");)
		kill(pid, SIGKILL);
	return n > 0;
}

/* Returns the command, or 0 once it has ended. */
static pid_t
reap(pid_t command)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		if (pid == command) {
			send(SOCKET, &status, sizeof(status), MSG_NOSIGNAL);
			command = 0;
		}
	return command;
}

/* Orphans come to the reaper, so killing its children until none is left gets them all. */
static _Noreturn void
run_reaper(pid_t command, const sigset_t *signals)
{
	struct pollfd fds[] = {{SOCKET, POLLIN, 0}, {signalfd(-1, signals, 0), POLLIN, 0}};
	struct signalfd_siginfo info;

	for (int fd = 0; fd < SOCKET; fd++)
		close(fd);
	while (poll(fds, RP_COUNT(fds), fds[1].fd < 0 ? 10 : -1) < 0 || !fds[0].revents) {
		if (fds[1].revents)
			(void)!read(fds[1].fd, &info, sizeof(info));
		command = reap(command);
	}
	if (command) {
		kill(-command, SIGKILL);
		kill(command, SIGKILL);
	}
	while (kill_children())
		wait(NULL);
	_exit(0);
}

/* Launchers kill a rank's process group, so the reaper leaves it. */
static _Noreturn void
start_reaper(struct rp_subprocess_options options, char *const *environment, int socket)
{
	pid_t group = options.in_foreground ? getpgrp() : 0, command;
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	setpgid(0, 0);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_NAME, "rankpipe-guard");
	if (dup2(options.in, STDIN_FILENO) < 0 || dup2(options.out, STDOUT_FILENO) < 0 ||
	    dup2(options.err, STDERR_FILENO) < 0 || dup2(socket, SOCKET) < 0)
		_exit(0);
	closefrom(SOCKET + 1);
	if ((command = fork()) < 0)
		_exit(0);
	if (command == 0)
		exec_command(options.argv, environment, group);
	run_reaper(command, &signals);
}

/* The rest runs in the program itself. */

bool
rp_subprocess_start(struct rp_subprocess *process, struct rp_subprocess_options options)
{
	char *file = options.file ? rp_format("RANKPIPE_FILE=%s", options.file) : NULL;
	RP_ARRAY(char *) environment = {0};
	int ends[2] = {-1, -1}, error;
	pid_t reaper = -1;

	for (char **entry = environ; *entry; entry++)
		if (!rp_is_launcher_variable(*entry) &&
		    !rp_str_starts(rp_str(*entry), "RANKPIPE_FILE="))
			*RP_PUSH(environment) = *entry;
	*RP_PUSH(environment) = file;
	*RP_PUSH(environment) = NULL;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 && (reaper = fork()) == 0)
		start_reaper(options, environment.v, ends[1]);
	error = errno;
	close(ends[1]);
	if (reaper < 0)
		close(ends[0]);
	else
		*process = (struct rp_subprocess){reaper, ends[0]};
	free(environment.v);
	free(file);
	errno = error;
	return reaper > 0;
}

int
rp_subprocess_await(struct rp_subprocess *process)
{
	int status;
	ssize_t n;

	while ((n = read(process->socket, &status, sizeof(status))) < 0 && errno == EINTR)
		continue;
	return n == sizeof(status) ? status : W_EXITCODE(0, SIGKILL);
}

void
rp_subprocess_kill(struct rp_subprocess *process)
{
	if (process->reaper)
		shutdown(process->socket, SHUT_WR);
}

/* A process in disk sleep cannot be killed yet; its reaper stays until it is gone. */
void
rp_subprocess_close(struct rp_subprocess *process)
{
	if (!process->reaper)
		return;
	rp_subprocess_kill(process);
	if (poll(&(struct pollfd){process->socket, POLLRDHUP, 0}, 1, CLOSING_MS) > 0)
		waitpid(process->reaper, NULL, 0);
	close(process->socket);
	*process = (struct rp_subprocess){0};
}
