/* Splits the heading of a perf sample into its fields. */
#include "import/perfheading.h"
#include "base/clock.h"
#include "base/number.h"
#include "import/common.h"

enum { LONGEST_COMMAND = 16 };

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

static bool
read_ids(struct rp_str word, struct rp_perf_heading *heading)
{
	heading->pid = -1;
	if (!take_id(&word, &heading->tid))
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

/* What follows the ids. Fails unless that has a time or an event. */
static bool
read_fields(struct rp_str text, struct rp_perf_heading *heading)
{
	struct rp_str word = rp_take_word(&text), bare;

	if (rp_str_starts(word, "[") && rp_str_ends(word, "]"))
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
	       (word.p + word.n - line.p >= LONGEST_COMMAND ||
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
		if (!read_ids(word, &attempt) || !read_fields(rest, &attempt) ||
		    (found && !attempt.timed))
			continue;
		attempt.command = rp_str_trim(rp_str_between(line.p, word.p));
		*heading = attempt;
		found = true;
	}
	return found;
}

bool
rp_perf_read_short_heading(struct rp_str line, struct rp_perf_heading *heading)
{
	struct rp_str rest = line, word;

	*heading = (struct rp_perf_heading){.pid = -1, .tid = -1, .period = -1};
	for (struct rp_str before = rest; (word = rp_take_word(&rest)).n; before = rest) {
		heading->command = rp_str_trim(rp_str_between(line.p, word.p));
		if (heading->command.n > LONGEST_COMMAND)
			return false;
		if (read_fields(before, heading))
			return true;
		heading->period = -1;
		heading->rest = rest;
		if (heading->command.n && read_ids(word, heading) && rp_str_trim(rest).n == 0)
			return true;
		heading->pid = heading->tid = -1;
	}
	return false;
}
