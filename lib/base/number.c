/* Integers, decimal fractions and durations from text. */
#include "base/number.h"
#include "base/alloc.h"

int
rp_hex_digit(char c)
{
	if (rp_is_digit(c))
		return c - '0';
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static size_t
count_digits(struct rp_str text)
{
	size_t n = 0;

	while (n < text.n && rp_is_digit(text.p[n]))
		n++;
	return n;
}

bool
rp_is_integer(struct rp_str text)
{
	rp_str_skip(&text, "-");
	return text.n && count_digits(text) == text.n;
}

bool
rp_parse_sum(struct rp_str text, rp_sum *number)
{
	const rp_sum largest = (rp_sum)(~(__uint128_t)0 >> 1);
	bool negative = rp_str_skip(&text, "-");
	rp_sum sum = 0;

	for (size_t i = 0; i < text.n; i++) {
		int digit = text.p[i] - '0';

		if (!rp_is_digit(text.p[i]) || (i > 36 && sum > (largest - digit) / 10))
			return false;
		sum = 10 * sum + digit;
	}
	*number = negative ? -sum : sum;
	return text.n > 0;
}

bool
rp_parse_int64(struct rp_str text, int64_t *number)
{
	rp_sum sum;

	if (!rp_parse_sum(text, &sum) || sum < INT64_MIN || sum > INT64_MAX)
		return false;
	*number = (int64_t)sum;
	return true;
}

bool
rp_take_index(struct rp_str *text, int32_t *number)
{
	int64_t sum = 0;
	size_t n = 0;

	for (; n < text->n && rp_is_digit(text->p[n]); n++)
		if ((sum = 10 * sum + (text->p[n] - '0')) > INT32_MAX)
			return false;
	if (n == 0)
		return false;
	*number = (int32_t)sum;
	*text = rp_str_from(*text, n);
	return true;
}

bool
rp_parse_index(struct rp_str text, int32_t *number)
{
	return rp_take_index(&text, number) && text.n == 0;
}

bool
rp_take_hex(struct rp_str *text, uint64_t *number)
{
	size_t n = 0;

	for (*number = 0; n < text->n && rp_hex_digit(text->p[n]) >= 0; n++)
		*number = *number << 4 | (uint64_t)rp_hex_digit(text->p[n]);
	*text = rp_str_from(*text, n);
	return n > 0;
}

/* Further digits are too small to affect any result. */
#define MOST_DIGITS ((rp_sum)RP_SECOND * RP_SECOND * 1000000)

static bool
take_mantissa(struct rp_str *text, rp_sum *digits, int64_t *exponent)
{
	bool in_fraction = false, any = false;

	for (; text->n && (rp_is_digit(*text->p) || (*text->p == '.' && !in_fraction));
	     *text = rp_str_from(*text, 1)) {
		if (*text->p == '.') {
			in_fraction = true;
			continue;
		}
		any = true;
		*exponent += (*digits >= MOST_DIGITS) - in_fraction;
		if (*digits < MOST_DIGITS)
			*digits = 10 * *digits + (*text->p - '0');
	}
	return any;
}

static bool
add_power(struct rp_str text, int64_t *exponent)
{
	bool negative;
	int32_t power;

	if (!rp_str_skip(&text, "e") && !rp_str_skip(&text, "E"))
		return false;
	negative = !rp_str_skip(&text, "+") && rp_str_skip(&text, "-");
	if (!rp_parse_index(text, &power))
		return false;
	*exponent += negative ? -power : power;
	return true;
}

/* Nearly all numbers are a few digits that need no rounding, and so no more than 64 bits. */
static bool
parse_short_decimal(struct rp_str text, int64_t scale, int64_t *number)
{
	uint64_t digits = 0;
	size_t i = 0;

	if (!text.n || text.n > 20 || !rp_is_digit(*text.p))
		return false;
	for (; i < text.n && i < 18 && rp_is_digit(text.p[i]); i++)
		digits = 10 * digits + (uint64_t)(text.p[i] - '0');
	if (i < text.n && text.p[i] == '.')
		for (i++; i < text.n && rp_is_digit(text.p[i]) && scale % 10 == 0; i++, scale /= 10)
			digits = 10 * digits + (uint64_t)(text.p[i] - '0');
	if (i != text.n || __builtin_mul_overflow(digits, scale, &scale))
		return false;
	*number = scale;
	return true;
}

bool
rp_parse_decimal(struct rp_str text, int64_t scale, enum rp_decimal_form form, int64_t *number)
{
	rp_sum digits = 0, divisor = 1;
	int64_t exponent = 0;
	bool negative;

	if (parse_short_decimal(text, scale, number))
		return true;
	negative = rp_str_skip(&text, "-");
	if (!take_mantissa(&text, &digits, &exponent) ||
	    (text.n && (form == RP_FIXED_POINT || !add_power(text, &exponent))))
		return false;
	for (; exponent < 0 && scale > 1 && scale % 10 == 0; exponent++)
		scale /= 10;
	if (__builtin_mul_overflow(digits, scale, &digits))
		return false;
	for (; exponent > 0 && digits && digits <= INT64_MAX; exponent--)
		digits *= 10;
	for (; exponent < 0 && divisor <= digits && divisor < MOST_DIGITS * RP_SECOND * 10000;
	     exponent++)
		divisor *= 10;
	if (exponent < 0)
		digits = 0;
	else if (divisor > 1)
		digits = digits / divisor +
		         (form == RP_FLOATING_POINT && digits % divisor >= divisor / 2);
	if (digits > INT64_MAX)
		return false;
	*number = (int64_t)(negative ? -digits : digits);
	return true;
}

bool
rp_parse_duration(struct rp_str text, int64_t bare, int64_t *ns)
{
	static const struct {
		const char *name;
		int64_t ns;
	} units[] = {{"ns", 1},
	             {"us", 1000},
	             {"\xc2\xb5s", 1000},
	             {"ms", RP_MILLISECOND},
	             {"s", RP_SECOND},
	             {"min", 60 * RP_SECOND},
	             {"m", 60 * RP_SECOND},
	             {"h", 3600 * RP_SECOND}};

	for (size_t i = 0; i < RP_COUNT(units); i++)
		if (rp_str_chop(&text, units[i].name))
			return rp_parse_decimal(text, units[i].ns, RP_FIXED_POINT, ns);
	return rp_parse_decimal(text, bare, RP_FIXED_POINT, ns);
}
