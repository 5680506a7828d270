/* Leads the analysis through its passes: reading, aligning clocks if need be, replay and causes. */
#include <math.h>

#include "clocks/align.h"
#include "waits/causes.h"
#include "waits/critical_path.h"
#include "waits/efficiency.h"
#include "waits/idle_ranks.h"
#include "waits/what_if.h"

/* Shares of the run. Parts of the critical path are named from the first on. */
static const double least_critical_part = 0.01, most_unknown_for_transfer = 0.05;

struct analysis {
	struct rp_waits *waits;
	struct rp_reader *in;
	struct rp_intake *intake;
	const struct rp_waits_options *options;
	double ideal_run_time;
};

static void
free_causes(rp_wait_causes *causes)
{
	for (size_t i = 0; i < causes->n; i++)
		rp_rankset_free(&causes->v[i].ranks);
	free(causes->v);
}

static void
clear(struct rp_waits *waits)
{
	rp_tree_destroy(waits->paths);
	for (int i = 0; i < RP_WAITS_GAPS; i++)
		rp_rankset_free(&waits->gaps[i].ranks);
	rp_rankset_free(&waits->seen);
	rp_rankset_free(&waits->idle_ranks);
	free_causes(&waits->causes);
	free_causes(&waits->critical_parts);
	free(waits->traffic.pairs.v);
	free(waits->wait.v);
	free(waits->caused.v);
	free(waits->critical.v);
	free(waits->segments.v);
	free(waits->messages.v);
	*waits = (struct rp_waits){0};
}

static int
compare_costs(const void *left, const void *right, void *places)
{
	const struct rp_wait_cost *a = left, *b = right;
	const uint32_t *place = places;

	return a->rank != b->rank ? RP_COMPARE(a->rank, b->rank)
	                          : RP_COMPARE(place[a->path], place[b->path]);
}

static void
list_costs(struct rp_waits *waits, const struct rp_table *costs)
{
	rp_wait_costs *lists[RP_WAIT_METRICS] = {&waits->wait, &waits->caused, &waits->critical};
	uint32_t unknown = rp_tree_child(waits->paths, RP_ROOT, RP_STR(RP_NO_KNOWN_CAUSE));
	uint32_t idle = rp_tree_child(waits->paths, RP_ROOT, RP_STR(RP_IDLE_RANKS));
	uint32_t *places = rp_alloc(rp_tree_size(waits->paths), sizeof(*places));
	struct rp_step *walk = rp_tree_walk(waits->paths, NULL, NULL);

	for (uint32_t i = 0; i < rp_tree_size(waits->paths); i++)
		places[walk[i].node] = i;
	for (size_t i = 0; i < rp_table_count(costs); i++) {
		const struct rp_path_cost *cost = rp_table_at(costs, i);
		uint32_t path = cost->path == RP_UNKNOWN_SUBJECT ? unknown
		                : cost->path == RP_IDLE_SUBJECT  ? idle
		                                                 : cost->path;

		if (cost->path == RP_UNKNOWN_SUBJECT)
			waits->unexplained += cost->time[RP_METRIC_CAUSED];
		for (int metric = 0; metric < RP_WAIT_METRICS; metric++)
			if (cost->time[metric] >= 0.5 && !(path & RP_CONTEXT_SUBJECT))
				*RP_PUSH(*lists[metric]) =
				    (struct rp_wait_cost){cost->rank, path, cost->time[metric]};
	}
	for (int metric = 0; metric < RP_WAIT_METRICS; metric++)
		rp_sort(lists[metric]->v, lists[metric]->n, sizeof(struct rp_wait_cost),
		        compare_costs, places);
	free(walk);
	free(places);
}

/* A short run needs a higher one, since any process may be kept from its core for some 50 ms. */
static double
usual_threshold(double run_time)
{
	return fmin(fmax(round(100 * 50e6 / fmax(run_time, 1)), 2), 5);
}

static bool
explain(struct analysis *self, const struct rp_trace_events *trace, struct rp_replayed *replayed)
{
	struct rp_waits *waits = self->waits;
	double run = (double)waits->run_time, all = run * (double)waits->ranks, small;

	waits->threshold =
	    self->options->threshold < 0 ? usual_threshold(run) : self->options->threshold;
	rp_follow_critical_path(replayed, trace, waits);
	rp_find_causes(&waits->critical_parts, replayed->costs, RP_METRIC_CRITICAL, waits->paths,
	               least_critical_part * run);
	rp_find_causes(&waits->causes, replayed->costs, RP_METRIC_CAUSED, waits->paths,
	               waits->threshold / 100 * all);
	self->ideal_run_time = rp_predict_run_times(replayed, trace, waits);
	if (waits->waiting_by_kind[RP_PARTNER_UNKNOWN] > most_unknown_for_transfer * all)
		self->ideal_run_time = NAN;
	list_costs(waits, replayed->costs);
	small = waits->waiting - waits->unexplained - waits->of_idle_ranks;
	for (size_t i = 0; i < waits->causes.n; i++)
		small -= waits->causes.v[i].time;
	waits->in_small_causes = fmax(round(small), 0);
	return rp_history_check(&replayed->divider.history);
}

static void
replay(struct analysis *self, struct rp_trace_events *trace)
{
	struct rp_waits *waits = self->waits;
	struct rp_replayed replayed;

	waits->traced = true;
	waits->run_time = trace->run.end - trace->run.start;
	rp_find_idle_ranks(trace, waits);
	if (!rp_replay(&replayed, trace, waits, self->options->messages) ||
	    (!replayed.clocks_disagree && !explain(self, trace, &replayed)))
		waits->problem = RP_WAITS_FAILED;
	else if (replayed.clocks_disagree)
		waits->problem = RP_WAITS_CLOCKS_CONFLICT;
	rp_replayed_free(&replayed);
}

static void
analyse_trace(struct analysis *self, const rp_clock_maps *clocks)
{
	struct rp_waits *waits = self->waits;
	struct rp_trace_events trace;

	clear(waits);
	waits->paths = rp_tree_create();
	if (!rp_trace_events_read(&trace, waits, self->in, self->options, clocks,
	                          self->intake->threads))
		waits->problem = RP_WAITS_FAILED;
	else if (self->options->traffic_only)
		waits->problem =
		    waits->used_mpi || waits->traffic.pairs.n ? RP_WAITS_FINE : RP_WAITS_NO_MPI;
	else if (trace.clocks_disagree)
		waits->problem = RP_WAITS_CLOCKS_CONFLICT;
	else if (trace.can_be_replayed)
		replay(self, &trace);
	rp_trace_events_free(&trace);
}

/* trace-align's messages are about its own output, so only its errors of reading are passed on. */
static enum rp_exit
find_clocks(struct analysis *self, rp_clock_maps *clocks)
{
	struct rp_buf said = {0}, *before = rp_diag_divert(&said);
	enum rp_exit status = rp_find_clocks(self->in, self->intake, clocks, RP_FASTEST_TRANSFERS);

	rp_diag_divert(before);
	if (status == RP_EXIT_TROUBLE && said.n)
		rp_say(RP_QUIET, "%.*s", RP_FMT(rp_str_trim(rp_buf_str(&said))));
	rp_buf_free(&said);
	return status;
}

static void
restore_time(const rp_clock_maps *clocks, int32_t rank, int64_t *time)
{
	const struct rp_clock_map *map = rp_clock_map_find(clocks, rank);

	if (map)
		*time = rp_clock_map_undo(map, *time);
}

static void
restore_times(struct rp_waits *waits, const rp_clock_maps *clocks)
{
	for (size_t i = 0; i < waits->segments.n; i++) {
		restore_time(clocks, waits->segments.v[i].rank, &waits->segments.v[i].start);
		restore_time(clocks, waits->segments.v[i].rank, &waits->segments.v[i].end);
	}
	for (size_t i = 0; i < waits->messages.n; i++) {
		restore_time(clocks, waits->messages.v[i].sender, &waits->messages.v[i].sent);
		restore_time(clocks, waits->messages.v[i].receiver, &waits->messages.v[i].received);
	}
}

static void
align_and_analyse(struct analysis *self)
{
	struct rp_waits *waits = self->waits;
	struct rp_rankset *unlinked = &waits->gaps[RP_UNCHECKED_CLOCKS].ranks;
	rp_clock_maps clocks = {0};
	enum rp_exit status;
	int64_t error = 0;

	rp_reader_rewind(self->in);
	status = find_clocks(self, &clocks);
	rp_rankset_clear(unlinked);
	for (size_t i = 0; i < clocks.n; i++) {
		error = RP_MAX(error, clocks.v[i].error);
		if (clocks.v[i].error < 0 &&
		    !rp_rankset_has(&waits->gaps[RP_UNTRACED_RANKS].ranks, clocks.v[i].rank))
			rp_rankset_add(unlinked, clocks.v[i].rank, clocks.v[i].rank);
	}
	if (status == RP_EXIT_TROUBLE) {
		waits->problem = RP_WAITS_FAILED;
	} else if (status == RP_EXIT_FINE && unlinked->n) {
		waits->problem = RP_WAITS_CLOCKS_UNLINKED;
	} else if (status == RP_EXIT_FINE) {
		rp_reader_rewind(self->in);
		analyse_trace(self, &clocks);
		restore_times(waits, &clocks);
		waits->aligned = true;
		waits->clock_error = error;
	}
	rp_clock_maps_free(&clocks);
}

struct rp_waits *
rp_waits_analyse(struct rp_reader *in, struct rp_intake *intake,
                 const struct rp_waits_options *options)
{
	struct rp_waits *waits = rp_alloc(1, sizeof(*waits));
	struct analysis self = {waits, in, intake, options, NAN};

	analyse_trace(&self, NULL);
	if (waits->problem == RP_WAITS_CLOCKS_CONFLICT)
		align_and_analyse(&self);
	if (options->traffic_only) {
		waits->ranks = rp_rankset_count(&waits->seen);
		waits->mean_useful = waits->max_useful = NAN;
	} else if (!waits->problem && (!waits->traced || waits->gaps[RP_UNTRACED_RANKS].ranks.n)) {
		rp_reader_rewind(in);
		rp_waits_read_profile(waits, in);
		self.ideal_run_time = NAN;
	}
	if (!waits->traced)
		rp_rankset_clear(&waits->gaps[RP_UNTRACED_RANKS].ranks);
	for (int i = 0; i < RP_WAITS_GAPS; i++)
		rp_rankset_tidy(&waits->gaps[i].ranks);
	rp_waits_set_efficiencies(waits, self.ideal_run_time);
	return waits;
}

void
rp_waits_destroy(struct rp_waits *waits)
{
	if (waits)
		clear(waits);
	free(waits);
}
