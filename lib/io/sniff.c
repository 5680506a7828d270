#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "base/number.h"
#include "io/sniff.h"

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

struct magic {
	const char *magic;
	struct rp_signature is;
};

static const struct magic packings[] = {
    {"\xff\xfe", {NULL, "UTF-16 text", "convert it with iconv -f UTF-16 -t UTF-8"}},
    {"\xfe\xff", {NULL, "UTF-16 text", "convert it with iconv -f UTF-16 -t UTF-8"}},
    {"\x28\xb5\x2f\xfd", {NULL, "zstd data", "pipe it through zstdcat"}},
    {"\3757zXZ", {NULL, "xz data", "pipe it through xzcat"}},
    {"BZh9", {NULL, "bzip2 data", "pipe it through bzcat"}},
    {"\x04\x22\x4d\x18", {NULL, "lz4 data", "pipe it through lz4cat"}},
    {"PK\x03\x04", {NULL, "a zip archive", "unpack it with unzip"}},
    {"\x1f\x8b", {NULL, "gzip data inside gzip data", "pipe it through zcat"}},
};

static const struct magic magics[] = {
    {"HPCPROF-",
     {"hpctoolkit", "an older HPCToolkit database", "make it again with a current hpcprof"}},
    {"RANKPIPE-MAP", {"mapping", "the probe's mapping", advice}},
    {"\x03"
     "B\x01",
     {NULL, "a part of an OTF2 archive", "give trace-cat the anchor file, which ends in .otf2"}},
    {"PERFILE2", {NULL, "perf's binary data", "pipe perf script -i FILE into trace-cat"}},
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

struct rp_str
rp_peek_head(struct rp_source *source)
{
	enum { ENOUGH = 256 << 10 };
	struct rp_str head = {0};
	size_t seen;

	do {
		seen = head.n;
		head = rp_source_peek(source, seen + 1);
	} while (head.n > seen && head.n < ENOUGH &&
	         !(rp_reaches_records(head) && memchr(head.p, '\n', head.n)));
	return head;
}

/* What follows an escape: a colour or a motion, a title or a link, or a short command. */
static struct rp_str
skip_sequence(struct rp_str text)
{
	if (rp_str_skip(&text, "]")) {
		while (text.n && !rp_str_skip(&text, "\a") && !rp_str_skip(&text, "\x1b\\"))
			text = rp_str_from(text, 1);
		return text;
	}
	for (char first_final = rp_str_skip(&text, "[") ? '@' : '0';
	     text.n && (text.p[0] < first_final || text.p[0] > '~');)
		text = rp_str_from(text, 1);
	return rp_str_from(text, text.n > 0);
}

struct rp_str
rp_make_plain(struct rp_buf *plain, struct rp_str line)
{
	rp_str_skip(&line, "\xef\xbb\xbf");
	plain->n = 0;
	while (line.n) {
		if (rp_str_skip(&line, "\x1b")) {
			line = skip_sequence(line);
		} else if (rp_str_skip(&line, "\xc2\xa0")) {
			rp_buf_addc(plain, ' ');
		} else {
			rp_buf_addc(plain, line.p[0]);
			line = rp_str_from(line, 1);
		}
	}
	return (struct rp_str){rp_buf_cstr(plain), plain->n};
}

static const struct rp_signature *
sniff_line(struct rp_str line)
{
	const struct rp_signature *found = NULL;
	struct rp_buf plain = {0};
	const char *text = rp_make_plain(&plain, rp_str_head(line, 1024)).p;

	for (size_t i = 0; i < RP_COUNT(texts) && !found; i++)
		if (fnmatch(texts[i].line, text, 0) == 0)
			found = &texts[i].is;
	rp_buf_free(&plain);
	return found;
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
rp_sniff_packing(struct rp_str head)
{
	static const struct rp_signature unmarked[] = {
	    {NULL, "UTF-16 text", "convert it with iconv -f UTF-16LE -t UTF-8"},
	    {NULL, "UTF-16 text", "convert it with iconv -f UTF-16BE -t UTF-8"}};

	for (size_t i = 0; i < RP_COUNT(packings); i++)
		if (rp_str_starts(head, packings[i].magic))
			return &packings[i].is;
	for (int i = 0; i < 2 && head.n >= 4; i++)
		if (head.p[i] && head.p[i + 2] && !head.p[1 - i] && !head.p[3 - i])
			return &unmarked[i];
	return NULL;
}

const struct rp_signature *
rp_sniff(struct rp_str head)
{
	const struct rp_signature *packing = rp_sniff_packing(head);

	if (packing)
		return packing;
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
