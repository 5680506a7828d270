/* Computes the cost of the costliest paths on each rank. */
#include <math.h>

#include "calltree/frame_names.h"
#include "plot/binning.h"
#include "plot/heatmap_data.h"
#include "plot/timeline_rows.h"
#include "profile/per_thread.h"

/* The scale is at least this share of the run, so that ranks that are all alike look alike. */
#define LEAST_SCALE 0.1

/* A path that takes less than this share of the run on every rank only fills up to FEW_ROWS. */
#define MINOR 0.01
enum { FEW_ROWS = 10 };

enum role { OWN, CALL, CUT, INSIDE }; /* of a node: an outermost MPI call, or at or past a limit */

struct node {
	enum role role;
	bool in_mpi, is_call, has_callees;
	uint32_t row; /* or 0 */
};

struct candidate {
	rp_sum max;
	uint32_t node, place;
};

/* Consecutive ranks that cost the same. */
struct stretch {
	int32_t first, last;
	size_t amounts; /* where theirs start, one a row */
};

struct builder {
	struct rp_heatmap *map;
	const struct rp_profile *profile;
	uint32_t metric;
	double scale;
	struct node *nodes;
	bool has_mpi, has_other, has_hosts;

	RP_ARRAY(struct stretch) stretches;
	RP_ARRAY(double) amounts;
	rp_sum sums[RP_MOST_HEAT_ROWS], threads, in_mpi; /* of the ranks being folded */
};

/* What a library does inside an MPI call counts for the call. */
static void
assign_roles(struct builder *self, uint32_t depth)
{
	const struct rp_tree *tree = self->profile->paths;

	for (uint32_t i = 1; i < rp_tree_size(tree); i++) {
		struct node *parent = &self->nodes[rp_tree_parent(tree, i)],
		            *node = &self->nodes[i];

		parent->has_callees = true;
		node->is_call =
		    !parent->in_mpi && rp_frame_is_mpi(rp_frame_split(rp_tree_frame(tree, i)));
		node->in_mpi = parent->in_mpi || node->is_call;
		node->role = parent->role != OWN               ? INSIDE
		             : node->is_call                   ? CALL
		             : rp_tree_depth(tree, i) == depth ? CUT
		                                               : OWN;
		self->has_mpi |= node->in_mpi;
		self->has_other |= !node->in_mpi;
	}
}

static int
by_max(const void *a, const void *b, void *unused)
{
	const struct candidate *x = a, *y = b;

	(void)unused;
	return x->max != y->max ? RP_COMPARE(y->max, x->max) : RP_COMPARE(x->place, y->place);
}

/* By their maximum, so that a path that is costly on one rank alone is among them. */
static void
choose_rows(struct builder *self, double run, double threshold)
{
	struct rp_heatmap *map = self->map;
	struct rp_step *walk = rp_tree_walk(map->tree, NULL, NULL);
	RP_ARRAY(struct candidate) candidates = {0};

	/* With nothing but MPI calls, the root's own cost is the first row already. */
	for (uint32_t i = !self->has_other; i < rp_tree_size(map->tree); i++) {
		enum role role = self->nodes[walk[i].node].role;
		const struct rp_stat *stat =
		    rp_stats_row(self->profile->stats, self->metric, RP_DOWN, walk[i].node);
		rp_sum max = !stat || role == INSIDE ? 0 : role == OWN ? stat->selfmax : stat->max;

		if (max > 0 && (double)max * self->scale >= run * threshold / 100)
			*RP_PUSH(candidates) = (struct candidate){max, walk[i].node, i};
	}
	rp_sort(candidates.v, candidates.n, sizeof(*candidates.v), by_max, NULL);
	*RP_PUSH(map->rows) =
	    (struct rp_heat_row){.kind = self->has_mpi ? RP_OUTSIDE_MPI : RP_WHOLE_RUN};
	for (size_t i = 0; i < candidates.n && map->rows.n < RP_MOST_HEAT_ROWS; i++) {
		struct node *node = &self->nodes[candidates.v[i].node];

		if (map->rows.n >= FEW_ROWS &&
		    (double)candidates.v[i].max * self->scale < run * MINOR)
			break;
		node->row = (uint32_t)map->rows.n;
		*RP_PUSH(map->rows) =
		    (struct rp_heat_row){.kind = node->role == OWN ? RP_OWN_COST : RP_WITH_CALLEES,
		                         .node = candidates.v[i].node,
		                         .has_callees = node->has_callees};
	}
	free(candidates.v);
	free(walk);
}

static void
add_host(struct rp_heatmap *map, const struct rp_rankset *ranks, struct rp_str host)
{
	for (uint32_t i = 0; i < ranks->n; i++)
		*RP_PUSH(map->hosts) =
		    (struct rp_rank_range){ranks->v[i].first, ranks->v[i].last, host};
}

static void
add_node_as_host(struct rp_heatmap *map, const struct rp_thread_totals *lane)
{
	struct rp_id_part node = lane->thread->id.part[RP_NODE];
	struct rp_buf name = {0};

	if (!node.present)
		return;
	rp_buf_adds(&name, "node ");
	rp_buf_add_number(&name, rp_part_number(node));
	add_host(map, lane->ranks, rp_arena_copy(&map->names, rp_buf_str(&name)));
	rp_buf_free(&name);
}

static void
end_ranks(struct builder *self, const struct rp_thread_totals *lane)
{
	for (uint32_t i = 0; i < lane->ranks->n; i++)
		*RP_PUSH(self->stretches) = (struct stretch){
		    lane->ranks->v[i].first, lane->ranks->v[i].last, self->amounts.n};
	self->sums[0] = self->threads - self->in_mpi;
	for (size_t i = 0; i < self->map->rows.n; i++) {
		*RP_PUSH(self->amounts) = (double)self->sums[i] * self->scale;
		self->sums[i] = 0;
	}
	self->threads = self->in_mpi = 0;
	if (!self->has_hosts)
		add_node_as_host(self->map, lane);
}

/* A process's lane comes after its threads', and what it has beyond them is outside all paths. */
static bool
add_lane(void *context, const struct rp_thread_totals *lane)
{
	struct builder *self = context;
	const struct rp_totals *totals = lane->totals;
	rp_sum length = totals->v->total;

	if (lane->metric != self->metric)
		return true;
	if (lane->is_proc) {
		length = RP_MAX(length - self->threads, 0);
		self->sums[self->nodes[RP_ROOT].row] += length;
	}
	self->threads += length;
	for (size_t i = 0; !lane->is_proc && i < totals->n; i++) {
		const struct node *node = &self->nodes[totals->v[i].node];
		const struct rp_total *total = &totals->v[i];

		self->sums[node->row] += node->role == OWN ? total->self : total->total;
		self->in_mpi += node->is_call ? total->total : 0;
	}
	if (lane->is_last)
		end_ranks(self, lane);
	return true;
}

static int64_t
ranks_in(const struct stretch *stretch)
{
	return (int64_t)stretch->last - stretch->first + 1;
}

static int
by_amount(const void *a, const void *b, void *amounts)
{
	return RP_COMPARE(((const double *)amounts)[((const struct stretch *)a)->amounts],
	                  ((const double *)amounts)[((const struct stretch *)b)->amounts]);
}

static int
by_rank(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct stretch *)a)->first, ((const struct stretch *)b)->first);
}

static int
by_rank_and_host(const void *a, const void *b, void *unused)
{
	const struct rp_rank_range *x = a, *y = b;

	(void)unused;
	return x->first != y->first ? RP_COMPARE(x->first, y->first)
	                            : rp_str_compare(x->host, y->host);
}

/* Of an even number of ranks it is the mean of the middle two. Reorders the stretches. */
static void
find_middle(struct builder *self, size_t index)
{
	struct rp_heat_row *row = &self->map->rows.v[index];
	int64_t ranks = self->map->ranks, before = 0;

	rp_sort(self->stretches.v, self->stretches.n, sizeof(struct stretch), by_amount,
	        self->amounts.v + index);
	for (size_t i = 0; i < self->stretches.n; i++) {
		double amount = self->amounts.v[self->stretches.v[i].amounts + index];
		int64_t count = ranks_in(&self->stretches.v[i]), low = (ranks - 1) / 2 - before,
		        high = ranks / 2 - before;

		row->median +=
		    amount * ((low >= 0 && low < count) + (high >= 0 && high < count)) / 2;
		row->average += amount * (double)count / (double)ranks;
		before += count;
	}
}

static double
distance(double amount, double median)
{
	return amount > median ? RP_SLOW_WEIGHT * (amount - median) : median - amount;
}

static void
keep_farther(struct rp_heat_cell *kept, struct rp_heat_cell cell, double median)
{
	if (kept->rank < 0 || distance(cell.amount, median) > distance(kept->amount, median))
		*kept = cell;
}

static void
add_to_column(struct builder *self, const struct stretch *stretch, int32_t rank, bool opens)
{
	struct rp_heatmap *map = self->map;

	if (opens)
		RP_PUSH(map->columns)->first = rank;
	for (size_t i = 0; i < map->rows.n; i++) {
		struct rp_heat_row *row = &map->rows.v[i];
		struct rp_heat_cell cell = {self->amounts.v[stretch->amounts + i], rank},
		                    *kept = &row->cells[map->columns.n - 1];

		if (opens)
			*kept = cell;
		keep_farther(kept, cell, row->median);
		keep_farther(&row->farthest, cell, row->median);
	}
}

static void
fill_columns(struct builder *self)
{
	struct rp_heatmap *map = self->map;
	int64_t room = 0;

	rp_sort(self->stretches.v, self->stretches.n, sizeof(struct stretch), by_rank, NULL);
	for (size_t i = 0; i < self->stretches.n; i++) {
		const struct stretch *stretch = &self->stretches.v[i];

		for (int64_t rank = stretch->first, taken; rank <= stretch->last; rank += taken) {
			add_to_column(self, stretch, (int32_t)rank, !room);
			room = room ? room : map->per_column;
			taken = RP_MIN(room, stretch->last - rank + 1);
			room -= taken;
			map->columns.v[map->columns.n - 1].last = (int32_t)(rank + taken - 1);
		}
	}
}

static int
by_average(const void *a, const void *b, void *unused)
{
	const struct rp_heat_row *x = a, *y = b;

	(void)unused;
	return x->average != y->average ? RP_COMPARE(y->average, x->average)
	                                : RP_COMPARE(x->cells, y->cells);
}

static void
fill_rows(struct builder *self, size_t most_columns)
{
	struct rp_heatmap *map = self->map;
	struct rp_heat_cell *cells =
	    rp_arena_alloc(&map->names, map->rows.n * most_columns * sizeof(*cells));

	for (size_t i = 0; i < self->stretches.n; i++)
		map->ranks += ranks_in(&self->stretches.v[i]);
	map->per_column = rp_bin_size(map->ranks, (int64_t)most_columns);
	for (size_t i = 0; i < map->rows.n; i++) {
		find_middle(self, i);
		map->rows.v[i].cells = cells + i * most_columns;
		map->rows.v[i].farthest.rank = -1;
	}
	fill_columns(self);
	for (const struct rp_heat_row *row = map->rows.v; row < map->rows.v + map->rows.n; row++)
		map->full_scale = fmax(map->full_scale, fabs(row->farthest.amount - row->median));
	rp_sort(map->rows.v + 1, map->rows.n - 1, sizeof(*map->rows.v), by_average, NULL);
}

void
rp_heatmap_build(struct rp_heatmap *map, const struct rp_profile *profile, uint32_t metric,
                 const struct rp_breakdown *breakdown, const struct rp_breakdown_options *options,
                 size_t most_columns)
{
	struct rp_merged_record_list procs = breakdown->rank_status.procs;
	struct builder self = {map, profile, metric, breakdown->is_time ? 1e-9 : 1,
	                       .nodes =
	                           rp_alloc(rp_tree_size(profile->paths), sizeof(struct node))};

	*map = (struct rp_heatmap){.tree = profile->paths,
	                           .full_scale = breakdown->total * LEAST_SCALE};
	for (size_t i = 0; i < procs.n; i++)
		if (rp_attr(procs.v[i]->says.attrs, "host").n)
			add_host(map, &procs.v[i]->ranks, rp_attr(procs.v[i]->says.attrs, "host"));
	self.has_hosts = map->hosts.n > 0;
	assign_roles(&self, (uint32_t)options->depth);
	choose_rows(&self, breakdown->total, options->threshold);
	rp_fold(profile, add_lane, &self);
	rp_sort(map->hosts.v, map->hosts.n, sizeof(*map->hosts.v), by_rank_and_host, NULL);
	for (size_t i = 1; i < map->hosts.n; i++)
		map->has_several_hosts |= !rp_str_equal(map->hosts.v[i].host, map->hosts.v->host);
	if (self.stretches.n)
		fill_rows(&self, most_columns);
	free(self.stretches.v);
	free(self.amounts.v);
	free(self.nodes);
}

struct rp_str
rp_heatmap_host(const struct rp_heatmap *map, int32_t rank)
{
	size_t low = 0, high = map->hosts.n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (map->hosts.v[middle].first <= rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low && rank <= map->hosts.v[low - 1].last ? map->hosts.v[low - 1].host : RP_STR("");
}

void
rp_heatmap_free(struct rp_heatmap *map)
{
	free(map->rows.v);
	free(map->columns.v);
	free(map->hosts.v);
	rp_arena_free(&map->names);
}
