/* Formats integers, floating-point numbers, enums and quoted text. Bytes are little-endian. */
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "vars/arithmetic.h"
#include "vars/scalar_text.h"

bool
rp_type_is_signed(Dwarf_Die *type)
{
	int64_t encoding = rp_die_number(type, DW_AT_encoding, 0);
	Dwarf_Die under;

	if (!encoding && rp_die_plain_type(type, &under))
		encoding = rp_die_number(&under, DW_AT_encoding, 0);
	return !encoding || encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static rp_sum
integer_of(struct rp_str bytes, bool is_signed)
{
	rp_sum number = is_signed && bytes.n && bytes.p[bytes.n - 1] & 0x80 ? -1 : 0;

	memcpy(&number, bytes.p, RP_MIN(bytes.n, sizeof(number)));
	return number;
}

/* On x86, sixteen bytes may hold the x87's format or IEEE's, and only the name tells. */
static long double
real_of(struct rp_str bytes, const char *type_name)
{
	union {
		float single;
		double real;
		long double wide;
#ifdef __x86_64__
		__float128 quad;
#endif
	} value;

	memset(&value, 0, sizeof(value));
	memcpy(&value, bytes.p, RP_MIN(bytes.n, sizeof(value)));
#ifdef __x86_64__
	if (bytes.n == 16 && type_name && (strstr(type_name, "128") || strstr(type_name, "=16")))
		return (long double)value.quad;
#endif
	(void)type_name;
	return bytes.n == 4 ? value.single : bytes.n == 8 ? value.real : value.wide;
}

/* With the fewest digits that give the same number back. */
static void
add_real(struct rp_buf *out, struct rp_str bytes, const char *type_name)
{
	long double real = real_of(bytes, type_name);
	char text[64];

	if (bytes.n < 4) {
		rp_buf_adds(out, "<unavailable>");
		return;
	}
	for (int digits = 6; digits <= 21; digits++) {
		snprintf(text, sizeof(text), "%.*Lg", digits, real);
		if (isnan(real) || real == (bytes.n == 4   ? strtof(text, NULL)
		                            : bytes.n == 8 ? strtod(text, NULL)
		                                           : strtold(text, NULL)))
			break;
	}
	rp_buf_adds(out, text);
}

static void
add_enum(struct rp_buf *out, Dwarf_Die *type, struct rp_str bytes)
{
	rp_sum number = integer_of(bytes, rp_type_is_signed(type));
	Dwarf_Die constant;

	RP_EACH_CHILD (constant, type) {
		uint64_t difference =
		    (uint64_t)rp_die_number(&constant, DW_AT_const_value, 0) ^ (uint64_t)number;

		if (!rp_extend(difference, 8 * bytes.n, false) && dwarf_diename(&constant)) {
			rp_buf_adds(out, dwarf_diename(&constant));
			return;
		}
	}
	rp_buf_add_number(out, number);
}

static void
add_truth(struct rp_buf *out, Dwarf_Die *type, rp_sum number)
{
	if (rp_die_is_fortran(type))
		rp_buf_adds(out, number ? ".TRUE." : ".FALSE.");
	else if (number <= 1)
		rp_buf_adds(out, number ? "true" : "false");
	else
		rp_buf_add_number(out, number);
}

void
rp_add_scalar(struct rp_buf *out, Dwarf_Die *type, struct rp_str bytes)
{
	int64_t encoding = rp_die_number(type, DW_AT_encoding, 0);
	rp_sum number = integer_of(bytes, rp_type_is_signed(type));

	if (dwarf_tag(type) == DW_TAG_enumeration_type) {
		add_enum(out, type, bytes);
	} else if (encoding == DW_ATE_float) {
		add_real(out, bytes, dwarf_diename(type));
	} else if (encoding == DW_ATE_complex_float) {
		rp_buf_addc(out, '(');
		add_real(out, rp_str_head(bytes, bytes.n / 2), dwarf_diename(type));
		rp_buf_addc(out, ',');
		add_real(out, rp_str_from(bytes, bytes.n / 2), dwarf_diename(type));
		rp_buf_addc(out, ')');
	} else if (encoding == DW_ATE_boolean) {
		add_truth(out, type, number);
	} else if (number < 0 && !rp_type_is_signed(type)) {
		rp_buf_printf(out, "0x%016llx%016llx", (unsigned long long)(number >> 64),
		              (unsigned long long)number);
	} else {
		rp_buf_add_number(out, number);
		if ((encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char) &&
		    number >= ' ' && number <= '~') {
			rp_buf_addc(out, ' ');
			rp_add_quoted(out, rp_str_head(bytes, 1), '\'');
		}
	}
}

void
rp_add_quoted(struct rp_buf *out, struct rp_str text, char quote)
{
	rp_buf_addc(out, quote);
	for (size_t n; text.n; text = rp_str_from(text, n ? n : 1)) {
		n = rp_printable_length(text);
		if (*text.p == '\n' || *text.p == '\t')
			rp_buf_adds(out, *text.p == '\n' ? "\\n" : "\\t");
		else if (!n)
			rp_buf_printf(out, "\\%03o", (unsigned char)*text.p);
		else
			rp_buf_printf(out, "%s%.*s",
			              *text.p == quote || *text.p == '\\' ? "\\" : "", (int)n,
			              text.p);
	}
	rp_buf_addc(out, quote);
}
