/* When a trace starts and ends. All tools take that from here, so that they agree. */
#ifndef JOB_TIME_RANGE_H
#define JOB_TIME_RANGE_H

#include <rankpipe/record.h>

#include "base/alloc.h"

struct rp_time_range {
	int64_t start, end;
};

#define RP_EMPTY_TIME_RANGE ((struct rp_time_range){INT64_MAX, INT64_MIN})

static inline bool
rp_time_range_is_empty(struct rp_time_range range)
{
	return range.start > range.end;
}

static inline struct rp_time_range
rp_time_range_union(struct rp_time_range a, struct rp_time_range b)
{
	return (struct rp_time_range){RP_MIN(a.start, b.start), RP_MAX(a.end, b.end)};
}

/* The time range of a timed record. A sample of a metric other than time has no length. */
static inline struct rp_time_range
rp_time_range_of(const struct rp_record *rec)
{
	return (struct rp_time_range){rec->time, rp_end_of(rec->time, rp_record_duration(rec))};
}

/* The times that have been seen. Start with RP_NO_TRACE_TIMES. */
struct rp_trace_times {
	struct rp_time_range of_time, of_other_metrics; /* spans and samples */
};

#define RP_NO_TRACE_TIMES ((struct rp_trace_times){RP_EMPTY_TIME_RANGE, RP_EMPTY_TIME_RANGE})

/* Adds a span or sample, whose metric may or may not be time. */
static inline void
rp_trace_times_add(struct rp_trace_times *times, const struct rp_record *rec, bool is_time)
{
	struct rp_time_range *range = is_time ? &times->of_time : &times->of_other_metrics;
	int64_t end = rp_end_of(rec->time, is_time ? RP_MAX(rec->value, 0) : 0);

	*range = rp_time_range_union(*range, (struct rp_time_range){rec->time, end});
}

static inline void
rp_trace_times_merge(struct rp_trace_times *times, const struct rp_trace_times *more)
{
	times->of_time = rp_time_range_union(times->of_time, more->of_time);
	times->of_other_metrics =
	    rp_time_range_union(times->of_other_metrics, more->of_other_metrics);
}

/* The extent of the trace: that of its spans and samples of time, or if it has none, of the others.
 */
static inline struct rp_time_range
rp_trace_extent(const struct rp_trace_times *times)
{
	return rp_time_range_is_empty(times->of_time) ? times->of_other_metrics : times->of_time;
}

struct rp_trace_edge {
	int64_t time;
	struct rp_buf id; /* as written; of several, the first in byte order */
};

/* A zeroed rp_extent is empty. */
struct rp_extent {
	bool known;
	struct rp_trace_edge first, last;
};

/* Whether REC is a span or a sample of the metric time. */
static inline bool
rp_record_is_in_time(const struct rp_record *rec)
{
	struct rp_str metric;

	if (!rec->timed || rec->value < 0 ||
	    (rec->kind != RP_SAMPLE && (rec->kind != RP_SPAN || !rec->valued)))
		return false;
	if (!rec->attrs.n || !memchr(rec->attrs.p, 'i', rec->attrs.n)) /* as in "metric" */
		return true;
	metric = rp_attr(rec->attrs, "metric");
	return !metric.p || rp_str_is(metric, "time");
}

/* Extend EXTENT by a span or sample of time, or by another extent. */
void rp_extent_add(struct rp_extent *extent, const struct rp_record *rec);
void rp_extent_merge(struct rp_extent *extent, const struct rp_extent *more);
void rp_extent_free(struct rp_extent *extent);

#endif
