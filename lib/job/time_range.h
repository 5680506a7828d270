/* When a trace begins and ends, and which threads are there then. */
#ifndef JOB_TIME_RANGE_H
#define JOB_TIME_RANGE_H

#include <rankpipe/record.h>

struct rp_trace_edge {
	int64_t time;
	struct rp_buf id; /* as written; of several, the first in byte order */
};

/* Zeroed, it is that of no records. */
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

/* Takes in a record that is in time, or another extent. */
void rp_extent_add(struct rp_extent *extent, const struct rp_record *rec);
void rp_extent_merge(struct rp_extent *extent, const struct rp_extent *more);
void rp_extent_free(struct rp_extent *extent);

#endif
