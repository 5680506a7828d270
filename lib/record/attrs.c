/* Splits attrs eight bytes at a time. */
#include "record/attrs.h"
#include "base/alloc.h"
#include "base/atoi.h"
#include "base/number.h"

inline struct rp_str
rp_attrs_cut(struct rp_str *text, char separator)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	struct rp_str head = {text->p, 0};
	uint64_t found = 0;

	while (head.n < text->n && !found) {
		uint64_t word = le64toh(rp_load64(head.p + head.n)) ^ ones * (uint8_t)separator;

		found = (word - ones) & ~word & ones << 7;
		head.n += found ? (size_t)__builtin_ctzll(found) / 8 : 8;
	}
	head.n = RP_MIN(head.n, text->n);
	*text = rp_str_from(*text, RP_MIN(head.n + 1, text->n));
	return head;
}

static inline bool
take(struct rp_str *field, struct rp_str attr, const char *key)
{
	if (!rp_str_skip(&attr, key) || (attr.n && !rp_str_skip(&attr, "=")))
		return false;
	*field = attr;
	return true;
}

#define TAKE(key) take(&attrs->key, attr, #key)

void
rp_attrs_decode(struct rp_attrs *attrs, struct rp_str text)
{
	static const struct rp_attrs none;

	*attrs = none;
	while (text.n) {
		struct rp_str attr = rp_attrs_cut(&text, ' ');

		(void)(TAKE(bytes) || TAKE(comm) || TAKE(peer) || TAKE(tag) || TAKE(send) ||
		       TAKE(recv) || TAKE(seq) || TAKE(calls) || TAKE(root) || TAKE(metric) ||
		       TAKE(unit) || TAKE(open) || TAKE(samples) || TAKE(sent));
	}
}

bool
rp_attrs_parse_count(struct rp_str text, int64_t *count)
{
	return rp_usual_number(text, count) || (rp_parse_int64(text, count) && *count >= 0);
}
