/* Splits the heading of a perf sample into its fields. */
#include "import/perfheading.h"
#include "base/clock.h"
#include "base/number.h"
#include "import/common.h"

/* perf pads a period to 10 columns and an address to 16, but an id to 7 at most. */
enum { LONGEST_COMMAND = 16, PERIOD_WIDTH = 10, ADDRESS_WIDTH = 16, HIGHEST_PID = 1 << 22 };

struct rp_str
rp_take_word(struct rp_str *text)
{
	size_t start = 0, end;
	struct rp_str word;

	while (start < text->n && (text->p[start] == ' ' || text->p[start] == '\t'))
		start++;
	for (end = start; end < text->n && text->p[end] != ' ' && text->p[end] != '\t';)
		end++;
	word = (struct rp_str){text->p + start, end - start};
	*text = rp_str_from(*text, end);
	return word;
}

static bool
take_id(struct rp_str *word, int32_t *id)
{
	*id = -1;
	return rp_str_skip(word, "-1") || rp_take_index(word, id);
}

/* The length of WORD, a part of LINE, with the blanks before it. */
static size_t
width_of(struct rp_str line, struct rp_str word)
{
	const char *start = word.p;

	while (start > line.p && start[-1] == ' ')
		start--;
	return (size_t)(word.p + word.n - start);
}

static struct rp_str
last_word(struct rp_str text)
{
	const char *blank = rp_str_find_last(text = rp_str_trim(text), " ");

	return blank ? rp_str_between(blank + 1, text.p + text.n) : text;
}

/* A period is known by its padding, or by PID/TID before it, which is padded on the right. */
static bool
stands_as_period(struct rp_str line, struct rp_str word)
{
	struct rp_str before = last_word(rp_str_between(line.p, word.p));
	bool has_separator = *line.p != ' ' || word.p + word.n > line.p + PERIOD_WIDTH;
	int32_t id;

	return width_of(line, word) == PERIOD_WIDTH + (size_t)has_separator ||
	       (take_id(&before, &id) && rp_str_skip(&before, "/") && take_id(&before, &id));
}

static bool
read_ids(struct rp_str line, struct rp_str word, struct rp_perf_heading *heading)
{
	heading->pid = -1;
	if (rp_is_integer(word) && stands_as_period(line, word))
		return false;
	if (!take_id(&word, &heading->tid) || heading->tid > HIGHEST_PID)
		return false;
	if (rp_str_skip(&word, "/")) {
		heading->pid = heading->tid;
		return take_id(&word, &heading->tid) && !word.n;
	}
	return !word.n;
}

/* An address may have only digits too, but a symbol follows that. */
static bool
is_period(struct rp_str word, struct rp_str rest)
{
	struct rp_str next = rp_take_word(&rest);
	uint64_t address;

	return word.n && rp_is_digit(*word.p) &&
	       (!next.n || next.p[next.n - 1] == ':' || (rp_take_hex(&next, &address) && !next.n));
}

/* The CPU, the flags of -F +misc, and the date and time of -F +tod. */
static bool
is_unused_field(struct rp_str word)
{
	if (rp_str_starts(word, "["))
		return rp_str_ends(word, "]");
	if (word.n > 7 && rp_is_digit(*word.p))
		return word.p[4] == '-' || (word.p[2] == ':' && word.p[5] == ':');
	return rp_str_among(word, "K U H G g M E S Sp KU");
}

/* What follows the ids. Fails unless that has a time or an event. */
static bool
read_fields(struct rp_str text, struct rp_perf_heading *heading)
{
	struct rp_str word = rp_take_word(&text), bare;

	while (is_unused_field(word))
		word = rp_take_word(&text);
	bare = word;
	heading->timed = rp_str_chop(&bare, ":") &&
	                 rp_parse_decimal(bare, RP_SECOND, RP_FIXED_POINT, &heading->time);
	if (heading->timed)
		word = rp_take_word(&text);
	heading->period = -1;
	heading->rest = rp_str_between(word.p, text.p + text.n);
	if (is_period(word, text) && rp_parse_int64(word, &heading->period)) {
		heading->rest = text;
		word = rp_take_word(&text);
	}
	heading->event = RP_STR("");
	if (word.n > 1 && rp_str_chop(&word, ":")) {
		heading->event = word;
		heading->rest = text;
	}
	return heading->timed || heading->event.n;
}

/* A word that ends in a colon is a time or an event, unless it can be a part of the command. */
static bool
is_past_ids(struct rp_str line, struct rp_str word)
{
	int64_t time;

	return rp_str_chop(&word, ":") &&
	       (word.p + word.n - rp_str_trim(line).p >= LONGEST_COMMAND ||
	        (rp_str_find(word, ".") && rp_parse_decimal(word, 1, RP_FIXED_POINT, &time)));
}

/* A command may hold spaces and numbers, so the ids are the last number before the other fields. */
bool
rp_perf_read_heading(struct rp_str line, struct rp_perf_heading *heading)
{
	struct rp_str rest = line, word;
	struct rp_perf_heading attempt;
	bool found = false;

	while ((word = rp_take_word(&rest)).n && !(found && heading->timed) &&
	       !is_past_ids(line, word)) {
		if (!read_ids(line, word, &attempt) || !read_fields(rest, &attempt) ||
		    (found && !attempt.timed))
			continue;
		attempt.command = rp_str_trim(rp_str_between(line.p, word.p));
		*heading = attempt;
		found = true;
	}
	return found;
}

struct rp_str
rp_perf_find_frame(struct rp_str line)
{
	struct rp_str frame = {line.p + line.n, 0};
	uint64_t address;

	for (struct rp_str rest = line, word, digits; (digits = word = rp_take_word(&rest)).n;)
		if (rp_take_hex(&digits, &address) && !digits.n &&
		    width_of(line, word) > ADDRESS_WIDTH)
			frame = rp_str_between(word.p, line.p + line.n);
	return frame;
}

/* Reads "[COMMAND] [IDS] [CPU] [PERIOD]" from its end. */
static bool
read_bare_fields(struct rp_str line, struct rp_perf_heading *heading)
{
	struct rp_perf_heading ids;
	struct rp_str word = last_word(line);

	if (!read_ids(line, word, &ids) && word.n && rp_is_digit(*word.p) &&
	    rp_parse_int64(word, &heading->period))
		line = rp_str_between(line.p, word.p);
	while (is_unused_field(word = last_word(line)))
		line = rp_str_between(line.p, word.p);
	if (word.n && read_ids(line, word, &ids)) {
		heading->pid = ids.pid;
		heading->tid = ids.tid;
		line = rp_str_between(line.p, word.p);
	}
	heading->command = rp_str_trim(line);
	return heading->command.n <= LONGEST_COMMAND;
}

bool
rp_perf_read_short_heading(struct rp_str line, struct rp_perf_heading *heading)
{
	static const struct rp_perf_heading empty = {.pid = -1, .tid = -1, .period = -1};
	struct rp_str rest = line, word, frame = rp_perf_find_frame(line);

	*heading = empty;
	for (struct rp_str before = rest; (word = rp_take_word(&rest)).n && word.p < frame.p;
	     before = rest) {
		heading->command = rp_str_trim(rp_str_between(line.p, word.p));
		if (heading->command.n <= LONGEST_COMMAND && read_fields(before, heading))
			return true;
	}
	*heading = empty;
	heading->event = RP_STR("");
	heading->rest = frame;
	return read_bare_fields(rp_str_between(line.p, frame.p), heading);
}
