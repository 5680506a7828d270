/* Finds the single spans that stand out, and tells those that cost the run time from the rest. */
#include <math.h>

#include "plot/timeline_outliers.h"
#include "profile/activities.h"

/*
 * Among enough spans of a path, the longest stands out if it takes MEAN_RATIO times the mean of the
 * others or NEXT_RATIO times the next. A path is rare if it has at most one in RARE_RATIO of all
 * spans, and a span is short if SHORT_RATIO of them would fit the trace.
 */
enum {
	ENOUGH_SPANS = 9,
	MEAN_RATIO = 5,
	NEXT_RATIO = 2,
	RARE_RATIO = 100,
	SHORT_RATIO = 250,
	MOST_OF_A_SORT = 5
};

/* An outlier is costly if it adds this share to the run. */
#define COSTLY 0.005

enum sort { COSTS_TIME, IS_LONG, IS_RARE, SORTS };

static bool
outlasts(const struct rp_outlier *a, const struct rp_outlier *b)
{
	if (!b->thread || a->length != b->length)
		return !b->thread || a->length > b->length;
	return a->time != b->time ? a->time < b->time
	                          : rp_id_compare(&a->thread->id, &b->thread->id) < 0;
}

void
rp_span_summary_merge(struct rp_span_summary *spans, const struct rp_span_summary *more)
{
	int64_t shorter = RP_MIN(spans->longest.length, more->longest.length),
	        next = RP_MAX(spans->next, more->next);

	spans->next = RP_MAX(next, shorter);
	if (outlasts(&more->longest, &spans->longest))
		spans->longest = more->longest;
	spans->sum += more->sum;
	spans->count += more->count;
}

static double
excess(const struct rp_outlier *span)
{
	return (double)span->length - fmax(span->usual, 0);
}

static enum sort
sort_of(const struct rp_outlier *span)
{
	return span->is_costly ? COSTS_TIME : span->usual >= 0 ? IS_LONG : IS_RARE;
}

static int
compare_outliers(const void *a, const void *b, void *context)
{
	const uint32_t *order = context;
	const struct rp_outlier *x = a, *y = b;

	if (sort_of(x) != sort_of(y))
		return RP_COMPARE(sort_of(x), sort_of(y));
	return excess(x) != excess(y) ? RP_COMPARE(excess(y), excess(x))
	                              : RP_COMPARE(order[x->node], order[y->node]);
}

/* A long MPI call mostly waits for a delay elsewhere, so it is not the one that costs the time. */
static bool
is_costly(const struct rp_timeline *timeline, const struct rp_outlier *span)
{
	struct rp_frame frame = rp_frame_split(rp_tree_frame(timeline->tree, span->node));

	return excess(span) >= COSTLY * (double)(timeline->busy_to - timeline->busy_from) &&
	       span->usual >= 0 && rp_activity_of(frame, RP_COMPUTING) != RP_IN_MPI;
}

/* Also sets the `usual` and `is_costly` of the longest span. */
static bool
stands_out(const struct rp_timeline *timeline, struct rp_span_summary *spans, uint64_t all_spans)
{
	struct rp_outlier *span = &spans->longest;

	if (spans->count >= ENOUGH_SPANS) {
		double usual = (double)(spans->sum - span->length) / (double)(spans->count - 1);

		if (span->length && ((double)span->length >= MEAN_RATIO * usual ||
		                     span->length / NEXT_RATIO >= spans->next)) {
			span->usual = usual;
			span->is_costly = is_costly(timeline, span);
			return true;
		}
	}
	if (!spans->count || timeline->lines.holders[span->node] != 1 ||
	    spans->count > all_spans / RARE_RATIO)
		return false;
	span->is_costly = is_costly(timeline, span);
	return span->is_costly || (uint64_t)span->length < timeline->length / SHORT_RATIO ||
	       span->thread != timeline->lines.all.v[span->line].thread;
}

/* A span that is long because of one inside it is dropped in favour of that one. */
static void
drop_explained(const struct rp_tree *tree, struct rp_span_summary *spans,
               const struct rp_outlier *inner)
{
	for (uint32_t up = rp_tree_parent(tree, inner->node); up != RP_ROOT;
	     up = rp_tree_parent(tree, up)) {
		const struct rp_outlier *outer = &spans[up].longest;

		if (outer->thread == inner->thread && outer->time <= inner->time &&
		    inner->time <= rp_end_of(outer->time, outer->length) &&
		    2 * excess(inner) >= excess(outer))
			spans[up].count = 0;
	}
}

void
rp_timeline_find_outliers(struct rp_timeline *timeline, struct rp_span_summary *spans,
                          uint32_t *order)
{
	uint32_t nodes = rp_tree_size(timeline->tree);
	size_t kept = 0, of_sort[SORTS] = {0};
	uint64_t all = 0;

	for (uint32_t i = 0; i < nodes; i++)
		all += spans[i].count;
	for (uint32_t i = 0; i < nodes; i++)
		if (stands_out(timeline, &spans[i], all))
			*RP_PUSH(timeline->outliers) = spans[i].longest;
	for (size_t i = 0; i < timeline->outliers.n; i++)
		drop_explained(timeline->tree, spans, &timeline->outliers.v[i]);
	rp_sort(timeline->outliers.v, timeline->outliers.n, sizeof(struct rp_outlier),
	        compare_outliers, order);
	for (size_t i = 0; i < timeline->outliers.n; i++) {
		struct rp_outlier span = timeline->outliers.v[i];

		if (spans[span.node].count && of_sort[sort_of(&span)]++ < MOST_OF_A_SORT)
			timeline->outliers.v[kept++] = span;
	}
	timeline->outliers.n = kept;
}
