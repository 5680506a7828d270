/* Writes the result at the root, and notices when the consumer has exited. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/file.h"
#include "gather/root_output.h"

enum { BY_SIGNAL = 128, ALLOCATION = 32 << 20 };

static bool
start_consumer(struct rp_root_output *output, const char *command)
{
	char *argv[] = {"/bin/sh", "-c", "--", (char *)command, NULL};
	int ends[2];
	bool ok = pipe2(ends, O_CLOEXEC) == 0;

	if (ok) {
		ok = rp_subprocess_start(&output->consumer, (struct rp_subprocess_options){
		                                                argv, NULL, ends[0], STDOUT_FILENO,
		                                                STDERR_FILENO, true});
		close(ends[0]);
		rp_widen_pipe(output->pipe = ends[1]);
	}
	return ok || rp_error("--pipe: %s", strerror(errno));
}

/* Holds back the writer's error message, since a consumer that stops reading early is no error. */
static void
check(struct rp_root_output *output, bool ok)
{
	if (ok || output->task->stopped)
		return;
	output->closed_early = errno == EPIPE;
	output->task->stopped = true;
}

static void
set_watched(struct rp_root_output *output, int fd)
{
	pthread_mutex_lock(&output->lock);
	output->watched = fd;
	pthread_mutex_unlock(&output->lock);
}

void
rp_root_output_watch(struct rp_root_output *output)
{
	pthread_mutex_lock(&output->lock);
	if (output->watched && poll(&(struct pollfd){output->watched, 0, 0}, 1, 0) > 0) {
		output->closed_early = true;
		output->task->stopped = true;
	}
	pthread_mutex_unlock(&output->lock);
}

void
rp_root_output_open(struct rp_root_output *output, struct rp_gather_task *task)
{
	const struct rp_gather_options *options = task->options;
	struct rp_buf *outer;

	output->task = task;
	outer = rp_diag_divert(&output->messages);
	if (!options->pipe)
		output->out = rp_writer_open(options->output, RP_RECORDS);
	else if (start_consumer(output, options->pipe))
		output->out = rp_writer_on(output->pipe, "--pipe", RP_RECORDS);
	check(output, output->out && !output->messages.n);
	rp_diag_divert(outer);
	if (!task->stopped && !options->output)
		set_watched(output, options->pipe ? output->pipe : STDOUT_FILENO);
}

static void
deliver(void *context, struct rp_buf *chunk)
{
	struct rp_root_output *output = context;
	struct rp_buf *outer = rp_diag_divert(&output->messages);
	struct rp_str rest = rp_buf_str(chunk);
	struct rp_segment segment;

	if (output->task->options->output && !output->task->stopped &&
	    (output->bytes + chunk->n) / ALLOCATION > output->bytes / ALLOCATION)
		rp_writer_expect(output->out, ALLOCATION + chunk->n);
	output->bytes += chunk->n;
	while (!output->task->stopped && rp_chunk_next(&rest, &segment))
		check(output, rp_write_text(output->out, segment.lines));
	if (!output->task->stopped)
		check(output, rp_writer_flush(output->out));
	rp_diag_divert(outer);
	chunk->n = 0;
}

struct rp_sink
rp_root_output_sink(struct rp_root_output *output)
{
	return (struct rp_sink){deliver, output};
}

static int
await_consumer(struct rp_root_output *output)
{
	int status;

	close(output->pipe);
	status = rp_subprocess_await(&output->consumer);
	rp_subprocess_close(&output->consumer);
	if (WIFEXITED(status) && WEXITSTATUS(status) <= RP_EXIT_TROUBLE)
		return WEXITSTATUS(status);
	rp_error("--pipe: %s %d", WIFEXITED(status) ? "exited with status" : "was killed by signal",
	         WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	return RP_EXIT_TROUBLE;
}

int
rp_root_output_close(struct rp_root_output *output, enum rp_outcome outcome)
{
	struct rp_buf *outer = rp_diag_divert(&output->messages);
	bool was_stopped = (set_watched(output, 0), output->task->stopped);
	int status = output->closed_early ? BY_SIGNAL + SIGPIPE : RP_EXIT_FINE;

	check(output,
	      output->out && rp_writer_close(output->out, was_stopped ? RP_FAILED : outcome));
	rp_diag_divert(outer);
	if (!output->closed_early)
		rp_write_all(STDERR_FILENO, rp_buf_str(&output->messages));
	if (output->consumer.reaper)
		status = await_consumer(output);
	if ((output->task->stopped && !output->closed_early) ||
	    (!was_stopped && outcome != RP_WHOLE))
		status = RP_EXIT_TROUBLE;
	rp_buf_free(&output->messages);
	return status;
}
