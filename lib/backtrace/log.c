/* Reads the tracebacks in a job's output by the table in log_forms.c, and skips other lines. */
#include <signal.h>

#include "backtrace/library_prefix.h"
#include "backtrace/log.h"
#include "base/hashtable.h"
#include "base/number.h"

enum { LONGEST_LINE = 1 << 16, LONGEST_ERROR = 500 };

typedef RP_ARRAY(struct rp_dump *) dump_list;

/* The lines that have one prefix. Without any, they may be from many processes. */
struct stream {
	int32_t rank, pid;
	struct rp_str host, note;
	dump_list announced;    /* processes whose traceback has not begun */
	dump_list chained;      /* processes that will print another Python traceback */
	size_t chain_links;     /* of the latest tracebacks, how many are in that list already */
	struct rp_dump *latest; /* gets the details */
	struct rp_dump
	    *overtaken;           /* the last one that took a traceback while earlier ones waited */
	struct rp_dump *threaded; /* gets the next thread */
	struct rp_tracebacks *tracebacks[RP_FORMS];
	unsigned open_forms;
	size_t open_exceptions; /* Python tracebacks that have not ended */
	size_t awaited_sources;
	bool sources_are_mixed, in_message, after_python;
	int32_t selected; /* lldb's thread */
};

struct reader {
	struct rp_dumps dumps;
	struct rp_table *streams, *tracebacks, *sources;
	struct rp_buf key;

	/* Of the line being read. */
	const struct rp_log_line *line;
	struct stream *stream;
	const struct rp_line_form *row;
	struct rp_match match;
};

static struct rp_str
keep(struct reader *self, struct rp_str text)
{
	return text.n ? rp_arena_copy(&self->dumps.arena, text) : RP_STR("");
}

static struct rp_str
kept_field(struct reader *self, char letter)
{
	return keep(self, rp_field(&self->match, letter));
}

static uint64_t
line_number(const struct reader *self)
{
	return self->line->line.place.line;
}

static struct stream *
stream_of(struct reader *self, int32_t rank)
{
	const struct rp_log_line *line = self->line;
	int32_t key[] = {rank < 0 ? self->dumps.import->rank : rank, line->line.is_stderr,
	                 line->pid};
	struct stream *stream;

	self->key.n = 0;
	key[2] = key[0] < 0 ? key[2] : 0;
	rp_buf_add(&self->key, RP_KEY(key));
	if (key[2])
		rp_buf_add(&self->key, line->host);
	stream = rp_table_put(self->streams, rp_buf_str(&self->key), NULL);
	stream->rank = key[0];
	stream->pid = line->pid ? line->pid : stream->pid;
	if (line->host.n && !rp_str_equal(line->host, stream->host))
		stream->host = keep(self, line->host);
	return stream;
}

static struct rp_dump *
create_dump(struct reader *self)
{
	struct rp_dump *dump = rp_dump_create(&self->dumps, self->stream->rank, line_number(self));

	dump->host = self->stream->host;
	dump->pid = self->stream->pid;
	dump->form = (int)self->row->form;
	return dump;
}

static void
add_to_error(struct reader *self, struct rp_str *error, const char *separator, struct rp_str text)
{
	if (!text.n || error->n >= LONGEST_ERROR)
		return;
	self->key.n = 0;
	rp_buf_add(&self->key, *error);
	rp_buf_adds(&self->key, error->n ? separator : "");
	rp_buf_add(&self->key, rp_str_head(text, LONGEST_ERROR));
	*error = keep(self, rp_buf_str(&self->key));
}

static void
read_death(struct reader *self, struct rp_death *death)
{
	const struct rp_match *match = &self->match;
	struct rp_str name = rp_field(match, 'g'), address = rp_field(match, 'x');

	if (name.n || rp_field(match, 'k').n)
		death->signal =
		    rp_signal_named(name) ? rp_signal_named(name) : rp_field_number(match, 'k', 0);
	if (name.n && !death->signal && death->cause) {
		death->cause = RP_DIED_OF_ERROR;
		add_to_error(self, &death->error, ": ", name);
	}
	add_to_error(self, &death->error, ": ", rp_field(match, 'f'));
	add_to_error(self, &death->error, ": ", rp_field(match, 'e'));
	if (rp_field(match, 'c').n && (death->has_status = death->cause == RP_DIED_OF_ABORT))
		death->status = rp_field_number(match, 'c', 0);
	if (address.n)
		death->has_address =
		    rp_str_is(address, "(nil)") ||
		    (rp_str_skip(&address, "0x") && rp_take_hex(&address, &death->address));
	if (death->signal == SIGABRT && !death->error.n) {
		death->error = self->stream->note;
		self->stream->note.n = 0;
	}
}

static void
read_details(struct reader *self, struct rp_dump *dump)
{
	const struct rp_match *match = &self->match;

	if (dump->rank < 0 || dump->is_launcher_report)
		dump->rank = rp_field_number(match, 'r', dump->rank);
	dump->pid = rp_field_number(match, 'p', dump->pid);
	if (rp_field(match, 'h').n)
		dump->host = kept_field(self, 'h');
	read_death(self, &dump->death);
}

/* With a prefix, the first cause is the real one: PETSc follows a signal with an error message. */
static void
start_process(struct reader *self)
{
	struct stream *stream = self->stream;
	dump_list *announced = &stream->announced;
	bool is_known = stream->rank >= 0 || stream->pid;
	struct rp_dump *dump;

	stream->threaded = NULL;
	if (is_known && announced->n && announced->v[0]->death.cause &&
	    !rp_death_is_from_outside(&announced->v[0]->death)) {
		stream->latest = NULL;
		return;
	}
	if (is_known)
		announced->n = 0;
	*RP_PUSH(*announced) = stream->latest = dump = create_dump(self);
	dump->death.cause = self->row->cause;
	read_details(self, dump);
}

static void
name_rank(struct reader *self)
{
	struct rp_dump *dump = rp_dump_create(&self->dumps, -1, line_number(self));

	dump->is_launcher_report = true;
	dump->death.cause = self->row->cause;
	read_details(self, dump);
	dump->is_launcher_report = dump->rank >= 0;
	self->stream->latest = dump;
}

/* The latest process that was announced in this form, or else in any. */
static struct rp_dump *
take_announced(struct reader *self)
{
	struct stream *stream = self->stream;
	dump_list *announced = &stream->announced;
	const struct rp_dump *later = stream->overtaken;
	struct rp_dump *dump;

	if (!announced->n || (announced->v[announced->n - 1]->form != (int)self->row->form &&
	                      (stream->rank < 0 || rp_forms[self->row->form].is_python)))
		return create_dump(self);
	dump = announced->v[--announced->n];
	if (later && later->line > dump->line &&
	    (later->death.signal != dump->death.signal ||
	     !rp_str_equal(later->death.error, dump->death.error)))
		rp_warn_later(
		    self->dumps.import, dump->line,
		    "several processes report their deaths before any prints its traceback, so "
		    "each traceback may have another's signal or message");
	stream->overtaken = dump;
	dump->form = (int)self->row->form;
	return dump;
}

static struct rp_tracebacks *
tracebacks_of(struct reader *self)
{
	struct rp_tracebacks **tracebacks = &self->stream->tracebacks[self->row->form];
	size_t index = rp_table_count(self->tracebacks);

	if (!*tracebacks) {
		*tracebacks = rp_table_put(self->tracebacks, RP_KEY(index), NULL);
		(*tracebacks)->form = self->row->form;
	}
	return *tracebacks;
}

static struct rp_traceback_line *
last_line(const struct rp_tracebacks *tracebacks)
{
	return tracebacks->all.n &&
	               tracebacks->lines.n > tracebacks->all.v[tracebacks->all.n - 1].start
	           ? &tracebacks->lines.v[tracebacks->lines.n - 1]
	           : NULL;
}

/* faulthandler may print no line before a process's threads, but the main thread is its last. */
static struct rp_dump *
dump_for_traceback(struct reader *self, const struct rp_tracebacks *tracebacks)
{
	const struct rp_form_traits *traits = &rp_forms[self->row->form];
	const struct rp_traceback_line *last = last_line(tracebacks);
	struct stream *stream = self->stream;

	if (self->row->form == RP_PYTHON && stream->chained.n)
		return rp_dump_create_later(&self->dumps, stream->chained.v[--stream->chained.n],
		                            line_number(self));
	if (!traits->has_threads)
		return take_announced(self);
	if (!stream->threaded || stream->threaded->form != (int)self->row->form ||
	    (traits->main_thread_last &&
	     (!last || rp_str_among(last->frame.name, "<module> _run_module_as_main"))))
		stream->threaded = take_announced(self);
	return stream->threaded;
}

static struct rp_traceback *
start_traceback(struct reader *self, struct rp_tracebacks *tracebacks)
{
	struct rp_traceback traceback = {dump_for_traceback(self, tracebacks),
	                                 self->row->form == RP_LLDB ? self->stream->selected
	                                                            : RP_SOME_THREAD,
	                                 .start = tracebacks->lines.n, .line = line_number(self)};

	self->stream->in_message = false;
	*RP_PUSH(tracebacks->all) = traceback;
	return &tracebacks->all.v[tracebacks->all.n - 1];
}

static void
take_heading(struct reader *self)
{
	struct stream *stream = self->stream;
	struct rp_traceback *traceback;
	int32_t thread = rp_field_number(&self->match, 'j', 0) - 1;

	stream->open_forms |= 1U << self->row->form;
	if (self->row->form == RP_AMREX)
		return;
	traceback = start_traceback(self, tracebacks_of(self));
	traceback->has_heading = true;
	traceback->is_fault = self->row->role == RP_STARTS_FAULT;
	traceback->tid = rp_field_number(&self->match, 't', 0);
	traceback->thread = thread >= 0 ? thread : traceback->thread;
	if (thread >= 0 && traceback->is_fault)
		stream->selected = thread;
	if (self->row->cause && rp_signal_named(rp_field(&self->match, 'g')))
		traceback->dump->death = (struct rp_death){
		    self->row->cause, .signal = rp_signal_named(rp_field(&self->match, 'g'))};
	if (self->row->form == RP_PYTHON) {
		stream->open_exceptions++;
		stream->chain_links = 0;
	}
}

/* Without a heading or numbers, a traceback begins where the last has ended or would repeat. */
static bool
begins_traceback(const struct reader *self, const struct rp_tracebacks *tracebacks,
                 const struct rp_traceback_line *line)
{
	const struct rp_traceback_line *last = last_line(tracebacks);
	const struct rp_traceback *current;

	if (!last)
		return !tracebacks->all.n;
	current = &tracebacks->all.v[tracebacks->all.n - 1];
	if (line->number >= 0)
		return rp_forms[tracebacks->form].is_never_mixed ? line->number != last->number + 1
		                                                 : !line->number;
	if (last->is_exception)
		return !self->stream->open_exceptions;
	return !current->has_heading &&
	       (self->stream->announced.n ||
	        rp_frame_hash(&line->frame) ==
	            rp_frame_hash(&tracebacks->lines.v[current->start].frame) ||
	        (last > &tracebacks->lines.v[current->start] &&
	         rp_str_starts(last[-1].frame.name, "__libc_start_main")));
}

static struct rp_raw_frame
read_frame(struct reader *self)
{
	return (struct rp_raw_frame){.name = kept_field(self, 'f'),
	                             .source = kept_field(self, 's'),
	                             .module = kept_field(self, 'm'),
	                             .line = rp_field_number(&self->match, 'l', 0),
	                             .address = rp_field_hex(&self->match, 'a'),
	                             .offset = rp_field_hex(&self->match, 'o')};
}

static void
take_frame(struct reader *self)
{
	const struct rp_form_traits *traits = &rp_forms[self->row->form];
	struct rp_tracebacks *tracebacks = tracebacks_of(self);
	const struct rp_traceback_line *last = last_line(tracebacks);
	int32_t number = rp_field_number(&self->match, 'n', -1);
	struct rp_traceback_line line = {
	    read_frame(self), number < 0 ? -1 : RP_MAX(number - traits->first_number, 0),
	    .is_guess = self->line->is_guess, .line = line_number(self)};
	struct stream *stream = self->stream;

	if (begins_traceback(self, tracebacks, &line) ||
	    (last && (last->number < 0) != (number < 0)))
		start_traceback(self, tracebacks);
	if (traits->source_always_follows && line.frame.name.n && !line.frame.line &&
	    !rp_str_is(line.frame.name, "???")) {
		stream->sources_are_mixed =
		    stream->awaited_sources++ &&
		    (stream->sources_are_mixed || !last ||
		     rp_frame_hash(&last->frame) != rp_frame_hash(&line.frame));
	} else {
		stream->sources_are_mixed = stream->awaited_sources;
	}
	*RP_PUSH(tracebacks->lines) = line;
}

/* When lines are mixed, a source line that surely belongs to a frame is used for all processes. */
static void
take_source(struct reader *self)
{
	struct rp_traceback_line *last = last_line(tracebacks_of(self));
	struct rp_raw_frame frame = read_frame(self);
	struct stream *stream = self->stream;
	uint64_t hash;

	if (!last || !frame.line)
		return;
	if (self->row->role == RP_INLINED_IN) {
		struct rp_traceback_line line = {frame, last->number, .is_inlined_in = true,
		                                 .line = line_number(self)};

		*RP_PUSH(tracebacks_of(self)->lines) = line;
	} else if (!rp_forms[self->row->form].source_always_follows && !last->frame.line) {
		last->frame.name = frame.name.n ? frame.name : last->frame.name;
		last->frame.source = frame.source;
		last->frame.line = frame.line;
	} else if (stream->awaited_sources && stream->awaited_sources-- &&
	           !stream->sources_are_mixed) {
		hash = rp_frame_hash(&last->frame);
		*(struct rp_raw_frame *)rp_table_put(self->sources, RP_KEY(hash), NULL) = frame;
	}
}

/* One frame stands for the repeats, so that a short log cannot make a huge stack. */
static void
take_repeat(struct reader *self)
{
	struct rp_tracebacks *tracebacks = tracebacks_of(self);

	if (last_line(tracebacks))
		*RP_PUSH(tracebacks->lines) = (struct rp_traceback_line){
		    {.name = RP_STR("<recursion>")}, -1, .line = line_number(self)};
}

static void
take_chain(struct reader *self)
{
	const struct rp_tracebacks *tracebacks = tracebacks_of(self);
	struct stream *stream = self->stream;

	if (stream->chain_links < tracebacks->all.n)
		*RP_PUSH(stream->chained) =
		    tracebacks->all.v[tracebacks->all.n - ++stream->chain_links].dump;
}

static void
take_other(struct reader *self, struct rp_str text, bool is_indented)
{
	struct stream *stream = self->stream;
	struct rp_tracebacks *python = stream->tracebacks[RP_PYTHON];

	is_indented &= !rp_str_skip(&text, "| ") || rp_str_starts(text, " ");
	if (stream->in_message && self->line->is_petsc && stream->latest) {
		add_to_error(self, &stream->latest->death.error, ": ", text);
	} else if (stream->open_exceptions && !is_indented &&
	           rp_is_python_exception(text, stream->after_python)) {
		*RP_PUSH(python->lines) = (struct rp_traceback_line){
		    {.name = keep(self, rp_str_head(text, LONGEST_ERROR))},
		    -1,
		    .is_exception = true,
		    .line = line_number(self)};
		stream->open_exceptions--;
	} else if (rp_looks_like_frame(text)) {
		rp_warn_later(
		    self->dumps.import, line_number(self),
		    "left out a line that looks like a frame, but is broken or of an unknown "
		    "form; for a debugger's text, name it with --format");
	}
	stream->after_python &= is_indented;
}

static void
take_row(struct reader *self)
{
	struct stream *stream = self->stream;

	switch (self->row->role) {
	case RP_STARTS_PROCESS:
	case RP_STARTS_MESSAGE:
		stream->in_message = self->row->role == RP_STARTS_MESSAGE;
		start_process(self);
		break;
	case RP_ADDS_DETAIL:
		if (stream->latest)
			read_details(self, stream->latest);
		break;
	case RP_NOTES_ERROR:
		if (stream->rank < 0 || !rp_str_starts(rp_str(self->row->pattern), "what"))
			stream->note.n = 0;
		add_to_error(self, &stream->note, ": ", rp_field(&self->match, 'e'));
		break;
	case RP_ENDS_MESSAGE:
		stream->in_message = false;
		break;
	case RP_NAMES_RANK:
		name_rank(self);
		break;
	case RP_STARTS_STACK:
	case RP_STARTS_FAULT:
		take_heading(self);
		break;
	case RP_FRAME:
		take_frame(self);
		break;
	case RP_SOURCE:
	case RP_INLINED_IN:
		take_source(self);
		break;
	case RP_REPEAT:
		take_repeat(self);
		break;
	case RP_CHAIN:
		take_chain(self);
		break;
	case RP_IGNORED:
		break;
	}
	stream->after_python = self->row->form == RP_PYTHON;
}

/* AMReX numbers its frames as srun numbers ranks. */
static bool
is_amrex_frame(struct reader *self)
{
	const struct rp_rank_line *line = &self->line->line;

	if (!line->numbered_text.n || !rp_str_ends(rp_str_trim(line->text), "]"))
		return false;
	self->stream = stream_of(self, line->numbered_rank);
	self->row = rp_find_line_form(&self->match, rp_str_trim(line->numbered_text),
	                              self->stream->open_forms);
	return self->row && self->row->form == RP_AMREX && self->row->role == RP_FRAME;
}

static void
take_line(void *context, const struct rp_log_line *line)
{
	struct reader *self = context;
	struct rp_str text = rp_str_trim(line->line.text);
	bool is_indented =
	    rp_str_starts(line->line.text, "  ") || rp_str_starts(line->line.text, "\t");

	self->line = line;
	if (!text.n)
		return;
	if (!is_amrex_frame(self)) {
		self->stream = stream_of(self, line->line.rank);
		if (!is_indented)
			self->stream->open_forms &= ~(1U << RP_PY_SPY);
		self->row = text.n > LONGEST_LINE
		                ? NULL
		                : rp_find_line_form(&self->match, text,
		                                    self->stream->open_forms |
		                                        (unsigned)line->is_petsc << RP_PETSC);
	}
	if (self->row)
		take_row(self);
	else
		take_other(self, rp_str_head(text, LONGEST_LINE), is_indented);
}

static bool
has_findings(const struct rp_dumps *dumps)
{
	for (size_t i = 0; i < dumps->all.n; i++)
		if (dumps->all.v[i]->stacks.n || dumps->all.v[i]->death.cause)
			return true;
	return false;
}

static void
free_reader(struct reader *self)
{
	for (size_t i = 0; i < rp_table_count(self->streams); i++) {
		struct stream *stream = rp_table_at(self->streams, i);

		free(stream->announced.v);
		free(stream->chained.v);
	}
	for (size_t i = 0; i < rp_table_count(self->tracebacks); i++) {
		struct rp_tracebacks *tracebacks = rp_table_at(self->tracebacks, i);

		free(tracebacks->lines.v);
		free(tracebacks->all.v);
	}
	rp_table_destroy(self->streams);
	rp_table_destroy(self->tracebacks);
	rp_table_destroy(self->sources);
	rp_buf_free(&self->key);
	rp_dumps_close(&self->dumps);
}

/* Most ranks of a job that failed print no traceback. */
static bool
found_nothing(struct rp_import *import)
{
	if (!import->is_one_of_many)
		return import->is_guess ? rp_refuse_guess(import->path)
		                        : rp_found_nothing(import, "traceback");
	rp_rankset_add(&import->stackless, import->rank, import->rank);
	if (import->is_guess)
		import->unknown = import->path;
	return true;
}

/* AMReX writes a file Backtrace.RANK or Backtrace.RANK.THREAD for each rank. */
static void
take_rank_from_name(struct rp_import *import)
{
	struct rp_str name = rp_str_basename(rp_str(import->path));

	if (import->rank < 0 && rp_str_skip(&name, "Backtrace."))
		rp_take_index(&name, &import->rank);
}

bool
rp_import_log(struct rp_import *import)
{
	struct reader self = {.streams = rp_table_create(sizeof(struct stream)),
	                      .tracebacks = rp_table_create(sizeof(struct rp_tracebacks)),
	                      .sources = rp_table_create(sizeof(struct rp_raw_frame))};
	bool ok;

	take_rank_from_name(import);
	rp_dumps_open(&self.dumps, import);
	self.dumps.is_log = true;
	if ((ok = rp_read_log_lines(import, take_line, &self)))
		rp_add_log_stacks(&self.dumps, self.tracebacks, self.sources);
	ok =
	    ok && (has_findings(&self.dumps) ? rp_dumps_write(&self.dumps) : found_nothing(import));
	free_reader(&self);
	return ok;
}
