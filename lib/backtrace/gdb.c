/* Follows a gdb session to learn which process and thread each printed frame belongs to. */
#include "backtrace/gdb_frame.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "import/input.h"
#include "import/pattern.h"

enum { LOCAL_INDENT = 8, MOST_BROKEN_LINES = 200 };

/* gdb counts both from 1. */
struct thread {
	int32_t inferior, number, tid;
};

struct state {
	struct thread selected; /* number 0 if the text has not said */
	struct thread
	    heading;      /* of the next stack, from `thread apply`; number 0 if there is none */
	int32_t inferior; /* the one whose dump is the session's; 0 at first */
	struct rp_table *dumps; /* by inferior, once there are several */
	bool prints_one_frame;  /* the next frame only shows where gdb stopped */
	bool has_signal;        /* the selected thread got the signal of the dump */
	int broken_lines;       /* of the pending frame */
	struct rp_buf before_pager, line;
	bool in_pager; /* a narrow terminal has wrapped the prompt itself */
};

static bool
add_pending_frame(struct rp_session *session)
{
	struct rp_str text = rp_buf_str(&session->pending);

	session->pending.n = 0;
	return !text.n || rp_gdb_add_frame(session, session->pending_number, text);
}

static struct rp_dump **
dump_of(struct state *state, int32_t inferior)
{
	if (!state->dumps)
		state->dumps = rp_table_create(sizeof(struct rp_dump *));
	return rp_table_put(state->dumps, RP_KEY(inferior), NULL);
}

static void
switch_inferior(struct rp_session *session, int32_t inferior)
{
	struct state *state = session->state;

	if (inferior && state->inferior && inferior != state->inferior) {
		struct rp_dump **dump = dump_of(state, inferior);

		*dump_of(state, state->inferior) = session->dump;
		if (!*dump)
			*dump = rp_dump_create(session->dumps, session->dump->rank,
			                       session->place.line);
		session->dump = *dump;
	}
	state->inferior = inferior ? inferior : state->inferior;
}

/* If a thread number comes back with a different tid, the text is from two processes. */
static void
start_stack(struct rp_session *session)
{
	struct state *state = session->state;
	struct thread thread = state->heading.number ? state->heading : state->selected;
	const struct rp_dump_stack *known;

	rp_session_end_stack(session);
	switch_inferior(session, thread.inferior);
	known = rp_dump_stack(session->dumps, session->dump, thread.number - 1);
	if (known && known->tid && thread.tid && known->tid != thread.tid) {
		rp_session_new_process(session, 0);
		state->selected = state->heading.number ? (struct thread){0} : thread;
	}
	if (thread.number == 1 && !session->dump->pid)
		session->dump->pid = thread.tid;
	session->stack.thread = thread.number - 1;
	session->stack.tid = thread.tid;
	session->stack.lacks_callers = state->prints_one_frame;
	session->stack.is_fault = state->has_signal && thread.number == state->selected.number;
	state->heading.number = 0;
}

static void
start_frame(struct rp_session *session, int32_t number, struct rp_str text)
{
	struct state *state = session->state;
	const struct rp_dump_frame *last = rp_session_frame(session);

	if (!last || number <= last->number ||
	    (number - 1 > last->number && session->stack.lacks_callers))
		start_stack(session);
	else
		session->stack.lacks_callers = false;
	if (!rp_session_frame(session) && number > 0)
		session->stack.lacks_callers = !rp_str_find(text, "main (");
	state->prints_one_frame = false;
	state->broken_lines = 0;
	rp_buf_add(&session->pending, text.n ? text : RP_STR("?"));
	session->pending_number = number;
	session->pending_line = session->place.line;
}

/* Takes "2" or "1.2" off *TEXT, and finds the tid in the rest. */
static bool
take_thread(struct rp_str *text, struct thread *thread)
{
	struct rp_match match;

	*thread = (struct thread){.inferior = 1};
	if (!rp_take_index(text, &thread->number))
		return false;
	if (rp_str_skip(text, ".")) {
		thread->inferior = thread->number;
		if (!rp_take_index(text, &thread->number))
			return false;
	}
	if (rp_match_line(&match, "%*LWP %t)%*", *text) ||
	    rp_match_line(&match, "%*(process %t%*", *text))
		thread->tid = rp_field_number(&match, 't', 0);
	return thread->number > 0 && rp_str_starts(*text, " ");
}

/* The process has run, so the stacks that follow are a later snapshot. */
static void
note_stop(struct rp_session *session, struct rp_str line)
{
	static const char fatal[] = "SIGSEGV SIGBUS SIGFPE SIGILL SIGABRT SIGSYS";
	struct state *state = session->state;
	struct rp_match match;

	if (session->dump->stacks.n && rp_str_starts(line, "Program terminated"))
		rp_session_new_process(session, 0);
	else if (session->dump->stacks.n)
		session->dump =
		    rp_dump_create_later(session->dumps, session->dump, session->place.line);
	state->has_signal = rp_match_line(&match, "%* signal %G,%*", line) &&
	                    rp_str_among(rp_field(&match, 'g'), fatal);
	if (state->has_signal)
		session->dump->death = (struct rp_death){
		    .cause = RP_DIED_OF_SIGNAL, .signal = rp_signal_named(rp_field(&match, 'g'))};
}

static bool
is_stop(struct rp_str line)
{
	static const char *const stops[] = {
	    "Continuing.", "Run till exit from %*", "Program received signal %*",
	    "Program terminated with signal %*, %*", "Breakpoint %d, %*"};

	for (size_t i = 0; i < RP_COUNT(stops); i++)
		if (rp_match_line(NULL, stops[i], line))
			return true;
	return false;
}

static bool
parse_thread_line(struct rp_session *session, struct rp_str line)
{
	struct state *state = session->state;
	bool is_heading = rp_str_skip(&line, "Thread "),
	     switches = !is_heading && rp_str_skip(&line, "[Switching to thread ");
	struct thread thread;

	if ((!is_heading && !switches && !rp_str_skip(&line, "[Current thread is ")) ||
	    !take_thread(&line, &thread))
		return false;
	rp_session_end_stack(session);
	state->prints_one_frame = switches;
	if (is_heading && rp_str_starts(line, " (")) {
		state->heading = thread;
		return true;
	}
	state->has_signal &= !switches;
	state->heading.number = 0;
	state->selected = thread;
	if (is_heading && (rp_str_find(line, " received signal ") || rp_str_find(line, " hit "))) {
		switch_inferior(session, thread.inferior);
		note_stop(session, line);
	}
	return true;
}

static void
forget_process(struct rp_session *session, int32_t pid)
{
	struct state *state = session->state;

	rp_session_new_process(session, pid);
	state->selected = state->heading = (struct thread){0};
	state->has_signal = false;
}

static void
parse_other(struct rp_session *session, struct rp_str line)
{
	struct state *state = session->state;
	struct rp_match match;

	if (parse_thread_line(session, line))
		return;
	if (rp_str_starts(line, "(More stack frames follow") || rp_str_is(line, "Quit")) {
		session->stack.lacks_callers = rp_session_frame(session);
		rp_session_end_stack(session);
	} else if (is_stop(line)) {
		rp_session_end_stack(session);
		note_stop(session, line);
		state->prints_one_frame = rp_str_starts(line, "Program terminated");
	} else if (!state->dumps && rp_match_line(&match, "Attaching to%* process %p%*", line)) {
		forget_process(session, rp_field_number(&match, 'p', 0));
	} else if (!state->dumps && rp_match_line(&match, "[Inferior %d (process %p)%*", line)) {
		rp_session_end_stack(session);
		if (session->dump->stacks.n || !session->dump->pid)
			session->dump->pid = rp_field_number(&match, 'p', 0);
		if (session->dump->stacks.n)
			forget_process(session, 0);
	} else {
		rp_session_skip_line(session, line);
	}
}

/* Removes a pager's prompt, which may be anywhere in a line, and joins the text around it. */
static struct rp_str
without_pager(struct state *state, struct rp_str line)
{
	const char *start = state->in_pager ? line.p : rp_str_find(line, "--Type <");
	struct rp_str rest = line, text;
	struct rp_match match;
	int32_t number;

	if (start) {
		bool ends =
		    rp_match_line(&match, "%*ging--%e", rp_str_between(start, line.p + line.n)) ||
		    rp_match_line(&match, "%*quit---%e", rp_str_between(start, line.p + line.n));

		if (ends || !state->in_pager) {
			text = rp_str_between(line.p, start);
			rp_str_chop(&text, "-");
			rp_buf_add(&state->before_pager, text);
			rest = ends ? rp_field(&match, 'e') : RP_STR("");
		}
		state->in_pager = !ends && !state->in_pager;
		if (!rp_str_trim(rest).n || rp_str_among(rp_str_trim(rest), "c q"))
			return RP_STR("");
	}
	if (!state->before_pager.n)
		return rest;
	text = rest;
	state->line.n = 0;
	rp_buf_add(&state->line, rp_buf_str(&state->before_pager));
	rp_buf_adds(&state->line,
	            rp_take_frame_number(&text, &number) || rp_str_is(text, "Quit") ? "\n" : "");
	rp_buf_add(&state->line, rest);
	state->before_pager.n = 0;
	return rp_buf_str(&state->line);
}

/*
 * gdb wraps a frame between its parts, and indents the rest less than a local. A terminal breaks it
 * anywhere, and a web page may have dropped the indentation.
 */
static bool
continues_frame(struct rp_session *session, struct rp_str text, size_t indent)
{
	struct state *state = session->state;
	struct rp_str rest = text;
	bool is_place = rp_match_line(NULL, "at %*", text) || rp_match_line(NULL, "from %*", text);
	int32_t number;

	if (!session->pending.n || !text.n || rp_take_frame_number(&rest, &number) ||
	    rp_str_among(text, "(gdb)* Quit") || rp_str_starts(text, "Thread ") ||
	    rp_str_starts(text, "[Inferior "))
		return false;
	if (is_place && !rp_str_find(text, " = "))
		indent = 1;
	else if ((indent < 4 || indent >= LOCAL_INDENT) &&
	         (state->broken_lines++ > MOST_BROKEN_LINES ||
	          rp_gdb_frame_is_whole(rp_str_trim(rp_buf_str(&session->pending)))))
		return false;
	if (indent || rp_str_ends(rp_buf_str(&session->pending), ",") ||
	    rp_str_ends(rp_buf_str(&session->pending), " in"))
		rp_buf_addc(&session->pending, ' ');
	rp_buf_add(&session->pending, text);
	return true;
}

/* Whether the command after a prompt lets the process run, without a line that says so. */
static bool
is_step(struct rp_str command)
{
	return rp_str_among(rp_str_cut(&command, ' '),
	                    "n next s step ni nexti si stepi u until advance");
}

static bool
parse_plain(struct rp_session *session, struct rp_str line)
{
	struct rp_str text = rp_str_trim(line);
	size_t indent = text.n ? (size_t)(text.p - line.p) : 0;
	const char *equals = rp_str_find(text, " = ");
	int32_t number;

	if (continues_frame(session, text, indent))
		return session->pending.n <= RP_MAX_LINE ||
		       rp_refuse_length(session->place, "frame");
	if (!add_pending_frame(session))
		return false;
	while (rp_str_skip(&text, "(gdb)")) {
		text = rp_str_trim(text);
		rp_session_end_stack(session);
		((struct state *)session->state)->heading.number = 0;
		((struct state *)session->state)->prints_one_frame |=
		    rp_str_among(text, "f frame* up* down* do");
		if (is_step(text))
			note_stop(session, text);
	}
	if (rp_take_frame_number(&text, &number))
		start_frame(session, number, text);
	else if (indent < LOCAL_INDENT || !rp_session_frame(session))
		parse_other(session, text);
	/* Open MPI adds a tab. The members of a pretty-printed structure are indented more. */
	else if (indent <= LOCAL_INDENT + 1 && equals)
		rp_frame_add_var(session->dumps, rp_session_frame(session),
		                 rp_str_between(text.p, equals),
		                 rp_str_between(equals + 3, text.p + text.n), false);
	return true;
}

static bool
parse(struct rp_session *session, struct rp_str line)
{
	bool is_end = !line.n, ok = true;

	for (line = without_pager(session->state, line); ok && line.n;)
		ok = parse_plain(session, rp_str_cut(&line, '\n'));
	if (((struct state *)session->state)->before_pager.n > RP_MAX_LINE)
		return rp_refuse_length(session->place, "line");
	return ok && (!is_end || add_pending_frame(session));
}

static void
free_state(void *context)
{
	struct state *state = context;

	rp_table_destroy(state->dumps);
	rp_buf_free(&state->before_pager);
	rp_buf_free(&state->line);
}

bool
rp_import_gdb(struct rp_import *import)
{
	static const struct rp_debugger gdb = {"gdb's backtraces",
	                                       .state_size = sizeof(struct state), .parse = parse,
	                                       .free_state = free_state};

	return rp_import_debugger(import, &gdb);
}
