/* Finds the single spans that stand out, and tells those that cost the run time from the rest. */
#ifndef PLOT_TIMELINE_OUTLIERS_H
#define PLOT_TIMELINE_OUTLIERS_H

#include "plot/timeline_data.h"

/* What is known of the spans of one path. Zeroed, it is that of none. */
struct rp_span_summary {
	struct rp_outlier longest;
	int64_t next; /* the length of the second longest */
	rp_sum sum;
	uint64_t count;
};

void rp_span_summary_merge(struct rp_span_summary *spans, const struct rp_span_summary *more);

static inline void
rp_span_summary_add(struct rp_span_summary *spans, struct rp_outlier span)
{
	if (span.length >= spans->next) {
		rp_span_summary_merge(spans, &(struct rp_span_summary){span, 0, span.length, 1});
	} else {
		spans->sum += span.length;
		spans->count++;
	}
}

/* Fills in the timeline's outliers. SPANS, which it changes, and ORDER, for ties, are by node. */
void rp_timeline_find_outliers(struct rp_timeline *timeline, struct rp_span_summary *spans,
                               uint32_t *order);

#endif
