/* Turns cells into totals, for each thread of each class of ranks that have the same records. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "profile/overlapping_sets.h"
#include "profile/per_thread.h"

/* A thread's cells of one metric. */
struct cell_range {
	const struct rp_thread *thread;
	const struct rp_cell *cells;
	size_t count;
};

struct folder {
	const struct rp_profile *profile;
	rp_thread_totals_visitor *visit;
	void *context;
	RP_ARRAY(struct cell_range) ranges;
	struct rp_totals totals;
	bool failed;
};

static bool
comes_before(const struct rp_cell *a, const struct rp_cell *b)
{
	return a->block != b->block ? a->block < b->block : a->line < b->line;
}

/* The cell with the earliest record that is not of the kind EXCEPT. There is one. */
static const struct rp_cell *
earliest(const struct cell_range *range, const struct cell_range *end, uint32_t except)
{
	const struct rp_cell *found = range->cells;

	for (; range < end; range++)
		for (const struct rp_cell *cell = range->cells; cell < range->cells + range->count;
		     cell++)
			if (cell->key.kind != except &&
			    (found->key.kind == except || comes_before(cell, found)))
				found = cell;
	return found;
}

/* Names the first record that is of another kind than the very first. */
static bool
refuse_two_kinds(const struct rp_profile *profile, const struct cell_range *ranges,
                 const struct cell_range *end)
{
	const struct rp_thread *thread = ranges->thread;
	const struct rp_cell *first = earliest(ranges, end, RP_KINDS),
	                     *second = earliest(ranges, end, first->key.kind);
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

/* Samples that carry their count only divide the time between the spans of their thread. */
static inline bool
may_stand_among_spans(const struct rp_cell *cell)
{
	return cell->key.kind == RP_SAMPLE && cell->key.has_rare_counts;
}

static uint32_t
kind_of(const struct cell_range *range, const struct cell_range *end)
{
	for (; range < end; range++)
		for (size_t i = 0; i < range->count; i++)
			if (!may_stand_among_spans(&range->cells[i]))
				return range->cells[i].key.kind;
	return RP_SAMPLE;
}

/* Folds the cells from FIRST to END: of one thread, in records with overlapping rank sets. */
static bool
fold_thread(struct folder *self, const struct cell_range *first, const struct cell_range *end)
{
	const struct rp_tree *tree = self->profile->paths;
	uint32_t kind = kind_of(first, end);
	bool has_samples = false;

	rp_totals_clear(&self->totals);
	for (const struct cell_range *range = first; range < end; range++)
		for (const struct rp_cell *cell = range->cells; cell < range->cells + range->count;
		     cell++) {
			struct rp_total *own = rp_totals_put(&self->totals, tree, cell->key.node);

			if (cell->key.kind == kind)
				own->self = kind == RP_PROC ? RP_MAX(own->self, cell->amount)
				                            : own->self + cell->amount;
			else if (kind == RP_SPAN && may_stand_among_spans(cell))
				rp_count_add(&own->sampled, cell->amount);
			else
				return refuse_two_kinds(self->profile, first, end);
			if (cell->key.has_rare_counts) {
				rp_count_add(&own->samples, cell->samples);
				rp_count_add(&own->sent, cell->sent);
			} else {
				own->calls += cell->calls;
				own->bytes += cell->bytes;
			}
			own->open |= cell->key.open;
			own->recorded = true;
			has_samples |= own->sampled > 0;
		}
	if (has_samples)
		rp_totals_fit_samples(&self->totals);
	rp_totals_sum_up(&self->totals, kind == RP_SPAN);
	return true;
}

static int
compare_ranges(const void *a, const void *b, void *profile)
{
	const struct cell_range *x = a, *y = b;
	int order = rp_profile_compare_cells(x->cells, y->cells, profile);

	return order ? order : rp_id_compare_threads(&x->thread->id, &y->thread->id);
}

static void
add_ranges(struct folder *self, const struct rp_thread *thread)
{
	const struct rp_cell *cells = self->profile->cells.v + thread->first_cell;

	if (thread->logged.n)
		*RP_PUSH(self->ranges) =
		    (struct cell_range){thread, thread->logged.v, thread->logged.n};
	for (size_t first = 0, end = 0; first < thread->cells; first = end) {
		while (end < thread->cells && rp_cells_belong_together(&cells[first], &cells[end]))
			end++;
		*RP_PUSH(self->ranges) = (struct cell_range){thread, cells + first, end - first};
	}
}

static void
fold_class(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	struct folder *self = context;
	void *profile = (void *)self->profile;
	const struct cell_range *all;

	self->ranges.n = 0;
	for (size_t i = 0; i < count; i++)
		add_ranges(self, self->profile->threads.v[members[i]]);
	rp_sort(self->ranges.v, self->ranges.n, sizeof(*all), compare_ranges, profile);
	all = self->ranges.v;
	for (size_t first = 0, end = 0, n = self->ranges.n; first < n && !self->failed;
	     first = end) {
		struct rp_thread_totals thread = {all[first].thread, ranks,
		                                  all[first].cells->key.metric, &self->totals,
		                                  .is_proc = all[first].cells->key.kind == RP_PROC};

		while (end < n && compare_ranges(&all[first], &all[end], profile) == 0)
			end++;
		thread.is_last = end == n || all[end].cells->key.metric != thread.metric;
		self->failed = !fold_thread(self, all + first, all + end) ||
		               !self->visit(self->context, &thread);
	}
}

bool
rp_fold(const struct rp_profile *profile, rp_thread_totals_visitor *visit, void *context)
{
	struct folder self = {.profile = profile, .visit = visit, .context = context};
	rp_visit_rank_classes(profile, fold_class, &self);
	rp_totals_free(&self.totals);
	free(self.ranges.v);
	return !self.failed;
}
