/* Feeds each rank's lines to the parser of a debugger's text, and collects the stacks. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "backtrace/debugger.h"
#include "backtrace/log_forms.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "import/launcher_prefix.h"

struct reader {
	struct rp_dumps dumps;
	const struct rp_debugger *debugger;
	struct rp_table *sessions; /* by rank */
	int32_t announced;         /* the rank that Open MPI's last heading named, or -1 */
};

bool
rp_take_frame_number(struct rp_str *line, int32_t *number)
{
	struct rp_str rest = rp_str_trim(*line);

	if (!rp_str_skip(&rest, "#") || !rp_take_index(&rest, number) ||
	    (rest.n && rest.p[0] != ' ' && rest.p[0] != '\t'))
		return false;
	*line = rp_str_trim(rest);
	return true;
}

bool
rp_session_bad_line(struct rp_session *session, uint64_t line, const char *why)
{
	return rp_intake_bad_line(session->dumps->import->intake,
	                          (struct rp_place){session->place.file, line}, why);
}

void
rp_session_skip_line(struct rp_session *session, struct rp_str line)
{
	if (rp_looks_like_frame(rp_str_trim(line)))
		rp_warn_later(session->dumps->import, session->place.line,
		              "left out a line that looks like a frame of another form; "
		              "--format log reads the tracebacks in a job's output");
}

struct rp_dump_frame *
rp_session_frame(const struct rp_session *session)
{
	return session->stack.frames.n ? &session->stack.frames.v[session->stack.frames.n - 1]
	                               : NULL;
}

bool
rp_session_add_frame(struct rp_session *session, int32_t number, const struct rp_raw_frame *raw)
{
	const struct rp_dump_frame *last = rp_session_frame(session);
	struct rp_dump_frame frame = rp_dump_frame(session->dumps, raw);

	if (session->stack.frames.n == RP_MAX_DEPTH)
		return rp_error("%s:%" PRIu64 ": the stack is deeper than the limit of %d frames",
		                session->place.file, session->place.line, RP_MAX_DEPTH);
	frame.number = number;
	if (!last)
		session->stack.line = session->pending_line;
	else if (number - 1 > last->number)
		frame.gap_line = session->pending_line;
	*RP_PUSH(session->stack.frames) = frame;
	return true;
}

static void
reverse(struct rp_dump_stack *stack)
{
	struct rp_dump_frame *frames = stack->frames.v;

	for (size_t i = 0, j = stack->frames.n - 1; i < j; i++, j--) {
		struct rp_str text = frames[i].text;

		frames[i].text = frames[j].text;
		frames[j].text = text;
	}
}

/* If a thread has two different stacks, they count as one process only if the tid is the same. */
void
rp_session_end_stack(struct rp_session *session)
{
	struct rp_dump_stack *stack = &session->stack;
	struct rp_dump *dump = session->dump;

	if (!stack->frames.n)
		return;
	if (session->debugger->outermost_first)
		reverse(stack);
	if (!rp_dump_add_stack(session->dumps, dump, stack)) {
		int32_t tid = rp_dump_stack(session->dumps, dump, stack->thread)->tid;

		session->dump = tid && tid == stack->tid
		                    ? rp_dump_create_later(session->dumps, dump, stack->line)
		                    : rp_dump_create(session->dumps, dump->rank, stack->line);
		rp_dump_add_stack(session->dumps, session->dump, stack);
	}
	stack->frames.n = 0;
	stack->lacks_callers = stack->is_fault = false;
}

void
rp_session_new_process(struct rp_session *session, int32_t pid)
{
	rp_session_end_stack(session);
	if (session->dump->stacks.n)
		session->dump =
		    rp_dump_create(session->dumps, session->dump->rank, session->place.line);
	session->dump->pid = pid;
}

static bool
flush(struct rp_session *session)
{
	bool ok = session->debugger->parse(session, RP_STR(""));

	rp_session_end_stack(session);
	return ok;
}

static struct rp_session *
session_of(struct reader *self, int32_t rank, struct rp_place place)
{
	bool fresh;
	struct rp_session *session = rp_table_put(self->sessions, RP_KEY(rank), &fresh);

	if (fresh)
		*session = (struct rp_session){
		    &self->dumps, self->debugger, rp_dump_create(&self->dumps, rank, place.line),
		    .state = rp_arena_alloc(&self->dumps.arena, self->debugger->state_size + 1)};
	session->place = place;
	return session;
}

/* Parses the headings that mpirun --get-stack-traces prints. */
static bool
take_heading(struct reader *self, const struct rp_match *match, struct rp_place place)
{
	struct rp_session *session;

	self->announced = rp_field_number(match, 'r', -1);
	if (!flush(session = session_of(self, self->announced, place)))
		return false;
	rp_session_new_process(session, rp_field_number(match, 'p', 0));
	session->dump->host = rp_arena_copy(&self->dumps.arena, rp_field(match, 'h'));
	return true;
}

static bool
take_line(void *context, const struct rp_rank_line *line)
{
	struct reader *self = context;
	int32_t rank = self->announced >= 0 ? self->announced
	               : line->rank >= 0    ? line->rank
	                                    : self->dumps.import->rank;
	struct rp_session *session;
	struct rp_match match;

	if (rp_str_find(line->text, "STACK TRACE FOR PROC [") &&
	    rp_match_line(&match, "%*STACK TRACE FOR PROC [%*,%r] (%h, PID %p)%*", line->text))
		return take_heading(self, &match, line->place);
	if (!rp_str_trim(line->text).n)
		return true;
	session = session_of(self, rank, line->place);
	if (line->is_stderr)
		rp_session_skip_line(session, line->text);
	return line->is_stderr || self->debugger->parse(session, line->text);
}

static bool
has_stacks(const struct rp_dumps *dumps)
{
	for (size_t i = 0; i < dumps->all.n; i++)
		if (dumps->all.v[i]->stacks.n)
			return true;
	return false;
}

bool
rp_import_debugger(struct rp_import *import, const struct rp_debugger *debugger)
{
	struct reader self = {.debugger = debugger,
	                      .sessions = rp_table_create(sizeof(struct rp_session)),
	                      .announced = -1};
	bool ok;

	rp_dumps_open(&self.dumps, import);
	self.dumps.lacks_procs = debugger->lacks_procs;
	ok = rp_read_rank_lines(import, take_line, &self);
	if (!rp_table_count(self.sessions))
		session_of(&self, import->rank, (struct rp_place){import->path, 0});
	for (size_t i = 0; i < rp_table_count(self.sessions); i++) {
		struct rp_session *session = rp_table_at(self.sessions, i);

		ok = ok && flush(session);
		if (debugger->free_state)
			debugger->free_state(session->state);
		rp_buf_free(&session->pending);
		free(session->stack.frames.v);
	}
	ok = ok && rp_dumps_write(&self.dumps);
	if (ok && !has_stacks(&self.dumps) && !import->is_one_of_many)
		ok = rp_error("%s: has no stack in the form of %s", import->path,
		              debugger->looks_like);
	else if (ok && !has_stacks(&self.dumps))
		rp_rankset_add(&import->stackless, import->rank, import->rank);
	rp_table_destroy(self.sessions);
	rp_dumps_close(&self.dumps);
	return ok;
}
