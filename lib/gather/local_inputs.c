#include <rankpipe/diag.h>

#include "gather/local_inputs.h"
#include "gather/spool.h"
#include "gather/supervise_input.h"
#include "io/operands.h"

/* Without this, a join would wait for the input's first lines to learn that it is not next. */
static void
announce(const struct rp_supervised_input *stage)
{
	struct rp_buf parcel = {0};

	rp_chunk_add(&parcel, (struct rp_segment){.input = stage->input});
	stage->sink.take(stage->sink.context, &parcel);
	rp_buf_free(&parcel);
}

static void
feed(struct rp_gather_task *task, struct rp_supervised_input stage,
     struct rp_subtree_status *account)
{
	const struct rp_gather_options *options = task->options;
	struct rp_rankset self = {&(struct rp_interval){stage.input, stage.input}, .n = 1};
	char *filter = options->each ? rp_pattern_expand(options->each, stage.rank) : NULL;
	char *name = stage.path ? rp_format("--each on %s", stage.path) : rp_format("--each");
	struct rp_buf said = {0};

	stage.filter = filter;
	stage.filter_name = name;
	task->current_input = stage.input;
	if (options->order == RP_BY_INPUT && !options->reduce)
		announce(&stage);
	rp_rankset_add_set(&account->sets[RP_BEGUN], &self);
	if (rp_supervised_input_run(&stage, task, account, &said))
		rp_rankset_add_set(&account->sets[RP_ARRIVED], &self);
	rp_notes_add(&account->notes, rp_buf_str(&said), &self);
	task->current_input = INT32_MAX;
	task->inputs_done++;
	rp_buf_free(&said);
	free(filter);
	free(name);
}

/* As for any tool, a directory does not give its files' records a rank. */
static void
feed_card(struct rp_gather_task *task, const struct rp_series *series, struct rp_file_range card,
          struct rp_sink sink, struct rp_subtree_status *account)
{
	for (int32_t i = 0; i < card.count && !task->stopped; i++) {
		int32_t rank = card.rank + i * card.step;
		char *path = rp_pattern_expand(series->stem, rank);

		feed(task,
		     (struct rp_supervised_input){
		         .path = path,
		         .input = card.input + i * card.step,
		         .rank = series->is_ranked && !series->in_directory ? rank : -1,
		         .is_of_run = series->is_ranked,
		         .sink = sink},
		     account);
		free(path);
	}
}

static void
feed_in_turn(struct rp_gather_task *task, const struct rp_file_assignment *hand,
             struct rp_sink sink, struct rp_subtree_status *account)
{
	for (size_t i = 0; i < hand->cards.n; i++)
		feed_card(task, &hand->series.v[hand->cards.v[i].series], hand->cards.v[i], sink,
		          account);
}

/* Merging needs all inputs at once, but their commands must not all take memory at once. */
void
rp_feed_files(struct rp_gather_task *task, const struct rp_file_assignment *hand,
              struct rp_sink sink, struct rp_subtree_status *account)
{
	struct rp_buf said = {0}, *outer;
	struct rp_spool *spool;

	if (task->options->order == RP_BY_INPUT || !hand->cards.n ||
	    (hand->cards.n == 1 && hand->cards.v->count == 1)) {
		feed_in_turn(task, hand, sink, account);
		return;
	}
	outer = rp_diag_divert(&said);
	spool = rp_spool_create();
	feed_in_turn(task, hand, rp_spool_sink(spool), account);
	if (!task->stopped && !rp_spool_merge(spool, task->options->order, sink)) {
		rp_rankset_clear(&account->sets[RP_ARRIVED]);
		account->counts.refused = true;
	}
	rp_spool_destroy(spool);
	rp_diag_divert(outer);
	rp_notes_add(&account->notes, rp_buf_str(&said), &account->sets[RP_BEGUN]);
	rp_buf_free(&said);
}

void
rp_feed_command(struct rp_gather_task *task, int rank, struct rp_sink sink,
                struct rp_subtree_status *account)
{
	struct rp_operands words = task->options->operands;
	char **argv = rp_alloc((size_t)words.count + 1, sizeof(*argv));

	for (int i = 0; i < words.count; i++)
		argv[i] = rp_pattern_expand(words.names[i], rank);
	feed(task,
	     (struct rp_supervised_input){.argv = argv, .input = rank, .rank = rank, .sink = sink},
	     account);
	for (int i = 0; i < words.count; i++)
		free(argv[i]);
	free(argv);
}
