/* Gathers the figures of repeated runs: their medians, and the series for the Wilcoxon test. */
#include "diff/repeated_runs.h"
#include "diff/wilcoxon.h"

enum { TESTED_FIGURES = RP_OWN + 1 };

struct node {
	struct slowest_rank {
		struct rp_before_after values;
		double lead; /* of the rank whose series is kept */
	} slowest[TESTED_FIGURES];
	struct rp_before_after growth;
	uint32_t row; /* 1 + its place among the nodes of the ranks at hand, or 0 */
};

struct rp_repeated_runs {
	const struct rp_runs *runs;
	size_t count; /* of runs */
	struct node *nodes;
	double *series; /* by node, figure and run; only for RP_BY_RANK */
	double *scratch;
};

struct member {
	const struct rp_equal_ranks *class;
	size_t run;
};

/* The costs of one class of ranks in all runs. */
struct class_costs {
	struct rp_repeated_runs *repeats;
	struct member *members;
	RP_ARRAY(uint32_t) nodes;
	double *values; /* by row, figure and run */
};

/* Leaves each side sorted. */
static struct rp_before_after
medians(const struct rp_repeated_runs *self, double *series, int32_t rank)
{
	const size_t *count = self->runs->count;

	return (struct rp_before_after){rp_sort_to_median(series, count[RP_BASE]),
	                                rp_sort_to_median(series + count[RP_BASE], count[RP_NEW]),
	                                rank};
}

/* The sum of the upper half of a SERIES whose two sides are sorted. */
static double
upper_half(const struct rp_repeated_runs *self, const double *series)
{
	size_t middle = self->runs->count[RP_BASE], base = middle, new = self->count;
	double sum = 0;

	for (size_t left = (self->count + 1) / 2; left > 0; left--)
		sum += new == middle || (base > 0 && series[base - 1] > series[new - 1])
		           ? series[--base]
		           : series[--new];
	return sum;
}

static double *
series_of(const struct rp_repeated_runs *self, uint32_t node, enum rp_measure figure)
{
	return self->series + ((size_t)node * TESTED_FIGURES + figure) * self->count;
}

/*
 * The rank to test is chosen without regard to which side a run is on. That keeps the test exact,
 * with no correction for the number of ranks.
 */
static void
consider_rank(struct rp_repeated_runs *self, uint32_t node, enum rp_measure figure, double *series,
              int32_t rank)
{
	struct slowest_rank *best = &self->nodes[node].slowest[figure];
	struct rp_before_after values = medians(self, series, rank);
	double lead = upper_half(self, series);

	if (values.now > best->values.now || (!best->values.now && values.was > best->values.was))
		best->values.rank = rank;
	best->values.was = RP_MAX(best->values.was, values.was);
	best->values.now = RP_MAX(best->values.now, values.now);
	if (lead > best->lead) {
		best->lead = lead;
		memcpy(series_of(self, node, figure), series, self->count * sizeof(*series));
	}
}

static void
tabulate(struct class_costs *self, const struct member *member)
{
	struct rp_repeated_runs *repeats = self->repeats;
	const struct rp_rank_cost *rank_costs =
	    repeats->runs->all.v[member->run].rank_costs.v + member->class->first;
	size_t width = RP_FIGURES_OF_RANK * repeats->count;

	for (const struct rp_rank_cost *cost = rank_costs; cost < rank_costs + member->class->count;
	     cost++) {
		uint32_t *row = &repeats->nodes[cost->node].row;

		if (!*row) {
			memset(self->values + self->nodes.n * width, 0, width * sizeof(double));
			*RP_PUSH(self->nodes) = cost->node;
			*row = (uint32_t)self->nodes.n;
		}
		for (size_t figure = 0; figure < RP_FIGURES_OF_RANK; figure++)
			self->values[(*row - 1) * width + figure * repeats->count + member->run] =
			    cost->amount[figure];
	}
}

static void
add_class(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	struct class_costs *self = context;
	struct rp_repeated_runs *repeats = self->repeats;
	int32_t rank = ranks->v[0].first;

	self->nodes.n = 0;
	for (size_t i = 0; i < count; i++)
		tabulate(self, &self->members[members[i]]);
	for (size_t row = 0; row < self->nodes.n; row++) {
		struct node *node = &repeats->nodes[self->nodes.v[row]];
		double *values = self->values + row * RP_FIGURES_OF_RANK * repeats->count;
		struct rp_before_after work =
		    medians(repeats, values + RP_WORK * repeats->count, rank);

		if (work.now - work.was > node->growth.now - node->growth.was)
			node->growth = work;
		for (size_t figure = 0; figure < TESTED_FIGURES && repeats->series; figure++)
			consider_rank(repeats, self->nodes.v[row], figure,
			              values + figure * repeats->count, rank);
		node->row = 0;
	}
}

static void
add_ranks(struct rp_repeated_runs *self, size_t size)
{
	const struct rp_run *runs = self->runs->all.v;
	struct class_costs costs = {.repeats = self};
	const struct rp_rankset **sets;
	size_t count = 0;

	for (size_t run = 0; run < self->count; run++)
		count += runs[run].classes.n;
	sets = rp_alloc(count, sizeof(struct rp_rankset *));
	costs.members = rp_alloc(count, sizeof(*costs.members));
	costs.values = rp_alloc(size * RP_FIGURES_OF_RANK, self->count * sizeof(double));
	for (size_t run = 0, next = 0; run < self->count; run++)
		for (size_t i = 0; i < runs[run].classes.n; i++, next++) {
			costs.members[next] = (struct member){&runs[run].classes.v[i], run};
			sets[next] = &runs[run].classes.v[i].ranks;
		}
	rp_rankset_classes(sets, count, add_class, &costs);
	free(costs.nodes.v);
	free(costs.values);
	free(costs.members);
	free(sets);
}

struct rp_repeated_runs *
rp_repeated_runs_gather(const struct rp_runs *runs)
{
	struct rp_repeated_runs *self = rp_alloc(1, sizeof(*self));
	size_t size = rp_tree_size(runs->paths);

	*self = (struct rp_repeated_runs){runs, runs->all.n,
	                                  .scratch = rp_alloc(runs->all.n, sizeof(double))};
	if (!runs->by_rank || runs->is_count)
		return self;
	self->nodes = rp_alloc(size, sizeof(*self->nodes));
	if (self->count > RP_SIDES && runs->options.by == RP_BY_MAX &&
	    rp_rankset_count(&runs->all.v->ranks) > 1)
		self->series = rp_alloc(size * TESTED_FIGURES, self->count * sizeof(double));
	add_ranks(self, size);
	return self;
}

void
rp_repeated_runs_destroy(struct rp_repeated_runs *repeats)
{
	free(repeats->nodes);
	free(repeats->series);
	free(repeats->scratch);
	free(repeats);
}

int
rp_repeated_runs_views(const struct rp_repeated_runs *repeats)
{
	return repeats->series ? RP_VIEWS : 1;
}

const double *
rp_repeated_runs_series(const struct rp_repeated_runs *repeats, uint32_t node,
                        enum rp_measure figure, enum rp_view view)
{
	if (view == RP_BY_RANK)
		return series_of(repeats, node, figure);
	for (size_t run = 0; run < repeats->count; run++)
		repeats->scratch[run] =
		    rp_run_cost(&repeats->runs->all.v[run], node)->amount[figure];
	return repeats->scratch;
}

/* The rank that most often has the figure on a side; of several, the lowest. */
static int32_t
usual_rank(const struct rp_repeated_runs *self, uint32_t node, enum rp_measure figure,
           enum rp_run_side side)
{
	const struct rp_run *runs = rp_runs_of(self->runs, side);
	double *ranks = self->scratch, usual = -1;
	size_t count = 0;

	for (size_t i = 0; i < self->runs->count[side]; i++)
		if (rp_run_cost(&runs[i], node)->present)
			ranks[count++] = rp_run_cost(&runs[i], node)->rank[figure];
	if (count)
		rp_sort_to_median(ranks, count);
	for (size_t i = 0, most = 0; i < count; i++)
		if (ranks[i] == ranks[i - most]) {
			usual = ranks[i];
			most++;
		}
	return (int32_t)usual;
}

struct rp_before_after
rp_repeated_runs_figure(const struct rp_repeated_runs *repeats, uint32_t node,
                        enum rp_measure figure, enum rp_view view)
{
	struct rp_before_after values;

	if (view == RP_BY_RANK)
		return repeats->nodes[node].slowest[figure].values;
	rp_repeated_runs_series(repeats, node, figure, view);
	values = medians(repeats, repeats->scratch, -1);
	if (figure < RP_FIGURES_OF_RANK)
		values.rank =
		    usual_rank(repeats, node, figure, values.now || !values.was ? RP_NEW : RP_BASE);
	return values;
}

struct rp_before_after
rp_repeated_runs_growth(const struct rp_repeated_runs *repeats, uint32_t node)
{
	return repeats->nodes ? repeats->nodes[node].growth
	                      : rp_repeated_runs_figure(repeats, node, RP_WORK, RP_BY_RUN);
}
