/* Matches inputs against formats.def, and has the tests that its patterns cannot express. */
#include <bsd/string.h>
#include <ctype.h>
#include <dirent.h>
#include <elf.h>
#include <fnmatch.h>
#include <stdio.h>

#include <rankpipe/diag.h>
#include <rankpipe/record.h>

#include "base/alloc.h"
#include "base/number.h"
#include "io/sniff.h"

enum { LOOK_AT = 256 << 10, MOST_TITLE_LINES = 8 };

static char advice[64] = "read it with trace-cat";

#define OTF2_PARTS "+([0-9]).@(def|evt)"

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

/* The start of a record whose tabs are lost, or whose id is wrong. */
static bool
is_malformed_record(struct rp_str line)
{
	size_t n = 0;

	while (n < line.n && line.p[n] >= 'a' && line.p[n] <= 'z')
		n++;
	if (rp_kind_of(rp_str_head(line, n)) == RP_UNKNOWN ||
	    (n < line.n && !strchr(" \t", line.p[n])))
		return false;
	line = rp_str_trim(rp_str_from(line, n));
	return !line.n || rp_str_among(line, "-* node* rank* core* thread* gpu*");
}

bool
rp_is_foreign(struct rp_str head)
{
	bool has_text = false;

	rp_str_skip(&head, "\xef\xbb\xbf");
	while (head.n) {
		struct rp_str line = rp_str_trim(rp_str_cut(&head, '\n'));

		if (starts_as_records(line) || is_malformed_record(line) ||
		    rp_str_starts(line, "#rankpipe"))
			return false;
		has_text |= line.n && (line.p[0] != '#' || (line.n > 1 && rp_is_digit(line.p[1])));
	}
	return has_text;
}

struct rp_str
rp_peek_head(struct rp_source *source)
{
	struct rp_str head = {0};
	size_t seen;

	do {
		seen = head.n;
		head = rp_source_peek(source, seen + 1);
	} while (head.n > seen && head.n < LOOK_AT &&
	         !(rp_reaches_records(head) && memchr(head.p, '\n', head.n)));
	return head;
}

/* Skips the control sequence after an ESC: OSC (titles, links), CSI (colours) or a short one. */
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

static bool
is_utf16le(struct rp_str head)
{
	return head.n >= 4 && head.p[0] && !head.p[1] && head.p[2] && !head.p[3];
}

static bool
is_utf16be(struct rp_str head)
{
	return head.n >= 4 && !head.p[0] && head.p[1] && !head.p[2] && head.p[3];
}

static bool
is_experiment_xml(struct rp_str head)
{
	return rp_str_starts(head, "<?xml") &&
	       rp_str_find(rp_str_head(head, 4096), "HPCToolkitExperiment");
}

/* Two non-blank characters tell JSON from a line that starts with a launcher's prefix. */
static bool
is_json(struct rp_str head)
{
	const char *next = rp_str_skip(&head, "[") ? "{]" : rp_str_skip(&head, "{") ? "\"}" : NULL;

	return next && (!(head = rp_str_trim(head)).n || strchr(next, head.p[0]));
}

static bool
is_kokkos_json(struct rp_str head)
{
	return (rp_str_skip(&head, "[") || rp_str_skip(&head, "{")) &&
	       rp_str_starts(rp_str_trim(head), "\"space-time-stack-data\"");
}

static bool
is_speedscope(struct rp_str head)
{
	return rp_str_starts(head, "{") &&
	       rp_str_find(rp_str_head(head, 200), "speedscope.app/file-format");
}

/* The type of an ELF file stands at byte 16, in either byte order. */
static bool
is_core(struct rp_str head)
{
	return rp_str_starts(head, ELFMAG) && head.n >= 18 && (head.p[16] | head.p[17]) == ET_CORE;
}

static bool
is_program(struct rp_str head)
{
	return rp_str_starts(head, ELFMAG) && !is_core(head);
}

static bool
is_tar(struct rp_str head)
{
	return head.n > 512 && rp_str_starts(rp_str_from(head, 257), "ustar") && !head.p[99];
}

bool
rp_is_csv_header(struct rp_str line)
{
	char text[400], *rest = text;
	bool has_kind = false, has_attrs = false;

	snprintf(text, sizeof(text), "%.*s", RP_FMT(rp_str_head(line, sizeof(text))));
	for (const char *word; (word = strsep(&rest, ",;\t\" "));) {
		has_kind |= strcasecmp(word, "kind") == 0;
		has_attrs |= strcasecmp(word, "attrs") == 0;
	}
	return has_kind && has_attrs && !rp_str_starts(line, "#") &&
	       (rp_str_find(line, ",") || rp_str_find(line, ";") || rp_str_find(line, "\t"));
}

bool
rp_is_csv(struct rp_str head)
{
	for (int i = 0; i <= MOST_TITLE_LINES && head.n && !starts_as_records(head); i++) {
		struct rp_str line = rp_str_cut(&head, '\n');

		if (rp_is_csv_header(rp_str_cut(&line, '\r')))
			return true;
	}
	return false;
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
is_perf_line(struct rp_str line)
{
	enum { LONGEST_COMMAND = 15 };
	const char *start = rp_str_trim(line).p;
	struct rp_str word;
	bool after_number = false;

	if (line.n >= 17 && line.p[0] == '\t')
		return all_of((struct rp_str){line.p + 1, 16}, " 0123456789abcdef") &&
		       line.p[16] != ' ' && (line.n == 17 || line.p[17] == ' ');
	for (line = rp_str_head(rp_str_trim(line), 200); line.n;) {
		const char *point;

		if (!(word = rp_str_cut(&line, ' ')).n)
			continue;
		if (after_number && rp_str_chop(&word, ":")) {
			point = rp_str_find(word, ".");
			return rp_str_among(word, "cpu-clock* task-clock* cycles*") ||
			       (point && word.p + word.n - point > 6 &&
			        all_of(word, "0123456789."));
		}
		if (rp_str_ends(word, ":") && word.p + word.n > start + LONGEST_COMMAND)
			return false;
		after_number = all_of(word, "0123456789/-[]:.") || (after_number && word.n == 1);
	}
	return false;
}

/* Whether LINE has an address that is padded to 16 columns after a blank, and then a symbol. */
static bool
has_perf_frame(struct rp_str line)
{
	for (size_t i = 0; i + 18 < line.n && i < 200; i++) {
		struct rp_str field = {line.p + i + 1, 16}, digits = rp_str_trim(field);

		if (line.p[i] == ' ' && field.p[15] != ' ' && field.p[16] == ' ' && digits.n >= 6 &&
		    all_of(digits, "0123456789abcdef") &&
		    (isalpha((unsigned char)field.p[17]) || strchr("_[(", field.p[17])))
			return true;
	}
	return false;
}

/* Samples without call chains, and with few other fields. */
static bool
is_perf_list(struct rp_str head)
{
	int count = 0;

	for (; head.n && count < 100; count++)
		if (!has_perf_frame(rp_str_cut(&head, '\n')))
			return false;
	return count > 0;
}

/* Takes a number that ends *LINE after a blank. */
static bool
chop_count(struct rp_str *line)
{
	size_t start = line->n;

	while (start > 0 && line->p[start - 1] != ' ' && line->p[start - 1] != '\t')
		start--;
	if (!start || !all_of(rp_str_from(*line, start), "0123456789.e+") ||
	    !rp_is_digit(line->p[start]))
		return false;
	*line = rp_str_trim(rp_str_head(*line, start));
	return true;
}

/* Frames are joined by semicolons without a blank. A lone frame must look like a function's name.
 */
static bool
is_folded_path(struct rp_str path)
{
	if (is_malformed_record(path) || !path.n || all_of(path, "0123456789.,;-+e \t"))
		return false;
	if (rp_str_find(path, ";"))
		return !rp_str_find(path, "; ") && !rp_str_ends(path, ";");
	if (rp_str_find(path, " ") || rp_str_find(path, "\t"))
		return strchr(")]>", path.p[path.n - 1]) || rp_str_ends(path, " const");
	return !strchr(":=,", path.p[path.n - 1]);
}

struct folded_lines {
	size_t good, bad, with_callers, with_two_counts;
	bool repeats_a_name, reaches_records;
};

static struct folded_lines
count_folded_lines(struct rp_str head)
{
	struct folded_lines count = {0};
	struct rp_str first = {0};

	while (head.n && !(count.reaches_records = starts_as_records(head))) {
		struct rp_str line = rp_str_trim(rp_str_cut(&head, '\n')), path = line, shorter;

		if (!line.n || rp_str_starts(line, "# ") || rp_str_is(line, "#"))
			continue;
		if (!chop_count(&path)) {
			count.bad += head.n || count.good < 100;
			continue;
		}
		shorter = path;
		count.with_two_counts += chop_count(&shorter);
		count.with_callers += is_folded_path(path) && rp_str_find(path, ";");
		count.good +=
		    is_folded_path(path) || (count.with_callers && !is_malformed_record(path));
		count.bad += !is_folded_path(path) && !count.with_callers;
		count.repeats_a_name |= rp_str_equal(path, first);
		first = first.n ? first : path;
	}
	return count;
}

/* Many texts have lines that end in a number. Without any caller, every line must be right. */
static bool
is_folded(struct rp_str head)
{
	struct folded_lines count = count_folded_lines(head);

	if (count.reaches_records || !count.good)
		return false;
	if (count.with_callers && 10 * count.with_callers >= count.good)
		return count.bad <= count.good;
	return !count.repeats_a_name && count.bad <= (count.with_callers ? count.good / 20 : 0);
}

static bool
is_folded_difference(struct rp_str head)
{
	struct folded_lines count = count_folded_lines(head);

	return is_folded(head) && count.good > 1 &&
	       count.with_two_counts + (count.good > 100) >= count.good;
}

/* "#3 0x1f in f (a=1)". Fortran, PETSc and the sanitizers number their frames in the same way. */
static bool
is_gdb_frame(struct rp_str line)
{
	const char *mark = rp_str_find(line, "#");
	int32_t number;

	line = mark ? rp_str_between(mark + 1, line.p + line.n) : RP_STR("");
	if (!rp_take_index(&line, &number) || !rp_str_starts(line, " "))
		return false;
	for (const char *open; (open = rp_str_find(line, " ("));) {
		size_t n = 0;

		line = rp_str_between(open + 2, line.p + line.n);
		while (n < line.n &&
		       (isalnum((unsigned char)line.p[n]) || strchr("_@.$", line.p[n])))
			n++;
		if (n < line.n && (n ? line.p[n] == '=' : line.p[0] == ')'))
			return true;
	}
	return false;
}

/* "3:main() at app.c:41" */
static bool
is_padb_frame(struct rp_str line)
{
	int32_t rank;

	return rp_take_index(&line, &rank) && rp_str_skip(&line, ":") && line.n &&
	       line.p[0] != ' ' && !rp_is_digit(line.p[0]) && rp_str_find(line, "() at ");
}

/* What perf script --header prints first. */
static bool
is_perf_header(struct rp_str head)
{
	return rp_str_starts(head, "# ========") &&
	       rp_str_find(rp_str_head(head, 64), "# captured on");
}

/* Checks a few sure signs, so that other tools can suggest trace-cat, which searches further. */
static bool
has_traceback(struct rp_str head)
{
	static const char *const signs[] = {"forrtl: ",
	                                    "Backtrace for this error:",
	                                    "Error termination. Backtrace:",
	                                    "*** Process received signal ***",
	                                    "==== backtrace ",
	                                    "]PETSC ERROR: ",
	                                    "(most recent call ",
	                                    " stop reason = "};

	for (size_t i = 0; i < RP_COUNT(signs); i++)
		if (rp_str_find(head, signs[i]))
			return !rp_reaches_records(head);
	return false;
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
holds_eztrace_log(struct rp_str path)
{
	char *inner = rp_format("%s/eztrace_log", path.p);
	bool found = holds(inner, OTF2_PARTS);

	free(inner);
	return found;
}

static bool
holds_only_experiment_xml(struct rp_str path)
{
	return holds(path.p, "experiment.xml") && !holds(path.p, "meta.db");
}

#define PATTERNS(step, ...)                                                                        \
	.patterns[step] = (const char *const[])                                                    \
	{                                                                                          \
		__VA_ARGS__, NULL                                                                  \
	}
#define MAGIC(...) PATTERNS(RP_SNIFF_MAGIC, __VA_ARGS__)
#define ENCODING(...) MAGIC(__VA_ARGS__), .is_encoding = true
#define LINES(...) PATTERNS(RP_SNIFF_LINE, __VA_ARGS__)
#define FILES(...) PATTERNS(RP_SNIFF_DIRECTORY, __VA_ARGS__)
#define OTHER(what, what_to_do, ...) {.looks_like = (what), .advice = (what_to_do), __VA_ARGS__},
#define UNREAD .is_unread = true
#define FORMAT(name, importer, what, ...)                                                          \
	OTHER(what, advice, .format = (name), .is_listed = true, __VA_ARGS__)

static const struct rp_signature signatures[] = {
#include "io/formats.def"
};

static const struct rp_signature *
best_match(enum rp_sniff_step step, struct rp_str text)
{
	const struct rp_signature *best = NULL;
	struct rp_buf plain = {0};

	if (step == RP_SNIFF_LINE)
		rp_make_plain(&plain, rp_str_head(text, 1024));
	for (const struct rp_signature *row = signatures; row < signatures + RP_COUNT(signatures);
	     row++) {
		bool found;

		if (best && best->priority >= row->priority)
			continue;
		found = row->test[step] &&
		        row->test[step](step == RP_SNIFF_LINE ? rp_buf_str(&plain) : text);
		for (const char *const *pattern = row->patterns[step];
		     !found && pattern && *pattern; pattern++)
			found = step == RP_SNIFF_MAGIC  ? rp_str_starts(text, *pattern)
			        : step == RP_SNIFF_LINE ? fnmatch(*pattern, plain.p, 0) == 0
			                                : holds(text.p, *pattern);
		best = found ? row : best;
	}
	rp_buf_free(&plain);
	return best;
}

const struct rp_signature *
rp_sniff(struct rp_str head)
{
	const struct rp_signature *found = best_match(RP_SNIFF_MAGIC, head);

	head = rp_str_head(head, LOOK_AT);
	rp_str_skip(&head, "\xef\xbb\xbf");
	if (found || (found = best_match(RP_SNIFF_START, rp_str_trim(head))))
		return found;
	/* A program's own output may resemble any format, so a traceback outweighs a weak sign. */
	for (struct rp_str rest = head; rest.n && !found && !starts_as_records(rest);)
		for (struct rp_str line = rp_str_cut(&rest, '\n'); line.n && !found;)
			found = best_match(RP_SNIFF_LINE, rp_str_cut(&line, '\r'));
	if (found && !(found->is_weak && has_traceback(head)))
		return found;
	return best_match(RP_SNIFF_LAST_RESORT, head);
}

const struct rp_signature *
rp_sniff_directory(const char *path)
{
	return best_match(RP_SNIFF_DIRECTORY, rp_str(path));
}

static bool
refuse_with_list(struct rp_buf *text)
{
	const char *separator = ". The formats that trace-cat reads are ";

	for (size_t i = 0; i < RP_COUNT(signatures); i++)
		if (signatures[i].is_listed) {
			rp_buf_printf(text, "%s%s", separator, signatures[i].format);
			separator = ", ";
		}
	rp_error("%s", rp_buf_cstr(text));
	rp_buf_free(text);
	return false;
}

bool
rp_refuse_format(const char *name, const struct rp_signature *signature)
{
	struct rp_buf text = {0};

	if (!signature->is_unread)
		return rp_error("%s: looks like %s; %s", name, signature->looks_like,
		                signature->advice);
	rp_buf_printf(&text, "%s: looks like %s, which is not a format that trace-cat reads", name,
	              signature->looks_like);
	if (signature->advice)
		rp_buf_printf(&text, "; %s", signature->advice);
	return refuse_with_list(&text);
}

bool
rp_refuse_unknown(const char *name, const char *why)
{
	struct rp_buf text = {0};

	rp_buf_printf(&text, "%s: the format is unknown: %s", name, why);
	return refuse_with_list(&text);
}

void
rp_sniff_advise(const char *text)
{
	strlcpy(advice, text, sizeof(advice));
}
