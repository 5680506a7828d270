/* Keeps a trace's longest spans, and finds the time in which nearly all spans lie. */
#include "plot/timeline_spans.h"

enum { MOST_EXACT_SPANS = 100000 };

/*
 * Records are strays if a gap of more than one in GAP_RATIO of the trace parts them from the rest,
 * and they have at most one in FEW_RATIO of the records and one in SHORT_RATIO of their time.
 */
enum { GAP_RATIO = 50, FEW_RATIO = 10, SHORT_RATIO = 4 };

void
rp_longest_spans_add(struct rp_longest_spans *spans, struct rp_exact_span span)
{
	if (span.length >= spans->shortest)
		*RP_PUSH(spans->all) = span;
	while (spans->all.n > MOST_EXACT_SPANS) {
		size_t kept = 0;

		spans->shortest += spans->shortest / 2 + 1;
		for (size_t i = 0; i < spans->all.n; i++)
			if (spans->all.v[i].length >= spans->shortest)
				spans->all.v[kept++] = spans->all.v[i];
		spans->all.n = kept;
	}
}

static int
compare_spans(const void *a, const void *b, void *unused)
{
	const struct rp_exact_span *x = a, *y = b;

	(void)unused;
	if (x->line != y->line || x->start != y->start)
		return x->line != y->line ? RP_COMPARE(x->line, y->line)
		                          : RP_COMPARE(x->start, y->start);
	return x->length != y->length ? RP_COMPARE(y->length, x->length)
	                              : RP_COMPARE(x->path, y->path);
}

void
rp_longest_spans_sort(struct rp_longest_spans *spans)
{
	rp_sort(spans->all.v, spans->all.n, sizeof(*spans->all.v), compare_spans, NULL);
}

/* Adds CLUSTER to the STRAYS at one end of the trace, if they then are still few. */
static bool
add_strays(struct rp_activity_bin *strays, struct rp_activity_bin cluster,
           struct rp_activity_bin all)
{
	rp_activity_bin_merge(strays, cluster);
	return strays->count <= all.count / FEW_RATIO && strays->time <= all.time / SHORT_RATIO;
}

struct rp_activity_bin
rp_activity_without_strays(const struct rp_activity_bins *bins, uint64_t length)
{
	struct rp_activity_bin clusters[RP_ACTIVITY_BINS] = {0}, all = {0}, before = {0},
	                       after = {0}, rest = {0};
	size_t first = 0, last = 0;

	for (const struct rp_activity_bin *bin = bins->bin; bin < bins->bin + RP_ACTIVITY_BINS;
	     bin++) {
		last += all.count && bin->count && bin->from > all.to &&
		        bin->from - all.to > length / GAP_RATIO;
		rp_activity_bin_merge(&clusters[last], *bin);
		rp_activity_bin_merge(&all, *bin);
	}
	while (first < last && add_strays(&before, clusters[first], all))
		first++;
	while (first < last && add_strays(&after, clusters[last], all))
		last--;
	while (first <= last)
		rp_activity_bin_merge(&rest, clusters[first++]);
	return rest;
}
