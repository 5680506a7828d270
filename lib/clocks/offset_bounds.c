/* Finds offset bounds as shortest paths, and fits a line between them. */
#include <math.h>

#include "clocks/offset_bounds.h"

/* NTP slews a clock by at most half of USUAL_DRIFT. The larger limit is tried if that fails. */
#define USUAL_DRIFT 1e-3
#define MAX_DRIFT 0.1

/* Pairs that contradict each other would be followed for ever. Stopping early only widens bounds.
 */
enum { MAX_VISITS = 8, SEARCH_STEPS = 90 };

/* A queue of the clocks whose bound has changed. */
struct search {
	uint32_t *ring;
	size_t head, tail, size;
};

static size_t
after(const struct search *search, size_t place)
{
	return place + 1 < search->size ? place + 1 : 0;
}

static void
enqueue(struct search *search, uint32_t clock)
{
	search->ring[search->tail] = clock;
	search->tail = after(search, search->tail);
}

static int
compare_times(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(*(const double *)a, *(const double *)b);
}

/* Half of them span the reference's run, and half the part in which it has messages. */
static void
choose_sample_times(struct rp_clock_component *component, double length)
{
	const int half = RP_SAMPLE_TIMES / 2;
	double first = length, last = 0;

	for (int side = RP_SENDER; side <= RP_RECEIVER; side++) {
		const rp_clock_pair_list *list = &component->pairs->of[side][component->members[0]];

		for (size_t i = 0; i < list->n; i++) {
			first = fmin(first, list->v[i]->hull.v[0].of[side]);
			last = fmax(last, list->v[i]->hull.v[list->v[i]->hull.n - 1].of[side]);
		}
	}
	for (int i = 0; i < half; i++) {
		component->sample_times[i] = length * i / (half - 1);
		component->sample_times[half + i] = first + (last - first) * (i + 0.5) / half;
	}
	rp_sort(component->sample_times, RP_SAMPLE_TIMES, sizeof(double), compare_times, NULL);
}

static double *
bound_at(const struct rp_clock_component *component, uint32_t clock, enum rp_message_side side,
         int sample)
{
	struct rp_offset_bounds *bounds = &component->bounds[clock];

	return side == RP_SENDER ? &bounds->most[sample] : &bounds->least[sample];
}

static void
follow_pairs(struct rp_clock_component *component, struct search *search, uint32_t clock,
             enum rp_message_side side, int sample)
{
	const rp_clock_pair_list *list = &component->pairs->of[side][clock];
	double at = component->sample_times[sample],
	       reading = at + *bound_at(component, clock, side, sample);

	for (size_t i = 0; i < list->n; i++) {
		uint32_t other = list->v[i]->clock[!side];
		struct rp_offset_bounds *bounds = &component->bounds[other];
		double *old = bound_at(component, other, side, sample), bound;

		if (component->component_of[other] != component->component_of[clock] ||
		    other == component->members[0])
			continue;
		bound = rp_clock_pair_bound(list->v[i], side, reading, component->drift) - at;
		if (side == RP_SENDER ? bound >= *old : bound <= *old)
			continue;
		*old = bound;
		if (!bounds->queued && bounds->visits++ < MAX_VISITS) {
			bounds->queued = true;
			enqueue(search, other);
		}
	}
}

/* Bellman-Ford: follows the pairs forward from SIDE for upper bounds, backward for lower bounds. */
static void
find_bound(struct rp_clock_component *component, struct search *search, enum rp_message_side side,
           int sample)
{
	for (size_t i = 0; i < component->count; i++) {
		*bound_at(component, component->members[i], side, sample) = !i ? 0
		                                                            : side == RP_SENDER
		                                                                ? INFINITY
		                                                                : -INFINITY;
		component->bounds[component->members[i]].visits = 0;
	}
	enqueue(search, component->members[0]);
	while (search->head != search->tail) {
		uint32_t clock = search->ring[search->head];

		search->head = after(search, search->head);
		component->bounds[clock].queued = false;
		follow_pairs(component, search, clock, side, sample);
	}
}

/*
 * The width of the widest band with this SKEW that fits between the bounds; negative if not even a
 * line fits. Sets *MIDDLE to its middle.
 */
static double
slack_for(const struct rp_clock_component *component, uint32_t clock, double skew, double *middle)
{
	const struct rp_offset_bounds *bounds = &component->bounds[clock];
	double least = -INFINITY, most = INFINITY;

	for (int sample = 0; sample < RP_SAMPLE_TIMES; sample++) {
		least =
		    RP_MAX(least, bounds->least[sample] - skew * component->sample_times[sample]);
		most = RP_MIN(most, bounds->most[sample] - skew * component->sample_times[sample]);
	}
	*middle = (least + most) / 2;
	return most - least;
}

/* The slack is a concave function of the skew. */
static double
best_skew(const struct rp_clock_component *component, uint32_t clock)
{
	double low = -component->drift, high = component->drift, middle;

	for (int step = 0; step < SEARCH_STEPS; step++) {
		double third = (high - low) / 3;

		if (slack_for(component, clock, low + third, &middle) <
		    slack_for(component, clock, high - third, &middle))
			low += third;
		else
			high -= third;
	}
	return (low + high) / 2;
}

/* Returns the slack of the narrowest bounds. */
static double
find_bounds(struct rp_clock_component *component, double drift)
{
	struct search search = {rp_alloc(component->count + 1, sizeof(uint32_t)), 0, 0,
	                        component->count + 1};
	double narrowest = INFINITY, middle;

	component->drift = drift;
	component->drifts = false;
	for (int sample = 0; sample < RP_SAMPLE_TIMES; sample++) {
		find_bound(component, &search, RP_SENDER, sample);
		find_bound(component, &search, RP_RECEIVER, sample);
	}
	for (size_t i = 1; i < component->count; i++) {
		uint32_t clock = component->members[i];
		double skew = component->bounds[clock].skew = best_skew(component, clock);

		narrowest = fmin(narrowest, slack_for(component, clock, skew, &middle));
		component->drifts |= slack_for(component, clock, 0, &middle) < 0;
	}
	component->slack = narrowest;
	component->steady = narrowest > -2;
	free(search.ring);
	return narrowest;
}

void
rp_offset_bounds_find(struct rp_clock_component *component, double length)
{
	double slack;

	choose_sample_times(component, length);
	slack = find_bounds(component, USUAL_DRIFT);
	if (!component->steady && find_bounds(component, MAX_DRIFT) < slack / 2)
		find_bounds(component, USUAL_DRIFT);
}

struct rp_clock_line
rp_offset_bounds_middle(const struct rp_clock_component *component, uint32_t clock)
{
	struct rp_clock_line line = {0, component->drifts ? component->bounds[clock].skew : 0};

	slack_for(component, clock, line.skew, &line.offset);
	return line;
}

/* The same at a reading AT beyond the sample times, where the extreme lines cross the bounds. */
static double
error_beyond(const struct rp_clock_component *component, const struct rp_offset_bounds *bounds,
             struct rp_clock_line line, double at)
{
	double least = -INFINITY, most = INFINITY, guess = line.offset + line.skew * at;

	for (int near = 0; near < RP_SAMPLE_TIMES; near++) {
		double way = fabs(at - component->sample_times[near]), rise = component->drift,
		       fall = component->drift;

		for (int far = 0; far < RP_SAMPLE_TIMES; far++) {
			double base = fabs(at - component->sample_times[far]) - way;

			if (base < 1)
				continue;
			rise = RP_MIN(rise, (bounds->most[near] - bounds->least[far]) / base);
			fall = RP_MIN(fall, (bounds->most[far] - bounds->least[near]) / base);
		}
		most = RP_MIN(most, bounds->most[near] + rise * way);
		least = RP_MAX(least, bounds->least[near] - fall * way);
	}
	return fmax(fabs(most - guess), fabs(least - guess));
}

double
rp_offset_bounds_error(const struct rp_clock_component *component, uint32_t clock,
                       struct rp_clock_line line, double from, double to)
{
	const struct rp_offset_bounds *bounds = &component->bounds[clock];
	double error = 0;

	if (component->steady)
		return fmax(
		    error_beyond(component, bounds, line, fmin(from, component->sample_times[0])),
		    error_beyond(component, bounds, line,
		                 fmax(to, component->sample_times[RP_SAMPLE_TIMES - 1])));
	for (int sample = 0; sample < RP_SAMPLE_TIMES; sample++) {
		double guess = line.offset + line.skew * component->sample_times[sample];

		error = fmax(error, fmax(fabs(bounds->most[sample] - guess),
		                         fabs(bounds->least[sample] - guess)));
	}
	return error;
}
