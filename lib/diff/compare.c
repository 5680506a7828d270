/* Judges the paths from the leaves up, each for the change that those below it do not explain. */
#include <math.h>

#include "calltree/frame_names.h"
#include "diff/compare.h"
#include "diff/sampling_noise.h"
#include "diff/wait_attribution.h"
#include "diff/wilcoxon.h"

enum direction { UP, DOWN, DIRECTIONS };

struct node {
	bool judged[RP_OWN + 1];
	double moved[RP_PRESENCES]; /* the cost of the children that appeared, or vanished */

	/* Of the paths below: */
	double explained[DIRECTIONS];
	struct rp_before_after apart; /* those with limits of their own */
	bool has_uncertain;
};

struct judge {
	struct rp_comparison *result;
	const struct rp_runs *runs;
	const struct rp_limits *limits;
	struct rp_repeated_runs *repeats;
	struct node *nodes;
	uint32_t size;
};

/* Did this figure of a path move in this direction, by more than the discount? */
struct claim {
	enum rp_measure figure;
	enum direction direction;
	double discount;
};

static uint32_t
parent_of(const struct judge *self, uint32_t node)
{
	return rp_tree_parent(self->runs->paths, node);
}

static double
toward(enum direction direction, struct rp_before_after values)
{
	return direction == UP ? rp_growth(values) : -rp_growth(values);
}

static double
floor_of(const struct judge *self, uint32_t node)
{
	return rp_limit_of(self->limits, node)->floor / 100 * self->result->length.was;
}

static bool
exceeds(const struct judge *self, uint32_t node, double change, double was)
{
	return rp_limit_is_reached(rp_limit_of(self->limits, node), change, was,
	                           self->result->length.was);
}

static enum rp_presence
presence_of(const struct rp_runs *runs, uint32_t node)
{
	size_t have[RP_SIDES] = {0};

	for (size_t i = 0; i < runs->all.n; i++)
		have[i >= runs->count[RP_BASE]] += rp_run_cost(&runs->all.v[i], node)->present;
	if (!have[RP_BASE] && 2 * have[RP_NEW] >= runs->count[RP_NEW])
		return RP_APPEARED;
	return !have[RP_NEW] && 2 * have[RP_BASE] >= runs->count[RP_BASE] ? RP_VANISHED
	                                                                  : RP_IN_BOTH;
}

static void
describe(struct judge *self, uint32_t index)
{
	struct rp_change *change = &self->result->changes[index];
	struct rp_change *parent = &self->result->changes[parent_of(self, index)];

	*change = (struct rp_change){
	    .node = index,
	    .total = rp_repeated_runs_figure(self->repeats, index, RP_TOTAL, RP_BY_RUN),
	    .own = rp_repeated_runs_figure(self->repeats, index, RP_OWN, RP_BY_RUN),
	    .presence = presence_of(self->runs, index),
	    .blame = rp_limit_of(self->limits, index)->ignore ? RP_IGNORED : RP_UNBLAMED,
	    .figure = self->runs->is_count ? RP_OWN : RP_TOTAL};
	change->shown = self->runs->is_count ? change->own : change->total;
	for (size_t i = 0; i < self->runs->all.n; i++)
		change->lacks_own |= rp_run_cost(&self->runs->all.v[i], index)->lacks_own;
	if (index == RP_ROOT)
		return;
	change->in_mpi = parent->in_mpi ||
	                 rp_frame_is_mpi(rp_frame_split(rp_tree_frame(self->runs->paths, index)));
	parent->has_children = true;
	self->nodes[parent->node].moved[change->presence] += fabs(rp_growth(change->total));
}

/* An MPI call is judged as a whole, and so is a path that only one side has. */
static void
choose_figures(struct judge *self, uint32_t index)
{
	const struct rp_change *change = &self->result->changes[index],
	                       *above = &self->result->changes[parent_of(self, index)];
	struct node *node = &self->nodes[index];
	bool is_part = above->in_mpi || above->presence != RP_IN_BOTH;

	if (change->blame == RP_IGNORED)
		return;
	if (self->runs->is_count) {
		node->judged[RP_OWN] = change->own.was || change->own.now;
	} else if (!is_part || rp_limit_starts_at(self->limits, index)) {
		node->judged[RP_TOTAL] = true;
		node->judged[RP_OWN] = change->has_children && !change->in_mpi &&
		                       !change->lacks_own && change->presence == RP_IN_BOTH;
	}
}

/* Values that all lie within the floor need no test. This ignores which side a run is on. */
static bool
needs_test(const struct judge *self, uint32_t node, const double *series)
{
	double least = series[0], most = series[0];

	for (size_t i = 1; i < self->runs->all.n; i++) {
		least = fmin(least, series[i]);
		most = fmax(most, series[i]);
	}
	return most > least && most - least >= floor_of(self, node) * (1 - RP_ROUNDING);
}

static bool
is_significant(const struct rp_comparison *result, double p)
{
	return p * (double)RP_MAX(result->tests, 1) <= result->alpha * (1 + RP_ROUNDING);
}

static void
plan_tests(struct judge *self)
{
	struct rp_comparison *result = self->result;
	const size_t *count = self->runs->count;

	for (uint32_t node = 0; node < self->size; node++)
		for (int figure = RP_TOTAL; figure <= RP_OWN; figure++)
			for (int view = 0; view < rp_repeated_runs_views(self->repeats); view++)
				result->tests += self->nodes[node].judged[figure] &&
				                 needs_test(self, node,
				                            rp_repeated_runs_series(
				                                self->repeats, node, figure, view));
	result->tested = self->runs->all.n > RP_SIDES &&
	                 is_significant(result, rp_wilcoxon_least(count[RP_BASE], count[RP_NEW]));
	for (result->runs_needed = 2;
	     !is_significant(result, rp_wilcoxon_least(result->runs_needed, result->runs_needed));)
		result->runs_needed++;
}

static bool
is_past_limits(const struct judge *self, uint32_t node, struct claim claim,
               struct rp_before_after values)
{
	struct rp_before_after apart =
	    claim.figure == RP_TOTAL ? self->nodes[node].apart : (struct rp_before_after){0};
	double change = toward(claim.direction, values);

	return exceeds(self, node, change, values.was) &&
	       exceeds(self, node, change - toward(claim.direction, apart) - claim.discount,
	               values.was - apart.was);
}

static double
test(const struct judge *self, uint32_t node, struct claim claim, enum rp_view view)
{
	const double *series = rp_repeated_runs_series(self->repeats, node, claim.figure, view);

	return needs_test(self, node, series)
	           ? rp_wilcoxon(series, self->runs->count[RP_BASE], self->runs->count[RP_NEW],
	                         claim.direction == UP)
	           : 1;
}

static void
blame(struct rp_change *change, enum rp_blame blame, enum rp_measure figure,
      struct rp_before_after values, double p)
{
	change->blame = blame;
	change->figure = figure;
	change->shown = values;
	change->p = p;
	*(figure == RP_OWN ? &change->own : &change->total) = values;
}

/* Returns whether the claim holds. If it is only not significant, the path becomes uncertain. */
static bool
try_claim(struct judge *self, struct rp_change *change, struct claim claim)
{
	struct node *node = &self->nodes[change->node];

	for (int view = 0;
	     view < rp_repeated_runs_views(self->repeats) && node->judged[claim.figure]; view++) {
		struct rp_before_after values =
		    rp_repeated_runs_figure(self->repeats, change->node, claim.figure, view);
		double p,
		    noise = rp_sampling_noise(self->result, change->node, claim.figure, values);

		/* A rank that merely became the slowest more often is no change of the maximum. */
		if (toward(claim.direction, values) <= 0)
			return false;
		if (!is_past_limits(self, change->node, claim, values) ||
		    (noise &&
		     toward(claim.direction, values) - claim.discount < RP_NEAR_NOISE * noise))
			continue;
		p = self->result->tested ? test(self, change->node, claim, view) : 0;
		if (is_significant(self->result, p) &&
		    (!noise ||
		     toward(claim.direction, values) - claim.discount >= RP_BEYOND_NOISE * noise)) {
			blame(change, claim.direction == UP ? RP_WORSE : RP_BETTER, claim.figure,
			      values, p);
			return true;
		}
		if (claim.direction == UP && !node->has_uncertain)
			blame(change, RP_UNCERTAIN, claim.figure, values, p);
		node->has_uncertain |= claim.direction == UP;
	}
	return false;
}

/* Whether the paths that came or went under PARENT are only cost that was there by another name. */
static bool
is_renamed(const struct judge *self, const struct rp_change *change)
{
	const struct rp_change *parent = &self->result->changes[parent_of(self, change->node)];
	const double *moved = self->nodes[parent->node].moved;
	bool came = change->presence == RP_APPEARED;
	double offset = moved[came ? RP_VANISHED : RP_APPEARED] +
	                (parent->lacks_own ? 0 : fmax(toward(came ? DOWN : UP, parent->own), 0));

	return change->presence != RP_IN_BOTH && !self->runs->is_count &&
	       !exceeds(self, change->node, moved[change->presence] - offset, offset);
}

/* Cost that moved between a path and a child that came or went, as by inlining, is no change. */
static void
judge_path(struct judge *self, struct rp_change *change)
{
	const struct node *node = &self->nodes[change->node];

	for (enum direction way = UP; way < DIRECTIONS && !is_renamed(self, change); way++) {
		double handed =
		    self->runs->is_count ? 0 : node->moved[way == UP ? RP_VANISHED : RP_APPEARED];

		if (try_claim(self, change, (struct claim){RP_OWN, way, handed}) ||
		    try_claim(self, change, (struct claim){RP_TOTAL, way, node->explained[way]}))
			return;
	}
}

/* Changes that only the usual floor keeps from a verdict still add up in their callers. */
static bool
has_own_allowance(const struct judge *self, const struct rp_change *change)
{
	const struct rp_limit *limit = rp_limit_of(self->limits, change->node);

	return rp_limit_starts_at(self->limits, change->node) &&
	       (change->blame != RP_UNBLAMED || limit->floor > self->result->usual.floor ||
	        fabs(rp_growth(change->total)) < limit->threshold / 100 * change->total.was);
}

static void
report_to_parent(struct judge *self, const struct rp_change *change)
{
	struct node *node = &self->nodes[change->node],
	            *parent = &self->nodes[parent_of(self, change->node)];
	bool is_apart = has_own_allowance(self, change);
	struct rp_before_after apart = is_apart ? change->total : node->apart;
	enum direction way = change->blame == RP_WORSE ? UP : DOWN;

	if (change->blame == RP_WORSE || change->blame == RP_BETTER)
		node->explained[way] =
		    toward(way, change->shown) +
		    (change->figure == RP_OWN ? node->explained[way] : -toward(way, node->apart));
	parent->apart.was += apart.was;
	parent->apart.now += apart.now;
	parent->has_uncertain |= node->has_uncertain;
	for (way = UP; way < DIRECTIONS && !is_apart; way++)
		parent->explained[way] += node->explained[way];
}

/* Rows start in the order of their paths, which breaks ties. */
static int
compare_rows(const void *a, const void *b, void *context)
{
	const struct rp_change *x = *(const struct rp_change *const *)a,
	                       *y = *(const struct rp_change *const *)b;
	const uint32_t *position = context;
	double size = fabs(rp_growth(x->shown)), other = fabs(rp_growth(y->shown));

	if (x->blame != y->blame)
		return RP_COMPARE(x->blame, y->blame);
	if (x->follows != y->follows)
		return RP_COMPARE(x->follows, y->follows);
	return size != other ? RP_COMPARE(other, size)
	                     : RP_COMPARE(position[x->node], position[y->node]);
}

static void
list_rows(struct judge *self)
{
	struct rp_comparison *result = self->result;
	uint32_t *position = rp_alloc(self->size, sizeof(*position));

	for (uint32_t i = 0; i < self->size; i++) {
		const struct rp_change *change = &result->changes[result->steps[i].node];
		const bool *judged = self->nodes[change->node].judged;

		position[change->node] = i;
		result->regressions += change->blame == RP_WORSE || change->blame == RP_WAITING;
		if (change->blame == RP_IGNORED &&
		    (i == 0 || result->changes[parent_of(self, change->node)].blame != RP_IGNORED ||
		     rp_limit_starts_at(self->limits, change->node)))
			*RP_PUSH(result->ignored) = change;
		if (change->blame < RP_UNBLAMED ||
		    (change->presence != RP_IN_BOTH && judged[change->figure] &&
		     fabs(rp_growth(change->total)) >=
		         RP_BEYOND_NOISE *
		             rp_sampling_noise(result, change->node, RP_TOTAL, change->total)))
			*RP_PUSH(result->rows) = change;
	}
	rp_sort(result->rows.v, result->rows.n, sizeof(struct rp_change *), compare_rows, position);
	free(position);
}

static double
median_length(const struct rp_runs *runs, enum rp_run_side side)
{
	double *lengths = rp_alloc(runs->count[side], sizeof(*lengths)), median;

	for (size_t i = 0; i < runs->count[side]; i++)
		lengths[i] = rp_runs_of(runs, side)[i].length;
	median = rp_sort_to_median(lengths, runs->count[side]);
	free(lengths);
	return median;
}

void
rp_compare(struct rp_comparison *comparison, struct rp_limits *limits)
{
	const struct rp_runs *runs = comparison->runs;
	uint32_t size = rp_tree_size(runs->paths);
	struct judge self = {comparison,
	                     runs,
	                     limits,
	                     rp_repeated_runs_gather(runs),
	                     rp_alloc(size, sizeof(struct node)),
	                     size};

	rp_limits_apply(limits, runs->paths);
	comparison->length =
	    (struct rp_before_after){median_length(runs, RP_BASE), median_length(runs, RP_NEW), -1};
	comparison->changes = rp_alloc(size, sizeof(*comparison->changes));
	comparison->steps = rp_tree_walk(runs->paths, NULL, NULL);
	for (uint32_t i = 0; i < size; i++)
		describe(&self, comparison->steps[i].node);
	for (uint32_t node = 0; node < size; node++)
		choose_figures(&self, node);
	plan_tests(&self);
	for (uint32_t i = size; i-- > 0;) {
		judge_path(&self, &comparison->changes[comparison->steps[i].node]);
		if (i > 0)
			report_to_parent(&self, &comparison->changes[comparison->steps[i].node]);
	}
	if (runs->is_time)
		rp_find_waiting(comparison, self.repeats, limits);
	list_rows(&self);
	rp_repeated_runs_destroy(self.repeats);
	free(self.nodes);
}

void
rp_comparison_free(struct rp_comparison *comparison)
{
	free(comparison->changes);
	free(comparison->steps);
	free(comparison->rows.v);
	free(comparison->ignored.v);
}
