/* Draws the progress line on the user's terminal, or prints it. */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "gather/progress.h"

#define ERASE "\r\033[K"
#define LAUNCHERS "mpirun* mpiexec* orterun prterun srun"

struct rp_progress {
	const struct rp_expected_inputs *expected;
	pthread_mutex_t lock;
	int terminal;
	bool active, drawn;
	int64_t start, next;
};

/* A launcher gives its ranks a pipe for stderr, so look for a terminal on the launcher's stderr. */
static pid_t
owner_of_stderr(void)
{
	struct rp_proc_status status;

	if (!isatty(STDERR_FILENO))
		for (pid_t pid = getppid(); pid > 1 && rp_proc_status(&status, pid);
		     pid = status.parent)
			if (rp_str_among(rp_str(status.name), LAUNCHERS))
				return pid;
	return getpid();
}

/* Opens it non-blocking, so that a paused terminal does not stall the gather. */
static int
open_terminal(void)
{
	const char *type = getenv("TERM");
	struct rp_buf path = {0};
	int fd = -1;

	if (!(type && strcmp(type, "dumb") == 0) &&
	    rp_proc_link(&path, owner_of_stderr(), "fd/2") &&
	    rp_str_among(rp_buf_str(&path), "/dev/pts/* /dev/tty*"))
		fd = open(rp_buf_cstr(&path), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	rp_buf_free(&path);
	return fd;
}

struct rp_progress *
rp_progress_create(const struct rp_expected_inputs *expected, bool forced)
{
	struct rp_progress *progress = rp_alloc(1, sizeof(*progress));

	pthread_mutex_init(&progress->lock, NULL);
	progress->expected = expected;
	progress->terminal = forced || rp_verbosity > RP_QUIET ? open_terminal() : -1;
	progress->active = forced || progress->terminal >= 0;
	progress->start = rp_now();
	progress->next = progress->start + RP_SECOND;
	return progress;
}

static void
describe(struct rp_buf *text, const struct rp_progress *progress, struct rp_progress_counts counts)
{
	int32_t input = (int32_t)counts.current_input;

	rp_buf_printf(text, "trace-gather: %" PRId64 " of %d inputs, %.1f MB, %" PRId64 " s",
	              counts.inputs_done, progress->expected->count,
	              (double)counts.bytes_read / 1e6, (rp_now() - progress->start) / RP_SECOND);
	if (input == INT32_MAX)
		return;
	rp_buf_adds(text, "; waiting for ");
	rp_expected_inputs_phrase(
	    text, progress->expected,
	    &(struct rp_rankset){&(struct rp_interval){input, input}, .n = 1});
}

/* A line that wraps cannot be erased. */
static void
draw(int terminal, struct rp_str text)
{
	struct winsize size = {0};
	struct rp_buf line = {0};

	ioctl(terminal, TIOCGWINSZ, &size);
	rp_buf_adds(&line, ERASE);
	rp_buf_add_visible(&line, text);
	line.n = RP_MIN(line.n, strlen(ERASE) + (size.ws_col ? size.ws_col : 80) - 1);
	rp_buf_addc(&line, '\r');
	(void)!write(terminal, line.p, line.n);
	rp_buf_free(&line);
}

void
rp_progress_show(struct rp_progress *progress, struct rp_progress_counts counts)
{
	struct rp_buf text = {0};

	pthread_mutex_lock(&progress->lock);
	if (progress->active && rp_now() >= progress->next) {
		progress->drawn = progress->terminal >= 0;
		progress->next = rp_now() + (progress->drawn ? RP_SECOND / 4 : 2 * RP_SECOND);
		describe(&text, progress, counts);
		if (progress->drawn)
			draw(progress->terminal, rp_buf_str(&text));
		else
			rp_say(RP_QUIET, "%s", rp_buf_cstr(&text));
	}
	pthread_mutex_unlock(&progress->lock);
	rp_buf_free(&text);
}

void
rp_progress_end(struct rp_progress *progress)
{
	pthread_mutex_lock(&progress->lock);
	if (progress->drawn)
		(void)!write(progress->terminal, ERASE, strlen(ERASE));
	progress->active = progress->drawn = false;
	pthread_mutex_unlock(&progress->lock);
}
