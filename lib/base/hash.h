/* A quick hash of bytes for tables in memory. Its values are never stored. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>

#include <rankpipe/str.h>

static inline uint64_t
rp_load64(const char *p)
{
	uint64_t word;

	memcpy(&word, p, sizeof(word));
	return word;
}

/* Like rp_str_equal. For the short texts of a record, calling memcmp costs more than comparing. */
static inline bool
rp_same_bytes(struct rp_str a, struct rp_str b)
{
	uint64_t differing;

	if (a.n != b.n || a.n < 8 || a.n > 128)
		return rp_str_equal(a, b);
	differing = rp_load64(a.p + a.n - 8) ^ rp_load64(b.p + a.n - 8);
	for (size_t i = 0; i < a.n - 8; i += 8)
		differing |= rp_load64(a.p + i) ^ rp_load64(b.p + i);
	return !differing;
}

/* Mixes two words by folding their 128-bit product. */
static inline uint64_t
rp_mix(uint64_t a, uint64_t b)
{
	__uint128_t product =
	    (__uint128_t)(a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xd6e8feb86659fd93));

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t
rp_hash(struct rp_str s)
{
	const char *p = s.p;
	uint64_t a = s.n, b = 0;

	if (s.n < 8) {
		for (size_t i = 0; i < s.n; i++)
			b = b << 8 | (unsigned char)p[i];
	} else if (s.n <= 16) {
		a = rp_mix(rp_load64(p), a);
		b = rp_load64(p + s.n - 8);
	} else {
		const char *end = p + s.n;

		/* Two chains, so that the multiplications overlap. */
		for (; end - p > 32; p += 32) {
			a = rp_mix(rp_load64(p), rp_load64(p + 8) ^ a);
			b = rp_mix(rp_load64(p + 16), rp_load64(p + 24) ^ b);
		}
		if (end - p > 16)
			a = rp_mix(rp_load64(p), rp_load64(p + 8) ^ a);
		b = rp_mix(rp_load64(end - 16), rp_load64(end - 8) ^ b);
	}
	return rp_mix(a, b);
}

#endif
