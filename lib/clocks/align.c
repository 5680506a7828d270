/*
 * Links between pairs of ranks give each clock a corridor, the middle of that gives it a timing,
 * mend.c makes the timings hold for every message, and the corridor then bounds their error.
 */
#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "clocks/align.h"
#include "clocks/first_pass.h"
#include "clocks/fix_causality.h"
#include "clocks/offset_bounds.h"
#include "text/units.h"

/* Well below the time that any real message takes. */
enum { LARGEST_MARGIN = 30 };

struct solver {
	rp_clock_maps *timings;
	struct rp_clock_pairs links;
	bool wrong; /* whether the input's own times put an effect before its cause */
	uint32_t *group_of, *order;
	struct rp_offset_bounds *corridors;
	struct rp_clock_group main; /* the largest */
};

static void
link_pair(void *context, const struct rp_message_end *cause, const struct rp_message_end *effect)
{
	struct solver *self = context;
	const struct rp_clock_map *from, *to;

	if (!cause || !effect || cause->rank == effect->rank)
		return;
	from = rp_clock_map_find(self->timings, cause->rank);
	to = rp_clock_map_find(self->timings, effect->rank);
	self->wrong |= effect->end < cause->start;
	rp_clock_pairs_add(&self->links, (uint32_t)(from - self->timings->v),
	                   (uint32_t)(to - self->timings->v),
	                   (struct rp_timestamps){{rp_clock_map_age(from, cause->start),
	                                           rp_clock_map_age(to, effect->end)}});
}

/* Linking all pairs would take quadratic time, so each call is linked to the root or the first. */
static void
link_collective(void *context, const struct rp_message_end *calls, size_t count)
{
	struct solver *self = context;
	const struct rp_message_end *giver = NULL, *taker = NULL;
	int64_t latest = INT64_MIN, earliest = INT64_MAX;

	for (const struct rp_message_end *call = calls + count; call-- > calls;) {
		if (call->gives)
			giver = call, latest = RP_MAX(latest, call->start);
		if (call->takes)
			taker = call, earliest = RP_MIN(earliest, call->end);
	}
	self->wrong |= earliest < latest;
	for (size_t i = 0; i < count; i++) {
		if (calls[i].takes)
			link_pair(self, giver, &calls[i]);
		if (calls[i].gives)
			link_pair(self, &calls[i], taker);
	}
}

/* Has the group's members follow the middles of their corridors. */
static void
follow_reference(struct solver *self, const struct rp_clock_group *group)
{
	const struct rp_clock_map *reference = &self->timings->v[group->members[0]];

	for (size_t i = 1; i < group->count; i++) {
		struct rp_clock_map *timing = &self->timings->v[group->members[i]];
		struct rp_drift line = rp_offset_bounds_middle(group, group->members[i]);
		double ahead = round(line.ahead / (1 + line.gain));

		timing->shift = (rp_sum)reference->first - timing->first - (rp_sum)ahead;
		timing->knots[1] =
		    -rp_clock_map_age(timing, timing->last) * line.gain / (1 + line.gain);
	}
}

/* How long after the common clock's 0 TIMING has an AGE. */
static rp_sum
time_at(const struct rp_clock_map *timing, double age)
{
	return rp_clock_map_apply(timing,
	                          (int64_t)RP_MIN(timing->first + (rp_sum)age, timing->last));
}

/* A group that only hears from earlier ones is moved no further than it must be. */
static void
follow_senders(struct solver *self, const struct rp_clock_group *group)
{
	struct rp_clock_map *timings = self->timings->v;
	rp_sum delay = 0;

	for (size_t i = 0; i < group->count; i++) {
		uint32_t clock = group->members[i];
		const rp_clock_pair_list *in = &self->links.of[RP_RECEIVER][clock];

		for (size_t j = 0; j < in->n; j++) {
			const struct rp_clock_pair *link = in->v[j];
			uint32_t sender = link->clock[RP_SENDER];

			for (size_t k = 0;
			     self->group_of[sender] != self->group_of[clock] && k < link->hull.n;
			     k++) {
				const double *ages = link->hull.v[k].of;
				rp_sum excess = time_at(&timings[sender], ages[RP_SENDER]) -
				                time_at(&timings[clock], ages[RP_RECEIVER]);

				delay = RP_MAX(delay, excess);
			}
		}
	}
	for (size_t i = 0; i < group->count; i++)
		timings[group->members[i]].shift += delay;
}

static int
compare_clocks(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void
place_group(struct solver *self, uint32_t *members, size_t count)
{
	struct rp_clock_group group = {&self->links, self->group_of, members, count,
	                               .corridors = self->corridors};
	const struct rp_clock_map *reference;

	rp_sort(members, count, sizeof(*members), compare_clocks, NULL);
	reference = &self->timings->v[members[0]];
	if (count > 1)
		rp_offset_bounds_find(&group, rp_clock_map_age(reference, reference->last));
	if (self->wrong) {
		follow_reference(self, &group);
		follow_senders(self, &group);
	}
	if (count > self->main.count ||
	    (count == self->main.count && members[0] < self->main.members[0]))
		self->main = group;
}

static void
place_groups(struct solver *self)
{
	size_t clocks = self->timings->n;

	rp_clock_pairs_groups(&self->links, self->group_of, self->order);
	for (size_t first = 0, end; first < clocks; first = end) {
		for (end = first + 1; end < clocks && self->group_of[self->order[end]] ==
		                                          self->group_of[self->order[first]];)
			end++;
		place_group(self, self->order + first, end - first);
	}
}

/* That of the line through its outer knots, and then how far the others are from that. */
static int64_t
error_of(const struct solver *self, uint32_t clock)
{
	const struct rp_clock_map *timing = &self->timings->v[clock];
	rp_sum origin = time_at(&self->timings->v[self->main.members[0]], 0);
	const double *knots = timing->knots;
	double length = rp_clock_map_age(timing, timing->last), bend = 0,
	       growth = knots[timing->pieces] - knots[0],
	       from = (double)(time_at(timing, 0) - origin),
	       gain = length > 0 ? -growth / (length + growth) : 0;
	double error =
	    rp_offset_bounds_error(&self->main, clock, (struct rp_drift){-from * (1 + gain), gain},
	                           from, from + length + growth);

	for (int i = 1; i < timing->pieces; i++)
		bend = fmax(bend, fabs(knots[i] - knots[0] - growth * i / timing->pieces));
	return (int64_t)fmin(ceil(error / (1 - self->main.drift) + bend) + 2, 9e18);
}

static void
bound_errors(struct solver *self)
{
	struct rp_clock_map *timings = self->timings->v;

	if (self->main.count > 1 || self->timings->n == 1)
		timings[self->main.members[0]].error = 0;
	for (size_t i = 1; i < self->main.count; i++)
		timings[self->main.members[i]].error = error_of(self, self->main.members[i]);
}

static void
tell_of(const struct rp_clock_map *timing, const struct rp_clock_map *reference)
{
	double length = RP_MAX(rp_clock_map_age(timing, timing->last), 1);
	struct rp_buf text = {0};

	rp_buf_printf(&text, "rank %d: offset ", timing->rank);
	rp_buf_add_number(&text, timing->first + reference->shift - time_at(timing, 0));
	rp_buf_printf(&text, "ns, drift %.3f ppm, ",
	              (timing->knots[0] - timing->knots[timing->pieces]) / length * 1e6);
	rp_buf_adds(&text, timing->error < 0 ? "error unknown" : "within ");
	if (timing->error >= 0)
		rp_format_duration(&text, timing->error);
	rp_info(RP_VERBOSE, "%s", rp_buf_cstr(&text));
	rp_buf_free(&text);
}

static void
tell(const struct solver *self, uint64_t left)
{
	const rp_clock_maps *timings = self->timings;
	struct rp_rankset unknown = {0};

	for (const struct rp_clock_map *timing = timings->v; timing < timings->v + timings->n;
	     timing++) {
		if (timing->error < 0)
			rp_rankset_add(&unknown, timing->rank, timing->rank);
		if (rp_verbosity >= RP_VERBOSE)
			tell_of(timing, &timings->v[self->main.members[0]]);
	}
	if (left) /* The error below says it all. */
		rp_rankset_clear(&unknown);
	rp_warn_of_ranks("there is nothing to go by for", &unknown,
	                 rp_table_count(self->links.all)
	                     ? ": no messages or collectives link them both ways to the others, so "
	                       "their clocks may still disagree"
	                     : ": the ranks share no messages or collectives, so their clocks may "
	                       "still disagree");
	if (left)
		rp_error("%" PRIu64
		         " receives or collectives still end too early, and no smooth clock "
		         "mends that; a clock may have stepped, or two runs are mixed",
		         left);
	else if (self->main.count > 1 && !self->main.steady)
		rp_warn("the clocks' rates vary during the run, so clockerr is only an estimate");
}

static void
start_at_zero(rp_clock_maps *timings)
{
	rp_sum origin = time_at(timings->v, 0);

	for (size_t i = 1; i < timings->n; i++)
		origin = RP_MIN(origin, time_at(&timings->v[i], 0));
	for (size_t i = 0; i < timings->n; i++)
		timings->v[i].shift -= origin;
}

static enum rp_exit
solve(struct solver *self, struct rp_matcher *matcher)
{
	uint64_t left = 0;

	if (!rp_matcher_visit(matcher,
	                      &(struct rp_match_visitor){link_pair, link_collective, self}))
		return RP_EXIT_TROUBLE;
	place_groups(self);
	if (self->wrong &&
	    !rp_fix_causality(self->timings, &self->timings->v[self->main.members[0]],
	                      fmin(0.5 + fabs(self->main.room) / 50, LARGEST_MARGIN), &self->links,
	                      matcher, &left))
		return RP_EXIT_TROUBLE;
	if (!left)
		bound_errors(self);
	start_at_zero(self->timings);
	tell(self, left);
	return left ? RP_EXIT_FINDING : RP_EXIT_FINE;
}

enum rp_exit
rp_find_clocks(struct rp_reader *in, struct rp_intake *intake, rp_clock_maps *timings)
{
	struct rp_matcher *matcher = rp_matcher_create(RP_USUAL_MATCHER_MEMORY);
	struct solver self = {.timings = timings};
	enum rp_exit status = RP_EXIT_TROUBLE;

	if (rp_read_lifetimes(in, timings, matcher) &&
	    (timings->n || rp_intake_lacks(intake, "timed", "trace-run --trace writes a trace"))) {
		rp_clock_pairs_start(&self.links, timings->n);
		self.group_of = rp_alloc(timings->n, sizeof(*self.group_of));
		self.order = rp_alloc(timings->n, sizeof(*self.order));
		self.corridors = rp_alloc(timings->n, sizeof(*self.corridors));
		status = solve(&self, matcher);
		rp_clock_pairs_free(&self.links);
	}
	rp_matcher_destroy(matcher);
	free(self.group_of);
	free(self.order);
	free(self.corridors);
	return status;
}
