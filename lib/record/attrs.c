#include <inttypes.h>

#include <rankpipe/reader.h>

#include "base/alloc.h"
#include "base/atoi.h"
#include "base/number.h"
#include "record/attrs.h"

static inline bool
parse_count(struct rp_str text, int64_t *count)
{
	return rp_usual_number(text, count) || (rp_parse_int64(text, count) && *count >= 0);
}

/* Whether ATTR has this KEY. If so, only its value is left. */
static inline bool
take_key(struct rp_str *attr, const char *key)
{
	struct rp_str value = *attr;

	if (!rp_str_skip(&value, key) || (value.n && !rp_str_skip(&value, "=")))
		return false;
	*attr = value;
	return true;
}

/* Attrs are too short for a call of memchr to pay. */
static inline struct rp_str
take_attr(struct rp_str *attrs)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	struct rp_str attr = {attrs->p, 0};
	uint64_t spaces = 0;

	while (attr.n < attrs->n && !spaces) {
		uint64_t word = le64toh(rp_load64(attr.p + attr.n)) ^ ones * ' ';

		spaces = (word - ones) & ~word & ones << 7;
		attr.n += spaces ? (size_t)__builtin_ctzll(spaces) / 8 : 8;
	}
	attr.n = RP_MIN(attr.n, attrs->n);
	*attrs = rp_str_from(*attrs, RP_MIN(attr.n + 1, attrs->n));
	return attr;
}

struct rp_str
rp_cost_attrs_parse(struct rp_cost_attrs *extras, enum rp_kind kind, struct rp_str attrs)
{
	*extras = (struct rp_cost_attrs){
	    .metric = RP_STR("time"), .unit = RP_STR(""), .calls = kind == RP_SPAN};
	while (attrs.n) {
		struct rp_str whole = take_attr(&attrs), attr = whole;
		int64_t *count = take_key(&attr, "bytes")   ? &extras->bytes
		                 : take_key(&attr, "calls") ? &extras->calls
		                                            : NULL;

		if (count && !parse_count(attr, count))
			return whole;
		if (count)
			continue;
		if (take_key(&attr, "metric"))
			extras->metric = attr;
		else if (take_key(&attr, "unit"))
			extras->unit = attr;
		else if (take_key(&attr, "open"))
			extras->open = !rp_str_is(attr, "0");
	}
	return RP_STR("");
}

bool
rp_cost_attrs_read(struct rp_cost_attrs *extras, const struct rp_record *rec)
{
	struct rp_str bad = rp_cost_attrs_parse(extras, rec->kind, rec->attrs);

	return !bad.n || rp_reject(rec, "%.*s is not a number from 0 to %" PRId64,
	                           RP_FMT(rp_str_head(bad, 66)), INT64_MAX);
}
