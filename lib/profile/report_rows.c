/* Computes the rows of a time report, its summary and its list of imbalance. */
#include <math.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "calltree/function_frames.h"
#include "profile/losses.h"
#include "profile/report_rows.h"

struct node {
	rp_sum sum, children, kokkos;
	double max, kernels;
	const struct rp_stat *stat;
	uint32_t row : 30; /* 1 + its index, or 0 if hidden */
	uint32_t present : 1, open_below : 1;
	uint32_t last; /* of its children that are present, by cost; or 0 */
};

struct builder {
	struct rp_breakdown *result;
	const struct rp_breakdown_options *options;
	const struct rp_tree *tree;
	struct node *nodes;
	rp_sum whole, run; /* the sum over ranks, and the run time */
	double scale;
};

bool
rp_type_is_kokkos(struct rp_str type)
{
	return type.n && rp_str_among(type, "for reduce scan copy fence");
}

static int
by_cost(void *context, uint32_t a, uint32_t b)
{
	const struct builder *self = context;
	int order = RP_COMPARE(self->nodes[b].sum, self->nodes[a].sum);
	struct rp_str x, y;

	if (order)
		return order;
	x = rp_tree_frame(self->tree, a);
	y = rp_tree_frame(self->tree, b);
	order = rp_str_compare(rp_frame_split(x).name, rp_frame_split(y).name);
	return order ? order : rp_str_compare(x, y);
}

/* Stat records may have been filtered, so a path without one gets its figures from its children. */
static void
sum_up(struct builder *self, const struct rp_stats *stats, uint32_t metric,
       enum rp_direction direction)
{
	self->tree = rp_stats_tree(stats, direction);
	self->nodes = rp_alloc(rp_tree_size(self->tree), sizeof(*self->nodes));
	for (uint32_t i = rp_tree_size(self->tree); i-- > 0;) {
		struct node *node = &self->nodes[i],
		            *parent = &self->nodes[rp_tree_parent(self->tree, i)];
		struct rp_str type = rp_frame_split(rp_tree_frame(self->tree, i)).type;

		node->stat = rp_stats_row(stats, metric, direction, i);
		node->sum = node->stat ? node->stat->sum : node->children;
		node->max = node->stat ? (double)node->stat->max : node->max;
		node->present = node->stat || node->last;
		if (!node->present || i == RP_ROOT)
			continue;
		if (rp_type_is_kokkos(type)) {
			node->kokkos = node->sum;
			node->kernels +=
			    node->stat && !rp_str_is(type, "fence") ? (double)node->stat->calls : 0;
		}
		if (!parent->last || by_cost(self, i, parent->last) > 0)
			parent->last = i;
		parent->children += node->sum;
		parent->kokkos += node->kokkos;
		parent->kernels += node->kernels;
		parent->max = RP_MAX(parent->max, node->max);
		parent->open_below |= node->open_below || (node->stat && node->stat->open);
	}
}

static double
percent(rp_sum part, rp_sum whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static bool
reaches_threshold(const struct builder *self, uint32_t index)
{
	const struct node *node = &self->nodes[index];
	const struct rp_breakdown_options *options = self->options;
	double share = options->by == RP_BY_MAX
	                   ? (self->run ? 100 * node->max / (double)self->run : 0)
	                   : percent(node->sum, self->whole);

	/* The margin keeps a row that is exactly at the threshold, however the division rounds. */
	return node->present && share >= options->threshold * (1 - 1e-12);
}

static bool
passes(void *context, uint32_t index)
{
	const struct builder *self = context;
	uint32_t depth = (uint32_t)self->options->depth;

	return reaches_threshold(self, index) &&
	       (!depth || rp_tree_depth(self->tree, index) <= depth);
}

static struct rp_row
make_row(const struct builder *self, uint32_t index)
{
	const struct node *node = &self->nodes[index],
	                  *parent = &self->nodes[rp_tree_parent(self->tree, index)];
	double ranks = (double)self->result->ranks, sum = (double)node->sum;
	struct rp_row row = {
	    .frame = rp_frame_split(rp_tree_frame(self->tree, index)),
	    .node = index,
	    .depth = rp_tree_depth(self->tree, index),
	    .parent = parent->row,
	    .is_last = index == parent->last,
	    .average = sum / ranks * self->scale,
	    .max = node->max * self->scale,
	    .share = percent(node->sum, self->whole),
	    .kokkos = percent(node->kokkos, node->sum),
	    .remainder = percent(RP_MAX(node->sum - node->children, 0), node->sum),
	    .maxrank = -1,
	};

	if (node->sum > 0) {
		row.imbalance = RP_MAX(100 * (node->max * ranks / sum - 1), 0);
		row.kernel_rate = self->result->is_time ? node->kernels / row.average : 0;
	}
	if (node->stat) {
		row.calls = node->stat->calls;
		row.bytes = node->stat->bytes;
		row.samples = node->stat->samples;
		row.ranks = rp_rankset_count(&node->stat->ranks);
		row.maxrank = node->stat->lacks_rank ? -1 : node->stat->maxrank;
	}
	return row;
}

static void
list_rows(struct builder *self, enum rp_direction direction)
{
	struct rp_step *steps = rp_tree_walk_some(self->tree, passes, by_cost, self);
	rp_rows *rows = &self->result->rows[direction];

	for (const struct rp_step *step = steps + 1; step->node != RP_NO_NODE; step++) {
		struct rp_row row = make_row(self, step->node);

		if (direction == RP_UP) { /* The cost arose in the top row, whoever called it. */
			row.kokkos = row.parent ? rows->v[row.parent - 1].kokkos
			                        : 100 * rp_type_is_kokkos(row.frame.type);
			row.remainder = row.kernel_rate = 0;
		}
		if (row.parent)
			rows->v[row.parent - 1].shown_children++;
		*RP_PUSH(*rows) = row;
		self->nodes[step->node].row = (uint32_t)rows->n;
	}
	free(steps);
}

static bool
leads_to_open(void *context, uint32_t index)
{
	const struct node *node = &((const struct builder *)context)->nodes[index];

	return node->open_below || (node->stat && node->stat->open);
}

static void
list_unfinished(struct builder *self)
{
	struct rp_step *steps = rp_tree_walk_some(self->tree, leads_to_open, by_cost, self);

	for (const struct rp_step *step = steps + 1; step->node != RP_NO_NODE; step++)
		if (!self->nodes[step->node].open_below)
			*RP_PUSH(self->result->unfinished) = step->node;
	free(steps);
}

/* The row of the node's cost without its children. Its maximum is 0 if the input does not tell. */
static struct rp_row
make_own_row(const struct builder *self, uint32_t index)
{
	const struct node *node = &self->nodes[index];
	struct rp_row row = make_row(self, index);
	rp_sum own = RP_MAX(node->sum - node->children, 0);

	row.average = (double)own / (double)self->result->ranks * self->scale;
	row.share = percent(own, self->whole);
	row.max =
	    node->stat && !node->stat->lacks_self ? (double)node->stat->selfmax * self->scale : 0;
	row.maxrank = node->stat ? node->stat->selfrank : -1;
	row.calls = row.bytes = 0;
	return row;
}

/*
 * Chance alone puts the largest of many counts of samples above their average, by about
 * sqrt(2 ln ranks) standard deviations.
 */
static double
sampling_noise(const struct builder *self, const struct rp_row *row)
{
	double rate = self->result->summary.sample_rate;

	return rate ? (1 + sqrt(2 * log((double)self->result->ranks))) *
	                  sqrt(row->max * fmax(1 - row->share / 100, 0) / rate)
	            : 0;
}

static void
set_loss(const struct builder *self, struct rp_loss *loss, struct rp_row row, bool is_exact)
{
	double amount = row.max - row.average;

	if (amount >= 0.0005 * row.average &&
	    row.max >= self->options->threshold / 100 * self->result->total &&
	    (is_exact || amount > sampling_noise(self, &row)))
		loss->amount = amount;
	loss->rank = row.maxrank;
}

static bool
measure_imbalance(void *context, uint32_t index, struct rp_loss *total, struct rp_loss *own)
{
	const struct builder *self = context;
	const struct node *node = &self->nodes[index];

	if (node->stat && reaches_threshold(self, index)) {
		struct rp_row row = make_row(self, index);

		set_loss(self, total, row, rp_frame_is_measured(row.frame));
		set_loss(self, own, make_own_row(self, index), false);
	}
	return node->present;
}

static void
find_imbalance(struct builder *self)
{
	rp_losses losses =
	    rp_losses_choose(self->tree, measure_imbalance, self, RP_MOST_IMBALANCES);

	for (size_t i = 0; i < losses.n; i++) {
		struct rp_loss loss = losses.v[i];

		*RP_PUSH(self->result->imbalances) =
		    (struct rp_imbalance){(loss.is_own ? make_own_row : make_row)(self, loss.node),
		                          loss.is_own, loss.in_mpi};
	}
	free(losses.v);
}

static void
summarize(struct builder *self)
{
	struct rp_time_summary *summary = &self->result->summary;
	const struct rp_stat *run = self->nodes->stat;
	const struct rp_computing_range *computing = rp_stats_computing(self->result->stats, run);
	uint8_t *activities = rp_activities_of(self->tree);
	double ranks = (double)self->result->ranks;
	rp_sum sums[RP_ACTIVITIES] = {self->whole};

	for (uint32_t i = 1; i < rp_tree_size(self->tree); i++) {
		const struct node *node = &self->nodes[i];
		enum rp_activity caller = activities[rp_tree_parent(self->tree, i)];

		sums[activities[i]] += node->sum;
		sums[caller] -= node->sum;
	}
	for (int i = 0; i < RP_ACTIVITIES; i++) {
		summary->average[i] = (double)RP_MAX(sums[i], 0) / ranks * self->scale;
		summary->share[i] = percent(RP_MAX(sums[i], 0), self->whole);
	}
	summary->least_rank = summary->most_rank = summary->last_rank = -1;
	if (computing) {
		summary->least = (double)computing->least * self->scale;
		summary->most = (double)computing->most * self->scale;
		summary->least_rank = computing->least_rank;
		summary->most_rank = computing->most_rank;
	}
	summary->has_threads = run && run->max > run->longest;
	if (run && !summary->has_threads && !run->lacks_rank) {
		summary->done_early =
		    ((double)run->longest - (double)run->sum / ranks) * self->scale;
		summary->last_rank = run->maxrank;
	}
	free(activities);
}

static bool
has_functions(const struct builder *self)
{
	for (uint32_t i = 1; i < rp_tree_size(self->tree); i++)
		if (self->nodes[i].stat && !self->nodes[i].stat->calls &&
		    !rp_frame_is_measured(rp_frame_split(rp_tree_frame(self->tree, i))))
			return true;
	return false;
}

static void
find_unnamed_code(struct builder *self)
{
	struct rp_time_summary *summary = &self->result->summary;
	struct rp_table *modules = rp_table_create(sizeof(rp_sum));
	rp_sum all = 0, most = 0;

	for (uint32_t i = 1; i < rp_tree_size(self->tree); i++) {
		struct rp_str module =
		    rp_unnamed_function_module(rp_frame_split(rp_tree_frame(self->tree, i)));
		rp_sum own = RP_MAX(self->nodes[i].sum - self->nodes[i].children, 0), *sum;

		if (!module.n)
			continue;
		sum = rp_table_put(modules, module, NULL);
		all += own;
		*sum += own;
		if (*sum > most ||
		    (*sum == most && rp_str_compare(module, summary->unnamed_module) < 0)) {
			most = *sum;
			summary->unnamed_module = module;
		}
	}
	summary->unnamed = (double)all / (double)self->result->ranks * self->scale;
	rp_table_destroy(modules);
}

static void
count_ranks(struct rp_breakdown *breakdown, const struct rp_profile *profile)
{
	struct rp_rankset ranks = {0};

	rp_rank_status_take(&breakdown->rank_status, profile->procs);
	rp_rankset_add_set(&ranks, &breakdown->rank_status.ranks);
	rp_stats_add_ranks(profile->stats, &ranks);
	for (size_t i = 0; i < profile->threads.n; i++)
		rp_rankset_add_set(&ranks, &profile->threads.v[i]->ranks);
	breakdown->ranks = rp_rankset_count(rp_rankset_tidy(&ranks));
	rp_rank_status_missing(&breakdown->rank_status, &ranks, &breakdown->missing);
	rp_probe_gaps_find(&breakdown->gaps, &breakdown->rank_status);
	rp_rankset_free(&ranks);
}

double
rp_sample_rate(const struct rp_profile *profile)
{
	struct rp_merged_record_list procs = rp_merged_records_of(profile->procs, RP_PROC);
	int64_t lowest = 0, rate;

	for (size_t i = 0; i < procs.n; i++)
		if (rp_parse_int64(rp_attr(procs.v[i]->says.attrs, "sampled"), &rate) && rate > 0)
			lowest = lowest ? RP_MIN(lowest, rate) : rate;
	return (double)lowest;
}

void
rp_breakdown_build(struct rp_breakdown *breakdown, const struct rp_profile *profile,
                   uint32_t metric, const struct rp_breakdown_options *options)
{
	const struct rp_metric *entry = rp_table_at(profile->metrics, metric);
	struct builder self = {.result = breakdown, .options = options};
	rp_sum attributed;

	*breakdown =
	    (struct rp_breakdown){.metric = rp_table_key(entry),
	                          .unit = entry->unit,
	                          .paths = profile->paths,
	                          .stats = profile->stats,
	                          .metric_index = metric,
	                          .is_time = metric == RP_TIME || rp_str_is(entry->unit, "ns")};
	self.scale = breakdown->is_time ? 1e-9 : 1;
	count_ranks(breakdown, profile);

	sum_up(&self, profile->stats, metric, RP_DOWN);
	self.whole = self.nodes->sum;
	self.run = !self.nodes->stat    ? (rp_sum)self.nodes->max
	           : breakdown->is_time ? self.nodes->stat->longest
	                                : self.nodes->stat->max;
	attributed = self.nodes->children;
	breakdown->total = (double)self.run * self.scale;
	list_rows(&self, RP_DOWN);
	list_unfinished(&self);
	breakdown->summary.has_functions = has_functions(&self);
	if ((breakdown->has_summary = metric == RP_TIME)) {
		breakdown->summary.sample_rate = rp_sample_rate(profile);
		summarize(&self);
		if (breakdown->summary.sample_rate)
			find_unnamed_code(&self);
	}
	breakdown->outside = make_own_row(&self, RP_ROOT);
	if (breakdown->outside.max < options->threshold / 100 * breakdown->total)
		breakdown->outside.max = 0;
	find_imbalance(&self);
	free(self.nodes);

	sum_up(&self, profile->stats, metric, RP_UP);
	if ((breakdown->has_callers =
	         profile->has_few_callers || self.nodes->children == attributed))
		list_rows(&self, RP_UP);
	free(self.nodes);
}

void
rp_breakdown_free(struct rp_breakdown *breakdown)
{
	free(breakdown->rows[RP_DOWN].v);
	free(breakdown->rows[RP_UP].v);
	free(breakdown->unfinished.v);
	free(breakdown->imbalances.v);
	rp_rank_status_free(&breakdown->rank_status);
	rp_rankset_free(&breakdown->missing);
	rp_probe_gaps_free(&breakdown->gaps);
}
