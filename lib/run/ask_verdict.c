/* Runs deadlock-report on the states that the job's ranks have saved. */
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "run/ask_verdict.h"
#include "run/environment.h"
#include "run/job_tag.h"

/* A job that is about to end is held up no longer. One that hangs can wait for its proof. */
#define TIME_TO_PRINT (10 * RP_SECOND)
#define TIME_TO_PROVE (600 * RP_SECOND)

static bool
read_until(int fd, int64_t deadline, struct rp_buf *text)
{
	enum { AT_ONCE = 4096 };
	struct pollfd input = {.fd = fd, .events = POLLIN};
	ssize_t n = 1;

	while (n > 0 && rp_now() < deadline)
		if (poll(&input, 1, 100) > 0 &&
		    (n = read(fd, rp_buf_room(text, AT_ONCE), AT_ONCE)) > 0)
			text->n += (size_t)n;
	return n == 0;
}

/* A rank that ended well has saved nothing, but its own file is whole. Long traces take too long.
 */
static void
add_finished_ranks(const struct rp_recorder *self)
{
	enum { LARGEST_FILE = 4 << 20 };

	for (int32_t rank = 0; self->output.tag && rank < self->map->size; rank++) {
		char *path = rp_job_has_left_unsaved(self->job, rank)
		                 ? rp_file_of_job(self->output.directory, rank, self->output.tag)
		                 : NULL;
		struct stat st;

		if (path && stat(path, &st) == 0 && st.st_size <= LARGEST_FILE)
			rp_job_save_link(self->job, rank, rp_str_basename(rp_str(path)));
		free(path);
	}
}

/* Returns its exit status, or -1 if it did not come to an end. */
static int
run_report(const struct rp_recorder *self, const char *option, int64_t ns, struct rp_buf *text)
{
	char *path = rp_installed_file("deadlock-report");
	const char *argv[] = {path, option, "--", rp_job_saved(self->job), NULL};
	posix_spawn_file_actions_t actions;
	int ends[2], status = -1;
	pid_t pid;
	bool started;

	add_finished_ranks(self);
	if (pipe2(ends, O_CLOEXEC) != 0) {
		free(path);
		return -1;
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (rp_verbosity < RP_VERBOSE)
		posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	started =
	    posix_spawn(&pid, path, &actions, NULL, (char *const *)(uintptr_t)argv, environ) == 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (started && !read_until(ends[0], rp_now() + ns, text))
		kill(pid, SIGKILL);
	if (started)
		waitpid(pid, &status, 0);
	close(ends[0]);
	free(path);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

bool
rp_verdict_is_proven(const struct rp_recorder *self)
{
	struct rp_buf text = {0};
	int status = run_report(self, "--proven", TIME_TO_PROVE, &text);

	if (status < 0)
		rp_warn(
		    "deadlock-report could not be run, so --kill-on-deadlock leaves the job alone");
	rp_buf_free(&text);
	return status == RP_EXIT_FINDING;
}

/* As a word for the shell. */
static char *
quote(const char *path)
{
	struct rp_buf word = {0};
	bool is_plain = !path[strspn(
	    path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+,:=@%-")];

	rp_buf_adds(&word, is_plain ? "" : "'");
	rp_buf_adds(&word, *path == '-' ? "./" : "");
	for (; *path; path++)
		rp_buf_add(&word, *path == '\'' ? RP_STR("'\\''") : (struct rp_str){path, 1});
	rp_buf_adds(&word, is_plain ? "" : "'");
	rp_buf_cstr(&word);
	return word.p;
}

/* One write keeps the lines together among those of other ranks. */
void
rp_verdict_print(const struct rp_recorder *self, const char *headline, bool only_if_no_verdict)
{
	struct rp_buf verdict = {0}, lines = {0}, *before;
	char *directory = quote(self->output.directory);

	if (run_report(self, "--brief", TIME_TO_PRINT, &verdict) < 0)
		verdict.n = 0;
	before = rp_diag_divert(&lines);
	if (!only_if_no_verdict || !verdict.n)
		rp_error("%s", headline);
	rp_buf_add(&lines, rp_buf_str(&verdict));
	rp_error("for the full report, run: deadlock-report %s", directory);
	rp_diag_divert(before);
	rp_write_all(STDERR_FILENO, rp_buf_str(&lines));
	rp_buf_free(&lines);
	rp_buf_free(&verdict);
	free(directory);
}
