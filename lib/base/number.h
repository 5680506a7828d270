/* Numbers from text. Each function takes the whole slice or fails; none depends on the locale. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include <stdint.h>

#include <rankpipe/buf.h>

static inline bool
rp_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* The value of a hexadecimal digit, or -1. */
int rp_hex_digit(char c);

/* Whether TEXT is digits after an optional minus, of any size. */
bool rp_is_integer(struct rp_str text);

bool rp_parse_sum(struct rp_str text, rp_sum *number);
bool rp_parse_int64(struct rp_str text, int64_t *number);

/* A rank or a count: 0 to 2^31-1. */
bool rp_parse_index(struct rp_str text, int32_t *number);

/* Like rp_parse_index on the digits that *TEXT starts with, which it removes. */
bool rp_take_index(struct rp_str *text, int32_t *number);

/* Removes the hexadecimal digits that *TEXT starts with; fails if there are none. */
bool rp_take_hex(struct rp_str *text, uint64_t *number);

enum rp_decimal_form {
	RP_FIXED_POINT,    /* "1.5"; the result is rounded toward zero */
	RP_FLOATING_POINT, /* also "1.5e-3"; the result is rounded to the nearest */
};

/* A decimal number times SCALE, without the errors of binary fractions. */
bool rp_parse_decimal(struct rp_str text, int64_t scale, enum rp_decimal_form form,
                      int64_t *number);

/* "1.5ms" in nanoseconds. Units: ns us ms s m min h. A bare number is in units of BARE ns. */
bool rp_parse_duration(struct rp_str text, int64_t bare, int64_t *ns);

#define RP_MILLISECOND INT64_C(1000000)
#define RP_SECOND INT64_C(1000000000)

#endif
