/* Moves the costs of runs to a tree without function frames. */
#include "diff/measured_paths.h"
#include "calltree/function_frames.h"

struct mover {
	const struct rp_runs *runs;
	struct rp_tree *measured;
	struct target {
		uint32_t node;
		bool is_kept; /* if not, the path only adds its own cost to NODE */
	} * targets;          /* by node of the runs' tree */
};

static void
add_figure(struct rp_cost *to, const struct rp_cost *cost, enum rp_measure figure)
{
	if (figure < RP_FIGURES_OF_RANK && cost->amount[figure] >= to->amount[figure])
		to->rank[figure] = cost->rank[figure];
	to->amount[figure] += cost->amount[figure];
}

/*
 * This is exact for averages. A sum of maxima is only an upper bound: a close one for the few
 * callers of an MPI call, but not for the hundreds of functions whose time becomes a path's own.
 */
static void
add_up_costs(const struct mover *self, const struct rp_run *run, struct rp_cost *costs)
{
	bool is_max = self->runs->options.by == RP_BY_MAX && !self->runs->is_count;

	for (uint32_t node = 0; node < run->costs.n; node++) {
		const struct rp_cost *cost = &run->costs.v[node];
		struct target target = self->targets[node];
		struct rp_cost *to = &costs[target.node];

		if (!cost->present)
			continue;
		to->lacks_own |= cost->lacks_own || (is_max && !target.is_kept);
		to->present = true;
		to->average += target.is_kept ? cost->average : 0;
		for (int figure = 0; figure < RP_FIGURES; figure++)
			if (target.is_kept || figure == RP_OWN)
				add_figure(to, cost, figure);
	}
}

/* Merges the rank costs of each class of ranks in place. */
static void
move_rank_costs(const struct mover *self, struct rp_run *run)
{
	size_t *place = rp_alloc(rp_tree_size(self->measured), sizeof(*place)),
	       kept = 0; /* 1 + its index */

	for (size_t i = 0; i < run->classes.n; i++) {
		struct rp_equal_ranks *class = &run->classes.v[i];
		size_t first = kept;

		for (size_t j = class->first; j < class->first + class->count; j++) {
			struct rp_rank_cost cost = run->rank_costs.v[j];
			struct target target = self->targets[cost.node];

			if (place[target.node] <= first) {
				run->rank_costs.v[kept] =
				    (struct rp_rank_cost){.node = target.node};
				place[target.node] = ++kept;
			}
			for (int figure = 0; figure < RP_FIGURES_OF_RANK; figure++)
				if (target.is_kept || figure == RP_OWN)
					run->rank_costs.v[place[target.node] - 1].amount[figure] +=
					    cost.amount[figure];
		}
		class->first = first;
		class->count = kept - first;
	}
	run->rank_costs.n = kept;
	free(place);
}

static void
take_exact_maxima(const struct rp_run *run, struct rp_cost *costs, size_t count)
{
	int64_t *holders = rp_alloc(count, sizeof(*holders));

	for (size_t i = 0; i < run->classes.n; i++) {
		const struct rp_equal_ranks *class = &run->classes.v[i];

		for (size_t j = class->first; j < class->first + class->count; j++) {
			const struct rp_rank_cost *cost = &run->rank_costs.v[j];
			struct rp_cost *to = &costs[cost->node];
			bool is_first = !holders[cost->node];

			for (int figure = 0; figure < RP_FIGURES_OF_RANK; figure++)
				if (is_first || cost->amount[figure] > to->amount[figure]) {
					to->amount[figure] = cost->amount[figure];
					to->rank[figure] = class->ranks.v[0].first;
				}
			if (is_first || cost->amount[RP_TOTAL] < to->amount[RP_LEAST])
				to->amount[RP_LEAST] = cost->amount[RP_TOTAL];
			to->lacks_own = false;
			holders[cost->node] += rp_rankset_count(&class->ranks);
		}
	}
	for (size_t i = 0; i < count; i++)
		if (holders[i] < rp_rankset_count(&run->ranks))
			costs[i].amount[RP_LEAST] = 0;
	free(holders);
}

/* The total of a count is the sum of the largest own counts. */
static void
add_up_counts(const struct rp_tree *tree, struct rp_cost *costs)
{
	for (uint32_t i = 0; i < rp_tree_size(tree); i++)
		costs[i].amount[RP_TOTAL] = costs[i].amount[RP_OWN];
	for (uint32_t i = rp_tree_size(tree); i-- > 1;)
		costs[rp_tree_parent(tree, i)].amount[RP_TOTAL] += costs[i].amount[RP_TOTAL];
}

static void
move_run(const struct mover *self, struct rp_run *run)
{
	size_t count = rp_tree_size(self->measured);
	struct rp_cost *costs = rp_alloc(count, sizeof(*costs));
	bool is_max = self->runs->options.by == RP_BY_MAX;

	add_up_costs(self, run, costs);
	move_rank_costs(self, run);
	if (is_max && run->sample_rate && !run->has_stats)
		take_exact_maxima(run, costs, count);
	if (is_max && self->runs->is_count) {
		add_up_counts(self->measured, costs);
		run->length = costs->amount[RP_TOTAL];
	}
	free(run->costs.v);
	run->costs.v = costs;
	run->costs.n = run->costs.capacity = count;
}

void
rp_keep_measured_paths(struct rp_runs *runs)
{
	uint32_t size = rp_tree_size(runs->paths);
	struct mover self = {runs, rp_tree_create(), rp_alloc(size, sizeof(struct target))};

	self.targets[RP_ROOT].is_kept = true;
	for (uint32_t i = 1; i < size; i++) {
		struct rp_str frame = rp_tree_frame(runs->paths, i);
		uint32_t parent = self.targets[rp_tree_parent(runs->paths, i)].node;
		bool is_kept = rp_frame_is_measured(rp_frame_split(frame));

		self.targets[i] = (struct target){
		    is_kept ? rp_tree_child(self.measured, parent, frame) : parent, is_kept};
	}
	for (size_t i = 0; i < runs->all.n; i++)
		move_run(&self, &runs->all.v[i]);
	rp_tree_destroy(runs->paths);
	runs->paths = self.measured;
	free(self.targets);
}
