#include "analysis/extras.h"
#include "base/number.h"

static inline bool
read_count(const struct rp_record *rec, const char *key, struct rp_str text, int64_t *count)
{
	int32_t small;

	if (rp_parse_index(text, &small)) {
		*count = small;
		return true;
	}
	return (rp_parse_int64(text, count) && *count >= 0) ||
	       rp_attr_number(rec, key, INT64_MAX, count);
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

bool
rp_extras_read(struct rp_extras *extras, const struct rp_record *rec)
{
	bool ok = true;

	*extras = (struct rp_extras){
	    .metric = RP_STR("time"), .unit = RP_STR(""), .calls = rec->kind == RP_SPAN};
	for (struct rp_str attrs = rec->attrs; ok && attrs.n;) {
		struct rp_str attr = rp_str_cut(&attrs, ' ');

		if (take_key(&attr, "bytes"))
			ok = read_count(rec, "bytes", attr, &extras->bytes);
		else if (take_key(&attr, "calls"))
			ok = read_count(rec, "calls", attr, &extras->calls);
		else if (take_key(&attr, "metric"))
			extras->metric = attr;
		else if (take_key(&attr, "unit"))
			extras->unit = attr;
		else if (take_key(&attr, "open"))
			extras->open = !rp_str_is(attr, "0");
	}
	return ok;
}
