/* Just enough of a Python scanner to find the calls that start on one line. */
#include "python/source_calls.h"
#include "base/alloc.h"
#include "base/number.h"

enum { MOST_NESTING = 64, MOST_CALLS = 64, LONGEST_CALLEE = 80 };

static const char keywords[] = "and as assert async await class def del elif else except for from "
                               "if import in is lambda not or raise return while with yield";

struct call {
	struct rp_str callee;
	const char *end; /* after the closing parenthesis */
};

/* In the order in which they close, which is that in which they run. */
struct calls {
	struct call v[MOST_CALLS];
	size_t n;
};

static struct rp_str
from_line(struct rp_str source, int64_t line)
{
	rp_str_skip(&source, "\xef\xbb\xbf");
	while (--line > 0 && source.n)
		rp_str_cut(&source, '\n');
	return source;
}

static bool
is_name_character(char c)
{
	return c == '_' || rp_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80);
}

static void
skip_string(struct rp_str *text)
{
	char quote[4] = {*text->p, *text->p, *text->p};

	if (!rp_str_skip(text, quote)) {
		quote[1] = '\0';
		*text = rp_str_from(*text, 1);
	}
	while (text->n && !rp_str_skip(text, quote))
		*text = rp_str_from(*text, *text->p == '\\' && text->n > 1 ? 2 : 1);
}

/* Takes a name, a string, a comment or one character. */
static struct rp_str
take_token(struct rp_str *text)
{
	const char *start = text->p;

	if (*start == '"' || *start == '\'')
		skip_string(text);
	else
		do
			*text = rp_str_from(*text, 1);
		while (text->n &&
		       (*start == '#' ? *text->p != '\n'
		                      : is_name_character(*start) && is_name_character(*text->p)));
	return rp_str_between(start, text->p);
}

/* An operand is a name, string or bracket with the attributes, subscripts and calls after it. */
static void
find_calls(struct rp_str text, struct calls *calls)
{
	struct {
		const char *operand, *bracket;
		bool is_call;
	} open[MOST_NESTING];
	const char *operand = NULL;
	bool on_first_line = true, after_dot = false;
	size_t depth = 0;

	calls->n = 0;
	while (text.n && (on_first_line || depth) && depth < MOST_NESTING &&
	       calls->n < MOST_CALLS) {
		struct rp_str token = take_token(&text);
		char c = *token.p;

		if (c == '(' || c == '[' || c == '{') {
			open[depth].is_call = c == '(' && operand && on_first_line;
			open[depth].operand = operand ? operand : token.p;
			open[depth++].bracket = token.p;
			operand = NULL;
		} else if ((c == ')' || c == ']' || c == '}') && depth) {
			operand = open[--depth].operand;
			if (open[depth].is_call)
				calls->v[calls->n++] = (struct call){
				    rp_str_trim(rp_str_between(operand, open[depth].bracket)),
				    text.p};
		} else if (is_name_character(c) || c == '"' || c == '\'') {
			if (!after_dot || !operand)
				operand = rp_str_among(token, keywords) ? NULL : token.p;
		} else if (c != '.' && c != ' ' && c != '\t') {
			operand = NULL;
		}
		after_dot = c == '.';
		on_first_line &= c != '\n';
	}
}

/* A callee that does not end in a name, as in table[key](), says nothing. */
static struct rp_str
readable(struct rp_str callee)
{
	bool is =
	    callee.n && callee.n <= LONGEST_CALLEE && is_name_character(callee.p[callee.n - 1]);

	return is ? callee : RP_STR("");
}

struct rp_str
rp_python_call_at(struct rp_str source, struct rp_python_span span)
{
	struct rp_str text = from_line(source, span.line), last = from_line(source, span.end_line);
	struct calls calls;

	if (span.column < 0 || (size_t)span.column >= text.n)
		return RP_STR("");
	text = rp_str_from(text, (size_t)span.column);
	find_calls(text, &calls);
	for (size_t i = 0; i < calls.n; i++)
		if (calls.v[i].callee.p == text.p && calls.v[i].end - last.p == span.end_column)
			return readable(calls.v[i].callee);
	return RP_STR("");
}

struct rp_str
rp_python_nth_call(struct rp_str source, int64_t line, size_t index, size_t count)
{
	struct calls calls;

	find_calls(from_line(source, line), &calls);
	return calls.n == count && index < count ? readable(calls.v[index].callee) : RP_STR("");
}
