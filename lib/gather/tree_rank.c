/* Merges a rank's own inputs with its children's, and passes the result on. */
#include <sys/eventfd.h>

#include <rankpipe/diag.h>

#include "base/parallel.h"
#include "gather/local_inputs.h"
#include "gather/supervise_input.h"
#include "gather/tree_rank.h"
#include "io/operands.h"

/* How many chunks are read ahead, so that commands can finish before their turn. */
enum { READ_AHEAD = 8 };

struct own {
	struct rp_tree_rank *self;
	struct rp_queue *chunks;
	struct rp_subtree_status subtree;
};

static void *
read_own_inputs(void *context)
{
	struct own *own = context;
	struct rp_tree_rank *self = own->self;
	struct rp_sink sink = rp_queue_sink(own->chunks);

	if (!self->task.options->operands.after_dashes)
		rp_gather_files(&self->task, &self->assignment, sink, &own->subtree);
	else if (!self->task.stopped)
		rp_gather_command(&self->task, self->world.rank, sink, &own->subtree);
	rp_queue_end(own->chunks);
	return NULL;
}

static struct rp_stream_merge *
merge_all(struct rp_tree_rank *self, struct rp_queue *own)
{
	struct rp_stream *streams = rp_alloc(self->children.n + 1, sizeof(*streams));
	struct rp_stream_merge *merge;

	streams[0] = rp_queue_stream(own);
	for (size_t i = 0; i < self->children.n; i++)
		streams[i + 1] = rp_queue_stream(self->children.v[i].chunks);
	merge = rp_stream_merge_create(streams, self->children.n + 1, self->task.options->order);
	free(streams);
	return merge;
}

static void
drop(void *context, struct rp_buf *chunk)
{
	(void)context;
	chunk->n = 0;
}

/* The reduced result takes the position of the subtree's first input. */
static bool
reduce(struct rp_tree_rank *self, struct rp_stream_merge *merge, struct rp_sink sink,
       struct rp_buf *messages)
{
	char *filter = rp_pattern_expand(self->task.options->reduce, self->world.rank);
	struct rp_input_spec spec = {.merge = merge,
	                             .filter = filter,
	                             .filter_name = "--reduce",
	                             .input = rp_stream_merge_next_input(merge),
	                             .rank = -1,
	                             .sink = sink};
	bool whole = rp_supervise_input(&spec, &self->task, &self->subtree, messages);

	rp_stream_merge_run(merge, (struct rp_sink){drop, NULL}); /* in case it could not start */
	free(filter);
	return whole;
}

/* The root always runs the reduce command, even on empty input. */
static void
pass_on(struct rp_tree_rank *self, struct rp_sink sink)
{
	struct own own = {self, rp_queue_create(READ_AHEAD, -1), {.counts = {0}}};
	struct rp_subtree_status *subtree = &self->subtree;
	struct rp_buf messages = {0};
	struct rp_stream_merge *merge;
	pthread_t reader;
	bool whole = true;

	rp_thread_start(&reader, read_own_inputs, &own);
	merge = merge_all(self, own.chunks);
	if (self->task.options->reduce && !self->task.stopped &&
	    (!self->up || (self->children.n && rp_stream_merge_next_input(merge) >= 0)))
		whole = reduce(self, merge, sink, &messages);
	else
		rp_stream_merge_run(merge, sink);
	pthread_join(reader, NULL);
	rp_subtree_status_take(subtree, &own.subtree);
	rp_subtree_status_take(subtree, &self->below);
	rp_notes_add(&subtree->notes, rp_buf_str(&messages),
	             rp_rankset_tidy(&subtree->sets[RP_BEGUN]));
	if (!whole)
		rp_rankset_clear(&subtree->sets[RP_ARRIVED]);
	rp_stream_merge_destroy(merge);
	rp_queue_destroy(own.chunks);
	rp_buf_free(&messages);
}

static void
deliver(struct rp_tree_rank *self)
{
	enum rp_outcome outcome = RP_FAILED;

	rp_root_output_open(&self->output, &self->task);
	pass_on(self, rp_root_output_sink(&self->output));
	rp_progress_end(self->progress);
	if (!self->task.stopped)
		outcome = rp_expected_inputs_conclude(&self->expected, &self->subtree,
		                                      self->task.options->accept_partial);
	self->status = rp_root_output_close(&self->output, outcome);
}

void *
rp_tree_rank_work(void *context)
{
	struct rp_tree_rank *self = context;

	if (self->up) {
		pass_on(self, rp_queue_sink(self->up));
		rp_queue_end(self->up);
	} else {
		deliver(self);
	}
	self->finished = true;
	eventfd_write(self->wake_fd, 1);
	return NULL;
}
