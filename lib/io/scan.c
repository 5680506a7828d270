/* Finds tabs, newlines and escapes, with SIMD where the processor has it. */
#include "io/scan.h"

static size_t
scan_portable(const char *text, size_t n, uint16_t *offsets)
{
	size_t count = 0;

	for (size_t i = 0; i < n; i++) {
		unsigned char c = (unsigned char)text[i];

		offsets[count] = (uint16_t)i;
		count += (c < ' ') | (c == 0x7f) | (c == '\\');
	}
	return count;
}

#ifdef __x86_64__
#include <immintrin.h>

/*
 * Scans 64 bytes a step; MASK gives a bit for each. The offsets are stored six at a time, needed or
 * not, since a loop over exactly the set bits would mispredict at nearly every step.
 */
static inline __attribute__((always_inline)) size_t
scan_by_masks(const char *text, size_t n, uint16_t *offsets, uint64_t (*mask)(const char *),
              size_t (*lowest_bit)(uint64_t))
{
	uint16_t *end = offsets;

	for (size_t at = 0; at < n; at += 64) {
		uint64_t bits = mask(text + at);
		uint16_t *out = end;

		__builtin_prefetch(text + at + 1024);
		end += __builtin_popcountll(bits);
		if (!bits)
			continue;
		do {
#pragma GCC unroll 6
			for (int i = 0; i < 6; i++) {
				*out++ = (uint16_t)(at + lowest_bit(bits));
				bits &= bits - 1;
			}
		} while (bits);
	}
	while (end > offsets && end[-1] >= n)
		end--;
	return (size_t)(end - offsets);
}

static inline size_t
lowest_bit_sse2(uint64_t bits)
{
	return (size_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
}

static inline uint64_t
mask_sse2(const char *text)
{
	uint64_t bits = 0;

	for (int at = 0; at < 64; at += 16) {
		__m128i bytes = _mm_loadu_si128((const void *)(text + at));
		__m128i control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
		__m128i other = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(0x7f)),
		                             _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));

		bits |= (uint64_t)_mm_movemask_epi8(_mm_or_si128(control, other)) << at;
	}
	return bits;
}

static size_t
scan_sse2(const char *text, size_t n, uint16_t *offsets)
{
	return scan_by_masks(text, n, offsets, mask_sse2, lowest_bit_sse2);
}

#define AVX2 __attribute__((target("avx2,bmi,popcnt")))

/* DEL and the backslash are looked up by their low four bits; controls are what 0x9f far exceeds.
 */
static inline AVX2 uint32_t
half_mask_avx2(const char *text)
{
	__m256i bytes = _mm256_loadu_si256((const void *)text);
	__m256i table = _mm256_broadcastsi128_si256(
	    _mm_setr_epi8(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '\\', 0, 0, 0x7f));
	__m256i other = _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, bytes), bytes);
	__m256i control = _mm256_subs_epu8(_mm256_set1_epi8((char)0x9f), bytes);

	return (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(control, other));
}

static inline AVX2 size_t
lowest_bit_avx2(uint64_t bits)
{
	return _tzcnt_u64(bits);
}

static inline AVX2 uint64_t
mask_avx2(const char *text)
{
	return half_mask_avx2(text) | (uint64_t)half_mask_avx2(text + 32) << 32;
}

static AVX2 size_t
scan_avx2(const char *text, size_t n, uint16_t *offsets)
{
	return scan_by_masks(text, n, offsets, mask_avx2, lowest_bit_avx2);
}

rp_scanner *const *
rp_scanners(void)
{
	static rp_scanner *const all[] = {scan_avx2, scan_sse2, scan_portable, NULL};

	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") ? all : all + 1;
}
#else
rp_scanner *const *
rp_scanners(void)
{
	static rp_scanner *const all[] = {scan_portable, NULL};

	return all;
}
#endif
