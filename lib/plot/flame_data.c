/* Lays out a call tree as nested boxes. */
#include <math.h>

#include "plot/flame_data.h"

/*
 * A box that takes NOTABLE of the run on some rank is at least VISIBLE wide, however small its
 * average, unless such boxes would together take more than ALL_WIDENED.
 */
#define NOTABLE 0.01
#define VISIBLE 0.004
#define ALL_WIDENED 0.1

struct comparison {
	const struct rp_changes *changes;
	const struct rp_breakdown_options *options;
	struct sides {
		double now, was;
		double most; /* here or below */
		bool blamed; /* here or below */
		uint32_t box;
	} * nodes;
};

static int
by_most(const void *a, const void *b, void *context)
{
	const double *weights = context;
	uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;

	return weights[x] != weights[y] ? RP_COMPARE(weights[y], weights[x]) : RP_COMPARE(x, y);
}

/* A parent weighs at least what its child does and comes before it, so it is kept if that is. */
static void
keep_largest(struct rp_flame *flame)
{
	struct rp_box *boxes = flame->boxes.v;
	uint32_t count = (uint32_t)flame->boxes.n, *order = rp_alloc(count, sizeof(*order)),
	         *moved = rp_alloc(count, sizeof(*moved));
	double *weights = rp_alloc(count, sizeof(*weights));

	for (uint32_t i = count; i-- > 0;) {
		order[i] = i;
		weights[i] = fmax(weights[i], boxes[i].most);
		weights[boxes[i].parent] = fmax(weights[boxes[i].parent], weights[i]);
	}
	rp_sort(order, count, sizeof(*order), by_most, weights);
	for (uint32_t i = 0; i < RP_MOST_BOXES; i++)
		moved[order[i]] = 1;
	flame->left_out = count - RP_MOST_BOXES;
	flame->boxes.n = 0;
	for (uint32_t i = 0; i < count; i++)
		if (moved[i]) {
			moved[i] = (uint32_t)flame->boxes.n;
			boxes[i].parent = moved[boxes[i].parent];
			boxes[flame->boxes.n++] = boxes[i];
		}
	free(weights);
	free(moved);
	free(order);
}

static bool
needs_widening(const struct rp_box *box, double whole, double run)
{
	return box->amount < VISIBLE * whole && (box->most >= NOTABLE * run || box->verdict.n);
}

/* A box is as wide as its amount, or as its children if they need more. */
static void
measure(struct rp_flame *flame, double run)
{
	struct rp_box *boxes = flame->boxes.v;
	double whole = boxes->amount > 0 ? boxes->amount : 1, widened = 0, least;

	for (size_t i = 1; i < flame->boxes.n; i++)
		widened += needs_widening(&boxes[i], whole, run) &&
		           !needs_widening(&boxes[boxes[i].parent], whole, run);
	least = whole * fmin(VISIBLE, ALL_WIDENED / fmax(widened, 1));
	for (size_t i = flame->boxes.n; i-- > 1;) {
		struct rp_box *box = &boxes[i];

		box->width = fmax(fmax(box->width, box->amount),
		                  needs_widening(box, whole, run) ? least : 0);
		boxes[box->parent].width += box->width;
	}
	boxes->width = fmax(boxes->width, whole);
}

static void
lay_out(struct rp_flame *flame, double run)
{
	double *taken, whole;

	if (flame->boxes.n > RP_MOST_BOXES)
		keep_largest(flame);
	measure(flame, run);
	whole = flame->boxes.v->width;
	taken = rp_alloc(flame->boxes.n, sizeof(*taken));
	flame->boxes.v->width = 1;
	for (struct rp_box *box = flame->boxes.v + 1; box < flame->boxes.v + flame->boxes.n;
	     box++) {
		box->width /= whole;
		box->x = flame->boxes.v[box->parent].x + taken[box->parent];
		taken[box->parent] += box->width;
		flame->depth = RP_MAX(flame->depth, box->depth);
	}
	free(taken);
}

static struct rp_box
whole_box(const struct rp_breakdown *breakdown, const struct rp_stat *stat)
{
	const rp_rows *rows = &breakdown->rows[RP_DOWN];
	double scale = breakdown->is_time ? 1e-9 : 1;
	struct rp_box box = {.rank = -1, .ranks = stat ? breakdown->ranks : 0};

	if (stat) {
		box.amount = (double)stat->sum / (double)breakdown->ranks * scale;
		box.most = (double)stat->max * scale;
		box.rank = stat->lacks_rank ? -1 : stat->maxrank;
		box.imbalance = box.amount > 0 ? fmax(100 * (box.most / box.amount - 1), 0) : 0;
	}
	for (size_t i = 0; !stat && i < rows->n; i++)
		box.amount += rows->v[i].parent ? 0 : rows->v[i].average;
	return box;
}

void
rp_flame_of_breakdown(struct rp_flame *flame, const struct rp_breakdown *breakdown,
                      const struct rp_stat *whole_run)
{
	const rp_rows *rows = &breakdown->rows[RP_DOWN];

	*flame = (struct rp_flame){.paths = breakdown->paths,
	                           .is_time = breakdown->is_time,
	                           .metric = breakdown->metric,
	                           .unit = breakdown->unit};
	*RP_PUSH(flame->boxes) = whole_box(breakdown, whole_run);
	for (const struct rp_row *row = rows->v; rows->n && row < rows->v + rows->n; row++)
		*RP_PUSH(flame->boxes) = (struct rp_box){.frame = row->frame,
		                                         .node = row->node,
		                                         .depth = row->depth,
		                                         .parent = row->parent,
		                                         .amount = row->average,
		                                         .most = row->max,
		                                         .rank = row->maxrank,
		                                         .own = row->average * row->remainder / 100,
		                                         .imbalance = row->imbalance,
		                                         .ranks = row->ranks,
		                                         .calls = row->calls};
	lay_out(flame, breakdown->total);
}

static bool
passes(void *context, uint32_t node)
{
	const struct comparison *self = context;
	const struct rp_breakdown_options *options = self->options;

	return (self->nodes[node].blamed ||
	        self->nodes[node].most >= self->nodes->most * options->threshold / 100) &&
	       (!options->depth ||
	        rp_tree_depth(self->changes->paths, node) <= (uint32_t)options->depth);
}

static int
by_now(void *context, uint32_t a, uint32_t b)
{
	const struct comparison *self = context;

	return RP_COMPARE(self->nodes[b].now, self->nodes[a].now);
}

/* The records may have been filtered, so a path without one gets the sums of its children. */
static void
sum_sides(struct comparison *self, double scale)
{
	for (uint32_t i = (uint32_t)self->changes->by_node.n; i-- > 0;) {
		const struct rp_path_change *change = &self->changes->by_node.v[i];
		struct sides *node = &self->nodes[i],
		             *parent = &self->nodes[rp_tree_parent(self->changes->paths, i)];

		if (change->recorded) {
			node->now = (double)change->now * scale;
			node->was = (double)change->was * scale;
			node->blamed |= change->verdict.n && !rp_str_is(change->verdict, "ignored");
		}
		node->most = fmax(node->most, fmax(node->now, node->was));
		if (i == RP_ROOT)
			break;
		parent->now += node->now;
		parent->was += node->was;
		parent->most = fmax(parent->most, node->most);
		parent->blamed |= node->blamed;
	}
}

void
rp_flame_of_changes(struct rp_flame *flame, const struct rp_changes *changes,
                    const struct rp_breakdown_options *options)
{
	const struct rp_tree *tree = changes->paths;
	struct comparison self = {changes, options,
	                          rp_alloc(changes->by_node.n, sizeof(struct sides))};
	struct rp_step *steps;

	*flame = (struct rp_flame){.paths = tree,
	                           .is_comparison = true,
	                           .has_verdicts = changes->result.n > 0,
	                           .is_time = rp_str_is(changes->metric, "time") ||
	                                      rp_str_is(changes->unit, "ns"),
	                           .metric = changes->metric,
	                           .unit = changes->unit};
	sum_sides(&self, flame->is_time ? 1e-9 : 1);
	steps = rp_tree_walk_some(tree, passes, by_now, &self);
	for (const struct rp_step *step = steps; step->node != RP_NO_NODE; step++) {
		struct sides *node = &self.nodes[step->node];

		node->box = (uint32_t)flame->boxes.n;
		*RP_PUSH(flame->boxes) =
		    (struct rp_box){.frame = rp_frame_split(rp_tree_frame(tree, step->node)),
		                    .node = step->node,
		                    .depth = rp_tree_depth(tree, step->node),
		                    .parent = self.nodes[rp_tree_parent(tree, step->node)].box,
		                    .amount = node->now,
		                    .most = fmax(node->now, node->was),
		                    .rank = changes->by_node.v[step->node].rank,
		                    .was = node->was,
		                    .verdict = changes->by_node.v[step->node].verdict};
	}
	lay_out(flame, self.nodes->most);
	free(steps);
	free(self.nodes);
}

size_t
rp_flame_find_box(const struct rp_flame *flame, uint32_t node)
{
	size_t box = 0;

	for (; node != RP_ROOT && !box; node = rp_tree_parent(flame->paths, node))
		for (box = flame->boxes.n - 1; box > 0 && flame->boxes.v[box].node != node;)
			box--;
	return box;
}
