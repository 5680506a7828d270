/*
 * Aligns clocks in three steps. Messages bound each clock's offset, and the middle of the bounds
 * gives a first clock map. fix_causality.c corrects the maps until no message arrives before it is
 * sent. The bounds then give each map's maximum error.
 */
#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "clocks/align.h"
#include "clocks/first_pass.h"
#include "clocks/fix_causality.h"
#include "clocks/offset_bounds.h"
#include "clocks/tighten.h"
#include "text/units.h"

/* Well below the time that any real message takes. */
enum { MAX_MARGIN = 30 };

struct solver {
	rp_clock_maps *maps;
	enum rp_offset_choice choice;
	struct rp_clock_pairs pairs;
	bool violated; /* whether the input's own times put an effect before its cause */
	uint32_t *component_of, *order;
	struct rp_offset_bounds *bounds;
	struct rp_clock_component main; /* the largest */
};

static void
add_message(void *context, const struct rp_message_end *cause, const struct rp_message_end *effect)
{
	struct solver *self = context;
	const struct rp_clock_map *from, *to;

	if (!cause || !effect || cause->rank == effect->rank)
		return;
	from = rp_clock_map_find(self->maps, cause->rank);
	to = rp_clock_map_find(self->maps, effect->rank);
	self->violated |= effect->end < cause->start;
	rp_clock_pairs_add(&self->pairs, (uint32_t)(from - self->maps->v),
	                   (uint32_t)(to - self->maps->v),
	                   (struct rp_timestamps){{rp_clock_map_age(from, cause->start),
	                                           rp_clock_map_age(to, effect->end)}});
}

/* All pairs would take quadratic time, so each call is paired with the root or the first. */
static void
add_collective(void *context, const struct rp_message_end *calls, size_t count)
{
	struct solver *self = context;
	const struct rp_message_end *source = NULL, *sink = NULL;
	int64_t latest = INT64_MIN, earliest = INT64_MAX;

	for (const struct rp_message_end *call = calls + count; call-- > calls;) {
		if (call->is_source)
			source = call, latest = RP_MAX(latest, call->start);
		if (call->is_sink)
			sink = call, earliest = RP_MIN(earliest, call->end);
	}
	self->violated |= earliest < latest;
	for (size_t i = 0; i < count; i++) {
		if (calls[i].is_sink)
			add_message(self, source, &calls[i]);
		if (calls[i].is_source)
			add_message(self, &calls[i], sink);
	}
}

/* Sets each member's map to the middle of its bounds. */
static void
follow_reference(struct solver *self, const struct rp_clock_component *component)
{
	const struct rp_clock_map *reference = &self->maps->v[component->members[0]];

	for (size_t i = 1; i < component->count; i++) {
		struct rp_clock_map *map = &self->maps->v[component->members[i]];
		struct rp_clock_line line =
		    rp_offset_bounds_middle(component, component->members[i]);
		double offset = round(line.offset / (1 + line.skew));

		map->shift = (rp_sum)reference->first - map->first - (rp_sum)offset;
		map->knots[1] = -rp_clock_map_age(map, map->last) * line.skew / (1 + line.skew);
	}
}

/* The time at which MAP's rank reaches AGE, counted from the common clock's 0. */
static rp_sum
time_at(const struct rp_clock_map *map, double age)
{
	return rp_clock_map_apply(map, (int64_t)RP_MIN(map->first + (rp_sum)age, map->last));
}

/* A component that only receives from earlier ones is moved no further than it must be. */
static void
follow_senders(struct solver *self, const struct rp_clock_component *component)
{
	struct rp_clock_map *maps = self->maps->v;
	rp_sum delay = 0;

	for (size_t i = 0; i < component->count; i++) {
		uint32_t clock = component->members[i];
		const rp_clock_pair_list *in = &self->pairs.of[RP_RECEIVER][clock];

		for (size_t j = 0; j < in->n; j++) {
			const struct rp_clock_pair *pair = in->v[j];
			uint32_t sender = pair->clock[RP_SENDER];

			for (size_t k = 0;
			     self->component_of[sender] != self->component_of[clock] &&
			     k < pair->hull.n;
			     k++) {
				const double *ages = pair->hull.v[k].of;
				rp_sum excess = time_at(&maps[sender], ages[RP_SENDER]) -
				                time_at(&maps[clock], ages[RP_RECEIVER]);

				delay = RP_MAX(delay, excess);
			}
		}
	}
	for (size_t i = 0; i < component->count; i++)
		maps[component->members[i]].shift += delay;
}

static int
compare_clocks(const void *a, const void *b, void *component_of)
{
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b, *of = component_of;

	return of[x] != of[y] ? RP_COMPARE(of[x], of[y]) : RP_COMPARE(x, y);
}

static void
place_component(struct solver *self, uint32_t *members, size_t count)
{
	struct rp_clock_component component = {&self->pairs, self->component_of, members, count,
	                                       .bounds = self->bounds};
	const struct rp_clock_map *reference = &self->maps->v[members[0]];

	if (count > 1)
		rp_offset_bounds_find(&component, rp_clock_map_age(reference, reference->last));
	if (self->violated) {
		follow_reference(self, &component);
		follow_senders(self, &component);
	}
	if (count > self->main.count ||
	    (count == self->main.count && members[0] < self->main.members[0]))
		self->main = component;
}

static void
place_components(struct solver *self)
{
	size_t clocks = self->maps->n;

	rp_clock_pairs_components(&self->pairs, self->component_of);
	for (uint32_t i = 0; i < clocks; i++)
		self->order[i] = i;
	rp_sort(self->order, clocks, sizeof(*self->order), compare_clocks, self->component_of);
	for (size_t first = 0, end; first < clocks; first = end) {
		for (end = first + 1; end < clocks && self->component_of[self->order[end]] ==
		                                          self->component_of[self->order[first]];)
			end++;
		place_component(self, self->order + first, end - first);
	}
}

/* The error of the line through the outer knots, plus the distance of the other knots from it. */
static int64_t
error_of(const struct solver *self, uint32_t clock)
{
	const struct rp_clock_map *map = &self->maps->v[clock];
	rp_sum origin = time_at(&self->maps->v[self->main.members[0]], 0);
	const double *knots = map->knots;
	double length = rp_clock_map_age(map, map->last), bend = 0,
	       growth = knots[map->pieces] - knots[0], from = (double)(time_at(map, 0) - origin),
	       skew = length > 0 ? -growth / (length + growth) : 0;
	double error = rp_offset_bounds_error(&self->main, clock,
	                                      (struct rp_clock_line){-from * (1 + skew), skew},
	                                      from, from + length + growth);

	for (int i = 1; i < map->pieces; i++)
		bend = fmax(bend, fabs(knots[i] - knots[0] - growth * i / map->pieces));
	return (int64_t)fmin(ceil(error / (1 - self->main.drift) + bend) + 2, 9e18);
}

static void
bound_errors(struct solver *self)
{
	struct rp_clock_map *maps = self->maps->v;

	if (self->main.count > 1 || self->maps->n == 1)
		maps[self->main.members[0]].error = 0;
	for (size_t i = 1; i < self->main.count; i++)
		maps[self->main.members[i]].error = error_of(self, self->main.members[i]);
}

static void
print_clock(const struct rp_clock_map *map, const struct rp_clock_map *reference)
{
	double length = RP_MAX(rp_clock_map_age(map, map->last), 1);
	struct rp_buf text = {0};

	rp_buf_printf(&text, "rank %d: offset ", map->rank);
	rp_buf_add_number(&text, map->first + reference->shift - time_at(map, 0));
	rp_buf_printf(&text, "ns, drift %.3f ppm, ",
	              (map->knots[0] - map->knots[map->pieces]) / length * 1e6);
	rp_buf_adds(&text, map->error < 0 ? "error unknown" : "within ");
	if (map->error >= 0)
		rp_format_duration(&text, map->error);
	rp_info(RP_VERBOSE, "%s", rp_buf_cstr(&text));
	rp_buf_free(&text);
}

static void
print_result(const struct solver *self, uint64_t left)
{
	const rp_clock_maps *maps = self->maps;
	struct rp_rankset unknown = {0};

	for (const struct rp_clock_map *map = maps->v; map < maps->v + maps->n; map++) {
		if (map->error < 0)
			rp_rankset_add(&unknown, map->rank, map->rank);
		if (rp_verbosity >= RP_VERBOSE)
			print_clock(map, &maps->v[self->main.members[0]]);
	}
	if (left) /* The error is reported below. */
		rp_rankset_clear(&unknown);
	rp_warn_of_ranks("cannot align the clock of", &unknown,
	                 rp_table_count(self->pairs.all)
	                     ? ": messages or collectives must go both to and from the other ranks"
	                     : ": the input has no messages or collectives between ranks");
	if (left)
		rp_error("%" PRIu64
		         " receives or collectives still end too early after alignment; a clock "
		         "may have jumped, or the input may mix two runs",
		         left);
	else if (self->main.count > 1 && !self->main.steady)
		rp_warn("the clocks' rates vary during the run, so clockerr is only an estimate");
}

static void
start_at_zero(rp_clock_maps *maps)
{
	rp_sum origin = time_at(maps->v, 0);

	for (size_t i = 1; i < maps->n; i++)
		origin = RP_MIN(origin, time_at(&maps->v[i], 0));
	for (size_t i = 0; i < maps->n; i++)
		maps->v[i].shift -= origin;
}

static enum rp_exit
solve(struct solver *self, struct rp_matcher *matcher)
{
	uint64_t left = 0;

	if (!rp_matcher_visit(matcher,
	                      &(struct rp_match_visitor){add_message, add_collective, self}))
		return RP_EXIT_TROUBLE;
	place_components(self);
	if (self->violated && !rp_fix_causality(self->maps, &self->maps->v[self->main.members[0]],
	                                        fmin(0.5 + fabs(self->main.slack) / 50, MAX_MARGIN),
	                                        &self->pairs, matcher, &left))
		return RP_EXIT_TROUBLE;
	if (!left)
		bound_errors(self);
	if (!left && self->choice == RP_FASTEST_TRANSFERS &&
	    !rp_tighten_clocks(self->maps, matcher))
		return RP_EXIT_TROUBLE;
	start_at_zero(self->maps);
	print_result(self, left);
	return left ? RP_EXIT_FINDING : RP_EXIT_FINE;
}

enum rp_exit
rp_find_clocks(struct rp_reader *in, struct rp_intake *intake, rp_clock_maps *maps,
               enum rp_offset_choice choice)
{
	struct rp_matcher *matcher = rp_matcher_create(RP_USUAL_MATCHER_MEMORY);
	struct solver self = {.maps = maps, .choice = choice};
	enum rp_exit status = RP_EXIT_TROUBLE;

	if (rp_clocks_first_pass(in, maps, matcher) &&
	    (maps->n || rp_intake_lacks(intake, "timed", "trace-run --trace writes a trace"))) {
		rp_clock_pairs_start(&self.pairs, maps->n);
		self.component_of = rp_alloc(maps->n, sizeof(*self.component_of));
		self.order = rp_alloc(maps->n, sizeof(*self.order));
		self.bounds = rp_alloc(maps->n, sizeof(*self.bounds));
		status = solve(&self, matcher);
		rp_clock_pairs_free(&self.pairs);
	}
	rp_matcher_destroy(matcher);
	free(self.component_of);
	free(self.order);
	free(self.bounds);
	return status;
}
