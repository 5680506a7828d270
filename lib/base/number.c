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

bool
rp_parse_scaled(struct rp_str text, int64_t scale, int64_t *number)
{
	bool negative = rp_str_skip(&text, "-");
	struct rp_str whole = rp_str_cut(&text, '.');
	int64_t units = 0, fraction = 0;
	rp_sum sum;

	if (whole.n + text.n == 0 || count_digits(whole) != whole.n ||
	    count_digits(text) != text.n || (whole.n && !rp_parse_int64(whole, &units)))
		return false;
	for (size_t i = text.n; i-- > 0;)
		fraction = (fraction + (text.p[i] - '0') * scale) / 10;
	sum = (rp_sum)units * scale + fraction;
	if (sum > INT64_MAX)
		return false;
	*number = (int64_t)(negative ? -sum : sum);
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
			return rp_parse_scaled(text, units[i].ns, ns);
	return rp_parse_scaled(text, bare, ns);
}
