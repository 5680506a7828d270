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

typedef uint64_t rp_bytes16 __attribute__((vector_size(16)));

static inline rp_bytes16
rp_load128(const char *p)
{
	rp_bytes16 bytes;

	memcpy(&bytes, p, sizeof(bytes));
	return bytes;
}

/*
 * The offset of the Ith of four 16-byte pieces that cover a text of N bytes, from 16 to 64. The
 * pieces may overlap. Most ids and paths have such a length, and a loop over them would cause
 * branch mispredictions.
 */
static inline size_t
rp_piece(size_t n, size_t i)
{
	return 16 * i < n - 16 ? 16 * i : n - 16;
}

/* Like rp_str_equal. For the short texts of a record, calling memcmp costs more than comparing. */
static inline bool
rp_same_bytes(struct rp_str a, struct rp_str b)
{
	rp_bytes16 differing = {0};

	if (a.n != b.n || a.n < 8 || a.n > 64)
		return rp_str_equal(a, b);
	if (a.n <= 16)
		return !((rp_load64(a.p) ^ rp_load64(b.p)) |
		         (rp_load64(a.p + a.n - 8) ^ rp_load64(b.p + a.n - 8)));
#pragma GCC unroll 4
	for (size_t i = 0; i < 4; i++)
		differing |=
		    rp_load128(a.p + rp_piece(a.n, i)) ^ rp_load128(b.p + rp_piece(a.n, i));
	return !(differing[0] | differing[1]);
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
rp_mix_piece(const char *p, uint64_t before)
{
	return rp_mix(rp_load64(p), rp_load64(p + 8) ^ before);
}

static inline __attribute__((always_inline)) uint64_t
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
		size_t left;

		/* Two chains, so that the multiplications overlap. */
		for (; end - p > 64; p += 32) {
			a = rp_mix_piece(p, a);
			b = rp_mix_piece(p + 16, b);
		}
		left = (size_t)(end - p);
		a = rp_mix_piece(p + rp_piece(left, 2), rp_mix_piece(p, a));
		b = rp_mix_piece(end - 16, rp_mix_piece(p + rp_piece(left, 1), b));
	}
	return rp_mix(a, b);
}

#endif
