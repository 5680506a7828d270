/* Walks back along the critical path. */
#include "waits/critical_path.h"

enum { MAX_SEGMENTS = 20000 };

/* Adds the segment before the last one. Where both are shorter than LEAST, they become one. */
static void
add_segment(struct rp_waits *waits, struct rp_critical_segment segment, int64_t least)
{
	struct rp_critical_segment *next =
	    waits->segments.n ? &waits->segments.v[waits->segments.n - 1] : NULL;

	if (next && (next->rank == segment.rank ||
	             (next->end - next->start < least && segment.end - segment.start < least))) {
		if (segment.end - segment.start > next->end - next->start)
			next->rank = segment.rank;
		next->start = segment.start;
	} else {
		*RP_PUSH(waits->segments) = segment;
	}
}

/* Merges the short segments so far, and returns the new least length. */
static int64_t
coarsen(struct rp_waits *waits, int64_t least)
{
	size_t count = waits->segments.n;

	least = least ? 2 * least : waits->run_time / MAX_SEGMENTS / 2 + 1;
	waits->segments.n = 0;
	for (size_t i = 0; i < count; i++)
		add_segment(waits, waits->segments.v[i], least);
	return least;
}

void
rp_follow_critical_path(struct rp_replayed *replayed, const struct rp_trace_events *trace,
                        struct rp_waits *waits)
{
	int64_t time = replayed->end.time, least = 0;

	for (uint32_t at = replayed->end.step; at != RP_CHAIN_START;) {
		struct rp_history_step step = *rp_history_at(&replayed->divider.history, at);
		int32_t rank = trace->threads.v[step.thread].rank;

		rp_path_cost_put(replayed->costs, rank, step.path)->time[RP_METRIC_CRITICAL] +=
		    (double)step.length;
		add_segment(waits, (struct rp_critical_segment){rank, time - step.length, time},
		            least);
		if (waits->segments.n > MAX_SEGMENTS)
			least = coarsen(waits, least);
		time -= step.length;
		at = step.before;
	}
	for (size_t i = 0, n = waits->segments.n; i < n / 2; i++) {
		struct rp_critical_segment later = waits->segments.v[i];

		waits->segments.v[i] = waits->segments.v[n - 1 - i];
		waits->segments.v[n - 1 - i] = later;
	}
}
