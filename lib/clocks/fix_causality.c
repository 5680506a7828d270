/*
 * "The cause comes before the effect" is a linear inequality in four knots. Correcting each
 * violated inequality in turn, with a small overshoot, reaches a solution if there is one. A sweep
 * visits only the inequalities known to be tight. A pass over all of them then finds more, or shows
 * that all hold.
 */
#include <math.h>

#include "clocks/fix_causality.h"

enum {
	MAX_PASSES = 24,
	MAX_TIGHT = 1 << 19,
	MAX_CALLS = 1 << 18,
	MIN_SWEEPS = 40,
	MAX_SWEEPS = 1000,
	SWEPT = 1 << 22, /* inequalities without progress before giving up, within those two */
	MAX_PIECES = 4096,
	MAX_KNOTS = 1 << 22,
};

#define NEVER ((rp_sum)1 << 100)

struct inequality {
	struct rp_clock_map *clock[2];
	int64_t time[2];
};

/* The time at which a rank leaves a collective, or the negated time at which it enters. */
struct moment {
	rp_sum time;
	const struct rp_message_end *call;
};

typedef RP_ARRAY(struct moment) moments;

struct fixer {
	rp_clock_maps *maps;
	const struct rp_clock_map *reference;
	RP_ARRAY(struct inequality) tight;
	rp_message_ends calls; /* of tight collectives, which have these counts */
	RP_ARRAY(size_t) counts;
	moments entries, exits;
	uint64_t failures;
	double squares; /* of how far those are off */
	double margin;
	bool moves;
};

static void
project(const struct fixer *self, const struct inequality *order, double excess)
{
	double *knots[2], weights[2], norm = 0;

	for (int side = RP_SENDER; side <= RP_RECEIVER; side++) {
		knots[side] =
		    rp_clock_map_knot(order->clock[side], order->time[side], &weights[side]);
		if (order->clock[side] != self->reference)
			norm += 1 - 2 * weights[side] * (1 - weights[side]);
	}
	for (int side = RP_SENDER; side <= RP_RECEIVER; side++) {
		double step = (side == RP_SENDER ? -1 : 1) * (excess + self->margin) / norm;

		if (order->clock[side] == self->reference)
			continue;
		knots[side][0] += step * (1 - weights[side]);
		knots[side][1] += step * weights[side];
	}
}

static inline bool
holds(struct fixer *self, const struct inequality *order)
{
	rp_sum excess = rp_clock_map_apply(order->clock[RP_SENDER], order->time[RP_SENDER]) -
	                rp_clock_map_apply(order->clock[RP_RECEIVER], order->time[RP_RECEIVER]);

	if (excess <= 0)
		return true;
	self->failures++;
	self->squares += (double)excess * (double)excess;
	if (self->moves)
		project(self, order, (double)excess);
	return false;
}

static void
check_pair(struct fixer *self, const struct rp_message_end *cause,
           const struct rp_message_end *effect, bool keep)
{
	struct inequality order;

	if (!cause || !effect || cause->rank == effect->rank)
		return;
	order = (struct inequality){{rp_clock_map_find(self->maps, cause->rank),
	                             rp_clock_map_find(self->maps, effect->rank)},
	                            {cause->start, effect->end}};
	if (!holds(self, &order) && keep && self->tight.n < MAX_TIGHT)
		*RP_PUSH(self->tight) = order;
}

static int
compare_moments(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct moment *)a)->time, ((const struct moment *)b)->time);
}

/* Keeps those MOMENTS that are before BAR, the earliest first. */
static void
keep_before(moments *list, rp_sum bar)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->n; i++)
		if (list->v[i].time < bar)
			list->v[kept++] = list->v[i];
	list->n = kept;
	rp_sort(list->v, list->n, sizeof(*list->v), compare_moments, NULL);
}

/* Many ranks may be off at once, so the latest entries are paired with the earliest exits. */
static void
check_calls(struct fixer *self, const struct rp_message_end *calls, size_t count, bool keep)
{
	moments *entries = &self->entries, *exits = &self->exits;
	rp_sum latest = -NEVER, earliest = NEVER;

	entries->n = exits->n = 0;
	for (const struct rp_message_end *call = calls; call < calls + count; call++) {
		const struct rp_clock_map *map = rp_clock_map_find(self->maps, call->rank);
		rp_sum start = rp_clock_map_apply(map, call->start),
		       end = rp_clock_map_apply(map, call->end);

		if (call->is_source) {
			*RP_PUSH(*entries) = (struct moment){-start, call};
			latest = RP_MAX(latest, start);
		}
		if (call->is_sink) {
			*RP_PUSH(*exits) = (struct moment){end, call};
			earliest = RP_MIN(earliest, end);
		}
	}
	keep_before(entries, -earliest);
	keep_before(exits, latest);
	if (!entries->n || !exits->n)
		return;
	for (size_t i = 0; self->moves && i < RP_MAX(entries->n, exits->n); i++)
		check_pair(self, entries->v[i % entries->n].call, exits->v[i % exits->n].call,
		           keep);
	if (!self->moves)
		self->failures += exits->n;
}

static void
check_message(void *self, const struct rp_message_end *send, const struct rp_message_end *receive)
{
	check_pair(self, send, receive, true);
}

/*
 * Keeps all calls of a violated collective while there is room, since other pairs of its ranks are
 * likely to fail next.
 */
static void
check_collective(void *context, const struct rp_message_end *calls, size_t count)
{
	struct fixer *self = context;
	bool whole = self->calls.n + count <= MAX_CALLS;
	uint64_t failures = self->failures;

	check_calls(self, calls, count, !whole);
	if (!whole || self->failures == failures)
		return;
	*RP_PUSH(self->counts) = count;
	for (size_t i = 0; i < count; i++)
		*RP_PUSH(self->calls) = calls[i];
}

static void
check_tight(struct fixer *self)
{
	self->failures = 0;
	self->squares = 0;
	for (size_t i = 0; i < self->tight.n; i++)
		holds(self, &self->tight.v[i]);
	for (size_t i = 0, at = 0; i < self->counts.n; at += self->counts.v[i++])
		check_calls(self, &self->calls.v[at], self->counts.v[i], false);
}

static bool
check_all(struct fixer *self, struct rp_matcher *matcher)
{
	self->failures = 0;
	return rp_matcher_visit(matcher,
	                        &(struct rp_match_visitor){check_message, check_collective, self});
}

/* Moves each knot further by a SHARE of its last move. BEFORE has the knots' previous values. */
static void
add_momentum(rp_clock_maps *maps, double *before, double share)
{
	for (struct rp_clock_map *map = maps->v; map < maps->v + maps->n; map++)
		for (double *knot = map->knots; knot <= map->knots + map->pieces; knot++) {
			double move = *knot - *before;

			*before++ = *knot;
			*knot += share * move;
		}
}

/*
 * Returns whether all tight inequalities now hold. In a ring of N ranks a correction needs about N
 * squared sweeps to spread; Nesterov's momentum reduces that to N.
 */
static bool
sweep(struct fixer *self)
{
	size_t max_idle =
	    RP_MIN(RP_MAX(SWEPT / (self->tight.n + self->calls.n + 1), MIN_SWEEPS), MAX_SWEEPS);
	double *before =
	    rp_alloc(self->maps->n, (size_t)(self->maps->v->pieces + 1) * sizeof(double));
	double best = INFINITY, least = INFINITY;

	for (size_t idle = 0, run = 0; idle < max_idle; idle++, run++) {
		add_momentum(self->maps, before,
		             run > 1 ? (double)(run - 1) / (double)(run + 2) : 0);
		check_tight(self);
		if (!self->failures)
			break;
		if (self->squares < best / 2)
			best = self->squares, idle = 0;
		if (self->squares > 2 * least)
			least = INFINITY, run = 0;
		least = fmin(least, self->squares);
	}
	free(before);
	return !self->failures;
}

static int64_t
time_at(const struct rp_clock_map *map, double age)
{
	return (int64_t)RP_MIN(map->first + (rp_sum)age, map->last);
}

static void
add_hulls(struct fixer *self, const struct rp_clock_pairs *pairs)
{
	for (size_t i = 0; i < rp_table_count(pairs->all) && self->tight.n < MAX_TIGHT / 2; i++) {
		const struct rp_clock_pair *pair = rp_table_at(pairs->all, i);
		struct rp_clock_map *from = &self->maps->v[pair->clock[RP_SENDER]],
		                    *to = &self->maps->v[pair->clock[RP_RECEIVER]];

		for (size_t j = 0; j < pair->hull.n; j++)
			*RP_PUSH(self->tight) =
			    (struct inequality){{from, to},
			                        {time_at(from, pair->hull.v[j].of[RP_SENDER]),
			                         time_at(to, pair->hull.v[j].of[RP_RECEIVER])}};
	}
}

/* Resets each map to the straight line between its two ENDS, divided into PIECES. */
static void
straighten(rp_clock_maps *maps, const double *ends, int pieces)
{
	for (size_t i = 0; i < maps->n; i++, ends += 2) {
		struct rp_clock_map *map = &maps->v[i];

		map->pieces = pieces;
		map->knots = rp_resize(map->knots, (size_t)pieces + 1, sizeof(double));
		for (int knot = 0; knot <= pieces; knot++)
			map->knots[knot] = ends[0] + (ends[1] - ends[0]) * knot / pieces;
	}
}

/* No clock may be made to run at less than half its speed, let alone backwards. */
static bool
all_run_forward(const rp_clock_maps *maps)
{
	for (const struct rp_clock_map *map = maps->v; map < maps->v + maps->n; map++)
		for (int knot = 0; knot < map->pieces; knot++)
			if (map->knots[knot] - map->knots[knot + 1] >
			    rp_clock_map_age(map, map->last) / map->pieces / 2)
				return false;
	return true;
}

static bool
solve(struct fixer *self, struct rp_matcher *matcher)
{
	for (int pass = 0; pass < MAX_PASSES && sweep(self) && check_all(self, matcher); pass++)
		if (!self->failures)
			return all_run_forward(self->maps);
	return false;
}

/* Moves all straight maps alike, so that REFERENCE is not corrected. */
static void
rebase(rp_clock_maps *maps, const struct rp_clock_map *reference)
{
	double offset = reference->knots[0];
	double skew =
	    (reference->knots[1] - offset) /
	    fmax(rp_clock_map_age(reference, reference->last) + reference->knots[1] - offset, 1);
	rp_sum origin = rp_clock_map_apply(reference, reference->first);

	for (struct rp_clock_map *map = maps->v; map < maps->v + maps->n; map++) {
		double from = (double)(rp_clock_map_apply(map, map->first) - origin);
		double to = (double)(rp_clock_map_apply(map, map->last) - origin);

		map->knots[0] = map == reference ? 0 : map->knots[0] - offset - skew * from;
		map->knots[1] = map == reference ? 0 : map->knots[1] - offset - skew * to;
	}
}

/* It is much quicker to move the reference than all the others, so at first that is allowed. */
static bool
solve_straight(struct fixer *self, const struct rp_clock_map *reference, struct rp_matcher *matcher)
{
	bool solved = solve(self, matcher);

	self->reference = reference;
	if (!solved || (reference->knots[0] == 0 && reference->knots[1] == 0))
		return solved;
	rebase(self->maps, reference);
	return solve(self, matcher);
}

bool
rp_fix_causality(rp_clock_maps *maps, const struct rp_clock_map *reference, double margin,
                 const struct rp_clock_pairs *pairs, struct rp_matcher *matcher, uint64_t *left)
{
	struct fixer self = {.maps = maps, .margin = margin, .moves = true};
	double *ends = rp_alloc(2 * maps->n + 1, sizeof(*ends));
	bool solved, ok = true;

	for (size_t i = 0; i < maps->n; i++)
		memcpy(&ends[2 * i], maps->v[i].knots, 2 * sizeof(*ends));
	add_hulls(&self, pairs);
	solved = solve_straight(&self, reference, matcher);
	for (int pieces = 4;
	     !solved && pieces <= MAX_PIECES && (size_t)pieces * maps->n <= MAX_KNOTS;
	     pieces *= 4) {
		straighten(maps, ends, pieces);
		solved = solve(&self, matcher);
	}
	if (!solved) {
		straighten(maps, ends, 1);
		self.moves = false;
		ok = check_all(&self, matcher);
	}
	*left = self.failures;
	free(self.tight.v);
	free(self.calls.v);
	free(self.counts.v);
	free(self.entries.v);
	free(self.exits.v);
	free(ends);
	return ok;
}
