/* gdb's backtraces, also as gstack and mpirun --get-stack-traces print them. Other lines are
 * chatter. */
#include <ctype.h>

#include "base/number.h"
#include "import/backtrace.h"
#include "import/input.h"

enum { LOCAL_INDENT = 8 };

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

/* A C++ name has brackets of its own, but none that a "name=" follows, and no "()" at its end. */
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
add_arguments(struct rp_dump *dump, struct rp_str text)
{
	for (size_t n; (n = argument_name(text)); rp_str_skip(&text, ", ")) {
		struct rp_str name = rp_str_head(text, n), value;

		text = rp_str_from(text, n + 1);
		if ((n = argument_name(text)) && rp_str_ends(rp_str_head(text, n), "@entry"))
			text = rp_str_from(text, n + 1);
		value = rp_str_head(text, value_length(text));
		rp_dump_add_var(dump, name, value, true);
		text = rp_str_from(text, value.n);
	}
}

/* Takes " at FILE:LINE" or " from LIBRARY" off the end of *TEXT. */
static void
take_place(struct rp_str *text, struct rp_dump_frame *frame)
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

/* "[0xADDRESS in ]NAME (ARGUMENTS)[ at FILE:LINE| from LIBRARY]", or "<signal handler called>". */
static bool
add_pending_frame(struct rp_dump *dump)
{
	struct rp_str text = rp_buf_str(&dump->pending);
	struct rp_dump_frame frame = {0};
	const char *open;

	if (!text.n)
		return true;
	dump->pending.n = 0;
	if (rp_str_skip(&text, "0x") && rp_take_hex(&text, &frame.address))
		rp_str_skip(&text, " in ");
	take_place(&text, &frame);
	open = rp_str_ends(text, ")") ? find_arguments(text) : NULL;
	if (!open && !(rp_str_starts(text, "<") && rp_str_ends(text, ">"))) {
		struct rp_place now = dump->place;
		bool go_on;

		dump->place.line = dump->pending_line;
		go_on = rp_dump_bad_line(
		    dump, "the frame is not NAME (ARGUMENTS); is the line cut short?");
		dump->place = now;
		return go_on && rp_dump_add_frame(dump, (struct rp_dump_frame){0});
	}
	frame.name = open ? rp_str_between(text.p, open) : text;
	if (!rp_dump_add_frame(dump, frame))
		return false;
	if (open)
		add_arguments(dump, rp_str_between(open + 2, text.p + text.n - 1));
	return true;
}

/* Commands like `up` print single frames too; those have numbers that start no stack. */
static bool
start_frame(struct rp_dump *dump, int32_t number, struct rp_str text)
{
	if (number == 0)
		rp_dump_begin_stack(dump);
	if (!dump->in_stack || (size_t)number < rp_dump_depth(dump)) {
		dump->in_stack = false;
		return true;
	}
	if ((size_t)number > rp_dump_depth(dump)) {
		dump->in_stack = false;
		return rp_dump_bad_line(dump, "frames are missing before this one");
	}
	rp_buf_add(&dump->pending, text.n ? text : RP_STR("?"));
	dump->pending_line = dump->place.line;
	return true;
}

static bool
take_number_after(struct rp_str line, const char *words, int32_t *number)
{
	const char *at = rp_str_find(line, words);

	line = at ? rp_str_between(at + strlen(words), line.p + line.n) : RP_STR("");
	return rp_take_index(&line, number);
}

/* A second "Thread 1" with another LWP means that the text of two processes was joined. */
static bool
name_thread(struct rp_dump *dump, struct rp_str line, int32_t number)
{
	int32_t tid = 0;

	if (!take_number_after(line, "LWP ", &tid))
		take_number_after(line, "process ", &tid);
	for (size_t i = 0; tid && i < dump->threads.n; i++)
		if (dump->threads.v[i].number == number - 1 && dump->threads.v[i].tid &&
		    dump->threads.v[i].tid != tid && !rp_dump_end(dump))
			return false;
	dump->number = number - 1;
	dump->tid = tid;
	dump->in_stack = false;
	if (number == 1 && !dump->pid)
		dump->pid = tid;
	return true;
}

static bool
parse_other(struct rp_dump *dump, struct rp_str line)
{
	struct rp_str rest = line;
	int32_t number;

	if ((rp_str_skip(&rest, "Thread ") || rp_str_skip(&rest, "[Switching to thread ") ||
	     rp_str_skip(&rest, "[Current thread is ")) &&
	    rp_take_index(&rest, &number) && number > 0 && rp_str_starts(rest, " ("))
		return name_thread(dump, rest, number);
	if (rp_str_starts(line, "Attaching to ") && take_number_after(line, "process ", &number)) {
		if (!rp_dump_end(dump))
			return false;
		dump->pid = number;
	} else if (rp_str_starts(line, "[Inferior ") &&
	           take_number_after(line, "(process ", &dump->pid)) {
		return rp_dump_end(dump);
	}
	return true;
}

static bool
parse(struct rp_dump *dump, struct rp_str line)
{
	struct rp_str text = rp_str_trim(line);
	size_t indent = (size_t)(text.p - line.p);
	const char *pager =
	    rp_str_starts(text, "--Type <RET>") ? rp_str_find(text, "paging--") : NULL;
	const char *equals = rp_str_find(text, " = ");
	bool prompted = false;
	int32_t number;

	if (pager && !(text = rp_str_between(pager + strlen("paging--"), text.p + text.n)).n)
		return true;
	/* On a terminal gdb wraps a frame, and indents the rest less than a local. */
	if (dump->pending.n && text.n && text.p[0] != '#' && indent >= 4 && indent < LOCAL_INDENT) {
		rp_buf_printf(&dump->pending, " %.*s", RP_FMT(text));
		return dump->pending.n <= RP_MAX_LINE || rp_refuse_length(dump->place, "frame");
	}
	if (!add_pending_frame(dump))
		return false;
	while (rp_str_skip(&text, "(gdb)")) {
		text = rp_str_trim(text);
		prompted = true;
	}
	dump->in_stack &= !prompted;
	if (rp_take_frame_number(&text, &number))
		return start_frame(dump, number, text);
	/* Open MPI adds a tab; the members of a pretty-printed structure stand further in. */
	if (indent >= LOCAL_INDENT && indent <= LOCAL_INDENT + 1 && equals && rp_dump_depth(dump))
		rp_dump_add_var(dump, rp_str_between(text.p, equals),
		                rp_str_between(equals + 3, text.p + text.n), false);
	return indent >= LOCAL_INDENT || parse_other(dump, text);
}

bool
rp_import_gdb(struct rp_import *import)
{
	static const struct rp_dump_format format = {"gdb's backtraces", .writes_procs = true,
	                                             .parse = parse};

	return rp_import_dumps(import, &format);
}
