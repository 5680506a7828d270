/*
 * Texts of up to 64 bytes, none of them NUL, padded to that size. Ids, paths and attrs are mostly
 * that short, and can then be hashed and compared with no branch on their length.
 */
#ifndef BASE_STR64_H
#define BASE_STR64_H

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

/* So many BITS that are good enough for a cache, where a collision only costs time. */
static inline uint64_t
rp_str64_hash(const struct rp_str64 *x, int bits)
{
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
	rp_bytes16 sum = x->a + (x->c << 2) + ((x->b + (x->d << 2)) << 4);

	return (sum[0] * odd + (sum[1] ^ sum[1] >> 32)) * odd >> (64 - bits);
}

static inline size_t
rp_str64_count(const struct rp_str64 *x, char c)
{
	typedef signed char bytes __attribute__((vector_size(16)));
	signed char byte = (signed char)c;
	rp_bytes16 counts = (rp_bytes16) - (((bytes)x->a == byte) + ((bytes)x->b == byte) +
	                                    ((bytes)x->c == byte) + ((bytes)x->d == byte));

	return (counts[0] + counts[1]) * UINT64_C(0x0101010101010101) >> 56;
}

#endif
