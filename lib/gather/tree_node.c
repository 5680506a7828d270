#include <sys/eventfd.h>

#include <rankpipe/diag.h>

#include "base/parallel.h"
#include "gather/local_inputs.h"
#include "gather/supervise_input.h"
#include "gather/tree_node.h"
#include "io/operands.h"

/* So much can be read, and commands can finish, before it is their turn. */
enum { READ_AHEAD = 8 };

struct own {
	struct rp_node *node;
	struct rp_queue *parcels;
	struct rp_subtree_status account;
};

static void *
feed(void *context)
{
	struct own *own = context;
	struct rp_node *node = own->node;
	struct rp_sink sink = rp_queue_sink(own->parcels);

	if (!node->task.options->operands.after_dashes)
		rp_feed_files(&node->task, &node->hand, sink, &own->account);
	else if (!node->task.stopped)
		rp_feed_command(&node->task, node->world.rank, sink, &own->account);
	rp_queue_end(own->parcels);
	return NULL;
}

static struct rp_join *
join_all(struct rp_node *node, struct rp_queue *own)
{
	struct rp_stream *streams = rp_alloc(node->children.n + 1, sizeof(*streams));
	struct rp_join *join;

	streams[0] = rp_queue_stream(own);
	for (size_t i = 0; i < node->children.n; i++)
		streams[i + 1] = rp_queue_stream(node->children.v[i].parcels);
	join = rp_join_create(streams, node->children.n + 1, node->task.options->order);
	free(streams);
	return join;
}

static void
drop(void *context, struct rp_buf *parcel)
{
	(void)context;
	parcel->n = 0;
}

/* The result stands in the order where the subtree's first input would. */
static bool
reduce(struct rp_node *node, struct rp_join *join, struct rp_sink sink, struct rp_buf *said)
{
	char *filter = rp_pattern_expand(node->task.options->reduce, node->world.rank);
	struct rp_supervised_input stage = {.join = join,
	                                    .filter = filter,
	                                    .filter_name = "--reduce",
	                                    .input = rp_join_next_input(join),
	                                    .rank = -1,
	                                    .sink = sink};
	bool whole = rp_supervised_input_run(&stage, &node->task, &node->account, said);

	rp_join_run(join, (struct rp_sink){drop, NULL}); /* in case it could not start */
	free(filter);
	return whole;
}

/* The root always reduces, so that even a result of nothing is what the command makes of it. */
static void
pass_on(struct rp_node *node, struct rp_sink sink)
{
	struct own own = {node, rp_queue_create(READ_AHEAD, -1), {.counts = {0}}};
	struct rp_subtree_status *account = &node->account;
	struct rp_buf said = {0};
	struct rp_join *join;
	pthread_t feeder;
	bool whole = true;

	rp_thread_start(&feeder, feed, &own);
	join = join_all(node, own.parcels);
	if (node->task.options->reduce && !node->task.stopped &&
	    (!node->up || (node->children.n && rp_join_next_input(join) >= 0)))
		whole = reduce(node, join, sink, &said);
	else
		rp_join_run(join, sink);
	pthread_join(feeder, NULL);
	rp_subtree_status_take(account, &own.account);
	rp_subtree_status_take(account, &node->below);
	rp_notes_add(&account->notes, rp_buf_str(&said), rp_rankset_tidy(&account->sets[RP_BEGUN]));
	if (!whole)
		rp_rankset_clear(&account->sets[RP_ARRIVED]);
	rp_join_destroy(join);
	rp_queue_destroy(own.parcels);
	rp_buf_free(&said);
}

static void
deliver(struct rp_node *node)
{
	enum rp_outcome outcome = RP_FAILED;

	rp_root_output_open(&node->outlet, &node->task);
	pass_on(node, rp_root_output_sink(&node->outlet));
	rp_progress_end(node->progress);
	if (!node->task.stopped)
		outcome = rp_expected_inputs_conclude(&node->roster, &node->account,
		                                      node->task.options->accept_partial);
	node->status = rp_root_output_close(&node->outlet, outcome);
}

void *
rp_node_work(void *context)
{
	struct rp_node *node = context;

	if (node->up) {
		pass_on(node, rp_queue_sink(node->up));
		rp_queue_end(node->up);
	} else {
		deliver(node);
	}
	node->finished = true;
	eventfd_write(node->bell, 1);
	return NULL;
}
