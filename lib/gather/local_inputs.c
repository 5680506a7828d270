/* Reads a rank's own files or command, one input after another. */
#include <rankpipe/diag.h>

#include "gather/local_inputs.h"
#include "gather/spool.h"
#include "gather/supervise_input.h"
#include "io/operands.h"

/* Without this, a merge would wait for the input's first lines to learn that it is not next. */
static void
announce(const struct rp_input_spec *spec)
{
	struct rp_buf chunk = {0};

	rp_chunk_add(&chunk, (struct rp_segment){.input = spec->input});
	spec->sink.take(spec->sink.context, &chunk);
	rp_buf_free(&chunk);
}

static void
read_one(struct rp_gather_task *task, struct rp_input_spec spec, struct rp_subtree_status *subtree)
{
	const struct rp_gather_options *options = task->options;
	struct rp_rankset self = {&(struct rp_interval){spec.input, spec.input}, .n = 1};
	char *filter = options->each ? rp_pattern_expand(options->each, spec.rank) : NULL;
	char *name = spec.path ? rp_format("--each on %s", spec.path) : rp_format("--each");
	struct rp_buf messages = {0};

	spec.filter = filter;
	spec.filter_name = name;
	task->current_input = spec.input;
	if (options->order == RP_BY_INPUT && !options->reduce)
		announce(&spec);
	rp_rankset_add_set(&subtree->sets[RP_BEGUN], &self);
	if (rp_supervise_input(&spec, task, subtree, &messages))
		rp_rankset_add_set(&subtree->sets[RP_ARRIVED], &self);
	rp_notes_add(&subtree->notes, rp_buf_str(&messages), &self);
	task->current_input = INT32_MAX;
	task->inputs_done++;
	rp_buf_free(&messages);
	free(filter);
	free(name);
}

/* As for any tool, a directory does not give its files' records a rank. */
static void
read_range(struct rp_gather_task *task, const struct rp_series *series, struct rp_file_range range,
           struct rp_sink sink, struct rp_subtree_status *subtree)
{
	for (int32_t i = 0; i < range.count && !task->stopped; i++) {
		int32_t rank = range.rank + i * range.step;
		char *path = rp_pattern_expand(series->stem, rank);

		read_one(task,
		         (struct rp_input_spec){
		             .path = path,
		             .input = range.input + i * range.step,
		             .rank = series->is_ranked && !series->in_directory ? rank : -1,
		             .is_of_run = series->is_ranked,
		             .sink = sink},
		         subtree);
		free(path);
	}
}

static void
read_in_turn(struct rp_gather_task *task, const struct rp_file_assignment *assignment,
             struct rp_sink sink, struct rp_subtree_status *subtree)
{
	for (size_t i = 0; i < assignment->ranges.n; i++)
		read_range(task, &assignment->series.v[assignment->ranges.v[i].series],
		           assignment->ranges.v[i], sink, subtree);
}

/* Merging needs all inputs at once, but their commands must not all take memory at once. */
void
rp_gather_files(struct rp_gather_task *task, const struct rp_file_assignment *assignment,
                struct rp_sink sink, struct rp_subtree_status *subtree)
{
	struct rp_buf messages = {0}, *outer;
	struct rp_spool *spool;

	if (task->options->order == RP_BY_INPUT || !assignment->ranges.n ||
	    (assignment->ranges.n == 1 && assignment->ranges.v->count == 1)) {
		read_in_turn(task, assignment, sink, subtree);
		return;
	}
	outer = rp_diag_divert(&messages);
	spool = rp_spool_create();
	read_in_turn(task, assignment, rp_spool_sink(spool), subtree);
	if (!task->stopped && !rp_spool_merge(spool, task->options->order, sink)) {
		rp_rankset_clear(&subtree->sets[RP_ARRIVED]);
		subtree->counts.refused = true;
	}
	rp_spool_destroy(spool);
	rp_diag_divert(outer);
	rp_notes_add(&subtree->notes, rp_buf_str(&messages), &subtree->sets[RP_BEGUN]);
	rp_buf_free(&messages);
}

void
rp_gather_command(struct rp_gather_task *task, int rank, struct rp_sink sink,
                  struct rp_subtree_status *subtree)
{
	struct rp_operands words = task->options->operands;
	char **argv = rp_alloc((size_t)words.count + 1, sizeof(*argv));

	for (int i = 0; i < words.count; i++)
		argv[i] = rp_pattern_expand(words.names[i], rank);
	read_one(task,
	         (struct rp_input_spec){.argv = argv, .input = rank, .rank = rank, .sink = sink},
	         subtree);
	for (int i = 0; i < words.count; i++)
		free(argv[i]);
	free(argv);
}
