/* Finds the interpreter of a live process, through /proc. */
#include <unistd.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "python/interpreter.h"

/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH" */
static struct rp_str
parse_mapping(struct rp_str line, uint64_t *start, uint64_t *end)
{
	rp_take_hex(&line, start);
	rp_str_skip(&line, "-");
	rp_take_hex(&line, end);
	for (int field = 0; field < 5; field++)
		rp_str_cut(&line, ' ');
	return rp_str_trim(line);
}

/* The interpreter in the program EXE or, if that is empty, in libpython. */
static struct rp_python *
open_mapped(pid_t pid, struct rp_str maps, struct rp_str exe, bool warn)
{
	struct rp_python_file file = {0};
	struct rp_str path = {0}, range = {0};
	struct rp_python *python;
	char *name, *access;

	while (maps.n) {
		struct rp_str line = rp_str_cut(&maps, '\n');
		uint64_t start = 0, end = 0;
		struct rp_str mapped = parse_mapping(line, &start, &end);

		if (!path.n && (exe.n ? rp_str_equal(mapped, exe) : rp_python_is_library(mapped))) {
			path = mapped;
			range = rp_str_cut(&line, ' ');
			file.start = start;
		}
		if (path.n && rp_str_equal(mapped, path))
			file.end = end;
	}
	if (!path.n)
		return NULL;
	if (rp_str_chop(&path, " (deleted)") && !exe.n)
		access = rp_format("/proc/%d/map_files/%.*s", pid, RP_FMT(range));
	else
		access = exe.n ? rp_format("/proc/%d/exe", pid)
		               : rp_format("/proc/%d/root%.*s", pid, RP_FMT(path));
	file.path = name = rp_strdup(path);
	file.access = access;
	python = rp_python_open(rp_live_target(pid), file, warn);
	free(name);
	free(access);
	return python;
}

/* On the wall clock, from field 22 of /proc/PID/stat; 0 if it is not known. */
static int64_t
start_time(struct rp_buf *text, pid_t pid)
{
	const char *name_end =
	    rp_proc_read(text, pid, "stat") ? rp_str_find_last(rp_buf_str(text), ") ") : NULL;
	struct rp_str rest;
	int64_t ticks;

	if (!name_end)
		return 0;
	rest = rp_str_between(name_end + 2, text->p + text->n);
	for (int field = 3; field < 22; field++)
		rp_str_cut(&rest, ' ');
	if (!rp_parse_int64(rp_str_cut(&rest, ' '), &ticks))
		return 0;
	return rp_clock(CLOCK_REALTIME) - rp_clock(CLOCK_BOOTTIME) +
	       (ticks + 1) * (RP_SECOND / sysconf(_SC_CLK_TCK));
}

struct rp_python *
rp_python_attach(pid_t pid, bool warn)
{
	struct rp_buf maps = {0}, exe = {0};
	struct rp_python *python = NULL;

	/* A program that has Python linked in may load libpython too, which then goes unused. */
	if (rp_proc_read(&maps, pid, "maps") && rp_proc_link(&exe, pid, "exe")) {
		python = open_mapped(pid, rp_buf_str(&maps), rp_buf_str(&exe), warn);
		python = python ? python : open_mapped(pid, rp_buf_str(&maps), RP_STR(""), warn);
	}
	if (python) {
		python->pid = pid;
		python->has_own_pids = rp_proc_inner_id(pid) != pid;
		python->sources_before = start_time(&maps, pid);
	}
	rp_buf_free(&maps);
	rp_buf_free(&exe);
	return python;
}
