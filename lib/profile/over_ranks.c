/* Sums the threads of each rank, derives the bottom-up sums, and merges both into the stats. */
#include <rankpipe/diag.h>

#include "profile/costly_callers.h"
#include "profile/deep_paths.h"
#include "profile/over_ranks.h"

/* Up to this many paths, building the whole bottom-up tree costs less than a second pass. */
enum { FEW_PATHS = 10000 };

/* The threads of one class of ranks, being summed. */
struct reducer {
	struct rp_stats *stats;
	struct rp_tree *trees[RP_DIRECTIONS];
	struct rp_totals totals[RP_DIRECTIONS];
	const uint32_t *shortened;
	uint32_t *reversed; /* by node: its path read upward; or 0. A pass up alone is given all. */
	uint8_t *activities; /* by node */
	rp_sum threads, longest;
	rp_rank_visitor *visit;
	void *context;
	bool wants[RP_DIRECTIONS];
	bool overflowed, has_shortened;
};

static uint32_t
reverse(struct reducer *self, uint32_t node)
{
	struct rp_tree *down = self->trees[RP_DOWN];

	if (!self->reversed[node] && self->wants[RP_DOWN])
		for (uint32_t caller = node; caller != RP_ROOT;
		     caller = rp_tree_parent(down, caller))
			self->reversed[node] = rp_tree_child(
			    self->trees[RP_UP], self->reversed[node], rp_tree_frame(down, caller));
	return self->reversed[node];
}

static inline void
add_counts(struct rp_total *to, const struct rp_total *more)
{
	to->calls += more->calls;
	to->bytes += more->bytes;
	rp_count_add(&to->sent, more->sent);
	rp_count_add(&to->samples, more->samples);
}

/* Each path's own cost and calls count for every prefix of that path read upward. */
static void
invert(struct reducer *self)
{
	const struct rp_totals *down = &self->totals[RP_DOWN];
	struct rp_totals *up = &self->totals[RP_UP];

	for (const struct rp_total *own = down->v + 1; own < down->v + down->n; own++)
		if (own->recorded) {
			struct rp_total *caller =
			    rp_totals_put(up, self->trees[RP_UP], reverse(self, own->node));

			caller->total += own->self;
			add_counts(caller, own);
		}
	for (size_t i = up->n; i-- > 1;) {
		up->v[up->v[i].parent].total += up->v[i].total;
		add_counts(&up->v[up->v[i].parent], &up->v[i]);
	}
}

static void
merge_totals(struct reducer *self, const struct rp_thread_totals *last, enum rp_direction direction)
{
	struct rp_totals *totals = &self->totals[direction];
	int64_t ranks = rp_rankset_count(last->ranks);
	struct rp_stat stat = {.ranks = *last->ranks,
	                       .longest = self->longest,
	                       .maxrank = last->ranks->v[0].first,
	                       .selfrank = last->ranks->v[0].first};

	/* The bottom-up tree has no row for the whole run. */
	for (size_t i = direction == RP_UP; self->wants[direction] && i < totals->n; i++) {
		const struct rp_total *own = &totals->v[i];

		stat.max = stat.min = own->total;
		stat.selfmax = own->self;
		stat.calls = own->calls;
		stat.bytes = own->bytes;
		stat.sent = (int64_t)own->sent;
		stat.samples = (int64_t)own->samples;
		stat.open = own->open ? &stat.ranks : NULL;
		stat.is_recorded = own->recorded;
		self->overflowed |= __builtin_mul_overflow(own->total, ranks, &stat.sum) ||
		                    (own->sent | own->samples) > INT64_MAX;
		rp_stats_merge(self->stats,
		               (struct rp_stat_key){last->metric, direction, own->node}, &stat);
	}
	rp_totals_clear(totals);
}

static void
merge_computing(struct reducer *self, const struct rp_rankset *ranks)
{
	const struct rp_totals *totals = &self->totals[RP_DOWN];
	rp_sum time = 0;

	for (const struct rp_total *own = totals->v; own < totals->v + totals->n; own++)
		time += self->activities[own->node] == RP_COMPUTING ? own->self : 0;
	rp_stats_merge_computing(
	    self->stats, (struct rp_computing_range){time, time, ranks->v->first, ranks->v->first,
	                                             rp_rankset_count(ranks)});
}

static void
add_to_rank(struct reducer *self, const struct rp_totals *thread)
{
	const struct rp_tree *tree = self->trees[RP_DOWN];

	for (const struct rp_total *own = thread->v; own < thread->v + thread->n; own++) {
		bool is_too_deep = self->shortened && self->shortened[own->node];
		struct rp_total *sum;

		if (!own->recorded)
			continue;
		sum = rp_totals_put(&self->totals[RP_DOWN], tree,
		                    is_too_deep ? self->shortened[own->node] : own->node);
		self->has_shortened |= is_too_deep;
		sum->self += own->self;
		sum->open |= own->open;
		sum->recorded = true;
		add_counts(sum, own);
	}
}

/* The process contains its threads as a span contains its children. It is visited after them. */
static bool
add_thread(void *context, const struct rp_thread_totals *thread)
{
	struct reducer *self = context;
	struct rp_totals *rank = &self->totals[RP_DOWN];
	rp_sum length = thread->totals->v->total;

	self->longest = RP_MAX(self->longest, length);
	if (thread->is_proc)
		rp_totals_put(rank, self->trees[RP_DOWN], RP_ROOT)->self +=
		    RP_MAX(length - self->threads, 0);
	else
		add_to_rank(self, thread->totals);
	self->threads += length;
	if (thread->is_last) {
		rp_totals_sum_up(rank, false);
		if (self->visit)
			self->visit(self->context, thread->ranks, thread->metric, rank);
		if (self->activities && thread->metric == RP_TIME)
			merge_computing(self, thread->ranks);
		if (self->wants[RP_UP])
			invert(self);
		merge_totals(self, thread, RP_DOWN);
		merge_totals(self, thread, RP_UP);
		self->longest = self->threads = 0;
	}
	return true;
}

/* SELF says what is wanted. Frees its array `reversed`. */
static bool
reduce(struct rp_profile *profile, struct reducer self)
{
	bool ok;

	self.stats = profile->stats;
	self.trees[RP_DOWN] = profile->paths;
	self.trees[RP_UP] = rp_stats_tree(profile->stats, RP_UP);
	self.shortened = profile->shortened;
	if (!self.reversed)
		self.reversed = rp_alloc(rp_tree_size(profile->paths), sizeof(uint32_t));
	if (self.wants[RP_DOWN])
		self.activities = rp_activities_of(profile->paths);
	ok = rp_fold(profile, add_thread, &self) && rp_stats_check(profile->stats);
	if (ok && self.has_shortened && self.wants[RP_DOWN])
		rp_warn(
		    "call paths deeper than %d frames are shown without their middle; no time is lost",
		    RP_DEEPEST_REPORTED);
	rp_totals_free(&self.totals[RP_DOWN]);
	rp_totals_free(&self.totals[RP_UP]);
	free(self.reversed);
	free(self.activities);
	return ok && (!self.overflowed || rp_error("a sum is out of range: it must fit 128 bits"));
}

bool
rp_profile_reduce_down(struct rp_profile *profile, rp_rank_visitor *visit, void *context)
{
	return reduce(profile,
	              (struct reducer){.visit = visit, .context = context, .wants[RP_DOWN] = true});
}

bool
rp_profile_reduce(struct rp_profile *profile)
{
	return reduce(profile, (struct reducer){.wants = {true, true}});
}

bool
rp_profile_reduce_above(struct rp_profile *profile, double threshold)
{
	uint32_t *reversed;

	if (rp_tree_size(profile->paths) <= FEW_PATHS || threshold <= 0 ||
	    rp_stats_count(profile->stats) || !profile->cells.n)
		return rp_profile_reduce(profile);
	if (!rp_profile_reduce_down(profile, NULL, NULL))
		return false;
	reversed = rp_alloc(rp_tree_size(profile->paths), sizeof(*reversed));
	rp_reverse_costly_paths(reversed, profile->stats, profile->cells.v->key.metric, threshold);
	profile->has_few_callers = true;
	return reduce(profile, (struct reducer){.reversed = reversed, .wants[RP_UP] = true});
}
