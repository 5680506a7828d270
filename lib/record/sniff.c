#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "base/number.h"
#include "record/sniff.h"

enum { LOOK_AT = 256 << 10 };

static char advice[64] = "read it with trace-cat";

static const struct rp_signature database = {"hpctoolkit", "an HPCToolkit database", advice};
static const struct rp_signature measurement = {"hpcrun", "an HPCToolkit measurement", advice};
static const struct rp_signature chrome = {"chrome", "a Chrome trace", advice};
static const struct rp_signature perf = {"perf", "output of perf script", advice};
static const struct rp_signature folded = {"folded", "folded stacks", advice};
static const struct rp_signature csv = {"csv", "CSV from trace-export", advice};
static const struct rp_signature kokkos_json = {NULL, "JSON from space-time-stack",
                                                "give trace-cat its text report"};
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
    {"PERFILE2", {NULL, "perf's binary data", "pipe perf script -i FILE into trace-cat"}},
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
    {"*BEGIN KOKKOS PROFILING REPORT*",
     {"space-time-stack", "a report of space-time-stack", advice}},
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

/* The first two characters that are not white space tell JSON from a line that starts like it. */
static const struct rp_signature *
sniff_json(struct rp_str head)
{
	bool is_array = rp_str_skip(&head, "[");

	if (!is_array && !rp_str_skip(&head, "{"))
		return NULL;
	head = rp_str_trim(head);
	if (rp_str_starts(head, "\"space-time-stack-data\""))
		return &kokkos_json;
	return !head.n || strchr(is_array ? "{]" : "\"}", head.p[0]) ? &chrome : NULL;
}

static bool
is_csv(struct rp_str head)
{
	struct rp_str line = rp_str_cut(&head, '\n');

	line = rp_str_head(rp_str_cut(&line, '\r'), 400);
	return !rp_str_find(line, "\t") && (rp_str_find(line, ",") || rp_str_find(line, ";")) &&
	       rp_str_find(line, "kind") && rp_str_find(line, "attrs");
}

static bool
all_of(struct rp_str text, const char *characters)
{
	for (size_t i = 0; i < text.n; i++)
		if (!text.p[i] || !strchr(characters, text.p[i]))
			return false;
	return text.n > 0;
}

/* A frame has a tab and an address in 16 columns; a heading has ids, and a time or an event. */
static bool
is_from_perf(struct rp_str line)
{
	struct rp_str word;
	bool after_number = false;

	if (line.n > 17 && line.p[0] == '\t')
		return all_of((struct rp_str){line.p + 1, 16}, " 0123456789abcdef") &&
		       line.p[16] != ' ' && line.p[17] == ' ';
	for (line = rp_str_head(rp_str_trim(line), 200); line.n;) {
		const char *point;

		if (!(word = rp_str_cut(&line, ' ')).n)
			continue;
		if (rp_str_chop(&word, ":")) {
			point = rp_str_find(word, ".");
			return after_number &&
			       (rp_str_among(word, "cpu-clock* task-clock* cycles*") ||
			        (point && word.p + word.n - point > 6 &&
			         all_of(word, "0123456789.")));
		}
		after_number = all_of(word, "0123456789/-[]");
	}
	return false;
}

/* Records that were typed with spaces end in a number too. */
static bool
is_folded_line(struct rp_str line)
{
	size_t start = line.n;
	struct rp_str rest = line;
	struct rp_id id;

	while (start > 0 && line.p[start - 1] != ' ' && line.p[start - 1] != '\t')
		start--;
	rp_str_cut(&rest, ' ');
	rest = rp_str_trim(rest);
	return start > 0 && all_of(rp_str_from(line, start), "0123456789.e+") &&
	       rp_is_digit(line.p[start]) && rp_id_parse(&id, rp_str_cut(&rest, ' '));
}

/* Many texts have some such lines, so all must be; or half, if they have paths. */
static bool
is_folded(struct rp_str head)
{
	size_t good = 0, bad = 0;
	bool has_paths = false;

	while (head.n && !starts_as_records(head)) {
		struct rp_str line = rp_str_trim(rp_str_cut(&head, '\n'));

		if (is_folded_line(line)) {
			good++;
			has_paths |= rp_str_find(line, ";") != NULL;
		} else {
			bad += line.n && line.p[0] != '#' && (head.n || good < 100);
		}
	}
	return !head.n && good && bad <= (has_paths ? good : 0);
}

static const struct rp_signature *
sniff_text(struct rp_str head)
{
	const struct rp_signature *found;

	rp_str_skip(&head, "\xef\xbb\xbf");
	if ((found = sniff_json(rp_str_trim(head))))
		return found;
	if (is_csv(rp_str_trim(head)))
		return &csv;
	for (struct rp_str rest = head; rest.n && !found && !starts_as_records(rest);) {
		struct rp_str line = rp_str_cut(&rest, '\n');

		while (line.n && !found) {
			struct rp_str part = rp_str_cut(&line, '\r');

			found = is_from_perf(part) ? &perf : sniff_line(part);
		}
	}
	return found ? found : is_folded(head) ? &folded : NULL;
}

const struct rp_signature *
rp_sniff(struct rp_str head)
{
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
	return sniff_text(rp_str_head(head, LOOK_AT));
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
