/* Matches lines against patterns with fields, in time linear in the line. */
#include <ctype.h>

#include "base/number.h"
#include "import/pattern.h"

/* No number is longer, and the limit keeps a line of digits from being scanned again and again. */
enum { MOST_DIGITS = 20, MOST_BLANKS = 256 };

static bool
is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static bool
is_text_field(const char *pattern)
{
	return pattern[0] == '%' && strchr("fmsgexh*FMSGEXHW", pattern[1]);
}

static void
store(struct rp_match *match, char letter, struct rp_str text)
{
	if (match && isalpha((unsigned char)letter))
		match->fields[tolower((unsigned char)letter) - 'a'] = text;
}

static size_t
number_length(char letter, struct rp_str text)
{
	size_t sign = letter == 'c' && rp_str_starts(text, "-"), n = sign;
	bool is_hex = letter == 'a' || letter == 'o';

	while (n < text.n && n < MOST_DIGITS &&
	       (is_hex ? rp_hex_digit(text.p[n]) >= 0 : rp_is_digit(text.p[n])))
		n++;
	return n > sign ? n : 0;
}

/* Matches up to the next text field or the end of both. Advances both only on success. */
static bool
match_fixed(struct rp_match *match, const char **pattern, struct rp_str *line)
{
	struct rp_str rest = *line;
	const char *p = *pattern;

	for (size_t n; *p && !is_text_field(p); p++, rest = rp_str_from(rest, n)) {
		if (p[0] == '%' && p[1] == '>') {
			store(match, 'e', rest);
			p += 2;
		}
		if (*p == ' ') {
			for (n = 0; n < rest.n && n < MOST_BLANKS && is_blank(rest.p[n]);)
				n++;
		} else if (*p == '%' && *++p != '%') {
			n = number_length(*p, rest);
			store(match, *p, rp_str_head(rest, n));
		} else {
			n = rest.n && *rest.p == *p;
		}
		if (!n)
			return false;
	}
	if (!*p && rest.n)
		return false;
	*pattern = p;
	*line = rest;
	return true;
}

/* Takes the shortest text after which the next fixed part fits. */
static bool
match_text(struct rp_match *match, const char **pattern, struct rp_str *line)
{
	char letter = (*pattern)[1], next = (*pattern)[2];
	bool is_word = isupper((unsigned char)letter), is_literal = next != ' ' && next != '%';

	*pattern += 2;
	for (size_t n = 0; n <= line->n; n++) {
		struct rp_str rest = rp_str_from(*line, n);

		if ((!is_literal || next == (rest.n ? *rest.p : 0)) &&
		    match_fixed(match, pattern, &rest)) {
			store(match, letter, rp_str_head(*line, n));
			*line = rest;
			return true;
		}
		if (is_word && rest.n && is_blank(*rest.p))
			break;
	}
	return false;
}

static bool
match_all(struct rp_match *match, const char *pattern, struct rp_str line)
{
	bool ok = match_fixed(match, &pattern, &line);

	while (ok && *pattern)
		ok = match_text(match, &pattern, &line);
	return ok;
}

bool
rp_match_line(struct rp_match *match, const char *pattern, struct rp_str line)
{
	if ((*pattern != '%' && *pattern != ' ' && (!line.n || *line.p != *pattern)) ||
	    !match_all(NULL, pattern, line))
		return false;
	if (match)
		*match = (struct rp_match){0};
	return !match || match_all(match, pattern, line);
}

int32_t
rp_field_number(const struct rp_match *match, char letter, int32_t absent)
{
	int64_t number;

	return rp_parse_int64(rp_field(match, letter), &number) && number >= INT32_MIN &&
	               number <= INT32_MAX
	           ? (int32_t)number
	           : absent;
}

uint64_t
rp_field_hex(const struct rp_match *match, char letter)
{
	struct rp_str text = rp_field(match, letter);
	uint64_t number = 0;

	return rp_take_hex(&text, &number) ? number : 0;
}
