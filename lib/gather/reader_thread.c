/* Reads an input on one thread, and its filter's output on another. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "gather/reader_thread.h"

static void
to_sink(void *context, struct rp_buf *chunk)
{
	struct rp_reader_threads *threads = context;

	pthread_mutex_lock(&threads->sink_lock);
	if (!threads->abandoned)
		threads->spec.sink.take(threads->spec.sink.context, chunk);
	pthread_mutex_unlock(&threads->sink_lock);
	chunk->n = 0;
}

/* A filter need not read everything. The source is still read to its end, and checked. */
static void
write_to_filter(struct rp_reader_threads *threads, struct rp_str text)
{
	struct pollfd fds[] = {{threads->to_filter, POLLOUT, 0},
	                       {threads->source.cancel, POLLIN, 0}};

	threads->feeding = true;
	while (text.n && !threads->source.reader.cancelled) {
		ssize_t n = write(threads->to_filter, text.p, text.n);

		if (n >= 0)
			text = rp_str_from(text, (size_t)n);
		else if (errno == EAGAIN || errno == EINTR)
			poll(fds, RP_COUNT(fds), -1);
		else
			break;
	}
	threads->feeding = false;
}

static void
to_filter(void *context, struct rp_buf *chunk)
{
	struct rp_segment segment;

	for (struct rp_str rest = rp_buf_str(chunk); rp_chunk_next(&rest, &segment);)
		write_to_filter(context, segment.lines);
	chunk->n = 0;
}

/* Opens the input without blocking, even if it is a named pipe. */
static bool
open_input(struct rp_reader_thread *thread)
{
	int fd = thread->process.reaper ? fcntl(thread->output, F_DUPFD_CLOEXEC, 3)
	                                : open(thread->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0) {
		thread->reader.intake.failed = true;
		return rp_error("%s: %s", thread->name, strerror(errno));
	}
	rp_input_reader_open(&thread->reader, fd, thread->name, thread->cancel);
	return true;
}

/*
 * A command's output may be empty or lack its last newline; only its exit status tells whether it
 * failed.
 */
static void
read_records(struct rp_reader_thread *thread)
{
	struct rp_input_reader *reader = &thread->reader;

	if (thread->process.reaper && rp_input_reader_is_empty(reader))
		return;
	rp_input_reader_records(reader);
	while (reader->tail.n && thread->runs && !reader->intake.failed && !reader->cancelled)
		rp_sleep(RP_MILLISECOND);
	if (reader->tail.n && !thread->runs && thread->status == 0 && !thread->killed)
		reader->sink.take(reader->sink.context, &reader->tail);
}

/* The filter always gets an end line, so that a fault in its input is reported only once, by us. */
static void
filter_records(struct rp_reader_threads *threads, bool is_open)
{
	write_to_filter(threads, RP_STR(RP_BEGIN_LINE "\n"));
	if (threads->spec.merge)
		rp_stream_merge_run(threads->spec.merge, threads->source.reader.sink);
	else if (is_open)
		read_records(&threads->source);
	write_to_filter(threads, RP_STR(RP_END_LINE "\n"));
}

static void *
end_thread(struct rp_reader_thread *thread)
{
	thread->busy = false;
	eventfd_write(thread->threads->wake_fd, 1);
	return NULL;
}

void *
rp_reader_thread_read_source(void *thread)
{
	struct rp_reader_thread *source = thread;
	struct rp_reader_threads *threads = source->threads;
	bool has_filter = threads->to_filter >= 0, is_open;

	rp_diag_divert(&source->messages);
	source->reader.sink = (struct rp_sink){has_filter ? to_filter : to_sink, threads};
	is_open = !threads->spec.merge && open_input(source);
	if (has_filter && is_open && rp_input_reader_is_foreign(&source->reader))
		rp_input_reader_bytes(&source->reader);
	else if (has_filter)
		filter_records(threads, is_open);
	else if (is_open)
		read_records(source);
	if (has_filter)
		close(threads->to_filter);
	return end_thread(source);
}

void *
rp_reader_thread_read_filter(void *thread)
{
	struct rp_reader_thread *filter = thread;

	rp_diag_divert(&filter->messages);
	filter->reader.sink = (struct rp_sink){to_sink, filter->threads};
	if (open_input(filter))
		read_records(filter);
	return end_thread(filter);
}
