/* Takes launchers' prefixes off lines, and joins the lines that mpirun has broken into pieces. */
#include "import/launcher_prefix.h"
#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "import/input.h"
#include "import/pattern.h"
#include "io/sniff.h"

/* One output of one rank. */
struct channel {
	int32_t rank, is_stderr;
};

struct splitter {
	bool (*take)(void *context, const struct rp_rank_line *line);
	void *context;
	struct rp_table *unfinished; /* for each channel, the start of a line that was broken off */
	struct rp_table *tests;      /* the numbers that ctest has said it starts */
	struct rp_place place;
	struct rp_buf plain;
};

/* Where a tag like "[1,5]<stdout>:" stands. */
struct tag {
	const char *start, *end;
	struct channel channel;
};

/* What CI systems put before a line: %e is the rest. */
static const char *const ci_prefixes[] = {
    "%*%d-%d-%dT%d:%d:%d.%dZ%e", /* GitHub also has the job and step here */
    "%d-%d-%dT%d:%d:%dZ%e",
    "%d-%d-%d %d:%d:%d.%d%e",
    "%d-%d-%d %d:%d:%d%e",
    "[%d-%d-%dT%d:%d:%dZ]%e",
    "[%d-%d-%d %d:%d:%d%*]%e",
    "[%d:%d:%d]%e",
    "%d:%d:%d.%d%e",
    "%d:%d:%d%e",
};

/* Takes a final "[INSIDE]" off *TEXT. */
static bool
chop_brackets(struct rp_str *text, struct rp_str *inside)
{
	const char *open = rp_str_ends(*text, "]") ? rp_str_find_last(*text, "[") : NULL;

	if (!open)
		return false;
	*inside = rp_str_between(open + 1, text->p + text->n - 1);
	*text = rp_str_between(text->p, open);
	return true;
}

/* Takes "[JOB,RANK]", "[JOB,RANK][HOST:PID]" or "[RANK]", with any timestamp, off the end. */
static int32_t
chop_rank(struct rp_str *text)
{
	enum { TIMESTAMP = sizeof("Tue Dec 29 05:26:11 2026") - 1 };
	struct rp_str rest = *text, inside;
	int32_t rank = -1;

	for (int i = 0; i < 2 && rank < 0 && chop_brackets(&rest, &inside); i++) {
		const char *comma = rp_str_find_last(inside, ",");

		if (rp_parse_index(comma ? rp_str_between(comma + 1, inside.p + inside.n) : inside,
		                   &rank))
			*text = rest;
	}
	rest = *text;
	rp_str_chop(&rest, "]");
	if (rest.n >= TIMESTAMP &&
	    rp_match_line(NULL, "%W %W %d %d:%d:%d %d", rp_str_from(rest, rest.n - TIMESTAMP))) {
		text->n = rest.n - TIMESTAMP;
		rp_str_chop(text, "[");
	}
	return rank;
}

static bool
find_tag(struct rp_str text, struct tag *tag)
{
	for (const char *open; (open = rp_str_find(text, "<std"));
	     text = rp_str_between(open + 1, text.p + text.n)) {
		struct rp_str before = rp_str_between(text.p, open),
		              after = rp_str_between(open, text.p + text.n);

		tag->channel.is_stderr = !rp_str_skip(&after, "<stdout>:");
		if (tag->channel.is_stderr && !rp_str_skip(&after, "<stderr>:"))
			continue;
		tag->channel.rank = chop_rank(&before);
		tag->start = before.p + before.n;
		tag->end = after.p;
		if (tag->start < open)
			return true;
	}
	return false;
}

/* PyTorch puts "[rank3]: " before each line of a traceback, and torchrun "[default0]:". */
static bool
deliver(struct splitter *self, struct rp_rank_line line)
{
	struct rp_str rest = line.text;
	int32_t number;

	rp_str_skip(&rest, " ");
	if (rp_str_skip(&rest, "[default") && rp_take_index(&rest, &number) &&
	    rp_str_skip(&rest, "]:"))
		line.text = rest;
	if (rp_str_skip(&rest, "[rank") && rp_take_index(&rest, &number) &&
	    rp_str_skip(&rest, "]:")) {
		rp_str_skip(&rest, " ");
		line.text = rest;
		line.rank = number;
	}
	line.place = self->place;
	return self->take(self->context, &line);
}

static bool
add_piece(struct splitter *self, struct channel channel, struct rp_str piece, bool ends_line)
{
	struct rp_buf *line = rp_table_put(self->unfinished, RP_KEY(channel), NULL);

	rp_buf_add(line, piece);
	if (line->n > RP_MAX_LINE)
		return rp_refuse_length(self->place, "line");
	if (!ends_line)
		return true;
	piece = rp_buf_str(line);
	line->n = 0;
	return deliver(self, (struct rp_rank_line){piece, channel.rank, channel.is_stderr,
	                                           .place = self->place});
}

/* mpirun tags each piece as it comes, so only a line's last piece ends with the newline. */
static bool
split_tagged(struct splitter *self, struct rp_str line, struct tag tag)
{
	for (struct tag next;; tag = next) {
		struct rp_str rest = rp_str_between(tag.end, line.p + line.n);

		if (!find_tag(rest, &next))
			return add_piece(self, tag.channel, rest, true);
		if (!add_piece(self, tag.channel, rp_str_between(rest.p, next.start), false))
			return false;
	}
}

/* Takes one character, which may be an entity, off the XML in *TEXT. */
static char
take_xml_character(struct rp_str *text)
{
	static const char *const entities[] = {"<&lt;", ">&gt;", "&&amp;", "\"&quot;", "'&apos;"};
	struct rp_str rest = *text;
	char c = *text->p;
	int32_t code;

	for (size_t i = 0; c == '&' && i < RP_COUNT(entities); i++)
		if (rp_str_skip(text, entities[i] + 1))
			return entities[i][0];
	if (rp_str_skip(&rest, "&#") && rp_take_index(&rest, &code) && rp_str_skip(&rest, ";")) {
		*text = rest;
		return (char)code;
	}
	*text = rp_str_from(*text, 1);
	return c;
}

/* A line of mpirun's XML output. Open MPI 5 adds a NUL after the newline. */
static bool
split_xml(struct splitter *self, const struct rp_match *match)
{
	struct channel channel = {rp_field_number(match, 'r', -1),
	                          rp_str_is(rp_field(match, 'g'), "err")};
	struct rp_str text = rp_field(match, 'e');
	bool ok = true;

	text.n -= text.n && !text.p[text.n - 1];
	while (ok && text.n) {
		char c = take_xml_character(&text);

		ok = add_piece(self, channel, (struct rp_str){&c, c != '\n'}, c == '\n');
		if (c == '\n' && !rp_str_trim(text).n)
			break;
	}
	return ok;
}

static struct rp_str
without_ci_prefix(struct rp_str line)
{
	struct rp_str start = rp_str_head(line, 200);
	struct rp_match match;

	if (!rp_match_line(NULL, "%*%d:%d:%d%*", start))
		return line;
	for (size_t i = 0; i < RP_COUNT(ci_prefixes); i++) {
		struct rp_str rest;

		/* Only a tab may end what stands before a timestamp. */
		if (!rp_match_line(&match, ci_prefixes[i], start) ||
		    (!rp_is_digit(*line.p) && *line.p != '[' && !rp_str_find(start, "\t")))
			continue;
		rest = rp_str_between(rp_field(&match, 'e').p, line.p + line.n);
		rp_str_skip(&rest, "]");
		if (rest.n && !rp_str_skip(&rest, " "))
			continue;
		if (rp_match_line(NULL, "%dO ", rp_str_head(rest, 4)) ||
		    rp_match_line(NULL, "%dE ", rp_str_head(rest, 4)))
			rest = rp_str_from(rest, 4); /* GitLab's name of the stream */
		return rest;
	}
	return line;
}

static struct rp_str
without_ctest_prefix(struct splitter *self, struct rp_str line)
{
	struct rp_str rest = line;
	int32_t number;

	if (!rp_take_index(&rest, &number) || !rp_str_skip(&rest, ":"))
		return line;
	if (rp_str_starts(rest, " Test command: "))
		rp_table_put(self->tests, RP_KEY(number), NULL);
	rp_str_skip(&rest, " ");
	return rp_table_get(self->tests, RP_KEY(number)) ? rest : line;
}

/* A host's name before the rank, from PALS, or a job's id, from Flux. Either has a digit or dot. */
static void
skip_host_or_job(struct rp_str *text)
{
	struct rp_str rest = *text, word = rp_str_cut(&rest, ' ');
	bool is_job = rp_str_chop(&word, ":"), is_name = false;

	if (!rp_match_line(NULL, "%d:%*", rest) || !word.n ||
	    (is_job ? !rp_str_skip(&word, "f") && !rp_str_skip(&word, "\xc6\x92")
	            : word.p[0] < 'a'))
		return;
	for (size_t i = 0; i < word.n; i++) {
		char c = word.p[i];

		if (!rp_is_digit(c) && c != '.' && c != '-' &&
		    ((c | 0x20) < 'a' || (c | 0x20) > 'z'))
			return;
		is_name |= rp_is_digit(c) || c == '.' || (is_job && word.n >= 5 && c < 'a');
	}
	if (is_name)
		*text = rest;
}

/* Takes "RANK: " or "[RANK] " off LINE. Returns whether another may follow. */
static bool
take_rank(struct rp_rank_line *line)
{
	struct rp_str rest = line->text;
	bool bracket;
	int32_t rank;

	while (rp_str_skip(&rest, " "))
		continue;
	skip_host_or_job(&rest);
	bracket = rp_str_skip(&rest, "[");
	if (!rp_take_index(&rest, &rank) || !rp_str_skip(&rest, bracket ? "]" : ":") ||
	    ((bracket || line->rank >= 0) && rest.n && *rest.p != ' '))
		return false;
	line->numbered_text = line->text;
	line->numbered_rank = line->rank;
	line->rank = rank;
	line->text = rest;
	return rp_str_skip(&line->text, " ");
}

/* Of several numbers before a line the last is the rank: ctest puts the test's number first. */
static bool
split_line(void *context, struct rp_str text, struct rp_place place)
{
	struct splitter *self = context;
	struct rp_rank_line line = {.rank = -1};
	struct rp_match match;
	struct tag tag;

	self->place = place;
	text = rp_make_plain(&self->plain, text);
	if (find_tag(text, &tag))
		return split_tagged(self, text, tag);
	if (rp_str_ends(text, ">") &&
	    rp_match_line(&match, "%*<std%G rank=\"%r\"%*>%e</std%W>", text))
		return split_xml(self, &match);
	line.text = without_ctest_prefix(self, without_ci_prefix(text));
	while (take_rank(&line))
		continue;
	return deliver(self, line);
}

bool
rp_read_rank_lines(struct rp_import *import,
                   bool (*take)(void *context, const struct rp_rank_line *line), void *context)
{
	struct splitter self = {take, context, rp_table_create(sizeof(struct rp_buf)),
	                        rp_table_create(1), .place = {import->path, 0}};
	bool ok = rp_read_lines(import, split_line, &self);

	for (size_t i = 0; i < rp_table_count(self.unfinished); i++) {
		struct rp_buf *line = rp_table_at(self.unfinished, i);
		struct channel channel;

		memcpy(&channel, rp_table_key(line).p, sizeof(channel));
		ok = ok && (!line->n || add_piece(&self, channel, RP_STR(""), true));
		rp_buf_free(line);
	}
	rp_table_destroy(self.unfinished);
	rp_table_destroy(self.tests);
	rp_buf_free(&self.plain);
	return ok;
}
