/* Reads padb's stacks, a frame a line: "RANK:main() at app.c:41". */
#include "backtrace/debugger.h"
#include "base/number.h"

static bool
parse(struct rp_session *session, struct rp_str line)
{
	struct rp_raw_frame frame = {0};
	const char *at = rp_str_find_last(line = rp_str_trim(line), ") at ");
	int32_t number;

	if (!line.n || (session->dump->rank < 0 && !at))
		return true;
	if (rp_str_skip(&line, "ThreadID: ") && rp_parse_index(line, &number) && number > 0) {
		rp_session_end_stack(session);
		session->stack.thread = number - 1;
		return true;
	}
	if (!at || !rp_str_find(rp_str_between(line.p, at), "("))
		return rp_session_bad_line(session, session->place.line,
		                           "the line is not RANK:FUNCTION() at FILE:LINE");
	frame.name = rp_str_between(line.p, at + 1);
	rp_str_chop(&frame.name, "()");
	frame.source = rp_str_between(at + strlen(") at "), line.p + line.n);
	if (rp_str_is(frame.source, "?:?"))
		frame.source.n = 0;
	session->pending_line = session->place.line;
	return rp_session_add_frame(session, (int32_t)session->stack.frames.n, &frame);
}

bool
rp_import_padb(struct rp_import *import)
{
	static const struct rp_debugger padb = {"padb", .outermost_first = true,
	                                        .lacks_procs = true, .parse = parse};

	return rp_import_debugger(import, &padb);
}
