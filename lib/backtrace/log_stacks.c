/* Turns the tracebacks of a log into the stacks of its processes. */
#include "backtrace/log.h"
#include "base/hashtable.h"
#include "base/number.h"

struct builder {
	struct rp_dumps *dumps;
	const struct rp_table *sources;
	const struct rp_tracebacks *tracebacks;
	const struct rp_form_traits *traits;
	struct rp_table *seen; /* how many tracebacks have each hash */
	struct rp_dump_stack stack;
};

static bool
is_unnamed(struct rp_str name)
{
	return rp_str_among(name, "??? ?? Unknown ___lldb_unnamed_symbol* 0x*");
}

static const char *
python_type(struct rp_str source)
{
	static const char *const library[] = {"/site-packages/", "/dist-packages/", "/lib/python",
	                                      "/lib64/python", "<frozen "};

	for (size_t i = 0; i < RP_COUNT(library); i++)
		if (rp_str_find(source, library[i]))
			return "pylib";
	/* py-spy leaves out the directories of the standard library. */
	return rp_str_among(source, "threading.py queue.py selectors.py runpy.py") ? "pylib"
	                                                                           : "python";
}

/* lldb prints "f(n=1, s="a") [inlined] g(p=0x0)". */
static struct rp_str
without_arguments(struct rp_str name)
{
	const char *inlined = rp_str_find_last(name, " [inlined] "), *equals;

	if (inlined)
		name = rp_str_between(inlined + strlen(" [inlined] "), name.p + name.n);
	for (struct rp_str rest = name; (equals = rp_str_find(rest, "("));) {
		rest = rp_str_between(equals + 1, name.p + name.n);
		if (rp_match_line(NULL, "%W=%*", rp_str_head(rest, 80)) &&
		    !rp_str_starts(rest, ")") && !rp_str_starts(rest, "anonymous"))
			return rp_str_between(name.p, equals);
	}
	return name;
}

/* lldb's source follows the last " at ": a function pointer among the arguments has one too. */
static void
split_lldb_name(struct rp_raw_frame *frame)
{
	struct rp_str text = frame->name;
	const char *at = text.n ? rp_str_find_last(text, " at ") : NULL;
	struct rp_match match;

	if (at && rp_match_line(&match, " at %s:%l%e", rp_str_between(at, text.p + text.n)) &&
	    !rp_str_find(rp_field(&match, 'e'), ")")) {
		frame->source = rp_field(&match, 's');
		frame->line = rp_field_number(&match, 'l', 0);
		text = rp_str_between(text.p, at);
	}
	frame->name = without_arguments(text);
}

static struct rp_dump_frame
make_frame(const struct builder *self, const struct rp_traceback_line *line)
{
	struct rp_raw_frame frame = line->frame;
	uint64_t hash = rp_frame_hash(&frame);
	const struct rp_raw_frame *apart = rp_table_get(self->sources, RP_KEY(hash));

	if (self->traits->source_always_follows && apart && !frame.line) {
		frame.source = apart->source;
		frame.line = apart->line;
	} else if (self->traits->source_always_follows && !frame.line && frame.name.n &&
	           !is_unnamed(frame.name)) {
		rp_warn_later(
		    self->dumps->import, line->line,
		    "a frame has no source line: that is missing, or mixed with other processes' lines");
	}
	if (self->traits->is_python && frame.source.n &&
	    (self->tracebacks->form != RP_PY_SPY || rp_str_ends(frame.source, ".py") ||
	     rp_str_starts(frame.source, "<"))) {
		frame.type = python_type(frame.source);
		frame.name = frame.name.n ? frame.name : RP_STR("<module>");
	} else if (!frame.line) {
		frame.source.n = 0;
	}
	if (self->tracebacks->form == RP_LLDB)
		split_lldb_name(&frame);
	if (is_unnamed(frame.name))
		frame.name.n = 0;
	frame.source = rp_str_basename(frame.source);
	return rp_dump_frame(self->dumps, &frame);
}

static uint64_t
hash_of(const struct rp_separated *separated)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < separated->lines.n; i++)
		hash = hash * 31 + rp_frame_hash(&separated->lines.v[i]->frame);
	return hash;
}

static void
count_traceback(const struct builder *self, const struct rp_separated *separated)
{
	uint64_t hash = hash_of(separated);

	++*(size_t *)rp_table_put(self->seen, RP_KEY(hash), NULL);
}

/* A guess is trusted if another process has just the same stack. */
static size_t
count_sure_lines(const struct builder *self, const struct rp_separated *separated)
{
	uint64_t hash = hash_of(separated);
	const size_t *seen = rp_table_get(self->seen, RP_KEY(hash));
	size_t sure = 0;

	if (seen && *seen > 1)
		return separated->lines.n;
	while (sure < separated->lines.n && !separated->lines.v[sure]->is_guess)
		sure++;
	for (size_t i = sure; i < separated->lines.n; i++)
		rp_leave_out_mixed(self->dumps, separated->lines.v[i]);
	return sure;
}

/* The kernel's return from a handler has no symbol of its own, so it may get that of a neighbour.
 */
static bool
is_signal_return(const struct rp_raw_frame *frame)
{
	struct rp_str module = rp_str_basename(frame->module);

	return rp_str_among(frame->name, "__restore_rt __kernel_rt_sigreturn") ||
	       (rp_str_among(module, "libc.* libc-* libpthread* linux-vdso*") &&
	        (!frame->name.n || is_unnamed(frame->name) || rp_str_is(frame->name, "killpg")));
}

/* How many of the first COUNT lines show the handler that printed them, and not the program. */
static size_t
count_handler_lines(const struct builder *self, const struct rp_separated *separated, size_t count)
{
	enum rp_form form = self->tracebacks->form;

	if (separated->traceback->dump->death.cause != RP_DIED_OF_SIGNAL ||
	    !(form == RP_OPEN_MPI || form == RP_UCX || form == RP_MVAPICH ||
	      form == RP_INTEL_FORTRAN))
		return 0;
	for (size_t i = 0; i + 1 < count; i++) {
		const struct rp_traceback_line *line = separated->lines.v[i];

		if (line->number >= 0 && (size_t)line->number != i)
			break;
		if (is_signal_return(&line->frame))
			return i + 1;
		if (!rp_str_starts(rp_str_basename(line->frame.module), "libucs.") &&
		    !rp_str_among(line->frame.name,
		                  "print_backtrace error_sighandler for__signal_handl*"))
			break;
	}
	return 0;
}

static void
add_frames(struct builder *self, const struct rp_separated *separated, size_t count)
{
	size_t handler = count_handler_lines(self, separated, count);
	int32_t inlined = 0;

	for (size_t i = handler; i < count; i++) {
		const struct rp_traceback_line *line =
		    separated->lines.v[self->traits->outermost_first ? count - 1 - i : i];
		struct rp_dump_frame frame;

		if (line->is_exception) {
			separated->traceback->dump->death =
			    (struct rp_death){RP_DIED_OF_EXCEPTION, .error = line->frame.name};
			continue;
		}
		inlined += line->is_inlined_in;
		frame = make_frame(self, line);
		frame.number = line->number < 0 ? (int32_t)self->stack.frames.n
		                                : RP_MIN(line->number, INT32_MAX - inlined) +
		                                      inlined - (int32_t)handler;
		*RP_PUSH(self->stack.frames) = frame;
	}
}

/* Only a debugger numbers threads. Others are numbered as they come, and reversed later. */
static void
add_traceback(struct builder *self, const struct rp_separated *separated)
{
	const struct rp_traceback *traceback = separated->traceback;
	struct rp_dump *dump = traceback->dump;
	size_t sure = count_sure_lines(self, separated);
	bool is_cut = separated->is_cut || sure < separated->lines.n;

	self->stack.frames.n = 0;
	if (is_cut && self->traits->outermost_first && sure)
		*RP_PUSH(self->stack.frames) =
		    (struct rp_dump_frame){.text = RP_STR(RP_MISSING_FRAMES)};
	add_frames(self, separated, sure);
	if (is_cut && !sure)
		*RP_PUSH(self->stack.frames) =
		    (struct rp_dump_frame){.text = RP_STR(RP_MISSING_FRAMES)};
	if (!self->stack.frames.n)
		return;
	if (self->traits->outermost_first && traceback->has_heading && !is_cut &&
	    !dump->death.cause)
		rp_warn_later(
		    self->dumps->import, traceback->line,
		    "a Python traceback does not end in an exception; it may be cut short or "
		    "mixed with another");
	self->stack.thread = traceback->thread >= 0 ? traceback->thread : (int32_t)dump->stacks.n;
	self->stack.tid = traceback->tid;
	self->stack.line = traceback->line;
	self->stack.lacks_callers = is_cut && sure && !self->traits->outermost_first;
	self->stack.is_fault = traceback->is_fault || !self->traits->has_threads;
	if (!rp_dump_add_stack(self->dumps, dump, &self->stack))
		rp_dump_add_stack(self->dumps,
		                  dump->pid
		                      ? rp_dump_create_later(self->dumps, dump, traceback->line)
		                      : rp_dump_create(self->dumps, dump->rank, traceback->line),
		                  &self->stack);
}

void
rp_add_log_stacks(struct rp_dumps *dumps, const struct rp_table *all,
                  const struct rp_table *sources)
{
	struct builder self = {dumps, sources, .seen = rp_table_create(sizeof(size_t))};
	size_t count = rp_table_count(all);
	struct rp_separated **separated = rp_alloc(count, sizeof(struct rp_separated *));

	for (size_t i = 0; i < count; i++) {
		const struct rp_tracebacks *tracebacks = rp_table_at(all, i);

		separated[i] = rp_separate_tracebacks(dumps, tracebacks);
		for (size_t t = 0; t < tracebacks->all.n; t++)
			count_traceback(&self, &separated[i][t]);
	}
	for (size_t i = 0; i < count; i++) {
		self.tracebacks = rp_table_at(all, i);
		self.traits = &rp_forms[self.tracebacks->form];
		for (size_t t = 0; t < self.tracebacks->all.n; t++) {
			add_traceback(&self, &separated[i][t]);
			free(separated[i][t].lines.v);
		}
		free(separated[i]);
	}
	for (size_t i = 0; i < dumps->all.n; i++) {
		struct rp_dump *dump = dumps->all.v[i];

		for (size_t t = 0; rp_forms[dump->form].main_thread_last && t < dump->stacks.n; t++)
			dump->stacks.v[t]->thread = (int32_t)(dump->stacks.n - 1 - t);
	}
	rp_table_destroy(self.seen);
	free(self.stack.frames.v);
	free(separated);
}
