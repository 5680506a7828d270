/* padb's stacks, a frame a line: "RANK:main() at app.c:41". */
#include "base/number.h"
#include "import/backtrace.h"

static bool
parse(struct rp_dump *dump, struct rp_str line)
{
	struct rp_dump_frame frame = {0};
	const char *at = rp_str_find_last(line = rp_str_trim(line), ") at ");
	int32_t number;

	if (!line.n || (dump->rank < 0 && !at))
		return true;
	if (rp_str_skip(&line, "ThreadID: ") && rp_parse_index(line, &number) && number > 0) {
		dump->number = number - 1;
		dump->in_stack = false;
		return true;
	}
	if (!at || !rp_str_find(rp_str_between(line.p, at), "("))
		return rp_dump_bad_line(dump, "the line is not RANK:FUNCTION() at FILE:LINE");
	frame.name = rp_str_between(line.p, at + 1);
	rp_str_chop(&frame.name, "()");
	frame.source = rp_str_between(at + strlen(") at "), line.p + line.n);
	if (rp_str_is(frame.source, "?:?"))
		frame.source.n = 0;
	if (!dump->in_stack)
		rp_dump_begin_stack(dump);
	return rp_dump_add_frame(dump, frame);
}

bool
rp_import_padb(struct rp_import *import)
{
	static const struct rp_dump_format format = {"padb", .outermost_first = true,
	                                             .parse = parse};

	return rp_import_dumps(import, &format);
}
