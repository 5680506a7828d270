/*
 * Each rank forwards chunks of whole lines, its own and its children's, to its parent. Sends are
 * synchronous and few, so a slow consumer holds up the whole tree instead of filling its memory.
 */
#include <mpi.h>
#include <sched.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "base/launcher.h"
#include "base/table.h"
#include "fanin/assign.h"
#include "fanin/feed.h"

enum { TAG_LINES = 1, TAG_DONE, SENDS = 2 };

/* Sleeping at once makes transfers that need both sides ten times slower. */
#define POLL_BEFORE_SLEEP (2 * RP_MILLISECOND)
#define LONGEST_SLEEP (5 * RP_MILLISECOND)

struct relay {
	const struct rp_gather *gather;
	struct rp_feed *feed;
	int parent, children; /* those that are not done */
	struct rp_buf chunks[SENDS];
	MPI_Request sends[SENDS];
	bool children_first;
	int64_t last_busy;

	struct rp_intake below; /* how reading went under this rank */
	struct rp_rankset lost;
};

struct rp_world
rp_world_join(int *argc, char ***argv)
{
	struct rp_buf environment = {0};
	struct rp_world world = {0, 1, rp_launch_own(&environment).rank >= 0};
	int provided;

	rp_buf_free(&environment);
	if (world.has_mpi) {
		MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
		MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
		MPI_Comm_size(MPI_COMM_WORLD, &world.size);
	}
	return world;
}

void
rp_world_leave(struct rp_world world, bool abort, int status)
{
	if (world.has_mpi && abort)
		MPI_Abort(MPI_COMM_WORLD, status);
	else if (world.has_mpi)
		MPI_Finalize();
}

static void
add_intake(struct rp_intake *sum, const struct rp_intake *more)
{
	if (more->skipped &&
	    (!sum->skipped || strverscmp(more->first_skipped, sum->first_skipped) < 0))
		memcpy(sum->first_skipped, more->first_skipped, sizeof(sum->first_skipped));
	sum->failed |= more->failed;
	sum->incomplete += more->incomplete;
	sum->skipped += more->skipped;
}

/* A child's last message is its intake, then the ranks that it has lost as text. */
static bool
receive(struct relay *relay, struct rp_buf *chunk)
{
	struct rp_intake intake;
	MPI_Status status;
	int arrived = 0, size;
	char *bytes;

	if (relay->children)
		MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, &status);
	if (!arrived)
		return false;
	MPI_Get_count(&status, MPI_BYTE, &size);
	chunk->n = 0;
	bytes = rp_buf_room(chunk, (size_t)size);
	MPI_Recv(bytes, size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
	         MPI_STATUS_IGNORE);
	chunk->n = (size_t)size;
	if (status.MPI_TAG == TAG_DONE) {
		memcpy(&intake, bytes, sizeof(intake));
		add_intake(&relay->below, &intake);
		rp_rankset_add_text(&relay->lost, rp_str_from(rp_buf_str(chunk), sizeof(intake)));
		relay->children--;
		chunk->n = 0;
	}
	return true;
}

/* The index of a chunk that is not being sent, or -1. */
static int
free_chunk(struct relay *relay)
{
	for (int i = 0; i < SENDS; i++) {
		int done = relay->sends[i] == MPI_REQUEST_NULL;

		if (!done)
			MPI_Test(&relay->sends[i], &done, MPI_STATUS_IGNORE);
		if (done)
			return i;
	}
	return -1;
}

static void
rest(struct relay *relay, bool for_feed)
{
	int64_t idle = rp_now() - relay->last_busy, nap = RP_MIN(idle / 8, LONGEST_SLEEP);

	if (relay->gather->world.size > 1 && idle < POLL_BEFORE_SLEEP)
		sched_yield();
	else if (for_feed)
		rp_feed_await(relay->feed, RP_MAX(nap, RP_MILLISECOND / 4));
	else
		rp_sleep(nap);
}

/* Own lines and children's take turns, so that neither starves the other. */
static bool
fill(struct relay *relay, struct rp_buf *chunk)
{
	relay->children_first = !relay->children_first;
	return (relay->children_first && receive(relay, chunk)) ||
	       rp_feed_take(relay->feed, chunk) || receive(relay, chunk);
}

static void
start_send(struct relay *relay, int index, int tag)
{
	MPI_Issend(relay->chunks[index].p, (int)relay->chunks[index].n, MPI_BYTE, relay->parent,
	           tag, MPI_COMM_WORLD, &relay->sends[index]);
}

static bool
forward(struct relay *relay)
{
	struct rp_writer *out = relay->gather->out;

	while (relay->children || !rp_feed_ended(relay->feed)) {
		int index = free_chunk(relay);

		if (index < 0 || !fill(relay, &relay->chunks[index])) {
			rest(relay, index >= 0);
			continue;
		}
		if (out && !(rp_write_text(out, rp_buf_str(&relay->chunks[index])) &&
		             rp_writer_flush(out)))
			return false;
		if (!out && relay->chunks[index].n)
			start_send(relay, index, TAG_LINES);
		relay->last_busy = rp_now();
	}
	return true;
}

static void
await_sends(struct relay *relay)
{
	for (int done = 0; !done;) {
		MPI_Testall(SENDS, relay->sends, &done, MPI_STATUSES_IGNORE);
		if (!done)
			rest(relay, false);
	}
}

static void
report_to_parent(struct relay *relay)
{
	await_sends(relay);
	relay->chunks[0].n = 0;
	rp_buf_add(&relay->chunks[0], RP_KEY(relay->below));
	rp_rankset_format(&relay->chunks[0], rp_rankset_tidy(&relay->lost), 0);
	start_send(relay, 0, TAG_DONE);
	await_sends(relay);
}

static void
conclude(struct relay *relay)
{
	struct rp_intake *intake = relay->gather->intake;
	struct rp_buf ranks = {0};

	rp_rankset_phrase(&ranks, rp_rankset_tidy(&relay->lost),
	                  rp_verbosity >= RP_DETAILED ? 0 : RP_USUAL_RANGES);
	if (relay->lost.n)
		rp_info(intake->accept_partial && !relay->below.failed ? RP_NORMAL : RP_QUIET,
		        "records of %s are missing", rp_buf_cstr(&ranks));
	rp_buf_free(&ranks);
	add_intake(intake, &relay->below);
}

bool
rp_gather(const struct rp_gather *gather)
{
	struct rp_world world = gather->world;
	int64_t first_child = (int64_t)world.rank * gather->fanout + 1;
	struct relay relay = {.gather = gather,
	                      .parent = (world.rank - 1) / gather->fanout,
	                      .children =
	                          (int)RP_MAX(RP_MIN(world.size - first_child, gather->fanout), 0),
	                      .sends = {MPI_REQUEST_NULL, MPI_REQUEST_NULL},
	                      .last_busy = rp_now()};
	struct rp_intake *own = rp_alloc(1, sizeof(*own));
	rp_files *files = rp_alloc(1, sizeof(*files));

	*own = *gather->intake;
	if (gather->operands.after_dashes) {
		relay.feed = rp_feed_command(own, gather->operands.names, world.rank);
	} else {
		relay.below.failed = !rp_assign_files(world, gather->operands, files);
		relay.feed = rp_feed_files(own, files);
	}
	if (!forward(&relay))
		return false; /* The feed's thread still runs, so what it uses must stay. */
	rp_feed_destroy(relay.feed, &relay.lost);
	add_intake(&relay.below, own);
	if (world.rank == 0)
		conclude(&relay);
	else
		report_to_parent(&relay);
	for (int i = 0; i < SENDS; i++)
		rp_buf_free(&relay.chunks[i]);
	rp_rankset_free(&relay.lost);
	rp_files_free(files);
	free(files);
	free(own);
	return true;
}
