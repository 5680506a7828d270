/* A rank's useful time is its length, less the MPI time of the thread that has most. */
#include <math.h>

#include "profile/over_ranks.h"
#include "profile/per_thread.h"
#include "profile/read_costs.h"
#include "waits/call_paths.h"
#include "waits/efficiency.h"

struct times {
	double length, in_mpi, start_and_end; /* the last is MPI_Init and MPI_Finalize */
};

struct reading {
	struct rp_waits *waits;
	uint8_t *traits; /* by node, of the outermost MPI call in its path */
	struct times rank;
	double process;
	bool has_mpi;
};

void
rp_waits_add_useful(struct rp_waits *waits, int32_t first, int64_t count, double useful)
{
	useful = fmax(useful, 0);
	if (!waits->ranks || useful > waits->max_useful) {
		waits->max_useful = useful;
		waits->busiest_rank = first;
	}
	waits->ranks += count;
	waits->mean_useful += (useful - waits->mean_useful) * (double)count / (double)waits->ranks;
}

static uint8_t *
traits_by_node(const struct rp_tree *paths, bool *used_sends)
{
	uint8_t *traits = rp_alloc(rp_tree_size(paths), 1);

	for (uint32_t node = 1; node < rp_tree_size(paths); node++) {
		struct rp_call_path found = rp_call_of_frame(rp_tree_frame(paths, node));
		uint8_t inherited = traits[rp_tree_parent(paths, node)];

		traits[node] = inherited ? inherited : found.traits;
		*used_sends |=
		    found.call && (found.call->act == RP_SENDS || found.call->act == RP_EXCHANGES);
	}
	return traits;
}

static void
add_time(struct reading *self, struct times *times, uint32_t node, double time)
{
	self->has_mpi |= self->traits[node] != 0;
	if (self->traits[node] & (RP_CALL_INIT | RP_CALL_FINALIZE))
		times->start_and_end += time;
	else if (self->traits[node])
		times->in_mpi += time;
}

static void
end_rank(struct reading *self, const struct rp_rankset *ranks)
{
	double length =
	    (self->process > 0 ? self->process : self->rank.length) - self->rank.start_and_end;

	length = fmax(length, self->rank.in_mpi);
	self->waits->run_time = RP_MAX(self->waits->run_time, (int64_t)fmin(length, 9e18));
	rp_waits_add_useful(self->waits, ranks->v[0].first, rp_rankset_count(ranks),
	                    length - self->rank.in_mpi);
	self->rank = (struct times){0};
	self->process = 0;
}

static bool
add_thread(void *context, const struct rp_thread_totals *thread)
{
	struct reading *self = context;
	struct times times = {.length = (double)thread->totals->v->total};

	if (thread->metric != RP_TIME)
		return true;
	for (size_t i = 1; i < thread->totals->n; i++)
		add_time(self, &times, thread->totals->v[i].node,
		         (double)thread->totals->v[i].self);
	if (times.in_mpi > 0 && self->rank.in_mpi > 0)
		rp_rankset_add_set(&self->waits->gaps[RP_THREADED_RANKS].ranks, thread->ranks);
	if (thread->is_proc)
		self->process = times.length;
	else
		self->rank = (struct times){fmax(self->rank.length, times.length),
		                            fmax(self->rank.in_mpi, times.in_mpi),
		                            fmax(self->rank.start_and_end, times.start_and_end)};
	if (thread->is_last)
		end_rank(self, thread->ranks);
	return true;
}

/* Stat records have the most time that a rank computes. That is useful time if none waits outside
 * MPI. */
static void
read_busiest_rank(struct reading *self, const struct rp_profile *profile, const struct rp_stat *run)
{
	const struct rp_computing_range *range = rp_stats_computing(profile->stats, run);
	uint8_t *activities = rp_activities_of(profile->paths);
	double waiting = 0;

	for (uint32_t node = 1; node < rp_tree_size(profile->paths); node++) {
		const struct rp_stat *row = rp_stats_row(profile->stats, RP_TIME, RP_DOWN, node);

		if (row && activities[node] != RP_COMPUTING && !self->traits[node] &&
		    activities[rp_tree_parent(profile->paths, node)] == RP_COMPUTING)
			waiting += (double)row->max;
	}
	self->waits->max_useful = NAN;
	if (range && waiting <= 0.01 * (double)range->most) {
		self->waits->max_useful = fmax((double)range->most, self->waits->mean_useful);
		self->waits->busiest_rank = range->most_rank;
	}
	free(activities);
}

static void
read_stats(struct reading *self, const struct rp_profile *profile)
{
	const struct rp_stat *run = rp_stats_row(profile->stats, RP_TIME, RP_DOWN, RP_ROOT);
	struct rp_waits *waits = self->waits;
	struct times sums = {0};

	for (uint32_t node = 1; node < rp_tree_size(profile->paths); node++) {
		const struct rp_stat *row = rp_stats_row(profile->stats, RP_TIME, RP_DOWN, node);

		if (row && !self->traits[rp_tree_parent(profile->paths, node)])
			add_time(self, &sums, node, (double)row->sum);
	}
	if (!run || run->max > run->longest) {
		waits->problem = self->has_mpi ? RP_WAITS_REDUCED : RP_WAITS_NO_MPI;
		return;
	}
	waits->ranks = rp_rankset_count(&run->ranks);
	waits->run_time =
	    (int64_t)fmin((double)run->max - sums.start_and_end / (double)waits->ranks, 9e18);
	waits->mean_useful =
	    fmax((double)run->sum - sums.in_mpi - sums.start_and_end, 0) / (double)waits->ranks;
	read_busiest_rank(self, profile, run);
}

void
rp_waits_read_profile(struct rp_waits *waits, struct rp_reader *in)
{
	struct rp_profile_options options = {
	    .places = RP_PLACES_ALL, .metric = "time", .over_ranks = true};
	struct rp_profile *profile = rp_profile_read(in, &options);
	bool is_reduced = profile && rp_stats_count(profile->stats);
	struct reading self = {.waits = waits};

	waits->ranks = waits->run_time = 0;
	waits->mean_useful = 0;
	if (!profile || (is_reduced && !rp_profile_reduce_down(profile, NULL, NULL))) {
		waits->problem = RP_WAITS_FAILED;
	} else {
		self.traits = traits_by_node(profile->paths, &waits->used_sends);
		if (is_reduced)
			read_stats(&self, profile);
		else if (!rp_fold(profile, add_thread, &self))
			waits->problem = RP_WAITS_FAILED;
	}
	if (!waits->problem && !self.has_mpi && !waits->used_mpi)
		waits->problem = RP_WAITS_NO_MPI;
	free(self.traits);
	rp_profile_destroy(profile);
}

static double
ratio(double part, double whole)
{
	return isnan(part) || isnan(whole) ? NAN : part < whole ? part / whole : 1;
}

void
rp_waits_set_efficiencies(struct rp_waits *waits, double ideal)
{
	double run = (double)waits->run_time;

	if (!isnan(ideal))
		ideal = fmin(fmax(ideal, waits->max_useful), run);
	waits->efficiency[RP_PARALLEL_EFFICIENCY] = ratio(waits->mean_useful, run);
	waits->efficiency[RP_LOAD_BALANCE] = ratio(waits->mean_useful, waits->max_useful);
	waits->efficiency[RP_COMMUNICATION_EFFICIENCY] = ratio(waits->max_useful, run);
	waits->efficiency[RP_SERIALISATION_EFFICIENCY] = ratio(waits->max_useful, ideal);
	waits->efficiency[RP_TRANSFER_EFFICIENCY] = ratio(ideal, run);
}
