/*
 * Takes libraries' prefixes off the lines of a log. Open MPI writes "[host:pid] ", "[ 3] " and the
 * frame with three calls, so other processes' text may come between them; this joins them again.
 */
#include "backtrace/library_prefix.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "import/pattern.h"

/* A process that has died in mid-line is forgotten after this many others have begun a line. */
enum { MOST_WAITING = 256 };

struct writer {
	struct rp_str host;
	int32_t pid, next_number;
	bool has_number; /* of the line that it has begun */
};

struct splitter {
	void (*take)(void *context, const struct rp_log_line *line);
	void *context;
	struct rp_table *writers; /* by their prefix */
	struct writer *waiting[MOST_WAITING];
	size_t waiting_count;
	struct rp_buf joined;
};

/* Takes "[HOST:PID] " off *TEXT. */
static bool
take_prefix(struct rp_str *text, struct rp_str *inside)
{
	struct rp_str rest = *text;
	struct rp_match match;

	if (!rp_str_skip(&rest, "[") || !rp_str_find(rp_str_head(rest, 300), "]"))
		return false;
	*inside = rp_str_cut(&rest, ']');
	if (!rp_match_line(&match, "%H:%p", *inside) || rp_str_find(rp_field(&match, 'h'), ":") ||
	    (rest.n && !rp_str_skip(&rest, " ")))
		return false;
	*text = rest;
	return true;
}

/* Takes "[ 3] " off *TEXT. */
static bool
take_number(struct rp_str *text, int32_t *number)
{
	struct rp_str rest = *text;

	if (!rp_str_skip(&rest, "[ ") && !rp_str_skip(&rest, "["))
		return false;
	if (!rp_take_index(&rest, number) || !rp_str_skip(&rest, "]") ||
	    (rest.n && !rp_str_skip(&rest, " ")))
		return false;
	*text = rest;
	return true;
}

static void
stop_waiting(struct splitter *self, const struct writer *writer)
{
	size_t kept = 0;

	for (size_t i = 0; i < self->waiting_count; i++)
		if (self->waiting[i] != writer)
			self->waiting[kept++] = self->waiting[i];
	self->waiting_count = kept;
}

static struct writer *
begin_line(struct splitter *self, struct rp_str prefix)
{
	struct writer *writer = rp_table_put(self->writers, prefix, NULL);
	struct rp_str key = rp_table_key(writer);

	writer->host = rp_str_cut(&key, ':');
	rp_parse_index(key, &writer->pid);
	writer->has_number = false;
	stop_waiting(self, writer);
	if (self->waiting_count == MOST_WAITING)
		stop_waiting(self, self->waiting[0]);
	return self->waiting[self->waiting_count++] = writer;
}

/*
 * Finds the process that wrote the NUMBER of a frame or, if NUMBER is -1, its text. That is LIKELY
 * if possible, or else the process that has waited longest.
 */
static struct writer *
find_writer(const struct splitter *self, struct writer *likely, int32_t number, bool *is_guess)
{
	struct writer *found = NULL;

	for (size_t i = 0; i < self->waiting_count; i++) {
		struct writer *writer = self->waiting[i];

		if (writer->has_number != (number < 0) ||
		    (number >= 0 && writer->next_number != number))
			continue;
		*is_guess |= found && number < 0;
		found = !found || writer == likely ? writer : found;
	}
	return found;
}

static void
deliver(struct splitter *self, struct writer *writer, struct rp_log_line *line)
{
	line->host = writer->host;
	line->pid = writer->pid;
	stop_waiting(self, writer);
	self->take(self->context, line);
}

static void
split_open_mpi(struct splitter *self, struct rp_log_line line)
{
	struct rp_str text = line.line.text, prefix;
	struct writer *likely = NULL, *writer;
	int32_t number;

	for (;;)
		if (take_prefix(&text, &prefix)) {
			likely = begin_line(self, prefix);
		} else if (!self->waiting_count || !take_number(&text, &number)) {
			break;
		} else if ((writer = find_writer(self, likely, number, &line.is_guess)) ||
		           (writer = likely)) {
			writer->next_number = number;
			writer->has_number = true;
			likely = writer;
		}
	if (rp_match_line(NULL, "%*[0x%a]", rp_str_trim(text)) &&
	    (writer = find_writer(self, likely, -1, &line.is_guess))) {
		self->joined.n = 0;
		rp_buf_printf(&self->joined, "[%d] %.*s", writer->next_number, RP_FMT(text));
		writer->next_number += writer->next_number < INT32_MAX;
		line.line.text = rp_buf_str(&self->joined);
		deliver(self, writer, &line);
	} else if (likely && !likely->has_number && text.n) {
		line.line.text = text;
		deliver(self, likely, &line);
	} else {
		line.line.text = likely ? text : line.line.text;
		self->take(self->context, &line);
	}
}

/* With the rank known, the pieces of a line are already joined. */
static void
take_host(struct rp_log_line *line)
{
	struct rp_str text = line->line.text, prefix;

	rp_str_skip(&text, " ");
	if (!take_prefix(&text, &prefix))
		return;
	line->line.text = text;
	line->host = rp_str_cut(&prefix, ':');
	rp_parse_index(prefix, &line->pid);
}

static bool
split_line(void *context, const struct rp_rank_line *rank_line)
{
	struct splitter *self = context;
	struct rp_log_line line = {.line = *rank_line};
	struct rp_str text = rp_str_trim(rank_line->text);
	struct rp_match match;

	if ((line.is_petsc = rp_match_line(&match, "[%r]PETSC ERROR:%e", text)) ||
	    rp_match_line(&match, "[%H:mpi_rank_%r]%e", text)) {
		line.line.text = rp_field(&match, 'e');
		line.host = rp_field(&match, 'h');
		if (line.line.rank < 0)
			line.line.rank = rp_field_number(&match, 'r', -1);
	} else if (self->waiting_count && rp_str_starts(line.line.numbered_text, "[")) {
		line.line.text = line.line.numbered_text; /* "[12] " is the number of a frame. */
		line.line.rank = line.line.numbered_rank;
	} else if (line.line.rank >= 0) {
		take_host(&line);
	}
	if (line.line.rank < 0)
		split_open_mpi(self, line);
	else
		self->take(self->context, &line);
	return true;
}

bool
rp_read_log_lines(struct rp_import *import,
                  void (*take)(void *context, const struct rp_log_line *line), void *context)
{
	struct splitter self = {take, context, .writers = rp_table_create(sizeof(struct writer))};
	bool ok = rp_read_rank_lines(import, split_line, &self);

	rp_table_destroy(self.writers);
	rp_buf_free(&self.joined);
	return ok;
}
