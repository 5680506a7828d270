#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "record/sniff.h"

enum { LOOK_AT = 256 << 10 };

static char advice[64] = "read it with trace-cat";

static const struct rp_signature database = {"hpctoolkit", "an HPCToolkit database", advice};
static const struct rp_signature measurement = {"hpcrun", "an HPCToolkit measurement", advice};
static const struct rp_signature archive = {"otf2", "an OTF2 archive", advice};

static const struct {
	const char *magic;
	struct rp_signature is;
} magics[] = {
    {"HPCPROF-",
     {"hpctoolkit", "an older HPCToolkit database", "make it again with a current hpcprof"}},
    {"RANKPIPE-MAP", {"mapping", "the probe's mapping", advice}},
    {"\x03"
     "B\x01",
     {NULL, "a part of an OTF2 archive", "give trace-cat the anchor file, which ends in .otf2"}},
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
    {"*PID [0-9]* - [pc][ro][or][ce]*", {"eu-stack", "output of eu-stack", advice}},
    {"*TID [0-9]*:*", {"eu-stack", "output of eu-stack", advice}},
    {"*STACK TRACE FOR PROC *", {"gdb", "stack traces from Open MPI", advice}},
    {"*#0 * (*", {"gdb", "a backtrace from gdb", advice}},
    {"*[[]New LWP [0-9]*", {"gdb", "a backtrace from gdb", advice}},
    {"*comm[0-9]*: [a-zC]*[: ] *", {"padb-queue", "padb's message queues", advice}},
    {"out: c:[0-9]*", {"padb-queue", "output of padb's minfo", advice}},
    {"zzz: str:[0-9]*", {"padb-queue", "output of padb's minfo", advice}},
    {"[0-9]*:[! ]*() at *:*", {"padb", "stacks from padb", advice}},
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
	if (rp_str_starts(head, "HPCRUN-"))
		return &measurement;
	if (rp_str_starts(head, "\003BOTF2") || rp_str_starts(head, "\003#OTF2"))
		return &archive;
	if (rp_str_starts(head, "<?xml") &&
	    rp_str_find(rp_str_head(head, 4096), "HPCToolkitExperiment"))
		return &magics[0].is;
	for (size_t i = 0; i < RP_COUNT(magics); i++)
		if (rp_str_starts(head, magics[i].magic))
			return &magics[i].is;
	for (head = rp_str_head(head, LOOK_AT); head.n && !found && !starts_as_records(head);)
		found = sniff_line(rp_str_cut(&head, '\n'));
	return found;
}

void
rp_sniff_advise(const char *cure)
{
	snprintf(advice, sizeof(advice), "%s", cure);
}

/* Whether a name in DIRECTORY matches the extended shell PATTERN. */
static bool
holds(const char *directory, const char *pattern)
{
	DIR *listing = opendir(directory);
	const struct dirent *entry = NULL;

	if (!listing)
		return false;
	while ((entry = readdir(listing)) &&
	       fnmatch(pattern, entry->d_name, FNM_EXTMATCH | FNM_PERIOD) != 0)
		continue;
	closedir(listing);
	return entry != NULL;
}

/* EZTrace leaves nothing else when it is killed. */
static bool
holds_otf2_parts(const char *path)
{
	char *inner = rp_format("%s/eztrace_log", path);
	bool found = holds(path, "+([0-9]).@(def|evt)") || holds(inner, "+([0-9]).@(def|evt)");

	free(inner);
	return found;
}

const struct rp_signature *
rp_sniff_directory(const char *path)
{
	if (holds(path, "experiment.xml") && !holds(path, "meta.db"))
		return &magics[0].is;
	if (holds(path, "@(meta|profile|trace).db"))
		return &database;
	if (holds(path, "*.hpc@(run|trace)?(.gz)"))
		return &measurement;
	return holds(path, "*.otf2?(.gz)") || holds_otf2_parts(path) ? &archive : NULL;
}
