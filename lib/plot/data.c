#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "base/parallel.h"
#include "plot/data.h"
#include "profile/read_costs.h"

/* What a worker notes beside the profile. Each has its own cache lines. */
struct notes {
	_Alignas(64) struct rp_extent extent;
	struct rp_buf program;
};

struct observer {
	struct notes notes[RP_MAX_THREADS];
	struct rp_plot_data *survey;
	bool wants_extent, wants_state;
};

static void
note_program(struct rp_buf *program, struct rp_str exe)
{
	if (exe.n && (!program->n || rp_str_compare(exe, rp_buf_str(program)) < 0)) {
		program->n = 0;
		rp_buf_add(program, exe);
	}
}

/* Waiting for the block's turn makes the second of two records of a path the bad one. */
static bool
add_change(struct observer *self, const struct rp_record *rec)
{
	const char *wrong;

	rp_block_place(rec->block, rec->line_in_block);
	wrong = rp_changes_add(&self->survey->changes, rec);
	return !wrong || rp_reject(rec, "%s", wrong);
}

static bool
observe(void *context, int worker, const struct rp_record *rec)
{
	struct observer *self = context;
	struct notes *notes = &self->notes[worker];

	if (rec->kind <= RP_STAT) {
		if (self->wants_extent && rp_record_is_in_time(rec))
			rp_extent_add(&notes->extent, rec);
		return true;
	}
	if (rec->kind == RP_DIFF)
		return add_change(self, rec);
	if (rec->kind == RP_PROC)
		note_program(&notes->program, rp_attr(rec->attrs, "exe"));
	return !self->wants_state || rp_mpi_state_add(&self->survey->state, worker, rec);
}

static bool
wants(const struct rp_plot_data *survey, enum rp_picture picture)
{
	return survey->options->picture == (int)picture || survey->options->picture == RP_PAGE;
}

static bool
read_first(struct rp_plot_data *survey, struct rp_reader *in, struct rp_extent *extent)
{
	const struct rp_plot_data_options *options = survey->options;
	struct observer self = {.survey = survey,
	                        .wants_extent = wants(survey, RP_TIMELINE) &&
	                                        strcmp(options->metric, "time") == 0,
	                        .wants_state = wants(survey, RP_PAGE)};

	if (self.wants_extent)
		rp_reader_expect_rewind(in);
	survey->profile =
	    rp_profile_read(in, &(struct rp_profile_options){.places = options->places,
	                                                     .metric = options->metric,
	                                                     .over_ranks = true,
	                                                     .observe = observe,
	                                                     .observer = &self});
	for (struct notes *notes = self.notes; notes < self.notes + RP_MAX_THREADS; notes++) {
		rp_extent_merge(extent, &notes->extent);
		note_program(&survey->program, rp_buf_str(&notes->program));
		rp_extent_free(&notes->extent);
		rp_buf_free(&notes->program);
	}
	return survey->profile && rp_profile_reduce(survey->profile);
}

/* The profile holds rows of the chosen metric only. */
static void
break_down(struct rp_plot_data *survey)
{
	const struct rp_plot_data_options *options = survey->options;
	const struct rp_profile *profile = survey->profile;
	uint32_t metric = 0;

	while (metric < rp_table_count(profile->metrics) && !rp_stats_have(profile->stats, metric))
		metric++;
	if (metric == rp_table_count(profile->metrics))
		return;
	survey->has_cost = true;
	rp_breakdown_build(&survey->breakdown, profile, metric, &options->rule);
	rp_flame_of_breakdown(&survey->flame, &survey->breakdown,
	                      rp_stats_row(profile->stats, metric, RP_DOWN, RP_ROOT));
	if (!wants(survey, RP_HEATMAP))
		return;
	rp_heatmap_build(&survey->heatmap, profile, metric, &survey->breakdown, &options->rule,
	                 options->heatmap_columns);
	survey->has_heatmap = survey->heatmap.ranks > (options->picture == RP_PAGE);
}

static bool
sample(struct rp_plot_data *survey, struct rp_reader *in, const struct rp_extent *extent)
{
	const struct rp_plot_data_options *options = survey->options;
	struct rp_timeline *timeline = &survey->timeline;

	rp_timeline_start(timeline, survey->profile, extent, options->with_idle);
	if (!timeline->lines.all.n)
		return true;
	rp_reader_rewind(in);
	if (!rp_timeline_read(timeline, survey->profile, in, options->places,
	                      options->timeline_columns(timeline->lines.all.n)))
		return false;
	survey->has_timeline = true;
	survey->timeline_depth = options->rule.depth ? (uint32_t)options->rule.depth
	                                             : rp_timeline_telling_depth(timeline);
	return true;
}

/* Any run leaves MPI's state, so a verdict of none is news only beside stacks, or alone. */
static void
examine(struct rp_plot_data *survey)
{
	bool judgeable = rp_mpi_state_finish(&survey->state);

	survey->stack_options = (struct rp_stack_options){
	    .places = RP_PLACES_ALL, .mpi_frames = RP_MPI_NONE, .ranges = RP_USUAL_RANGES};
	rp_forest_build(&survey->forest, survey->state.records, &survey->stack_options);
	survey->has_stacks = survey->forest.ranks.n > 0;
	if (!judgeable)
		return;
	rp_judge(&survey->verdict, &survey->state);
	survey->has_verdict =
	    survey->verdict.kind != RP_NO_FINDING || survey->has_stacks || !survey->has_cost;
}

static bool
check_support(const struct rp_plot_data *survey, struct rp_intake *intake, bool has_costs)
{
	const char *advice = intake->seen[RP_STACK] ? "trace-plot page shows stacks" : NULL;
	enum rp_picture picture = survey->options->picture;

	if (picture == RP_TIMELINE && survey->timeline.lines.idle && !survey->has_timeline)
		return rp_error("all threads are idle; --idle shows them");
	if (picture == RP_TIMELINE)
		return survey->has_timeline ||
		       rp_intake_lacks(
		           intake,
		           intake->seen[RP_SPAN] || intake->seen[RP_SAMPLE] ? "timed span or sample"
		                                                            : "span or sample",
		           advice ? advice : "a timeline needs a trace, as from trace-run --trace");
	if (has_costs && !survey->has_cost)
		return rp_profile_find_metric(survey->profile, intake, survey->options->metric,
		                              &(uint32_t){0});
	if (picture == RP_HEATMAP)
		return survey->has_heatmap ||
		       rp_intake_lacks(intake, "span, sample or prof",
		                       advice ? advice : "a heatmap needs the cost of each rank");
	return survey->has_cost || survey->has_changes || survey->has_stacks ||
	       survey->has_verdict ||
	       rp_intake_lacks(intake,
	                       picture == RP_FLAME
	                           ? "span, sample, prof, stat or diff"
	                           : "span, sample, prof, stat, diff, stack or comm",
	                       picture == RP_FLAME ? advice : NULL);
}

bool
rp_plot_data_read(struct rp_plot_data *survey, struct rp_reader *in, struct rp_intake *intake,
                  const struct rp_plot_data_options *options)
{
	const uint64_t *seen = intake->seen;
	struct rp_extent extent = {0};
	bool ok, has_costs;

	*survey = (struct rp_plot_data){.options = options, .intake = intake};
	rp_mpi_state_start(&survey->state);
	ok = read_first(survey, in, &extent);
	has_costs = seen[RP_SPAN] || seen[RP_SAMPLE] || seen[RP_PROF] || seen[RP_STAT];
	if (ok && has_costs)
		break_down(survey);
	if (ok && (survey->has_changes = survey->changes.paths != NULL))
		rp_flame_of_changes(&survey->change_flame, &survey->changes, &options->rule);
	if (ok && wants(survey, RP_PAGE) &&
	    (seen[RP_STACK] || seen[RP_COMM] || seen[RP_COLL] || seen[RP_MSG]))
		examine(survey);
	ok = ok && (!extent.known || sample(survey, in, &extent)) &&
	     check_support(survey, intake, has_costs);
	rp_extent_free(&extent);
	return ok;
}

void
rp_plot_data_free(struct rp_plot_data *survey)
{
	if (survey->verdict.waits)
		rp_verdict_free(&survey->verdict);
	rp_forest_free(&survey->forest);
	rp_mpi_state_free(&survey->state);
	rp_heatmap_free(&survey->heatmap);
	rp_timeline_free(&survey->timeline);
	free(survey->change_flame.boxes.v);
	rp_changes_free(&survey->changes);
	free(survey->flame.boxes.v);
	rp_breakdown_free(&survey->breakdown);
	rp_profile_destroy(survey->profile);
	rp_buf_free(&survey->program);
}
