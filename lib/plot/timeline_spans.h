/*
 * Two summaries of a trace's spans for the page: the longest ones, for tooltips, and the time in
 * which nearly all of them lie. Both are of bounded size, and the same for any order of records.
 */
#ifndef PLOT_TIMELINE_SPANS_H
#define PLOT_TIMELINE_SPANS_H

#include "job/time_range.h"

struct rp_exact_span {
	uint64_t start, length; /* the start is counted from that of the trace */
	uint32_t line, path;
};

/* Holds every span that was added and is at least `shortest` long. Zeroed, it is empty. */
struct rp_longest_spans {
	RP_ARRAY(struct rp_exact_span) all;
	uint64_t shortest;
};

void rp_longest_spans_add(struct rp_longest_spans *spans, struct rp_exact_span span);

/* Sorts them by line and start, a span before those inside it. */
void rp_longest_spans_sort(struct rp_longest_spans *spans);

enum { RP_ACTIVITY_BINS = 256 };

/* The records that start in each part of the trace. Zeroed, it is empty. */
struct rp_activity_bins {
	struct rp_activity_bin {
		uint64_t count, from, to;
		rp_sum time;
	} bin[RP_ACTIVITY_BINS];
};

static inline void
rp_activity_bin_merge(struct rp_activity_bin *bin, struct rp_activity_bin more)
{
	if (!more.count)
		return;
	bin->from = bin->count ? RP_MIN(bin->from, more.from) : more.from;
	bin->to = RP_MAX(bin->to, more.to);
	bin->count += more.count;
	bin->time += more.time;
}

/* Returns the records of a trace of LENGTH, without a few that lie far before or after the rest. */
struct rp_activity_bin rp_activity_without_strays(const struct rp_activity_bins *bins,
                                                  uint64_t length);

#endif
