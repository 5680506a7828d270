/* The metric and the counts in the attrs of a span, sample or prof. */
#ifndef PROFILE_COST_ATTRS_H
#define PROFILE_COST_ATTRS_H

#include <rankpipe/record.h>

#include "base/atoi.h"

struct rp_cost_attrs {
	struct rp_str metric, unit, send;
	int64_t calls, bytes, sent, samples;
	bool open;
};

/* False if a count is no number. TEXT must come from the reader. */
bool rp_cost_attrs_decode(struct rp_cost_attrs *cost, enum rp_kind kind, struct rp_str text);

/* The same, where such a count makes REC a bad line. */
bool rp_cost_attrs_read(struct rp_cost_attrs *cost, const struct rp_record *rec);

/* For inner loops. Sets only the counts and `open`, and also fails if the metric is not time. */
static inline bool
rp_cost_attrs_of_time(struct rp_cost_attrs *cost, enum rp_kind kind, struct rp_str text)
{
	struct rp_str bytes = text;
	struct rp_cost_attrs all;

	cost->calls = kind == RP_SPAN;
	cost->bytes = cost->sent = cost->samples = cost->open = 0;
	if (!text.n || (rp_str_skip(&bytes, "bytes=") && rp_usual_number(bytes, &cost->bytes)))
		return true;
	if (!rp_cost_attrs_decode(&all, kind, text))
		return false;
	*cost = all;
	return rp_str_is(all.metric, "time");
}

/* The bytes sent: by the attr `sent` of a prof, or by the messages of a span. */
int64_t rp_cost_attrs_sent(const struct rp_cost_attrs *cost);

#endif
