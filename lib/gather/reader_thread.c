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
to_sink(void *context, struct rp_buf *parcel)
{
	struct rp_reader_threads *legs = context;

	pthread_mutex_lock(&legs->sink_lock);
	if (!legs->abandoned)
		legs->stage.sink.take(legs->stage.sink.context, parcel);
	pthread_mutex_unlock(&legs->sink_lock);
	parcel->n = 0;
}

/* A filter need not read everything. The source is still read to its end, and checked. */
static void
feed_filter(struct rp_reader_threads *legs, struct rp_str text)
{
	struct pollfd fds[] = {{legs->to_filter, POLLOUT, 0}, {legs->source.cancel, POLLIN, 0}};

	legs->feeding = true;
	while (text.n && !legs->source.pump.cancelled) {
		ssize_t n = write(legs->to_filter, text.p, text.n);

		if (n >= 0)
			text = rp_str_from(text, (size_t)n);
		else if (errno == EAGAIN || errno == EINTR)
			poll(fds, RP_COUNT(fds), -1);
		else
			break;
	}
	legs->feeding = false;
}

static void
to_filter(void *context, struct rp_buf *parcel)
{
	struct rp_segment segment;

	for (struct rp_str rest = rp_buf_str(parcel); rp_chunk_next(&rest, &segment);)
		feed_filter(context, segment.lines);
	parcel->n = 0;
}

/* A named pipe must not keep us in open. */
static bool
open_leg(struct rp_reader_thread *leg)
{
	int fd = leg->ward.guardian ? fcntl(leg->output, F_DUPFD_CLOEXEC, 3)
	                            : open(leg->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0) {
		leg->pump.intake.failed = true;
		return rp_error("%s: %s", leg->name, strerror(errno));
	}
	rp_input_reader_open(&leg->pump, fd, leg->name, leg->cancel);
	return true;
}

/*
 * A command may have nothing to say, and may leave out its last newline; only its status tells
 * whether it died.
 */
static void
read_records(struct rp_reader_thread *leg)
{
	struct rp_input_reader *pump = &leg->pump;

	if (leg->ward.guardian && rp_input_reader_is_empty(pump))
		return;
	rp_input_reader_records(pump);
	while (pump->tail.n && leg->runs && !pump->intake.failed && !pump->cancelled)
		rp_sleep(RP_MILLISECOND);
	if (pump->tail.n && !leg->runs && leg->status == 0 && !leg->killed)
		pump->sink.take(pump->sink.context, &pump->tail);
}

/* The filter always gets an end line: what is wrong with its input is known here, and said once. */
static void
filter_records(struct rp_reader_threads *legs, bool is_open)
{
	feed_filter(legs, RP_STR(RP_BEGIN_LINE "\n"));
	if (legs->stage.join)
		rp_join_run(legs->stage.join, legs->source.pump.sink);
	else if (is_open)
		read_records(&legs->source);
	feed_filter(legs, RP_STR(RP_END_LINE "\n"));
}

static void *
end_leg(struct rp_reader_thread *leg)
{
	leg->busy = false;
	eventfd_write(leg->legs->bell, 1);
	return NULL;
}

void *
rp_reader_thread_read_source(void *leg)
{
	struct rp_reader_thread *source = leg;
	struct rp_reader_threads *legs = source->legs;
	bool has_filter = legs->to_filter >= 0, is_open;

	rp_diag_divert(&source->said);
	source->pump.sink = (struct rp_sink){has_filter ? to_filter : to_sink, legs};
	is_open = !legs->stage.join && open_leg(source);
	if (has_filter && is_open && rp_input_reader_is_foreign(&source->pump))
		rp_input_reader_bytes(&source->pump);
	else if (has_filter)
		filter_records(legs, is_open);
	else if (is_open)
		read_records(source);
	if (has_filter)
		close(legs->to_filter);
	return end_leg(source);
}

void *
rp_reader_thread_read_filter(void *leg)
{
	struct rp_reader_thread *filter = leg;

	rp_diag_divert(&filter->said);
	filter->pump.sink = (struct rp_sink){to_sink, filter->legs};
	if (open_leg(filter))
		read_records(filter);
	return end_leg(filter);
}
