/*
 * Parcels go up by synchronous sends, and are received only when there is room, so a slow consumer
 * holds up the tree instead of filling its memory.
 *
 * MPI does not tell that a rank has died, so neighbours keep talking. A child sends tallies and, in
 * the end, its account. A parent sends orders, the last of which is END. A child that falls silent
 * is left out. One whose parent falls silent cannot just exit, since the launcher would then kill
 * the root in mid-delivery: it pleads with the root, and gives up only if that is silent too.
 */
#include <mpi.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "gather/mpi_transport.h"

enum { TAG_CHUNK = 1, TAG_TALLY, TAG_ORDER, TAG_ORPHANED, SENDS = 2 };
enum order { GO_ON, STOP, END };

struct letter {
	MPI_Request request;
	struct rp_buf bytes;
};

#define NO_LETTER ((struct letter){.request = MPI_REQUEST_NULL})

struct child {
	struct rp_inlet line;
	struct letter parcel, news, order;
	struct rp_progress_counts tally;
	int64_t heard_at;
	enum order told;
	bool has_reported, has_ended, is_lost;
};

struct post {
	struct rp_node *node;
	struct child *children;
	int64_t now; /* without the time in which we did not run */
	int64_t beat, next_beat, last_busy;

	int guardian; /* the parent, or else the root */
	int64_t heard_at;
	struct letter parcels[SENDS], news, order;
	bool has_sent_all, has_reported, is_orphan, has_ended;
};

/* A letter that has failed never arrives, and its peer will be found silent. */
static bool
is_through(struct letter *letter)
{
	int done = letter->request == MPI_REQUEST_NULL;

	return done ||
	       (MPI_Test(&letter->request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done);
}

static void
send_letter(struct letter *letter, int to, int tag)
{
	(tag == TAG_CHUNK ? MPI_Issend : MPI_Isend)(letter->bytes.p, (int)letter->bytes.n, MPI_BYTE,
	                                            to, tag, MPI_COMM_WORLD, &letter->request);
}

/* Returns whether a letter has arrived whole; it stays in its bytes until the next call. */
static bool
fetch(struct letter *letter, int from, int tag)
{
	MPI_Status status;
	int arrived = 0, size;

	if (letter->request != MPI_REQUEST_NULL)
		return is_through(letter);
	if (MPI_Iprobe(from, tag, MPI_COMM_WORLD, &arrived, &status) != MPI_SUCCESS || !arrived)
		return false;
	MPI_Get_count(&status, MPI_BYTE, &size);
	letter->bytes.n = 0;
	if (MPI_Irecv(rp_buf_room(&letter->bytes, (size_t)size), size, MPI_BYTE, from, tag,
	              MPI_COMM_WORLD, &letter->request) != MPI_SUCCESS)
		return false;
	letter->bytes.n = (size_t)size;
	return is_through(letter);
}

static void
hear_child(struct post *post, struct child *child)
{
	while (!child->has_reported && fetch(&child->news, child->line.rank, TAG_TALLY)) {
		struct rp_str news = rp_buf_str(&child->news.bytes);

		child->heard_at = post->now;
		memcpy(&child->tally, news.p, sizeof(child->tally));
		if ((child->has_reported = news.n > sizeof(child->tally))) {
			rp_subtree_status_unpack(&post->node->below,
			                         rp_str_from(news, sizeof(child->tally)));
			post->last_busy = post->now;
		}
	}
}

/* A child reports only when all its parcels have been matched. */
static void
receive_parcels(struct post *post, struct child *child)
{
	struct rp_sink sink = rp_queue_sink(child->line.parcels);

	while (rp_queue_has_room(child->line.parcels) &&
	       fetch(&child->parcel, child->line.rank, TAG_CHUNK)) {
		sink.take(sink.context, &child->parcel.bytes);
		child->heard_at = post->last_busy = post->now;
	}
	if (child->has_reported && child->parcel.request == MPI_REQUEST_NULL) {
		child->has_ended = true;
	} else if (post->now - child->heard_at > post->node->world.patience) {
		child->has_ended = child->is_lost = true;
		child->tally.current_input = INT32_MAX;
		rp_rankset_add(&post->node->below.sets[RP_SILENT], child->line.rank,
		               child->line.rank);
		if (child->has_reported)
			rp_rankset_clear(&post->node->below.sets[RP_ARRIVED]);
	}
	if (child->has_ended)
		rp_queue_end(child->line.parcels);
}

static void
tend_child(struct post *post, struct child *child, bool is_beat)
{
	enum order order = post->has_ended ? END : post->node->task.stopped ? STOP : GO_ON;

	if (!child->has_ended) {
		hear_child(post, child);
		receive_parcels(post, child);
	}
	if (is_through(&child->order) && !child->is_lost && child->told != END &&
	    (is_beat || order != child->told)) {
		child->order.bytes.n = 0;
		rp_buf_addc(&child->order.bytes, (char)(child->told = order));
		send_letter(&child->order, child->line.rank, TAG_ORDER);
	}
}

static struct rp_progress_counts
tally(const struct post *post)
{
	const struct rp_gather_task *task = &post->node->task;
	struct rp_progress_counts sum = {task->inputs_done, task->bytes_read, task->current_input};

	for (size_t i = 0; i < post->node->children.n; i++) {
		struct rp_progress_counts more = post->children[i].tally;

		sum.inputs_done += more.inputs_done;
		sum.bytes_read += more.bytes_read;
		sum.current_input = RP_MIN(sum.current_input, more.current_input);
	}
	return sum;
}

/* Returns whether all have been sent. */
static bool
send_parcels(struct post *post)
{
	struct rp_node *node = post->node;
	struct rp_stream up = rp_queue_stream(node->up);
	bool all_through = true;

	for (struct letter *letter = post->parcels; letter < post->parcels + SENDS; letter++) {
		while (is_through(letter) && !post->has_sent_all && rp_queue_has_news(node->up)) {
			post->last_busy = post->now;
			post->has_sent_all = !up.next(up.context, &letter->bytes);
			if (!post->has_sent_all && !node->task.stopped)
				send_letter(letter, node->parent, TAG_CHUNK);
		}
		all_through &= letter->request == MPI_REQUEST_NULL;
	}
	return post->has_sent_all && all_through;
}

static void
send_news(struct post *post, bool is_last)
{
	struct rp_progress_counts sum = tally(post);

	post->news.bytes.n = 0;
	rp_buf_add(&post->news.bytes, RP_KEY(sum));
	if ((post->has_reported = is_last))
		rp_subtree_status_pack(&post->news.bytes, &post->node->account);
	send_letter(&post->news, post->node->parent, TAG_TALLY);
}

static void
send_unheeded(int to, int tag)
{
	static const char stop = STOP;
	MPI_Request request;

	if (MPI_Isend(&stop, 1, MPI_BYTE, to, tag, MPI_COMM_WORLD, &request) == MPI_SUCCESS)
		MPI_Request_free(&request);
}

/* What is under way to the parent stays where it is, since MPI may still look at it. */
static void
become_orphan(struct post *post)
{
	post->is_orphan = true;
	post->node->task.stopped = true;
	post->guardian = 0;
	post->heard_at = post->now;
	post->order = NO_LETTER;
	for (int i = 0; i < SENDS; i++)
		post->parcels[i] = NO_LETTER;
}

/* Returns false once the root is silent. */
static bool
tend_parent(struct post *post, bool is_beat)
{
	bool is_last = send_parcels(post) && post->node->finished;

	while (!post->has_ended && fetch(&post->order, post->guardian, TAG_ORDER)) {
		post->heard_at = post->now;
		post->has_ended = post->order.bytes.p[0] == END;
		if (post->order.bytes.p[0] == STOP)
			post->node->task.stopped = true;
	}
	if (post->is_orphan && is_beat)
		send_unheeded(0, TAG_ORPHANED);
	else if (!post->is_orphan && is_through(&post->news) && !post->has_reported &&
	         (is_beat || is_last))
		send_news(post, is_last);
	if (post->has_ended || post->now - post->heard_at <= post->node->world.patience)
		return true;
	if (post->is_orphan)
		return false;
	become_orphan(post);
	return true;
}

static void
answer_pleas(void)
{
	MPI_Status status;
	int arrived = 0;
	char plea;

	while (MPI_Iprobe(MPI_ANY_SOURCE, TAG_ORPHANED, MPI_COMM_WORLD, &arrived, &status) ==
	           MPI_SUCCESS &&
	       arrived) {
		MPI_Recv(&plea, 1, MPI_BYTE, status.MPI_SOURCE, TAG_ORPHANED, MPI_COMM_WORLD,
		         MPI_STATUS_IGNORE);
		send_unheeded(status.MPI_SOURCE, TAG_ORDER);
	}
}

/* Returns false if the root must end the job by force. */
static bool
tend_root(struct post *post, bool is_beat)
{
	if (is_beat && post->node->world.size > 1)
		answer_pleas();
	if (is_beat) {
		rp_progress_show(post->node->progress, tally(post));
		rp_root_output_watch(&post->node->outlet);
	}
	post->has_ended = post->node->finished;
	return !post->has_ended || !post->node->account.sets[RP_SILENT].n;
}

static bool
is_over(struct post *post)
{
	bool over = post->has_ended && is_through(&post->news);

	for (size_t i = 0; over && i < post->node->children.n; i++)
		over = post->children[i].told == END && is_through(&post->children[i].order);
	return over;
}

static void
rest(struct post *post)
{
	struct rp_node *node = post->node;
	int64_t before = rp_now();
	struct timespec nap = rp_timespec(
	    node->world.size > 1 ? rp_world_nap(post->now - post->last_busy) : post->beat);
	eventfd_t rings;

	if (ppoll(&(struct pollfd){node->bell, POLLIN, 0}, 1, &nap, NULL) > 0)
		eventfd_read(node->bell, &rings);
	post->now += RP_MIN(rp_now() - before, post->beat);
}

static bool
run(struct post *post)
{
	struct rp_node *node = post->node;
	int64_t ended_at = 0;

	for (;; rest(post)) {
		bool is_beat = post->now >= post->next_beat;

		if (is_beat)
			post->next_beat = post->now + post->beat;
		if (!(node->up ? tend_parent(post, is_beat) : tend_root(post, is_beat)))
			return false;
		for (size_t i = 0; i < node->children.n; i++)
			tend_child(post, &post->children[i], is_beat);
		if (!post->has_ended)
			ended_at = post->now;
		if (is_over(post) || post->now - ended_at > node->world.patience)
			return true;
	}
}

bool
rp_post_run(struct rp_node *node)
{
	struct post post = {.node = node,
	                    .children = rp_alloc(node->children.n, sizeof(*post.children)),
	                    .beat = RP_MIN(node->world.patience / 8, RP_SECOND / 4),
	                    .guardian = node->parent,
	                    .parcels = {NO_LETTER, NO_LETTER},
	                    .news = NO_LETTER,
	                    .order = NO_LETTER};

	for (size_t i = 0; i < node->children.n; i++)
		post.children[i] = (struct child){node->children.v[i], NO_LETTER, NO_LETTER,
		                                  NO_LETTER, .tally.current_input = INT32_MAX};
	return run(&post);
}
