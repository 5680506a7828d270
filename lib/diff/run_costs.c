/* Puts each path's costs in one run on the tree that all runs share. */
#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "calltree/frame_names.h"
#include "calltree/function_frames.h"
#include "diff/run_costs.h"
#include "profile/read_costs.h"

/* A node of the profile's tree. */
struct node {
	uint32_t shared; /* the same path among all runs, or RP_NO_NODE if it has no cost */
	bool is_mpi, has_mpi, has_children;
	rp_sum mpi;               /* below it, on the rank at hand */
	rp_sum sum, max, counted; /* over its children */
};

struct builder {
	struct rp_runs *runs;
	struct rp_run *run;
	const struct rp_profile *profile;
	uint32_t metric;
	struct node *nodes;
	struct rp_buf path;
};

/* Until the paths are joined, the costs have the profile's nodes. */
static void
add_equal_ranks(void *context, const struct rp_rankset *ranks, uint32_t metric,
                const struct rp_totals *totals)
{
	struct builder *self = context;
	struct rp_equal_ranks *class = RP_PUSH(self->run->classes);

	(void)metric;
	*class = (struct rp_equal_ranks){.first = self->run->rank_costs.n, .count = totals->n};
	rp_rankset_add_set(&class->ranks, ranks);
	rp_rankset_tidy(&class->ranks);
	for (size_t i = totals->n; i-- > 0;) {
		const struct rp_total *cost = &totals->v[i];
		uint32_t index = cost->node;
		struct node *node = &self->nodes[index];
		rp_sum mpi = node->is_mpi ? cost->total : node->mpi;

		*RP_PUSH(self->run->rank_costs) = (struct rp_rank_cost){
		    index, {(double)cost->total, (double)cost->self, (double)(cost->total - mpi)}};
		self->nodes[rp_tree_parent(self->profile->paths, index)].mpi += mpi;
		node->mpi = 0;
	}
}

static const struct rp_stat *
stat_of(const struct builder *self, uint32_t node)
{
	return rp_stats_row(self->profile->stats, self->metric, RP_DOWN, node);
}

/* Paths of other metrics stay out of the shared tree. */
static void
join_paths(struct builder *self)
{
	const struct rp_tree *tree = self->profile->paths;
	struct rp_run *run = self->run;

	for (uint32_t i = rp_tree_size(tree); i-- > 1;)
		if (stat_of(self, i) || self->nodes[i].has_children)
			self->nodes[rp_tree_parent(tree, i)].has_children = true;
		else
			self->nodes[i].shared = RP_NO_NODE;
	for (uint32_t i = 1; i < rp_tree_size(tree); i++)
		if (self->nodes[i].shared != RP_NO_NODE)
			self->nodes[i].shared = rp_tree_child(
			    self->runs->paths, self->nodes[rp_tree_parent(tree, i)].shared,
			    rp_tree_frame(tree, i));
	for (size_t i = 0; i < run->rank_costs.n; i++)
		run->rank_costs.v[i].node = self->nodes[run->rank_costs.v[i].node].shared;
	run->costs.n = run->costs.capacity = rp_tree_size(self->runs->paths);
	run->costs.v = rp_alloc(run->costs.n, sizeof(*run->costs.v));
}

/* In stat records, the path read upward tells the rank of its own cost. */
static int32_t
find_own_rank(struct builder *self, uint32_t node, const struct rp_stat *stat)
{
	const struct rp_stats *stats = self->profile->stats;
	const struct rp_tree *tree = self->profile->paths;
	const struct rp_stat *up;

	if (stat->selfrank >= 0)
		return stat->selfrank;
	for (self->path.n = 0; node != RP_ROOT; node = rp_tree_parent(tree, node))
		rp_path_add(&self->path, rp_frame_split(rp_tree_frame(tree, node)));
	node = rp_tree_find(rp_stats_tree(stats, RP_UP), rp_buf_str(&self->path));
	up = rp_stats_row(stats, self->metric, RP_UP, node);
	return up && !up->lacks_rank && up->max == stat->selfmax ? up->maxrank : -1;
}

static void
set_figure(struct rp_cost *cost, enum rp_measure figure, double amount, int32_t rank)
{
	cost->amount[figure] = amount;
	cost->rank[figure] = rank;
}

static void
take_maxima(struct builder *self, uint32_t index, const struct rp_stat *stat, struct rp_cost *cost)
{
	const struct node *node = &self->nodes[index];
	enum rp_measure work = node->has_mpi ? RP_OWN : RP_TOTAL;
	int32_t rank = stat->lacks_rank ? -1 : stat->maxrank;

	set_figure(cost, RP_TOTAL, (double)stat->max, rank);
	if (!stat->lacks_self)
		set_figure(cost, RP_OWN, (double)stat->selfmax, find_own_rank(self, index, stat));
	else if (!node->has_children)
		set_figure(cost, RP_OWN, (double)stat->max, rank);
	else
		cost->lacks_own = true;
	if (!node->is_mpi)
		set_figure(cost, RP_WORK, cost->amount[work], cost->rank[work]);
	if (rp_rankset_count(&stat->ranks) == rp_rankset_count(&self->run->ranks))
		cost->amount[RP_LEAST] = (double)stat->min;
}

/* Stat records may have been filtered, so a path without one gets what its children prove. */
static void
take_cost(struct builder *self, uint32_t index)
{
	const struct rp_stat *stat = stat_of(self, index);
	struct node *node = &self->nodes[index],
	            *parent = &self->nodes[rp_tree_parent(self->profile->paths, index)];
	struct rp_cost *cost = &self->run->costs.v[node->shared];
	rp_sum sum = stat ? stat->sum : node->sum, max = stat ? stat->max : node->max;
	double ranks = (double)rp_rankset_count(&self->run->ranks);

	*cost = (struct rp_cost){{(double)max}, (double)sum / ranks, {-1, -1, -1}, .present = true};
	if (stat)
		take_maxima(self, index, stat, cost);
	/* Stat records have only each path's largest count, so those are summed for any input. */
	node->counted += (rp_sum)cost->amount[RP_OWN];
	if (self->runs->options.by == RP_BY_AVG) {
		set_figure(cost, RP_TOTAL, (double)sum / ranks, -1);
		set_figure(cost, RP_OWN, (double)RP_MAX(sum - node->sum, 0) / ranks, -1);
		cost->lacks_own = false;
	} else if (self->runs->is_count) {
		set_figure(cost, RP_TOTAL, (double)node->counted,
		           node->has_children ? -1 : cost->rank[RP_OWN]);
	}
	self->run->left_in_mpi |= node->is_mpi && stat && stat->open;
	if (index == RP_ROOT)
		return;
	parent->sum += sum;
	parent->max = RP_MAX(parent->max, max);
	parent->counted += node->counted;
	parent->has_mpi |= node->is_mpi || node->has_mpi;
}

static void
count_ranks(struct rp_rankset *ranks, const struct rp_profile *profile)
{
	struct rp_merged_record_list procs = rp_merged_records_of(profile->procs, RP_PROC);

	for (size_t i = 0; i < procs.n; i++)
		rp_rankset_add_set(ranks, &procs.v[i]->ranks);
	for (size_t i = 0; i < profile->threads.n; i++)
		rp_rankset_add_set(ranks, &profile->threads.v[i]->ranks);
	rp_stats_add_ranks(profile->stats, ranks);
	rp_rankset_tidy(ranks);
}

static bool
take_unit(struct builder *self)
{
	const struct rp_metric *metric = rp_table_at(self->profile->metrics, self->metric);
	struct rp_buf *unit = &self->runs->unit;

	if (unit->n && metric->unit.n && !rp_str_equal(rp_buf_str(unit), metric->unit))
		return rp_error("%s: its unit is %.*s, but that of an earlier run is %s",
		                self->run->name, RP_FMT(metric->unit), rp_buf_cstr(unit));
	if (!unit->n)
		rp_buf_add(unit, metric->unit);
	self->runs->is_time |= self->metric == RP_TIME || rp_str_is(metric->unit, "ns");
	return true;
}

static bool
take_costs(struct builder *self)
{
	const struct rp_stat *whole = stat_of(self, RP_ROOT);
	struct rp_runs *runs = self->runs;
	struct rp_run *run = self->run;

	count_ranks(&run->ranks, self->profile);
	join_paths(self);
	for (uint32_t i = rp_tree_size(self->profile->paths); i-- > 0;)
		if (self->nodes[i].shared != RP_NO_NODE)
			take_cost(self, i);
	run->length = whole && runs->is_time && runs->options.by == RP_BY_MAX
	                  ? (double)whole->longest
	                  : run->costs.v[RP_ROOT].amount[RP_TOTAL];
	return run->length > 0 || rp_error("%s: the run is empty: its %s adds up to 0", run->name,
	                                   runs->options.metric);
}

static bool
refuse(const struct builder *self)
{
	if (self->run->has_stats && self->runs->is_count && self->runs->options.by == RP_BY_AVG)
		return rp_error(
		    "%s: these stat records lack the average of %s; reduce the run with trace-fold --ranks --metric %s",
		    self->run->name, self->runs->options.metric, self->runs->options.metric);
	return rp_error("%s: cannot be compared", self->run->name);
}

bool
rp_run_measure(struct rp_runs *runs, struct rp_run *run, struct rp_profile *profile,
               struct rp_intake *intake)
{
	uint32_t size = rp_tree_size(profile->paths);
	struct builder self = {runs, run, profile, .nodes = rp_alloc(size, sizeof(struct node))};
	bool ok;

	for (uint32_t i = 1; i < size; i++)
		self.nodes[i].is_mpi =
		    self.nodes[rp_tree_parent(profile->paths, i)].is_mpi ||
		    rp_frame_is_mpi(rp_frame_split(rp_tree_frame(profile->paths, i)));
	run->has_stats = intake->seen[RP_STAT] > 0;
	run->sample_rate = rp_sample_rate(profile);
	for (uint32_t i = 1; i < size && !run->has_functions; i++)
		run->has_functions =
		    !rp_frame_is_measured(rp_frame_split(rp_tree_frame(profile->paths, i)));
	for (size_t i = 0; i < rp_table_count(profile->metrics); i++)
		rp_table_put(runs->metrics, rp_table_key(rp_table_at(profile->metrics, i)), NULL);
	if (rp_profile_reduce_down(profile, add_equal_ranks, &self) &&
	    rp_profile_find_metric(profile, intake, runs->options.metric, &self.metric))
		ok = take_unit(&self) && take_costs(&self);
	else
		ok = refuse(&self);
	rp_buf_free(&self.path);
	free(self.nodes);
	return ok;
}
