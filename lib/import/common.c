#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/number.h"
#include "import/common.h"

/* More digits than these are below what any result can show. */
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

/* Nearly all are a few digits that need no rounding, and so no more than 64 bits. */
static bool
parse_plain(struct rp_str text, int64_t scale, int64_t *number)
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
	return i == text.n && !__builtin_mul_overflow(digits, scale, number);
}

static bool
parse_any(struct rp_str text, int64_t scale, int64_t *number)
{
	bool negative = rp_str_skip(&text, "-");
	rp_sum digits = 0, divisor = 1;
	int64_t exponent = 0;

	if (!take_mantissa(&text, &digits, &exponent) || (text.n && !add_power(text, &exponent)))
		return false;
	for (; exponent < 0 && scale > 1 && scale % 10 == 0; exponent++)
		scale /= 10;
	if (__builtin_mul_overflow(digits, scale, &digits))
		return false;
	for (; exponent > 0 && digits && digits <= INT64_MAX; exponent--)
		digits *= 10;
	for (; exponent < 0 && divisor <= digits && divisor < MOST_DIGITS * RP_SECOND; exponent++)
		divisor *= 10;
	if (divisor > 1 || exponent < 0)
		digits = exponent < 0 ? 0 : digits / divisor + (digits % divisor >= divisor / 2);
	if (digits > INT64_MAX)
		return false;
	*number = (int64_t)(negative ? -digits : digits);
	return true;
}

bool
rp_parse_real(struct rp_str text, int64_t scale, int64_t *number)
{
	return parse_plain(text, scale, number) || parse_any(text, scale, number);
}

int32_t
rp_claim_rank(struct rp_import *import, int32_t rank)
{
	if (rank < 0)
		rank = import->next_rank;
	import->next_rank = RP_MAX(import->next_rank, rank + (rank < INT32_MAX));
	return rank;
}

void
rp_write_label(struct rp_writer *out, struct rp_str id, struct rp_str name)
{
	struct rp_buf path = {0};

	if (!(name = rp_str_trim(rp_str_head(name, 4096))).n)
		return;
	rp_path_add_raw(&path, (struct rp_frame){.name = name});
	rp_printf(out, "label\t%.*s\t-\t-\t%s\t-\n", RP_FMT(id), rp_buf_cstr(&path));
	rp_buf_free(&path);
}

void
rp_warn_of_count(const struct rp_import *import, uint64_t count, const char *what)
{
	if (count)
		rp_warn("%s: %s: %" PRIu64, import->path, what, count);
}

bool
rp_found_nothing(const struct rp_import *import, const char *what)
{
	if (import->is_one_of_many)
		rp_warn("%s: found no %s", import->path, what);
	return import->is_one_of_many || rp_error("%s: found no %s", import->path, what);
}

bool
rp_refuse_depth(const struct rp_import *import)
{
	return rp_error("%s: a path is deeper than the limit of %d frames", import->path,
	                RP_MAX_DEPTH);
}
