/* The metric and the counts in the attrs of a span, sample or prof. */
#ifndef PROFILE_COST_ATTRS_H
#define PROFILE_COST_ATTRS_H

#include <rankpipe/record.h>

#include "base/atoi.h"
#include "base/str64.h"

struct rp_cost_attrs {
	struct rp_str metric, unit, send;
	int64_t calls, bytes, sent, samples;
	bool open;
};

/* Returns false if a count is not a number. TEXT must come from the reader. */
bool rp_cost_attrs_decode(struct rp_cost_attrs *cost, enum rp_kind kind, struct rp_str text);

/* The same for REC, which is rejected if a count is not a number. */
bool rp_cost_attrs_read(struct rp_cost_attrs *cost, const struct rp_record *rec);

/* Bit I is set if byte I of the 16 at P equals C. */
static inline uint64_t
rp_bits_equal(const char *p, char c)
{
	return rp_bits_of(rp_load_chars(p) == c);
}

/* Bit I is set if byte I of the 16 at P ends a key that may be one of a cost's. */
static inline uint64_t
rp_bits_ending_keys(const char *p)
{
	rp_chars16 chars = rp_load_chars(p);

	/* bytes, calls and samples; metric; open */
	return rp_bits_of((rp_load_chars(p + 1) == '=') &
	                  ((chars == 's') | (chars == 'c') | (chars == 'n')));
}

/*
 * A fast check for inner loops: whether the only cost attr of a span is bytes, which is stored in
 * *BYTES. It may return false even then. The attrs must come from the reader. It does not branch on
 * which attrs there are, since that is hard to predict.
 */
static inline bool
rp_span_has_only_bytes(struct rp_str text, uint32_t *bytes)
{
	uint64_t keys = 0, ends = UINT64_C(1) << text.n % 64, bad = 0;
	size_t at, digits;
	bool has_key, is_bytes;

	if (text.n >= 64)
		return false;
	for (size_t i = 0; i <= text.n; i += 32) {
		keys |=
		    (rp_bits_ending_keys(text.p + i) | rp_bits_ending_keys(text.p + i + 16) << 16)
		    << i;
		ends |= (rp_bits_equal(text.p + i, ' ') | rp_bits_equal(text.p + i + 16, ' ') << 16)
		        << i;
	}
	keys &= (UINT64_C(1) << text.n) - 1;
	has_key = keys != 0;
	at = (size_t)__builtin_ctzll(keys | !has_key) + 2; /* where its value starts */
	digits = (size_t)__builtin_ctzll(ends >> at % 64 | UINT64_C(1) << 63);
	is_bytes = ((memcmp(text.p + at - 7, " bytes=", 7) == 0) |
	            (memcmp(text.p + at - 7, "\tbytes=", 7) == 0)) &
	           (digits - 1 < 8);
	*bytes = (uint32_t)rp_eight_digits(text.p + at, (digits - 1) % 8 + 1, &bad) * has_key;
	return (!has_key) | (is_bytes & !bad & !(keys & (keys - 1)));
}

/* The bytes sent: by the attr `sent` of a prof, or by the messages of a span. */
int64_t rp_cost_attrs_sent(const struct rp_cost_attrs *cost);

#endif
