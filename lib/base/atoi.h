/* Fast parsing for the reader: numbers of 1 to 19 digits that fit 63 bits, many digits at once. */
#ifndef BASE_ATOI_H
#define BASE_ATOI_H

#include <endian.h>

#include "base/hash.h"

/* The value of the N <= 8 digits at P; *BAD gets bits if they are not all digits. */
static inline uint64_t
rp_eight_digits(const char *p, size_t n, uint64_t *bad)
{
	uint64_t word = (le64toh(rp_load64(p)) ^ UINT64_C(0x3030303030303030)) << (64 - 8 * n);

	*bad |= (word | (word + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080);
	word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
	return (word * 10000 + (word >> 32)) & UINT32_MAX;
}

/* Returns false if TEXT is not such a number. Reads up to 7 bytes past TEXT. */
static inline bool
rp_usual_number(struct rp_str text, int64_t *number)
{
	size_t at = (text.n - 1) % 8 + 1;
	uint64_t bad = 0, sum;

	if (text.n - 1 >= 19)
		return false;
	for (sum = rp_eight_digits(text.p, at, &bad); at < text.n; at += 8)
		sum = sum * 100000000 + rp_eight_digits(text.p + at, 8, &bad);
	*number = (int64_t)sum;
	return !bad && sum <= INT64_MAX;
}

/* How many bytes before the end of each of its texts rp_usual_pair reads. */
enum { RP_PAIR_REACH = 16 };

#ifdef __x86_64__
#include <emmintrin.h>

/* The last 16 digits of TEXT as bytes from 0 to 9, with zeros before them if there are fewer. */
static inline __m128i
rp_last_digits(struct rp_str text)
{
	static const uint64_t masks[] = {0, 0, UINT64_MAX, UINT64_MAX, UINT64_MAX};
	__m128i bytes = _mm_loadu_si128((const void *)(text.p + text.n - 16));

	return _mm_and_si128(_mm_sub_epi8(bytes, _mm_set1_epi8('0')),
	                     _mm_loadu_si128((const void *)((const char *)masks + text.n)));
}

static inline __m128i
rp_join_by_fours(__m128i digits)
{
	__m128i twos = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);

	return _mm_madd_epi16(twos, _mm_set1_epi32(1 << 16 | 100));
}

/* Parses two numbers without branching on their lengths. May also refuse a B of over 16 digits. */
static inline bool
rp_usual_pair(struct rp_str a, struct rp_str b, int64_t *first, int64_t *second)
{
	__m128i x, y, eights, both;
	uint64_t bad, sum;

	if (a.n - 1 >= 19 || b.n - 1 >= 16)
		return false;
	x = rp_last_digits(a);
	y = rp_last_digits(b);
	bad = (uint64_t)_mm_movemask_epi8(_mm_adds_epu8(_mm_max_epu8(x, y), _mm_set1_epi8(0x76)));
	eights = _mm_madd_epi16(_mm_packs_epi32(rp_join_by_fours(x), rp_join_by_fours(y)),
	                        _mm_set1_epi32(1 << 16 | 10000));
	both = _mm_add_epi64(_mm_mul_epu32(eights, _mm_set1_epi32(100000000)),
	                     _mm_srli_epi64(eights, 32));
	sum = (uint64_t)_mm_cvtsi128_si64(both);
	if (a.n > 16)
		sum += rp_eight_digits(a.p, a.n - 16, &bad) * UINT64_C(10000000000000000);
	*first = (int64_t)sum;
	*second = _mm_cvtsi128_si64(_mm_unpackhi_epi64(both, both));
	return !bad && sum <= INT64_MAX;
}
#else
static inline bool
rp_usual_pair(struct rp_str a, struct rp_str b, int64_t *first, int64_t *second)
{
	return rp_usual_number(a, first) && rp_usual_number(b, second);
}
#endif

#endif
