/* The checks of a record that the reader leaves to its caller. */
#include <inttypes.h>

#include "base/number.h"
#include "io/fastpath.h"

bool
rp_attr_number(const struct rp_record *rec, const char *key, int64_t most, int64_t *number)
{
	struct rp_str text = rp_attr(rec->attrs, key);

	if (!text.p || (rp_parse_int64(text, number) && *number >= 0 && *number <= most))
		return true;
	return rp_reject(rec, "%s=%.*s is not a number from 0 to %" PRId64, key,
	                 RP_FMT(rp_str_head(text, 60)), most);
}

static bool
check_attrs(const struct rp_record *rec)
{
	struct rp_str attrs = rec->attrs, key, value;
	int64_t number;

	while (rp_attr_next(&attrs, &key, &value)) {
		if (!key.n || value.p == key.p + key.n)
			return rp_reject(rec, "attr '%.*s' is not key=value",
			                 RP_FMT(rp_str_head(key, 60)));
		if (rec->kind == RP_UNKNOWN)
			continue;
		if (rp_str_is(key, "calls") && !rp_attr_number(rec, "calls", INT64_MAX, &number))
			return false;
		if (rp_str_is(key, "snap") && !rp_attr_number(rec, "snap", INT32_MAX, &number))
			return false;
	}
	return rec->kind != RP_PROC || rp_attr_number(rec, "size", INT64_C(1) << 31, &number);
}

bool
rp_record_check(const struct rp_record *rec)
{
	enum rp_kind kind = rec->kind;
	bool is_cost = rp_kind_is(kind, RP_KIND_COST);

	if (!rec->timed && rp_kind_is(kind, RP_KIND_EVENT))
		return rp_reject(rec, "a %s needs a time", rp_kind_names[kind]);
	if (!rec->valued && is_cost && kind != RP_SAMPLE)
		return rp_reject(rec, "a %s needs a value", rp_kind_names[kind]);
	if (rec->value < 0 && is_cost)
		return rp_reject(rec, "the value of a %s cannot be negative", rp_kind_names[kind]);
	return !rec->attrs.n || check_attrs(rec);
}

/* Whether rp_record_check surely accepts these attrs, unless they are those of a proc. */
static bool
need_no_check(struct rp_str attrs)
{
	for (const char *p = attrs.p, *end = p + attrs.n; p < end; p++) {
		const char *key = p;

		while (p < end && *p != '=' && *p != ' ')
			p++;
		if (p == key || p == end || *p == ' ' ||
		    rp_str_is(rp_str_between(key, p), "calls") ||
		    rp_str_is(rp_str_between(key, p), "snap"))
			return false;
		while (p < end && *p != ' ')
			p++;
	}
	return true;
}

struct rp_str
rp_take_valid_lines(struct rp_block *block)
{
	const char *start = block->next;
	struct rp_record rec;

	while (rp_fastpath_peek(block, &rec) && rp_id_has_rank(rec.id) && need_no_check(rec.attrs))
		rp_fastpath_take(block, &rec);
	return rp_str_between(start, block->next);
}
