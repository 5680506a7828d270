/* Reads the records that pictures are drawn from. */
#include <math.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "base/parallel.h"
#include "plot/data.h"
#include "profile/read_costs.h"

/* What a worker notes beside the profile. Each has its own cache lines. */
struct notes {
	_Alignas(64) struct rp_extent extent;
	struct rp_buf program;
	bool has_deaths;
};

struct observer {
	struct notes notes[RP_MAX_THREADS];
	struct rp_plot_data *data;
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
	wrong = rp_changes_add(&self->data->changes, rec);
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
	if (rec->kind == RP_PROC) {
		note_program(&notes->program, rp_attr(rec->attrs, "exe"));
		notes->has_deaths |= rp_attr(rec->attrs, "cause").n > 0;
	}
	return !self->wants_state || rp_mpi_state_add(&self->data->state, worker, rec);
}

static bool
wants(const struct rp_plot_data *data, enum rp_picture picture)
{
	return data->options->picture == (int)picture || data->options->picture == RP_PAGE;
}

static bool
read_first(struct rp_plot_data *data, struct rp_reader *in, struct rp_extent *extent,
           bool *has_deaths)
{
	const struct rp_plot_data_options *options = data->options;
	struct observer self = {.data = data,
	                        .wants_extent = wants(data, RP_TIMELINE) &&
	                                        strcmp(options->metric, "time") == 0,
	                        .wants_state = wants(data, RP_PAGE)};

	if (self.wants_extent || wants(data, RP_MATRIX))
		rp_reader_expect_rewind(in);
	data->profile = rp_profile_read(in, &(struct rp_profile_options){.places = options->places,
	                                                                 .metric = options->metric,
	                                                                 .over_ranks = true,
	                                                                 .observe = observe,
	                                                                 .observer = &self});
	for (struct notes *notes = self.notes; notes < self.notes + RP_MAX_THREADS; notes++) {
		rp_extent_merge(extent, &notes->extent);
		note_program(&data->program, rp_buf_str(&notes->program));
		*has_deaths |= notes->has_deaths;
		rp_extent_free(&notes->extent);
		rp_buf_free(&notes->program);
	}
	if (!data->profile)
		return false;
	return options->picture == RP_PAGE /* Only its hottest functions need their callers. */
	           ? rp_profile_reduce_above(data->profile, options->rule.threshold)
	           : rp_profile_reduce_down(data->profile, NULL, NULL);
}

/* The profile holds rows of the chosen metric only. */
static void
break_down(struct rp_plot_data *data)
{
	const struct rp_plot_data_options *options = data->options;
	const struct rp_profile *profile = data->profile;
	uint32_t metric = 0;

	while (metric < rp_table_count(profile->metrics) && !rp_stats_have(profile->stats, metric))
		metric++;
	if (metric == rp_table_count(profile->metrics))
		return;
	data->has_cost = true;
	rp_breakdown_build(&data->breakdown, profile, metric, &options->rule);
	rp_flame_of_breakdown(&data->flame, &data->breakdown,
	                      rp_stats_row(profile->stats, metric, RP_DOWN, RP_ROOT));
	if (!wants(data, RP_HEATMAP))
		return;
	rp_heatmap_build(&data->heatmap, profile, metric, &data->breakdown, &options->rule,
	                 options->heatmap_columns);
	data->has_heatmap = data->heatmap.ranks > (options->picture == RP_PAGE);
}

static bool
read_timeline(struct rp_plot_data *data, struct rp_reader *in)
{
	const struct rp_plot_data_options *options = data->options;
	struct rp_timeline *timeline = &data->timeline;

	if (!timeline->lines.all.n)
		return true;
	if (!rp_timeline_read(timeline, data->profile, in,
	                      &(struct rp_timeline_options){
	                          options->places, options->timeline_columns(timeline->lines.all.n),
	                          .is_zoomable = options->picture == RP_PAGE}))
		return false;
	data->has_timeline = true;
	data->timeline_depth = options->rule.depth ? (uint32_t)options->rule.depth
	                       : data->breakdown.summary.sample_rate
	                           ? RP_INNERMOST
	                           : rp_timeline_telling_depth(timeline);
	return true;
}

/* Any run leaves MPI's state, so a verdict of none is news only beside stacks, or alone. */
static void
examine(struct rp_plot_data *data)
{
	bool judgeable = rp_mpi_state_finish(&data->state);

	data->stack_options = (struct rp_stack_options){
	    .places = RP_PLACES_ALL, .mpi_frames = RP_MPI_NONE, .ranges = RP_USUAL_RANGES};
	rp_forest_build(&data->forest, data->state.records, &data->stack_options);
	data->has_stacks = data->forest.ranks.n > 0;
	if (!judgeable)
		return;
	rp_judge(&data->verdict, &data->state);
	data->has_verdict =
	    data->verdict.kind != RP_NO_FINDING || data->has_stacks || !data->has_cost;
}

/* The efficiency of a job that hung or died would only tell how long it was left to hang. */
static bool
ran_to_its_end(const struct rp_plot_data *data)
{
	return !data->has_verdict || data->verdict.kind == RP_NO_FINDING ||
	       data->verdict.kind == RP_MISUSE ||
	       (data->verdict.kind == RP_UNKNOWN_CAUSE && data->verdict.doubt > RP_DOUBT_ENDED);
}

static bool
read_waits(struct rp_plot_data *data, struct rp_reader *in)
{
	const struct rp_breakdown *breakdown = &data->breakdown;
	struct rp_waits_options options = RP_USUAL_WAITS_OPTIONS;
	bool has_mpi = breakdown->summary.share[RP_IN_MPI] > 0;

	options.places = data->options->places;
	options.messages = RP_MOST_DRAWN_MESSAGES;
	options.traffic_only = !wants(data, RP_PAGE) || !has_mpi || !ran_to_its_end(data);
	if (wants(data, RP_PAGE) && !has_mpi && !data->intake->seen[RP_TRAFFIC])
		return true;
	rp_reader_rewind(in);
	data->waits = rp_waits_analyse(in, data->intake, &options);
	data->has_efficiency = !options.traffic_only && !data->waits->problem &&
	                       !isnan(data->waits->efficiency[RP_PARALLEL_EFFICIENCY]);
	data->has_causes = data->has_efficiency && data->waits->causes.n;
	data->has_critical_path =
	    data->has_efficiency && data->waits->critical_parts.n &&
	    data->waits->waiting_by_kind[RP_PARTNER_UNKNOWN] <= data->waits->waiting / 2;
	rp_matrix_build(&data->matrix, data->waits, data->options->matrix_bins);
	data->has_matrix = data->matrix.cells.n > 0;
	return data->waits->problem != RP_WAITS_FAILED;
}

static bool
check_support(const struct rp_plot_data *data, struct rp_intake *intake, bool has_costs)
{
	const char *advice = intake->seen[RP_STACK] ? "trace-plot page shows stacks" : NULL;
	enum rp_picture picture = data->options->picture;

	if (picture == RP_MATRIX)
		return data->has_matrix ||
		       rp_error(
		           "the input has no point-to-point messages; trace-run records them, and "
		           "collectives do not count");
	if (picture == RP_TIMELINE && data->timeline.lines.idle && !data->has_timeline)
		return rp_error("all threads are idle; --idle shows them");
	if (picture == RP_TIMELINE)
		return data->has_timeline ||
		       rp_intake_lacks(
		           intake,
		           intake->seen[RP_SPAN] || intake->seen[RP_SAMPLE] ? "timed span or sample"
		                                                            : "span or sample",
		           advice ? advice : "a timeline needs a trace, as from trace-run --trace");
	if (has_costs && !data->has_cost)
		return rp_profile_find_metric(data->profile, intake, data->options->metric,
		                              &(uint32_t){0});
	if (picture == RP_HEATMAP)
		return data->has_heatmap ||
		       rp_intake_lacks(intake, "span, sample or prof",
		                       advice ? advice : "a heatmap needs the cost of each rank");
	return data->has_cost || data->has_changes || data->has_stacks || data->has_verdict ||
	       data->has_matrix ||
	       rp_intake_lacks(intake,
	                       picture == RP_FLAME
	                           ? "span, sample, prof, stat or diff"
	                           : "span, sample, prof, stat, diff, stack or comm",
	                       picture == RP_FLAME ? advice : NULL);
}

bool
rp_plot_data_read(struct rp_plot_data *data, struct rp_reader *in, struct rp_intake *intake,
                  const struct rp_plot_data_options *options)
{
	const uint64_t *seen = intake->seen;
	struct rp_extent extent = {0};
	bool ok, has_costs, has_deaths = false;

	*data = (struct rp_plot_data){.options = options, .intake = intake};
	rp_mpi_state_start(&data->state);
	ok = read_first(data, in, &extent, &has_deaths);
	has_costs = seen[RP_SPAN] || seen[RP_SAMPLE] || seen[RP_PROF] || seen[RP_STAT];
	if (ok && has_costs)
		break_down(data);
	if (ok && (data->has_changes = data->changes.paths != NULL))
		rp_flame_of_changes(&data->change_flame, &data->changes, &options->rule);
	if (ok && wants(data, RP_PAGE) &&
	    (has_deaths || seen[RP_STACK] || seen[RP_COMM] || seen[RP_COLL] || seen[RP_MSG]))
		examine(data);
	if (ok && extent.known)
		rp_timeline_start(&data->timeline, data->profile, &extent, options->with_idle);
	if (ok)
		rp_profile_free_cells(data->profile);
	ok = ok && (!wants(data, RP_MATRIX) || read_waits(data, in)) && read_timeline(data, in) &&
	     check_support(data, intake, has_costs);
	rp_extent_free(&extent);
	return ok;
}

void
rp_plot_data_free(struct rp_plot_data *data)
{
	if (data->verdict.waits)
		rp_verdict_free(&data->verdict);
	rp_forest_free(&data->forest);
	rp_mpi_state_free(&data->state);
	free(data->matrix.cells.v);
	rp_waits_destroy(data->waits);
	rp_heatmap_free(&data->heatmap);
	rp_timeline_free(&data->timeline);
	free(data->change_flame.boxes.v);
	rp_changes_free(&data->changes);
	free(data->flame.boxes.v);
	rp_breakdown_free(&data->breakdown);
	rp_profile_destroy(data->profile);
	rp_buf_free(&data->program);
}
