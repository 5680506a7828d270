/*
 * The text of perf script. A sample is a heading, and then its frames, innermost first:
 *
 *	COMMAND [PID/]TID [[CPU]] [SECONDS:] [PERIOD] [EVENT:] [ADDRESS SYMBOL (MODULE)]
 *	<tab>ADDRESS SYMBOL[+0xOFFSET] [(MODULE)]
 *	  [FILE:LINE]
 */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "calltree/frame_names.h"
#include "import/common.h"
#include "import/input.h"
#include "import/perfheading.h"

enum { FRAME_MEMORY = 8 << 20 };

struct process {
	int32_t rank, threads;
};

/* A line of the input, as a frame. */
struct known_frame {
	struct rp_str frame;
	bool was_outermost;
	struct known_frame *next; /* its caller last time, which it most likely is again */
};

struct importer {
	struct rp_import *import;
	struct rp_table *processes, *threads, *events, *frames;
	struct rp_arena names, frame_text;
	struct rp_buf path, scratch;
	uint64_t count, lost;
	bool has_cpu_clock, has_mpi;
	bool has_headings, has_full_headings; /* full ones have a time or an event */

	/* The sample being read. */
	struct rp_fields sample;
	bool in_sample, in_chain, skipping;
	bool needs_more; /* it has had neither a frame, a tracepoint's text nor an empty line */
	RP_ARRAY(struct rp_str) stack;
	struct known_frame *recent;
	struct rp_place place;
};

static struct process *
process_of(struct importer *self, const struct rp_perf_heading *heading)
{
	int32_t key = self->import->rank >= 0 ? -1 : heading->pid;
	bool fresh;
	struct process *process = rp_table_put(self->processes, RP_KEY(key), &fresh);

	if (fresh)
		process->rank = rp_claim_rank(self->import, self->import->rank);
	return process;
}

/* Thread 0 is kept for the main thread, if the text tells which that is. */
static struct rp_str
id_of(struct importer *self, const struct rp_perf_heading *heading)
{
	int32_t key[] = {heading->pid, heading->tid}, number;
	bool fresh, has_main = heading->pid >= 0 && self->import->rank < 0;
	struct rp_str *text = rp_table_put(self->threads, RP_KEY(key), &fresh);
	struct process *process;
	struct rp_id id = {0};

	if (!fresh)
		return *text;
	process = process_of(self, heading);
	number = !has_main                      ? process->threads++
	         : heading->pid == heading->tid ? 0
	                                        : ++process->threads;
	rp_id_set(&id, RP_RANK, process->rank);
	rp_id_set(&id, RP_THREAD, number);
	if (has_main)
		rp_id_set_physical(&id, RP_RANK, process->rank, (uint64_t)heading->pid);
	if (heading->tid >= 0)
		rp_id_set_physical(&id, RP_THREAD, number, (uint64_t)heading->tid);
	self->scratch.n = 0;
	rp_id_format(&self->scratch, &id);
	*text = rp_arena_copy(&self->names, rp_buf_str(&self->scratch));
	rp_write_label(self->import->out, *text, heading->command);
	return *text;
}

static bool
is_clock(struct rp_str event, const char *name)
{
	return rp_str_skip(&event, name) && (!event.n || *event.p == ':' || *event.p == '/');
}

/* Only one clock event becomes the metric time, or the same time would count twice. */
static void
name_metric(struct importer *self, struct rp_buf *attrs, struct rp_str event, bool has_period)
{
	bool cpu_clock = is_clock(event, "cpu-clock"),
	     clock = cpu_clock || is_clock(event, "task-clock");
	bool in_ns = clock && (has_period || self->import->options->unit);
	struct rp_buf *main_clock = &self->import->perf_clock;

	if (!event.n) {
		if (has_period || !self->import->options->unit)
			rp_attr_add(attrs, "metric", rp_str(has_period ? "period" : "samples"));
		return;
	}
	if (in_ns && !main_clock->n && (cpu_clock || !self->has_cpu_clock))
		rp_buf_add(main_clock, event);
	if (in_ns && rp_str_equal(event, rp_buf_str(main_clock))) {
		rp_attr_add(attrs, "event", event);
		return;
	}
	rp_attr_add(attrs, "metric", event);
	if (clock)
		rp_attr_add(attrs, "unit", rp_str(in_ns ? "ns" : "samples"));
}

struct event {
	struct rp_str attrs;
	int64_t period; /* where the heading has none */
};

static const struct event *
event_of(struct importer *self, const struct rp_perf_heading *heading)
{
	bool fresh;
	struct event *event = rp_table_put(self->events, heading->event, &fresh);
	bool timely = !heading->event.n || is_clock(heading->event, "cpu-clock") ||
	              is_clock(heading->event, "task-clock");

	if (fresh) {
		self->scratch.n = 0;
		name_metric(self, &self->scratch, heading->event, heading->period >= 0);
		event->attrs = rp_arena_copy(&self->names, rp_buf_str(&self->scratch));
		event->period =
		    timely && self->import->options->unit ? self->import->options->unit : 1;
	}
	return event;
}

/* Removes a final " (MODULE)", whose path may hold brackets too. A function's own have no space
 * before. */
static struct rp_str
take_module(struct rp_str *text)
{
	size_t at = text->n;
	struct rp_str module;
	int depth = 0;

	if (!rp_str_ends(*text, ")"))
		return RP_STR("");
	do {
		at--;
		depth += (text->p[at] == ')') - (text->p[at] == '(');
	} while (at > 0 && depth > 0);
	if (depth || (at > 0 && text->p[at - 1] != ' '))
		return RP_STR("");
	module = (struct rp_str){text->p + at + 1, text->n - at - 2};
	*text = rp_str_trim(rp_str_head(*text, at));
	rp_str_chop(&module, " (deleted)");
	return rp_str_among(module, "[unknown] inlined") ? RP_STR("") : rp_str_basename(module);
}

static bool
read_frame(struct importer *self, struct rp_str line, struct rp_str *frame)
{
	struct rp_str word = rp_take_word(&line), name = rp_str_trim(line),
	              module = take_module(&name);
	struct rp_str bare = rp_place_module(name);
	struct rp_buf place = {0};
	uint64_t address;

	if (!rp_take_hex(&word, &address) || word.n)
		return false;
	if (bare.n < name.n && name.p[bare.n] == '+')
		name = bare;
	if (!name.n || rp_str_is(name, "[unknown]")) {
		name = RP_STR(RP_UNNAMED);
		if (module.n && address >> 32 == 0)
			rp_buf_printf(&place, "%.*s+0x%" PRIx64, RP_FMT(module), address);
		else
			rp_buf_printf(&place, "%.*s@%03" PRIx64, RP_FMT(module), address & 0xfff);
	}
	self->has_mpi |= rp_frame_is_mpi((struct rp_frame){.name = name});
	self->scratch.n = 0;
	rp_path_add_raw(&self->scratch, (struct rp_frame){name, rp_buf_str(&place), {0}});
	*frame = rp_arena_copy(&self->frame_text, rp_buf_str(&self->scratch));
	rp_buf_free(&place);
	return true;
}

static bool
push_frame(struct importer *self, struct rp_str line)
{
	struct known_frame *known = self->recent ? self->recent->next : NULL;

	if (!known || !rp_same_bytes(rp_table_key(known), line))
		known = rp_table_put(self->frames, line, NULL);
	if (!known->frame.n && !read_frame(self, line, &known->frame))
		return false;
	if (self->recent)
		self->recent->next = known;
	self->recent = known;
	*RP_PUSH(self->stack) = known->frame;
	return true;
}

/* What -F +srcline puts under a frame; "module[address]" and "??:0" where it is not known. */
static void
set_place(struct importer *self, struct rp_str line)
{
	struct rp_str *frame = &self->stack.v[self->stack.n - 1];
	const char *colon;
	int32_t number;

	rp_str_chop(&line, " (inlined)");
	colon = rp_str_find_last(line, ":");
	if (!colon || colon == line.p ||
	    !rp_parse_index(rp_str_between(colon + 1, line.p + line.n), &number) || !number)
		return;
	self->scratch.n = 0;
	rp_buf_add(&self->scratch, rp_frame_split(*frame).name);
	rp_buf_addc(&self->scratch, '|');
	rp_escape(&self->scratch, rp_str_basename(line), RP_IN_FRAME);
	*frame = rp_arena_copy(&self->frame_text, rp_buf_str(&self->scratch));
}

static bool
end_sample(struct importer *self)
{
	bool was_in_sample = self->in_sample;

	self->in_sample = self->in_chain = self->skipping = false;
	if (!was_in_sample)
		return true;
	if (!self->stack.n)
		*RP_PUSH(self->stack) = RP_STR(RP_UNNAMED);
	for (self->path.n = 0; self->stack.n > 0; rp_buf_addc(&self->path, ';'))
		rp_buf_add(&self->path, self->stack.v[--self->stack.n]);
	self->path.n--;
	self->sample.path =
	    self->has_mpi ? rp_end_at_mpi_call(self->import, &self->path) : rp_buf_str(&self->path);
	if (self->recent)
		self->recent->was_outermost = true;
	self->recent = NULL;
	if (rp_table_bytes(self->frames) + self->frame_text.bytes > FRAME_MEMORY) {
		rp_table_clear(self->frames);
		rp_arena_free(&self->frame_text);
	}
	self->count++;
	return rp_write_fields(self->import->out, &self->sample);
}

/* With --skip-bad the whole sample is dropped. */
static bool
bad_line(struct importer *self, const char *why)
{
	self->in_sample = false;
	self->skipping = true;
	self->stack.n = 0;
	return rp_intake_bad_line(self->import->intake, self->place, why);
}

static bool
begin_sample(struct importer *self, const struct rp_perf_heading *heading)
{
	/* -F +addr puts another address first. */
	struct rp_str frame = rp_perf_find_frame(heading->rest),
	              rest = rp_str_trim(frame.n ? frame : heading->rest);
	const struct event *event;

	if (!end_sample(self))
		return false;
	if (rp_str_starts(heading->event, "PERF_RECORD_") || rp_str_starts(rest, "PERF_RECORD_")) {
		self->lost += rp_str_starts(rest, "PERF_RECORD_LOST");
		return self->skipping = true;
	}
	self->has_full_headings |= heading->timed || heading->event.n;
	event = event_of(self, heading);
	self->sample = (struct rp_fields){heading->timed ? RP_SAMPLE : RP_PROF,
	                                  heading->timed,
	                                  true,
	                                  heading->time,
	                                  heading->period >= 0 ? heading->period : event->period,
	                                  id_of(self, heading),
	                                  .attrs = event->attrs};
	self->in_sample = true;
	self->needs_more = !rest.n;

	/* A tracepoint's text stands here too. */
	if (frame.n || (rest.n && (rp_str_ends(rest, ")") || !rp_str_find(heading->event, ":") ||
	                           heading->period > 1)))
		push_frame(self, rest);
	return true;
}

static bool
take_frame(struct importer *self, struct rp_str line)
{
	if (self->skipping)
		return true;
	if (!self->in_sample && (self->has_headings || self->place.line == 1))
		return bad_line(self, "a frame comes before any sample's heading");
	if (!self->in_sample) /* With -F ip,sym the headings are empty lines. */
		begin_sample(self, &(struct rp_perf_heading){.pid = -1,
		                                             .tid = -1,
		                                             .period = -1,
		                                             .rest = RP_STR(""),
		                                             .event = RP_STR("")});
	if (!self->in_chain)
		self->stack.n = 0;
	self->in_chain = true;
	if (self->stack.n == RP_MAX_DEPTH)
		return bad_line(self, "the path is deeper than the limit of 65536 frames");
	return push_frame(self, line) ||
	       bad_line(
	           self,
	           "the frame is not ADDRESS SYMBOL (MODULE); give perf script -F the field ip");
}

static bool
starts_with_address(struct rp_str text)
{
	uint64_t address;

	return rp_take_hex(&text, &address) && rp_str_starts(text, " ");
}

/* What -F +insn, +iregs and the like add to the frame, or put in place of the empty line. */
static struct rp_str
without_extras(struct rp_str line)
{
	static const char *const marks[] = {" ilen: ", " insn: ", " ABI:", " IPC: "};

	for (size_t i = 0;
	     i < RP_COUNT(marks) && !rp_str_ends(line, ")") && !rp_str_ends(line, ": "); i++) {
		const char *mark = rp_str_find(line, marks[i]);

		line = mark ? rp_str_between(line.p, mark) : line;
	}
	return line;
}

/*
 * Any short line looks like a heading without a time and an event, so accept one only if all
 * headings are like that.
 */
static bool
is_short_heading(const struct importer *self, struct rp_str line, struct rp_perf_heading *heading)
{
	return rp_perf_read_short_heading(line, heading) &&
	       (heading->timed || heading->event.n ||
	        (!self->has_full_headings &&
	         (heading->tid >= 0 || heading->rest.n || rp_str_ends(line, " "))));
}

static bool
take_heading(struct importer *self, const struct rp_perf_heading *heading)
{
	self->has_headings = true;
	return begin_sample(self, heading);
}

static bool
take_line(void *context, struct rp_str line, struct rp_place place)
{
	struct importer *self = context;
	struct rp_perf_heading heading;
	struct rp_str text;

	self->place = place;
	if (line.n > 1 && line.p[0] == '\t' && line.p[line.n - 1] == ')')
		return take_frame(self, line);
	line = without_extras(line);
	if (!(text = rp_str_trim(line)).n &&
	    rp_str_starts(line, "\t")) /* It may be the start of a frame. */
		return true;
	if (!text.n) {
		self->needs_more = false;
		return !(self->in_chain || self->skipping) || end_sample(self);
	}
	if (line.p[0] == '\t')
		return take_frame(self, text);
	if (rp_perf_read_heading(line, &heading) && !rp_str_starts(line, "# "))
		return take_heading(self, &heading);
	if (line.p[0] == '#')
		return true;
	if (!self->in_chain && !(self->in_sample && self->needs_more) &&
	    rp_perf_find_frame(line).n && is_short_heading(self, line, &heading))
		return take_heading(self, &heading);
	if (self->stack.n && rp_str_starts(line, "  ") && line.p[2] != ' ') {
		set_place(self, text);
		return true;
	}
	if (self->in_sample && line.p[0] == ' ' && starts_with_address(text) &&
	    !rp_str_ends(line, " "))
		return take_frame(self, text); /* An editor has made spaces of the tab. */
	if (is_short_heading(self, line, &heading))
		return take_heading(self, &heading);
	if (self->in_sample && (self->in_chain || self->needs_more) && starts_with_address(text))
		return take_frame(self, text); /* A web page has dropped the tab. */
	return (self->in_chain || end_sample(self)) &&
	       bad_line(
	           self,
	           "the line is not a heading of perf script, such as COMMAND TID TIME: PERIOD EVENT:");
}

static bool
is_likely_root(const struct known_frame *frame)
{
	return frame->was_outermost ||
	       rp_str_among(frame->frame,
	                    "main _start __libc_start_* start_thread clone* __clone*");
}

/*
 * perf ends each call chain with an empty line. Editors drop the last one, so a chain that ends in
 * a usual root function counts as complete.
 */
static bool
is_cut_short(const struct importer *self)
{
	const struct known_frame *last = self->recent;

	if (!self->in_sample || !rp_table_count(self->frames))
		return false;
	if (!last)
		return self->needs_more;
	if (rp_str_ends(rp_table_key(rp_table_at(self->frames, 0)), ")") &&
	    !rp_str_ends(rp_table_key(last), ")"))
		return true;
	if (!self->in_chain || is_likely_root(last))
		return false;
	return last->next || (self->count && !rp_str_starts(last->frame, RP_UNNAMED));
}

static bool
end_input(struct importer *self)
{
	if (is_cut_short(self)) {
		rp_intake_cut_short(self->import->intake, self->place,
		                    "the last sample is cut short: no empty line ends it");
		return true;
	}
	if (self->in_chain && self->in_sample && !is_likely_root(self->recent))
		rp_warn("%s: no empty line ends the last sample; the file may be cut short",
		        self->import->path);
	return end_sample(self);
}

bool
rp_import_perf(struct rp_import *import)
{
	struct importer self = {.import = import,
	                        .processes = rp_table_create(sizeof(struct process)),
	                        .threads = rp_table_create(sizeof(struct rp_str)),
	                        .events = rp_table_create(sizeof(struct event)),
	                        .frames = rp_table_create(sizeof(struct known_frame))};
	bool ok;

	self.has_cpu_clock =
	    import->source &&
	    rp_str_find(rp_str_head(rp_source_peek(import->source, 1 << 16), 1 << 16),
	                " cpu-clock");
	ok = rp_read_lines(import, take_line, &self) && end_input(&self) &&
	     (self.count || rp_found_nothing(import, "samples"));
	rp_warn_of_count(import, self.lost, "times that perf lost samples");
	rp_table_destroy(self.processes);
	rp_table_destroy(self.threads);
	rp_table_destroy(self.events);
	rp_table_destroy(self.frames);
	rp_arena_free(&self.names);
	rp_arena_free(&self.frame_text);
	rp_buf_free(&self.path);
	rp_buf_free(&self.scratch);
	free(self.stack.v);
	return ok;
}
