/* Reads the output of elfutils' eu-stack, with any of its options. */
#include "backtrace/debugger.h"
#include "base/number.h"

/* "/src/a.c:10:9" becomes "a.c:10". */
static struct rp_str
file_and_line(struct rp_str source)
{
	const char *column = rp_str_find_last(source = rp_str_basename(source), ":"), *line;
	struct rp_str rest;

	if (!column)
		return (struct rp_str){0};
	rest = rp_str_between(source.p, column);
	line = rp_str_find_last(rest, ":");
	return line && rp_is_integer(rp_str_between(line + 1, column)) ? rest : source;
}

/* "0xADDRESS[ - 1][ NAME][ - MODULE]", where the address has been checked. */
static bool
add_pending_frame(struct rp_session *session, struct rp_str source)
{
	struct rp_str text = rp_buf_str(&session->pending);
	struct rp_raw_frame frame = {.source = source};
	const char *dash;

	if (!text.n)
		return true;
	session->pending.n = 0;
	rp_take_hex(&text, &frame.address);
	if (rp_str_is(text, " - 1") || rp_str_starts(text, " - 1 "))
		text = rp_str_from(text, strlen(" - 1"));
	if (!(dash = rp_str_find(text, " - /")) && !(dash = rp_str_find(text, " - [vdso")) &&
	    !rp_str_ends(text, ")"))
		dash = rp_str_find_last(text, " - ");
	if (dash) {
		frame.module = rp_str_between(dash + strlen(" - "), text.p + text.n);
		frame.module =
		    rp_str_starts(frame.module, "[vdso") ? RP_STR("[vdso]") : frame.module;
		text = rp_str_between(text.p, dash);
	}
	frame.name = rp_str_trim(text);
	return rp_session_add_frame(session, session->pending_number, &frame);
}

static bool
start_frame(struct rp_session *session, int32_t number, struct rp_str text)
{
	const struct rp_dump_frame *last = rp_session_frame(session);
	struct rp_str rest;
	uint64_t address;
	bool has_address = rp_str_skip(&text, "0x");

	rest = text;
	has_address = has_address && rp_take_hex(&rest, &address) &&
	              (text.n - rest.n == 8 || text.n - rest.n == 16);
	if (last && number <= last->number)
		rp_session_end_stack(session);
	session->pending_number = number;
	session->pending_line = session->place.line;
	if (!has_address)
		return rp_session_bad_line(session, session->place.line,
		                           "the frame has no address; is the line cut short?") &&
		       rp_session_add_frame(session, number, &(struct rp_raw_frame){0});
	rp_buf_add(&session->pending, text);
	return true;
}

/* A core file lists the thread that crashed first, not the main one. */
static void
name_thread(struct rp_session *session, int32_t tid)
{
	int32_t pid = session->dump->pid, *others = session->state;

	rp_session_end_stack(session);
	session->stack.tid = tid;
	session->stack.thread = !pid         ? (int32_t)session->dump->stacks.n
	                        : tid == pid ? 0
	                                     : ++*others;
}

static bool
parse(struct rp_session *session, struct rp_str line)
{
	struct rp_str text = rp_str_trim(line);
	int32_t number;

	if (session->pending.n && text.n && text.p[0] != '#' && text.p - line.p >= 4)
		return text.p[0] == '[' /* the build id, before the source */ ||
		       add_pending_frame(session, file_and_line(text));
	if (!add_pending_frame(session, (struct rp_str){0}))
		return false;
	if (rp_take_frame_number(&text, &number))
		return start_frame(session, number, text);
	if (rp_str_skip(&text, "PID ") && rp_take_index(&text, &number) &&
	    rp_str_starts(text, " - ")) {
		rp_session_new_process(session, number);
		*(int32_t *)session->state = 0;
	} else if (rp_str_skip(&text, "TID ") && rp_take_index(&text, &number)) {
		name_thread(session, number);
	} else {
		rp_session_skip_line(session, line);
	}
	return true;
}

bool
rp_import_eu_stack(struct rp_import *import)
{
	/* The state counts the threads besides the main one. */
	static const struct rp_debugger eu_stack = {"eu-stack", .state_size = sizeof(int32_t),
	                                            .parse = parse};

	return rp_import_debugger(import, &eu_stack);
}
