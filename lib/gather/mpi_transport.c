/*
 * Sends chunks up the tree. Sends are synchronous and a chunk is received only when there is room,
 * so a slow consumer slows the tree down instead of filling its memory. MPI does not report that a
 * rank has died, so parents and children exchange heartbeats. A child sends progress counts and, at
 * the end, its subtree's status. A parent sends commands, the last of which is END. A child that
 * stops answering is left out. A child whose parent stops answering cannot just exit, since the
 * launcher would then kill the root while it writes. It reports to the root instead, and gives up
 * only if the root does not answer either.
 */
#include <mpi.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "gather/mpi_transport.h"

enum { TAG_CHUNK = 1, TAG_REPORT, TAG_COMMAND, TAG_ORPHANED, SENDS = 2 };
enum command { GO_ON, STOP, END };

struct message {
	MPI_Request request;
	struct rp_buf bytes;
};

#define NO_MESSAGE ((struct message){.request = MPI_REQUEST_NULL})

struct child {
	struct rp_tree_child link;
	struct message chunk, report, command;
	struct rp_progress_counts counts;
	int64_t heard_at;
	enum command told;
	bool has_reported, has_ended, is_lost;
};

struct transport {
	struct rp_tree_rank *self;
	struct child *children;
	int64_t now; /* without the time in which we did not run */
	int64_t heartbeat, next_heartbeat, last_busy;

	int upstream; /* the parent, or else the root */
	int64_t heard_at;
	struct message chunks[SENDS], report, command;
	bool has_sent_all, has_reported, is_orphan, has_ended;
};

/* A message that failed never completes, so its peer will time out. */
static bool
is_complete(struct message *message)
{
	int done = message->request == MPI_REQUEST_NULL;

	return done ||
	       (MPI_Test(&message->request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done);
}

static void
send_message(struct message *message, int to, int tag)
{
	(tag == TAG_CHUNK ? MPI_Issend : MPI_Isend)(message->bytes.p, (int)message->bytes.n,
	                                            MPI_BYTE, to, tag, MPI_COMM_WORLD,
	                                            &message->request);
}

/* Returns whether a message has arrived whole; it stays in its bytes until the next call. */
static bool
fetch(struct message *message, int from, int tag)
{
	MPI_Status status;
	int arrived = 0, size;

	if (message->request != MPI_REQUEST_NULL)
		return is_complete(message);
	if (MPI_Iprobe(from, tag, MPI_COMM_WORLD, &arrived, &status) != MPI_SUCCESS || !arrived)
		return false;
	MPI_Get_count(&status, MPI_BYTE, &size);
	message->bytes.n = 0;
	if (MPI_Irecv(rp_buf_room(&message->bytes, (size_t)size), size, MPI_BYTE, from, tag,
	              MPI_COMM_WORLD, &message->request) != MPI_SUCCESS)
		return false;
	message->bytes.n = (size_t)size;
	return is_complete(message);
}

static void
receive_reports(struct transport *transport, struct child *child)
{
	while (!child->has_reported && fetch(&child->report, child->link.rank, TAG_REPORT)) {
		struct rp_str report = rp_buf_str(&child->report.bytes);

		child->heard_at = transport->now;
		memcpy(&child->counts, report.p, sizeof(child->counts));
		if ((child->has_reported = report.n > sizeof(child->counts))) {
			rp_subtree_status_unpack(&transport->self->below,
			                         rp_str_from(report, sizeof(child->counts)));
			transport->last_busy = transport->now;
		}
	}
}

/* A child reports only when all its chunks have been matched. */
static void
receive_chunks(struct transport *transport, struct child *child)
{
	struct rp_sink sink = rp_queue_sink(child->link.chunks);

	while (rp_queue_can_push(child->link.chunks) &&
	       fetch(&child->chunk, child->link.rank, TAG_CHUNK)) {
		sink.take(sink.context, &child->chunk.bytes);
		child->heard_at = transport->last_busy = transport->now;
	}
	if (child->has_reported && child->chunk.request == MPI_REQUEST_NULL) {
		child->has_ended = true;
	} else if (transport->now - child->heard_at > transport->self->world.timeout) {
		child->has_ended = child->is_lost = true;
		child->counts.current_input = INT32_MAX;
		rp_rankset_add(&transport->self->below.sets[RP_SILENT], child->link.rank,
		               child->link.rank);
		if (child->has_reported)
			rp_rankset_clear(&transport->self->below.sets[RP_ARRIVED]);
	}
	if (child->has_ended)
		rp_queue_end(child->link.chunks);
}

static void
serve_child(struct transport *transport, struct child *child, bool is_heartbeat)
{
	enum command command = transport->has_ended            ? END
	                       : transport->self->task.stopped ? STOP
	                                                       : GO_ON;

	if (!child->has_ended) {
		receive_reports(transport, child);
		receive_chunks(transport, child);
	}
	if (is_complete(&child->command) && !child->is_lost && child->told != END &&
	    (is_heartbeat || command != child->told)) {
		child->command.bytes.n = 0;
		rp_buf_addc(&child->command.bytes, (char)(child->told = command));
		send_message(&child->command, child->link.rank, TAG_COMMAND);
	}
}

static struct rp_progress_counts
counts(const struct transport *transport)
{
	const struct rp_gather_task *task = &transport->self->task;
	struct rp_progress_counts sum = {task->inputs_done, task->bytes_read, task->current_input};

	for (size_t i = 0; i < transport->self->children.n; i++) {
		struct rp_progress_counts more = transport->children[i].counts;

		sum.inputs_done += more.inputs_done;
		sum.bytes_read += more.bytes_read;
		sum.current_input = RP_MIN(sum.current_input, more.current_input);
	}
	return sum;
}

/* Returns whether all have been sent. */
static bool
send_chunks(struct transport *transport)
{
	struct rp_tree_rank *self = transport->self;
	struct rp_stream up = rp_queue_stream(self->up);
	bool all_through = true;

	for (struct message *message = transport->chunks; message < transport->chunks + SENDS;
	     message++) {
		while (is_complete(message) && !transport->has_sent_all &&
		       rp_queue_can_pop(self->up)) {
			transport->last_busy = transport->now;
			transport->has_sent_all = !up.next(up.context, &message->bytes);
			if (!transport->has_sent_all && !self->task.stopped)
				send_message(message, self->parent, TAG_CHUNK);
		}
		all_through &= message->request == MPI_REQUEST_NULL;
	}
	return transport->has_sent_all && all_through;
}

static void
send_report(struct transport *transport, bool is_last)
{
	struct rp_progress_counts sum = counts(transport);

	transport->report.bytes.n = 0;
	rp_buf_add(&transport->report.bytes, RP_KEY(sum));
	if ((transport->has_reported = is_last))
		rp_subtree_status_pack(&transport->report.bytes, &transport->self->subtree);
	send_message(&transport->report, transport->self->parent, TAG_REPORT);
}

static void
send_and_forget(int to, int tag)
{
	static const char stop = STOP;
	MPI_Request request;

	if (MPI_Isend(&stop, 1, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request) == MPI_SUCCESS)
		MPI_Request_free(&request);
}

/* Buffers of pending sends to the parent are not freed, since MPI may still read them. */
static void
become_orphan(struct transport *transport)
{
	transport->is_orphan = true;
	transport->self->task.stopped = true;
	transport->upstream = 0;
	transport->heard_at = transport->now;
	transport->command = NO_MESSAGE;
	for (int i = 0; i < SENDS; i++)
		transport->chunks[i] = NO_MESSAGE;
}

/* Returns false once the root is silent. */
static bool
serve_parent(struct transport *transport, bool is_heartbeat)
{
	bool is_last = send_chunks(transport) && transport->self->finished;

	while (!transport->has_ended &&
	       fetch(&transport->command, transport->upstream, TAG_COMMAND)) {
		transport->heard_at = transport->now;
		transport->has_ended = transport->command.bytes.p[0] == END;
		if (transport->command.bytes.p[0] == STOP)
			transport->self->task.stopped = true;
	}
	if (transport->is_orphan && is_heartbeat)
		send_and_forget(0, TAG_ORPHANED);
	else if (!transport->is_orphan && is_complete(&transport->report) &&
	         !transport->has_reported && (is_heartbeat || is_last))
		send_report(transport, is_last);
	if (transport->has_ended ||
	    transport->now - transport->heard_at <= transport->self->world.timeout)
		return true;
	if (transport->is_orphan)
		return false;
	become_orphan(transport);
	return true;
}

static void
answer_orphans(void)
{
	MPI_Status status;
	int arrived = 0;
	char byte;

	while (MPI_Iprobe(MPI_ANY_SOURCE, TAG_ORPHANED, MPI_COMM_WORLD, &arrived, &status) ==
	           MPI_SUCCESS &&
	       arrived) {
		MPI_Recv(&byte, 1, MPI_BYTE, status.MPI_SOURCE, TAG_ORPHANED, MPI_COMM_WORLD,
		         MPI_STATUS_IGNORE);
		send_and_forget(status.MPI_SOURCE, TAG_COMMAND);
	}
}

/* Returns false if the root must end the job by force. */
static bool
serve_root(struct transport *transport, bool is_heartbeat)
{
	if (is_heartbeat && transport->self->world.size > 1)
		answer_orphans();
	if (is_heartbeat) {
		rp_progress_show(transport->self->progress, counts(transport));
		rp_root_output_watch(&transport->self->output);
	}
	transport->has_ended = transport->self->finished;
	return !transport->has_ended || !transport->self->subtree.sets[RP_SILENT].n;
}

static bool
is_over(struct transport *transport)
{
	bool over = transport->has_ended && is_complete(&transport->report);

	for (size_t i = 0; over && i < transport->self->children.n; i++)
		over = transport->children[i].told == END &&
		       is_complete(&transport->children[i].command);
	return over;
}

static void
wait_a_moment(struct transport *transport)
{
	struct rp_tree_rank *self = transport->self;
	int64_t before = rp_now();
	struct timespec interval = rp_timespec(
	    self->world.size > 1 ? rp_world_poll_interval(transport->now - transport->last_busy)
	                         : transport->heartbeat);
	eventfd_t wakeups;

	if (ppoll(&(struct pollfd){self->wake_fd, POLLIN, 0}, 1, &interval, NULL) > 0)
		eventfd_read(self->wake_fd, &wakeups);
	transport->now += RP_MIN(rp_now() - before, transport->heartbeat);
}

static bool
run(struct transport *transport)
{
	struct rp_tree_rank *self = transport->self;
	int64_t ended_at = 0;

	for (;; wait_a_moment(transport)) {
		bool is_heartbeat = transport->now >= transport->next_heartbeat;

		if (is_heartbeat)
			transport->next_heartbeat = transport->now + transport->heartbeat;
		if (!(self->up ? serve_parent(transport, is_heartbeat)
		               : serve_root(transport, is_heartbeat)))
			return false;
		for (size_t i = 0; i < self->children.n; i++)
			serve_child(transport, &transport->children[i], is_heartbeat);
		if (!transport->has_ended)
			ended_at = transport->now;
		if (is_over(transport) || transport->now - ended_at > self->world.timeout)
			return true;
	}
}

bool
rp_transport_run(struct rp_tree_rank *self)
{
	struct transport transport = {.self = self,
	                              .children =
	                                  rp_alloc(self->children.n, sizeof(*transport.children)),
	                              .heartbeat = RP_MIN(self->world.timeout / 8, RP_SECOND / 4),
	                              .upstream = self->parent,
	                              .chunks = {NO_MESSAGE, NO_MESSAGE},
	                              .report = NO_MESSAGE,
	                              .command = NO_MESSAGE};

	for (size_t i = 0; i < self->children.n; i++)
		transport.children[i] =
		    (struct child){self->children.v[i], NO_MESSAGE, NO_MESSAGE, NO_MESSAGE,
		                   .counts.current_input = INT32_MAX};
	return run(&transport);
}
