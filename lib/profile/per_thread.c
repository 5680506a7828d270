#include <inttypes.h>

#include <rankpipe/diag.h>

#include "profile/per_thread.h"

/* A thread's cells of one metric. */
struct stretch {
	const struct rp_thread *thread;
	const struct rp_cell *cells;
	size_t count;
};

struct folder {
	const struct rp_profile *profile;
	rp_thread_totals_visitor *visit;
	void *context;
	RP_ARRAY(struct stretch) stretches;
	struct rp_totals totals;
	bool failed;
};

struct rp_total *
rp_totals_touch(struct rp_totals *totals, const struct rp_tree *tree, uint32_t node)
{
	size_t low = totals->nodes.n;

	while (totals->by_node.n < rp_tree_size(tree))
		*RP_PUSH(totals->by_node) = (struct rp_total){0};
	for (uint32_t up = node; !totals->by_node.v[up].touched; up = rp_tree_parent(tree, up)) {
		totals->by_node.v[up].touched = true;
		*RP_PUSH(totals->nodes) = up;
	}
	for (size_t high = totals->nodes.n; low + 1 < high; low++, high--) {
		uint32_t deeper = totals->nodes.v[low];

		totals->nodes.v[low] = totals->nodes.v[high - 1];
		totals->nodes.v[high - 1] = deeper;
	}
	return &totals->by_node.v[node];
}

void
rp_totals_clear(struct rp_totals *totals)
{
	while (totals->nodes.n)
		totals->by_node.v[totals->nodes.v[--totals->nodes.n]] = (struct rp_total){0};
}

void
rp_totals_free(struct rp_totals *totals)
{
	free(totals->by_node.v);
	free(totals->nodes.v);
}

/* On entry `self` holds each node's own sum: with its children for spans, without for the rest. */
static void
sum_up(struct rp_totals *totals, const struct rp_tree *tree, enum rp_kind kind)
{
	for (size_t i = totals->nodes.n; i-- > 0;) {
		uint32_t node = totals->nodes.v[i];
		struct rp_total *own = &totals->by_node.v[node];

		if (kind == RP_SPAN)
			own->self = RP_MAX(own->self - own->total, 0);
		own->total += own->self;
		if (node != RP_ROOT)
			totals->by_node.v[rp_tree_parent(tree, node)].total += own->total;
	}
}

static bool
comes_before(const struct rp_cell *a, const struct rp_cell *b)
{
	return a->block != b->block ? a->block < b->block : a->line < b->line;
}

/* The cell with the earliest record that is not of the kind EXCEPT. There is one. */
static const struct rp_cell *
earliest(const struct stretch *stretch, const struct stretch *end, uint32_t except)
{
	const struct rp_cell *found = stretch->cells;

	for (; stretch < end; stretch++)
		for (const struct rp_cell *cell = stretch->cells;
		     cell < stretch->cells + stretch->count; cell++)
			if (cell->key.kind != except &&
			    (found->key.kind == except || comes_before(cell, found)))
				found = cell;
	return found;
}

/* Names the first record that is of another kind than the very first. */
static bool
refuse_two_kinds(const struct rp_profile *profile, const struct stretch *stretches,
                 const struct stretch *end)
{
	const struct rp_thread *thread = stretches->thread;
	const struct rp_cell *first = earliest(stretches, end, RP_KINDS),
	                     *second = earliest(stretches, end, first->key.kind);
	struct rp_place block = profile->blocks.v[second->block];
	struct rp_buf id = {0};

	rp_id_format(&id, &thread->id);
	rp_error("%s:%" PRIu64
	         ": %s has both %s and %s records of one metric, which would count its cost twice; "
	         "keep one kind with trace-select --kind, or grep",
	         block.file, block.line + second->line, rp_buf_cstr(&id),
	         rp_kind_names[first->key.kind], rp_kind_names[second->key.kind]);
	rp_buf_free(&id);
	return false;
}

/* Folds the stretches from FIRST to END: one thread, spoken of by overlapping rank sets. */
static bool
fold_lane(struct folder *self, const struct stretch *first, const struct stretch *end)
{
	const struct rp_tree *tree = self->profile->paths;
	const struct rp_cell *model = first->cells;

	rp_totals_clear(&self->totals);
	for (const struct stretch *stretch = first; stretch < end; stretch++)
		for (const struct rp_cell *cell = stretch->cells;
		     cell < stretch->cells + stretch->count; cell++) {
			struct rp_total *own = rp_totals_touch(&self->totals, tree, cell->key.node);

			if (cell->key.kind != model->key.kind)
				return refuse_two_kinds(self->profile, first, end);
			own->self = cell->key.kind == RP_PROC ? RP_MAX(own->self, cell->amount)
			                                      : own->self + cell->amount;
			own->calls += cell->calls;
			own->bytes += cell->bytes;
			own->open |= cell->key.open;
			own->recorded = true;
		}
	sum_up(&self->totals, tree, model->key.kind);
	return true;
}

static int
compare_lanes(const void *a, const void *b, void *profile)
{
	const struct stretch *x = a, *y = b;
	int order = rp_profile_compare_cells(x->cells, y->cells, profile);

	return order ? order : rp_id_compare_threads(&x->thread->id, &y->thread->id);
}

static void
add_stretches(struct folder *self, const struct rp_thread *thread)
{
	const struct rp_cell *cells = self->profile->cells.v + thread->first_cell;

	for (size_t first = 0, end = 0; first < thread->cells; first = end) {
		while (end < thread->cells && rp_profile_compare_cells(&cells[first], &cells[end],
		                                                       (void *)self->profile) == 0)
			end++;
		*RP_PUSH(self->stretches) = (struct stretch){thread, cells + first, end - first};
	}
}

static void
fold_class(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	struct folder *self = context;
	void *profile = (void *)self->profile;
	const struct stretch *all;

	self->stretches.n = 0;
	for (size_t i = 0; i < count; i++)
		add_stretches(self, self->profile->threads.v[members[i]]);
	rp_sort(self->stretches.v, self->stretches.n, sizeof(*all), compare_lanes, profile);
	all = self->stretches.v;
	for (size_t first = 0, end = 0, n = self->stretches.n; first < n && !self->failed;
	     first = end) {
		struct rp_thread_totals lane = {all[first].thread, ranks,
		                                all[first].cells->key.metric, &self->totals,
		                                .is_proc = all[first].cells->key.kind == RP_PROC};

		while (end < n && compare_lanes(&all[first], &all[end], profile) == 0)
			end++;
		lane.is_last = end == n || all[end].cells->key.metric != lane.metric;
		self->failed =
		    !fold_lane(self, all + first, all + end) || !self->visit(self->context, &lane);
	}
}

bool
rp_fold(const struct rp_profile *profile, rp_thread_totals_visitor *visit, void *context)
{
	struct folder self = {.profile = profile, .visit = visit, .context = context};
	const struct rp_rankset **sets = rp_alloc(profile->threads.n, sizeof(struct rp_rankset *));

	for (size_t i = 0; i < profile->threads.n; i++)
		sets[i] = &profile->threads.v[i]->ranks;
	rp_rankset_classes(sets, profile->threads.n, fold_class, &self);
	rp_totals_free(&self.totals);
	free(self.stretches.v);
	free(sets);
	return !self.failed;
}
