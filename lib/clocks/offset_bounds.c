#include <math.h>

#include "clocks/offset_bounds.h"

/* NTP slews a clock by at most half of the first. The second is tried when that does not fit. */
#define USUAL_DRIFT 1e-3
#define WILD_DRIFT 0.1

/* Links that contradict each other would be followed for ever. Stopping early only widens walls. */
enum { MOST_VISITS = 8, SEARCH_STEPS = 90 };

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
compare_gates(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(*(const double *)a, *(const double *)b);
}

/* Half of them span the reference's life, and half the part where it has links. */
static void
place_gates(struct rp_clock_group *group, double length)
{
	const int half = RP_GATES / 2;
	double first = length, last = 0;

	for (int side = RP_SENDER; side <= RP_RECEIVER; side++) {
		const rp_clock_pair_list *list = &group->links->of[side][group->members[0]];

		for (size_t i = 0; i < list->n; i++) {
			first = fmin(first, list->v[i]->hull.v[0].of[side]);
			last = fmax(last, list->v[i]->hull.v[list->v[i]->hull.n - 1].of[side]);
		}
	}
	for (int i = 0; i < half; i++) {
		group->gates[i] = length * i / (half - 1);
		group->gates[half + i] = first + (last - first) * (i + 0.5) / half;
	}
	rp_sort(group->gates, RP_GATES, sizeof(double), compare_gates, NULL);
}

static double *
wall(const struct rp_clock_group *group, uint32_t clock, enum rp_message_side side, int gate)
{
	struct rp_offset_bounds *corridor = &group->corridors[clock];

	return side == RP_SENDER ? &corridor->most[gate] : &corridor->least[gate];
}

static void
follow_links(struct rp_clock_group *group, struct search *search, uint32_t clock,
             enum rp_message_side side, int gate)
{
	const rp_clock_pair_list *list = &group->links->of[side][clock];
	double at = group->gates[gate], reading = at + *wall(group, clock, side, gate);

	for (size_t i = 0; i < list->n; i++) {
		uint32_t other = list->v[i]->clock[!side];
		struct rp_offset_bounds *corridor = &group->corridors[other];
		double *old = wall(group, other, side, gate), bound;

		if (group->group_of[other] != group->group_of[clock] || other == group->members[0])
			continue;
		bound = rp_clock_pair_bound(list->v[i], side, reading, group->drift) - at;
		if (side == RP_SENDER ? bound >= *old : bound <= *old)
			continue;
		*old = bound;
		if (!corridor->queued && corridor->visits++ < MOST_VISITS) {
			corridor->queued = true;
			enqueue(search, other);
		}
	}
}

/* Bellman and Ford's search: along the links from SIDE for the most, against them for the least. */
static void
find_wall(struct rp_clock_group *group, struct search *search, enum rp_message_side side, int gate)
{
	for (size_t i = 0; i < group->count; i++) {
		*wall(group, group->members[i], side, gate) = !i                  ? 0
		                                              : side == RP_SENDER ? INFINITY
		                                                                  : -INFINITY;
		group->corridors[group->members[i]].visits = 0;
	}
	enqueue(search, group->members[0]);
	while (search->head != search->tail) {
		uint32_t clock = search->ring[search->head];

		search->head = after(search, search->head);
		group->corridors[clock].queued = false;
		follow_links(group, search, clock, side, gate);
	}
}

/* How wide a band with that GAIN fits; negative if not even a line does. Sets its MIDDLE. */
static double
room_for(const struct rp_clock_group *group, uint32_t clock, double gain, double *middle)
{
	const struct rp_offset_bounds *corridor = &group->corridors[clock];
	double least = -INFINITY, most = INFINITY;

	for (int gate = 0; gate < RP_GATES; gate++) {
		least = RP_MAX(least, corridor->least[gate] - gain * group->gates[gate]);
		most = RP_MIN(most, corridor->most[gate] - gain * group->gates[gate]);
	}
	*middle = (least + most) / 2;
	return most - least;
}

/* The room is a concave function of the gain. */
static double
best_gain(const struct rp_clock_group *group, uint32_t clock)
{
	double low = -group->drift, high = group->drift, middle;

	for (int step = 0; step < SEARCH_STEPS; step++) {
		double third = (high - low) / 3;

		if (room_for(group, clock, low + third, &middle) <
		    room_for(group, clock, high - third, &middle))
			low += third;
		else
			high -= third;
	}
	return (low + high) / 2;
}

/* Returns the room in the narrowest corridor. */
static double
find_walls(struct rp_clock_group *group, double drift)
{
	struct search search = {rp_alloc(group->count + 1, sizeof(uint32_t)), 0, 0,
	                        group->count + 1};
	double narrowest = INFINITY, middle;

	group->drift = drift;
	group->drifts = false;
	for (int gate = 0; gate < RP_GATES; gate++) {
		find_wall(group, &search, RP_SENDER, gate);
		find_wall(group, &search, RP_RECEIVER, gate);
	}
	for (size_t i = 1; i < group->count; i++) {
		uint32_t clock = group->members[i];
		double gain = group->corridors[clock].gain = best_gain(group, clock);

		narrowest = fmin(narrowest, room_for(group, clock, gain, &middle));
		group->drifts |= room_for(group, clock, 0, &middle) < 0;
	}
	group->room = narrowest;
	group->steady = narrowest > -2;
	free(search.ring);
	return narrowest;
}

void
rp_offset_bounds_find(struct rp_clock_group *group, double length)
{
	double room;

	place_gates(group, length);
	room = find_walls(group, USUAL_DRIFT);
	if (!group->steady && find_walls(group, WILD_DRIFT) < room / 2)
		find_walls(group, USUAL_DRIFT);
}

struct rp_drift
rp_offset_bounds_middle(const struct rp_clock_group *group, uint32_t clock)
{
	struct rp_drift line = {0, group->drifts ? group->corridors[clock].gain : 0};

	room_for(group, clock, line.gain, &line.ahead);
	return line;
}

/* The same at a reading AT beyond the gates, where the extreme lines cross the corridor. */
static double
error_beyond(const struct rp_clock_group *group, const struct rp_offset_bounds *corridor,
             struct rp_drift line, double at)
{
	double least = -INFINITY, most = INFINITY, guess = line.ahead + line.gain * at;

	for (int near = 0; near < RP_GATES; near++) {
		double way = fabs(at - group->gates[near]), rise = group->drift,
		       fall = group->drift;

		for (int far = 0; far < RP_GATES; far++) {
			double base = fabs(at - group->gates[far]) - way;

			if (base < 1)
				continue;
			rise = RP_MIN(rise, (corridor->most[near] - corridor->least[far]) / base);
			fall = RP_MIN(fall, (corridor->most[far] - corridor->least[near]) / base);
		}
		most = RP_MIN(most, corridor->most[near] + rise * way);
		least = RP_MAX(least, corridor->least[near] - fall * way);
	}
	return fmax(fabs(most - guess), fabs(least - guess));
}

double
rp_offset_bounds_error(const struct rp_clock_group *group, uint32_t clock, struct rp_drift line,
                       double from, double to)
{
	const struct rp_offset_bounds *corridor = &group->corridors[clock];
	double error = 0;

	if (group->steady)
		return fmax(
		    error_beyond(group, corridor, line, fmin(from, group->gates[0])),
		    error_beyond(group, corridor, line, fmax(to, group->gates[RP_GATES - 1])));
	for (int gate = 0; gate < RP_GATES; gate++) {
		double guess = line.ahead + line.gain * group->gates[gate];

		error = fmax(error, fmax(fabs(corridor->most[gate] - guess),
		                         fabs(corridor->least[gate] - guess)));
	}
	return error;
}
