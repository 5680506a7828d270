/* Gives the attrs of a cost their defaults, and reads their numbers. */
#include "profile/cost_attrs.h"
#include "record/attrs.h"

static inline bool
take_count(struct rp_str text, int64_t *count)
{
	return !text.p || rp_attrs_parse_count(text, count);
}

bool
rp_cost_attrs_decode(struct rp_cost_attrs *cost, enum rp_kind kind, struct rp_str text)
{
	struct rp_attrs attrs;

	rp_attrs_decode(&attrs, text);
	*cost = (struct rp_cost_attrs){.metric = attrs.metric.p ? attrs.metric : RP_STR("time"),
	                               .unit = attrs.unit.p ? attrs.unit : RP_STR(""),
	                               .send = attrs.send,
	                               .calls = kind == RP_SPAN,
	                               .open = rp_attrs_are_open(&attrs)};
	/* Release 0.1 left these two keys to users, so any other text is no error. */
	if (kind != RP_PROF || !take_count(attrs.sent, &cost->sent))
		cost->sent = 0;
	if (!take_count(attrs.samples, &cost->samples))
		cost->samples = 0;
	return take_count(attrs.calls, &cost->calls) && take_count(attrs.bytes, &cost->bytes);
}

bool
rp_cost_attrs_read(struct rp_cost_attrs *cost, const struct rp_record *rec)
{
	return rp_cost_attrs_decode(cost, rec->kind, rec->attrs) ||
	       (rp_attr_number(rec, "calls", INT64_MAX, &cost->calls) &&
	        rp_attr_number(rec, "bytes", INT64_MAX, &cost->bytes));
}

int64_t
rp_cost_attrs_sent(const struct rp_cost_attrs *cost)
{
	int64_t sum = 0;

	if (cost->sent || !cost->send.n)
		return cost->sent;
	for (struct rp_str list = cost->send; list.n;) {
		struct rp_str message = rp_attrs_cut(&list, ',');
		const char *colon = memrchr(message.p, ':', message.n);
		int64_t bytes = cost->bytes;

		if (!colon ||
		    rp_attrs_parse_count(rp_str_between(colon + 1, message.p + message.n), &bytes))
			sum = rp_end_of(sum, bytes);
	}
	return sum;
}
