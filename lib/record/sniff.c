#include <fnmatch.h>
#include <unistd.h>

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "record/sniff.h"

enum { LOOK_AT = 256 << 10 };

#define USE_TRACE_CAT "read it with trace-cat"

static const struct rp_signature database = {"hpctoolkit", "an HPCToolkit database", USE_TRACE_CAT};

static const struct {
	const char *magic;
	struct rp_signature is;
} magics[] = {
    {"HPCPROF-",
     {NULL, "an HPCToolkit database from before version 4",
      "make it again with a current hpcprof"}},
    {"RANKPIPE-MAP", {"mapping", "the probe's mapping", USE_TRACE_CAT}},
    {"HPCRUN-",
     {NULL, "an HPCToolkit measurement", "run hpcprof on it, then trace-cat on the database"}},
    {"\xff\xfe", {NULL, "UTF-16 text", "convert it with iconv -f UTF-16 -t UTF-8"}},
    {"\xfe\xff", {NULL, "UTF-16 text", "convert it with iconv -f UTF-16 -t UTF-8"}},
    {"\x28\xb5\x2f\xfd", {NULL, "zstd data", "pipe it through zstdcat"}},
    {"\xfd"
     "7zXZ",
     {NULL, "xz data", "pipe it through xzcat"}},
    {"BZh9", {NULL, "bzip2 data", "pipe it through bzcat"}},
    {"\x7f"
     "ELF",
     {NULL, "a program or core file", "name a file of records"}},
};

/* Any line may match. Launchers put a prefix before each, hence the leading stars. */
static const struct {
	const char *line;
	struct rp_signature is;
} texts[] = {
    {"*PID [0-9]* - [pc][ro][or][ce]*", {"eu-stack", "output of eu-stack", USE_TRACE_CAT}},
    {"*TID [0-9]*:*", {"eu-stack", "output of eu-stack", USE_TRACE_CAT}},
    {"*STACK TRACE FOR PROC *", {"gdb", "stack traces from Open MPI", USE_TRACE_CAT}},
    {"*#0 * (*", {"gdb", "a backtrace from gdb", USE_TRACE_CAT}},
    {"*[[]New LWP [0-9]*", {"gdb", "a backtrace from gdb", USE_TRACE_CAT}},
    {"*comm[0-9]*: [a-zC]*[: ] *", {"padb-queue", "padb's message queues", USE_TRACE_CAT}},
    {"out: c:[0-9]*", {"padb-queue", "output of padb's minfo", USE_TRACE_CAT}},
    {"zzz: str:[0-9]*", {"padb-queue", "output of padb's minfo", USE_TRACE_CAT}},
    {"[0-9]*:[! ]*() at *:*", {"padb", "stacks from padb", USE_TRACE_CAT}},
};

static bool
starts_as_records(struct rp_str head)
{
	struct rp_str line;
	struct rp_id id;

	rp_str_skip(&head, "\xef\xbb\xbf");
	line = rp_str_trim(rp_str_cut(&head, '\n'));
	if (rp_str_starts(line, "#rankpipe "))
		return true;
	return !rp_str_find(rp_str_cut(&line, '\t'), " ") && line.n &&
	       !rp_id_parse(&id, rp_str_cut(&line, '\t'));
}

bool
rp_reaches_records(struct rp_str head)
{
	while (head.n && !starts_as_records(head))
		rp_str_cut(&head, '\n');
	return head.n > 0;
}

static const struct rp_signature *
sniff_line(struct rp_str line)
{
	char text[1024] = {0};

	rp_str_skip(&line, "\xef\xbb\xbf");
	memcpy(text, line.p, RP_MIN(line.n, sizeof(text) - 1));
	for (size_t i = 0; i < RP_COUNT(texts); i++)
		if (fnmatch(texts[i].line, text, 0) == 0)
			return &texts[i].is;
	return NULL;
}

const struct rp_signature *
rp_sniff(struct rp_str head)
{
	const struct rp_signature *found = NULL;

	if (rp_str_starts(head, "HPCTOOLKIT"))
		return &database;
	for (size_t i = 0; i < RP_COUNT(magics); i++)
		if (rp_str_starts(head, magics[i].magic))
			return &magics[i].is;
	for (head = rp_str_head(head, LOOK_AT); head.n && !found && !starts_as_records(head);)
		found = sniff_line(rp_str_cut(&head, '\n'));
	return found;
}

static bool
holds(const char *directory, const char *name)
{
	char *path = rp_format("%s/%s", directory, name);
	bool found = access(path, F_OK) == 0;

	free(path);
	return found;
}

const struct rp_signature *
rp_sniff_directory(const char *path)
{
	if (holds(path, "meta.db") || holds(path, "profile.db") || holds(path, "trace.db"))
		return holds(path, "experiment.xml") && !holds(path, "meta.db") ? &magics[0].is
		                                                                : &database;
	return holds(path, "experiment.xml") ? &magics[0].is : NULL;
}
