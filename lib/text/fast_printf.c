/* Formats "%.1f" and "%.2e" without printf, for reports with millions of numbers. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "text/fast_printf.h"

/* All are exact. */
static const double powers[] = {1e0, 1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7, 1e8,
                                1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16};

/* NUMBER times 10 to the SHIFT, rounded as printf does: by its exact value, and a tie to even. */
static int64_t
round_shifted(double number, int shift)
{
	double power = powers[abs(shift)], shifted = shift < 0 ? number / power : number * power;
	int64_t whole = (int64_t)shifted;
	double excess = shifted - (double)whole - 0.5;

	if (excess == 0)
		excess = shift < 0 ? fma(-shifted, power, number) : fma(number, power, -shifted);
	return whole + (excess > 0 || (excess == 0 && whole % 2));
}

static char
digit(int64_t number)
{
	return (char)('0' + number % 10);
}

void
rp_buf_add_tenths(struct rp_buf *out, double number)
{
	int64_t tenths;

	if (signbit(number) || !(number < 1e12)) {
		rp_buf_printf(out, "%.1f", number);
		return;
	}
	tenths = round_shifted(number, 1);
	rp_buf_add_number(out, tenths / 10);
	rp_buf_add(out, (struct rp_str){(char[]){'.', digit(tenths)}, 2});
}

/* DIGITS has three, and EXPONENT at most two. */
static void
add_parts(struct rp_buf *out, int64_t digits, int exponent)
{
	char mantissa[] = {digit(digits / 100), '.', digit(digits / 10), digit(digits)};
	char power[] = {'e', exponent < 0 ? '-' : '+', digit(abs(exponent) / 10),
	                digit(abs(exponent))};

	rp_buf_add(out, (struct rp_str){mantissa, sizeof(mantissa)});
	rp_buf_add(out, (struct rp_str){power, sizeof(power)});
}

void
rp_buf_add_scientific(struct rp_buf *out, double number)
{
	int exponent;
	int64_t digits;

	if (number == 0 && !signbit(number)) {
		add_parts(out, 0, 0);
		return;
	}
	if (!(number > 1e-12 && number < 1e15)) {
		rp_buf_printf(out, "%.2e", number);
		return;
	}
	exponent = (int)floor(ilogb(number) * (M_LN2 / M_LN10)); /* right, or too low */
	while ((digits = round_shifted(number, 2 - exponent)) >= 1000)
		exponent++;
	add_parts(out, digits, exponent);
}
