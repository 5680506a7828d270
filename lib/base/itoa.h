/* Writing numbers, eight digits at a time. */
#ifndef BASE_ITOA_H
#define BASE_ITOA_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* The most bytes that rp_put_digits writes. */
enum { RP_DIGITS_ROOM = 24 };

/* The digits of a number below 10^8 as the bytes of a word, the first lowest. */
static inline uint64_t
rp_spread_digits(uint64_t number)
{
	uint64_t fours = number / 10000 | number % 10000 << 32;
	uint64_t high = fours * 10486 >> 20 & UINT64_C(0x7f0000007f);
	uint64_t twos = high | (fours - 100 * high) << 16;
	uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);

	return tens | (twos - 10 * tens) << 8;
}

/* Writes the last COUNT of those digits, and returns their end. */
static inline char *
rp_put_spread(char *to, uint64_t digits, int count)
{
	uint64_t text = htole64((digits | UINT64_C(0x3030303030303030)) >> 8 * (8 - count));

	memcpy(to, &text, sizeof(text));
	return to + count;
}

/* Writes NUMBER in decimal, and returns its end. */
static inline char *
rp_put_digits(char *to, uint64_t number)
{
	const uint64_t eight = 100000000;
	uint64_t first;

	if (number < 10) {
		*to = (char)('0' + number);
		return to + 1;
	}
	first = rp_spread_digits(number < eight           ? number
	                         : number < eight * eight ? number / eight
	                                                  : number / eight / eight);

	to = rp_put_spread(to, first, 8 - __builtin_ctzll(first | UINT64_C(1) << 56) / 8);
	if (number >= eight * eight)
		to = rp_put_spread(to, rp_spread_digits(number / eight % eight), 8);
	return number < eight ? to : rp_put_spread(to, rp_spread_digits(number % eight), 8);
}

#endif
