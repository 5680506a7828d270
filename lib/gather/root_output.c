#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/file.h"
#include "gather/root_output.h"

enum { BY_SIGNAL = 128 };

static bool
start_consumer(struct rp_root_output *outlet, const char *command)
{
	char *argv[] = {"/bin/sh", "-c", "--", (char *)command, NULL};
	int ends[2];
	bool ok = pipe2(ends, O_CLOEXEC) == 0;

	if (ok) {
		ok = rp_subprocess_start(&outlet->consumer, (struct rp_subprocess_options){
		                                                argv, NULL, ends[0], STDOUT_FILENO,
		                                                STDERR_FILENO, true});
		close(ends[0]);
		rp_widen_pipe(outlet->pipe = ends[1]);
	}
	return ok || rp_error("--pipe: %s", strerror(errno));
}

/* What the writer says is held back, since a reader that has had enough is no trouble. */
static void
check(struct rp_root_output *outlet, bool ok)
{
	if (ok || outlet->task->stopped)
		return;
	outlet->closed_early = errno == EPIPE;
	outlet->task->stopped = true;
}

static void
set_watched(struct rp_root_output *outlet, int fd)
{
	pthread_mutex_lock(&outlet->lock);
	outlet->watched = fd;
	pthread_mutex_unlock(&outlet->lock);
}

void
rp_root_output_watch(struct rp_root_output *outlet)
{
	pthread_mutex_lock(&outlet->lock);
	if (outlet->watched && poll(&(struct pollfd){outlet->watched, 0, 0}, 1, 0) > 0) {
		outlet->closed_early = true;
		outlet->task->stopped = true;
	}
	pthread_mutex_unlock(&outlet->lock);
}

void
rp_root_output_open(struct rp_root_output *outlet, struct rp_gather_task *task)
{
	const struct rp_gather_options *options = task->options;
	struct rp_buf *outer;

	outlet->task = task;
	outer = rp_diag_divert(&outlet->said);
	if (!options->pipe)
		outlet->out = rp_writer_open(options->output, RP_RECORDS);
	else if (start_consumer(outlet, options->pipe))
		outlet->out = rp_writer_on(outlet->pipe, "--pipe", RP_RECORDS);
	check(outlet, outlet->out && !outlet->said.n);
	rp_diag_divert(outer);
	if (!task->stopped && !options->output)
		set_watched(outlet, options->pipe ? outlet->pipe : STDOUT_FILENO);
}

static void
deliver(void *context, struct rp_buf *parcel)
{
	struct rp_root_output *outlet = context;
	struct rp_buf *outer = rp_diag_divert(&outlet->said);
	struct rp_str rest = rp_buf_str(parcel);
	struct rp_segment segment;

	while (!outlet->task->stopped && rp_chunk_next(&rest, &segment))
		check(outlet, rp_write_text(outlet->out, segment.lines));
	if (!outlet->task->stopped)
		check(outlet, rp_writer_flush(outlet->out));
	rp_diag_divert(outer);
	parcel->n = 0;
}

struct rp_sink
rp_root_output_sink(struct rp_root_output *outlet)
{
	return (struct rp_sink){deliver, outlet};
}

static int
await_consumer(struct rp_root_output *outlet)
{
	int status;

	close(outlet->pipe);
	status = rp_subprocess_await(&outlet->consumer);
	rp_subprocess_close(&outlet->consumer);
	if (WIFEXITED(status) && WEXITSTATUS(status) <= RP_EXIT_TROUBLE)
		return WEXITSTATUS(status);
	rp_error("--pipe: %s %d", WIFEXITED(status) ? "exited with status" : "was killed by signal",
	         WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	return RP_EXIT_TROUBLE;
}

int
rp_root_output_close(struct rp_root_output *outlet, enum rp_outcome outcome)
{
	struct rp_buf *outer = rp_diag_divert(&outlet->said);
	bool was_stopped = (set_watched(outlet, 0), outlet->task->stopped);
	int status = outlet->closed_early ? BY_SIGNAL + SIGPIPE : RP_EXIT_FINE;

	check(outlet,
	      outlet->out && rp_writer_close(outlet->out, was_stopped ? RP_FAILED : outcome));
	rp_diag_divert(outer);
	if (!outlet->closed_early)
		rp_write_all(STDERR_FILENO, rp_buf_str(&outlet->said));
	if (outlet->consumer.guardian)
		status = await_consumer(outlet);
	if ((outlet->task->stopped && !outlet->closed_early) ||
	    (!was_stopped && outcome != RP_WHOLE))
		status = RP_EXIT_TROUBLE;
	rp_buf_free(&outlet->said);
	return status;
}
