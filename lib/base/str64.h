/*
 * Texts of up to 64 bytes, none of them NUL, padded to that size. Ids, paths and attrs are mostly
 * that short, and can then be hashed and compared with no branch on their length.
 */
#ifndef BASE_STR64_H
#define BASE_STR64_H

#include <endian.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "base/hash.h"

enum { RP_STR64_SIZE = 64 };

/* Zeroed, it is the empty text. */
struct rp_str64 {
	rp_bytes16 a, b, c, d;
};

/* Reads RP_STR64_SIZE bytes, however short TEXT is. */
static inline struct rp_str64
rp_str64_of(struct rp_str text)
{
	static const int64_t masks[2 * RP_STR64_SIZE / 8] = {-1, -1, -1, -1, -1, -1, -1, -1};
	const char *p = text.p, *mask = (const char *)masks + RP_STR64_SIZE - text.n;

	return (struct rp_str64){
	    rp_load128(p) & rp_load128(mask), rp_load128(p + 16) & rp_load128(mask + 16),
	    rp_load128(p + 32) & rp_load128(mask + 32), rp_load128(p + 48) & rp_load128(mask + 48)};
}

static inline bool
rp_str64_equal(const struct rp_str64 *x, const struct rp_str64 *y)
{
	rp_bytes16 differing = (x->a ^ y->a) | (x->b ^ y->b) | (x->c ^ y->c) | (x->d ^ y->d);

	return !(differing[0] | differing[1]);
}

/* A hash of BITS bits. It is only good enough for a cache, where a collision just costs time. */
static inline uint64_t
rp_str64_hash(const struct rp_str64 *x, int bits)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	rp_bytes16 sum = x->a + (x->c << 2) + ((x->b + (x->d << 2)) << 4);

	return (sum[0] * odd + (sum[1] ^ sum[1] >> 32)) * odd >> (64 - bits);
}

typedef signed char rp_chars16 __attribute__((vector_size(16)));

static inline rp_chars16
rp_load_chars(const char *p)
{
	return (rp_chars16)rp_load128(p);
}

/* The result of comparing two rp_chars16, as one bit for each byte. */
static inline uint64_t
rp_bits_of(rp_chars16 truths)
{
#ifdef __x86_64__
	return (uint32_t)_mm_movemask_epi8((__m128i)truths);
#else
	const uint64_t ones = UINT64_C(0x0101010101010101), gather = UINT64_C(0x0102040810204080);
	rp_bytes16 words = (rp_bytes16)truths;

	return (le64toh(words[0]) & ones) * gather >> 56 |
	       ((le64toh(words[1]) & ones) * gather >> 56) << 8;
#endif
}

static inline size_t
rp_str64_count(const struct rp_str64 *x, char c)
{
	typedef rp_chars16 bytes;
	signed char byte = (signed char)c;
	rp_bytes16 counts = (rp_bytes16) - (((bytes)x->a == byte) + ((bytes)x->b == byte) +
	                                    ((bytes)x->c == byte) + ((bytes)x->d == byte));

	return (counts[0] + counts[1]) * UINT64_C(0x0101010101010101) >> 56;
}

#endif
