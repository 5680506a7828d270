/* Compares each path over repeated runs. */
#include "diff/repeated_runs.h"
#include "diff/wilcoxon.h"

enum { TESTED_FIGURES = RP_OWN + 1 };

struct node {
	struct contest {
		struct rp_before_after shift;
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
	const struct rp_equal_ranks *peers;
	size_t run;
};

/* The costs of one class of ranks in all runs. */
struct survey {
	struct rp_repeated_runs *evidence;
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
enter(struct rp_repeated_runs *self, uint32_t node, enum rp_measure figure, double *series,
      int32_t rank)
{
	struct contest *best = &self->nodes[node].slowest[figure];
	struct rp_before_after shift = medians(self, series, rank);
	double lead = upper_half(self, series);

	if (shift.now > best->shift.now || (!best->shift.now && shift.was > best->shift.was))
		best->shift.rank = rank;
	best->shift.was = RP_MAX(best->shift.was, shift.was);
	best->shift.now = RP_MAX(best->shift.now, shift.now);
	if (lead > best->lead) {
		best->lead = lead;
		memcpy(series_of(self, node, figure), series, self->count * sizeof(*series));
	}
}

static void
tabulate(struct survey *self, const struct member *member)
{
	struct rp_repeated_runs *evidence = self->evidence;
	const struct rp_share *shares =
	    evidence->runs->all.v[member->run].shares.v + member->peers->first;
	size_t width = RP_FIGURES_OF_RANK * evidence->count;

	for (const struct rp_share *share = shares; share < shares + member->peers->count;
	     share++) {
		uint32_t *row = &evidence->nodes[share->node].row;

		if (!*row) {
			memset(self->values + self->nodes.n * width, 0, width * sizeof(double));
			*RP_PUSH(self->nodes) = share->node;
			*row = (uint32_t)self->nodes.n;
		}
		for (size_t figure = 0; figure < RP_FIGURES_OF_RANK; figure++)
			self->values[(*row - 1) * width + figure * evidence->count + member->run] =
			    share->amount[figure];
	}
}

static void
survey_class(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	struct survey *self = context;
	struct rp_repeated_runs *evidence = self->evidence;
	int32_t rank = ranks->v[0].first;

	self->nodes.n = 0;
	for (size_t i = 0; i < count; i++)
		tabulate(self, &self->members[members[i]]);
	for (size_t row = 0; row < self->nodes.n; row++) {
		struct node *node = &evidence->nodes[self->nodes.v[row]];
		double *values = self->values + row * RP_FIGURES_OF_RANK * evidence->count;
		struct rp_before_after work =
		    medians(evidence, values + RP_WORK * evidence->count, rank);

		if (work.now - work.was > node->growth.now - node->growth.was)
			node->growth = work;
		for (size_t figure = 0; figure < TESTED_FIGURES && evidence->series; figure++)
			enter(evidence, self->nodes.v[row], figure,
			      values + figure * evidence->count, rank);
		node->row = 0;
	}
}

static void
survey_ranks(struct rp_repeated_runs *self, size_t size)
{
	const struct rp_run *runs = self->runs->all.v;
	struct survey survey = {.evidence = self};
	const struct rp_rankset **sets;
	size_t count = 0;

	for (size_t run = 0; run < self->count; run++)
		count += runs[run].peers.n;
	sets = rp_alloc(count, sizeof(struct rp_rankset *));
	survey.members = rp_alloc(count, sizeof(*survey.members));
	survey.values = rp_alloc(size * RP_FIGURES_OF_RANK, self->count * sizeof(double));
	for (size_t run = 0, next = 0; run < self->count; run++)
		for (size_t i = 0; i < runs[run].peers.n; i++, next++) {
			survey.members[next] = (struct member){&runs[run].peers.v[i], run};
			sets[next] = &runs[run].peers.v[i].ranks;
		}
	rp_rankset_classes(sets, count, survey_class, &survey);
	free(survey.nodes.v);
	free(survey.values);
	free(survey.members);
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
	survey_ranks(self, size);
	return self;
}

void
rp_repeated_runs_destroy(struct rp_repeated_runs *evidence)
{
	free(evidence->nodes);
	free(evidence->series);
	free(evidence->scratch);
	free(evidence);
}

int
rp_repeated_runs_views(const struct rp_repeated_runs *evidence)
{
	return evidence->series ? RP_VIEWS : 1;
}

const double *
rp_repeated_runs_series(const struct rp_repeated_runs *evidence, uint32_t node,
                        enum rp_measure figure, enum rp_view view)
{
	if (view == RP_BY_RANK)
		return series_of(evidence, node, figure);
	for (size_t run = 0; run < evidence->count; run++)
		evidence->scratch[run] =
		    rp_run_cost(&evidence->runs->all.v[run], node)->amount[figure];
	return evidence->scratch;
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
rp_repeated_runs_shift(const struct rp_repeated_runs *evidence, uint32_t node,
                       enum rp_measure figure, enum rp_view view)
{
	struct rp_before_after shift;

	if (view == RP_BY_RANK)
		return evidence->nodes[node].slowest[figure].shift;
	rp_repeated_runs_series(evidence, node, figure, view);
	shift = medians(evidence, evidence->scratch, -1);
	if (figure < RP_FIGURES_OF_RANK)
		shift.rank =
		    usual_rank(evidence, node, figure, shift.now || !shift.was ? RP_NEW : RP_BASE);
	return shift;
}

struct rp_before_after
rp_repeated_runs_growth(const struct rp_repeated_runs *evidence, uint32_t node)
{
	return evidence->nodes ? evidence->nodes[node].growth
	                       : rp_repeated_runs_shift(evidence, node, RP_WORK, RP_BY_RUN);
}
