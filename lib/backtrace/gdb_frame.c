/* Parses one frame of gdb's backtraces, with its arguments. */
#include <ctype.h>

#include "backtrace/gdb_frame.h"
#include "base/number.h"
#include "import/pattern.h"

/* The length of the name in "name=" at the front of TEXT, or 0. */
static size_t
argument_name(struct rp_str text)
{
	size_t n = 0;

	while (n < text.n && (isalnum((unsigned char)text.p[n]) || text.p[n] & 0x80 ||
	                      (text.p[n] && strchr("_$.#@", text.p[n]))))
		n++;
	return n < text.n && text.p[n] == '=' ? n : 0;
}

/*
 * Finds the argument list. A C++ name may contain parentheses too, but they are never followed by
 * "name=", and the name never ends in "()".
 */
static const char *
find_arguments(struct rp_str call)
{
	for (const char *open; (open = rp_str_find(call, " ("));) {
		call = rp_str_between(open + 2, call.p + call.n);
		if (rp_str_among(call, ") ...)") || argument_name(call))
			return open;
	}
	return NULL;
}

/* Where the value that starts TEXT ends: at the next argument outside brackets and quotes. */
static size_t
value_length(struct rp_str text)
{
	int depth = 0;
	char quote = 0;

	for (size_t i = 0; i < text.n; i++) {
		char c = text.p[i];
		struct rp_str rest = rp_str_from(text, i);

		if (quote && c == '\\')
			i++;
		else if (quote || c == '"' || c == '\'')
			quote = (char)(!quote ? c : c == quote ? 0 : quote);
		else if (depth <= 0 && rp_str_skip(&rest, ", ") && argument_name(rest))
			return i;
		else
			depth += (c == '{' || c == '(') - (c == '}' || c == ')');
	}
	return text.n;
}

static void
add_arguments(struct rp_session *session, struct rp_str text)
{
	for (size_t n; (n = argument_name(text)); rp_str_skip(&text, ", ")) {
		struct rp_str name = rp_str_head(text, n), value;

		text = rp_str_from(text, n + 1);
		if ((n = argument_name(text)) && rp_str_ends(rp_str_head(text, n), "@entry"))
			text = rp_str_from(text, n + 1);
		value = rp_str_head(text, value_length(text));
		rp_frame_add_var(session->dumps, rp_session_frame(session), name, value, true);
		text = rp_str_from(text, value.n);
	}
}

/* Takes " at FILE:LINE" or " from LIBRARY" off the end of *TEXT. */
static void
take_place(struct rp_str *text, struct rp_raw_frame *frame)
{
	const char *at = rp_str_find_last(*text, ") at "),
	           *from = rp_str_find_last(*text, ") from "), *end = text->p + text->n;

	if (rp_str_ends(*text, ")") || (!at && !from))
		return;
	if (from && (!at || from > at))
		frame->module = rp_str_between(from + strlen(") from "), end);
	else
		frame->source = rp_str_basename(rp_str_between(at + strlen(") at "), end));
	*text = rp_str_between(text->p, (frame->module.p ? from : at) + 1);
}

static bool
is_note(struct rp_str text)
{
	return rp_str_starts(text, "<") && rp_str_ends(text, ">");
}

bool
rp_gdb_frame_is_whole(struct rp_str text)
{
	struct rp_raw_frame frame = {0};

	take_place(&text, &frame);
	if (frame.source.p)
		return rp_match_line(NULL, "%*:%d", frame.source);
	return is_note(text) || (rp_str_ends(text, ")") && find_arguments(text));
}

bool
rp_gdb_add_frame(struct rp_session *session, int32_t number, struct rp_str text)
{
	struct rp_raw_frame frame = {0};
	const char *open;

	if (rp_str_skip(&text, "0x") && rp_take_hex(&text, &frame.address))
		rp_str_skip(&text, " in ");
	take_place(&text, &frame);
	open = rp_str_ends(text, ")") ? find_arguments(text) : NULL;
	if (!open && !is_note(text))
		return rp_session_bad_line(
		           session, session->pending_line,
		           "the frame is not NAME (ARGUMENTS); is the line cut short?") &&
		       rp_session_add_frame(session, number, &(struct rp_raw_frame){0});
	frame.name = open ? rp_str_between(text.p, open) : text;
	if (!rp_session_add_frame(session, number, &frame))
		return false;
	if (open)
		add_arguments(session, rp_str_between(open + 2, text.p + text.n - 1));
	return true;
}
