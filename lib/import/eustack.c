/* elfutils' eu-stack, with any of its options. */
#include "base/number.h"
#include "import/backtrace.h"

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
add_pending_frame(struct rp_dump *dump, struct rp_str source)
{
	struct rp_str text = rp_buf_str(&dump->pending);
	struct rp_dump_frame frame = {.source = source};
	const char *dash;

	if (!text.n)
		return true;
	dump->pending.n = 0;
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
	return rp_dump_add_frame(dump, frame);
}

static bool
start_frame(struct rp_dump *dump, int32_t number, struct rp_str text)
{
	struct rp_str rest;
	uint64_t address;
	bool has_address = rp_str_skip(&text, "0x");

	rest = text;
	has_address = has_address && rp_take_hex(&rest, &address) &&
	              (text.n - rest.n == 8 || text.n - rest.n == 16);
	if (number == 0)
		rp_dump_begin_stack(dump);
	if (!dump->in_stack || (size_t)number != rp_dump_depth(dump))
		return rp_dump_bad_line(dump, "frames are missing before this one");
	if (!has_address)
		return rp_dump_bad_line(dump, "the frame has no address; is the line cut short?") &&
		       rp_dump_add_frame(dump, (struct rp_dump_frame){0});
	rp_buf_add(&dump->pending, text);
	return true;
}

static bool
parse(struct rp_dump *dump, struct rp_str line)
{
	struct rp_str text = rp_str_trim(line);
	int32_t number;

	if (dump->pending.n && text.n && text.p[0] != '#' && text.p - line.p >= 4)
		return text.p[0] == '[' /* the build id, before the source */ ||
		       add_pending_frame(dump, file_and_line(text));
	if (!add_pending_frame(dump, (struct rp_str){0}))
		return false;
	if (rp_take_frame_number(&text, &number))
		return start_frame(dump, number, text);
	if (rp_str_skip(&text, "PID ") && rp_take_index(&text, &number) &&
	    rp_str_starts(text, " - ")) {
		if (!rp_dump_end(dump))
			return false;
		dump->pid = number;
	} else if (rp_str_skip(&text, "TID ") && rp_take_index(&text, &dump->tid)) {
		/* A core file lists the thread that crashed first, not the main one. */
		dump->number = !dump->pid               ? (int32_t)dump->threads.n
		               : dump->tid == dump->pid ? 0
		                                        : ++dump->others;
		dump->in_stack = false;
	}
	return true;
}

bool
rp_import_eu_stack(struct rp_import *import)
{
	static const struct rp_dump_format format = {"eu-stack", .writes_procs = true,
	                                             .parse = parse};

	return rp_import_dumps(import, &format);
}
