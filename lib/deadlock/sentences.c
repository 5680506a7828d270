/* Puts verdicts and findings into words. */
#include <inttypes.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "deadlock/sentences.h"

const char *const rp_verdict_names[] = {"none",  "stalled", "deadlock", "mismatch",
                                        "crash", "misuse",  "unknown"};

const char *
rp_verdict_title(const struct rp_verdict *verdict)
{
	static const char *const titles[] = {"No hang", "Stalled", "Deadlock",   "Mismatch",
	                                     "Crash",   "Misuse",  "Cannot tell"};

	return titles[verdict->kind];
}

static const char *
crash_meaning(struct rp_str cause)
{
	return rp_str_is(cause, "signal")      ? "a rank died of a signal"
	       : rp_str_is(cause, "abort")     ? "a rank called MPI_Abort"
	       : rp_str_is(cause, "error")     ? "a rank died of an MPI error"
	       : rp_str_is(cause, "exception") ? "a rank died of an exception"
	       : rp_str_is(cause, "exit")      ? "a rank exited early"
	                                       : "a rank died";
}

const char *
rp_verdict_meaning(const struct rp_verdict *verdict)
{
	static const char *const meanings[] = {
	    [RP_NO_FINDING] = "no rank is held up",
	    [RP_STALLED] = "ranks are held up by others that may yet go on",
	    [RP_DEADLOCK] = "ranks wait for one that has finished",
	    [RP_MISMATCH] = "members of a communicator disagree on a collective",
	    [RP_MISUSE] = "the program breaks a rule of MPI"};
	static const char *const doubts[] = {
	    [RP_DOUBT_BLOCKED] =
	        "ranks are blocked in MPI, but the records cannot tell who is at fault",
	    [RP_DOUBT_TIMED_OUT] =
	        "the job was ended for making no progress, but the records cannot tell who is at fault",
	    [RP_DOUBT_ENDED] =
	        "the job ended before MPI_Finalize, and no rank is seen to be at fault",
	    [RP_DOUBT_CUT_SHORT] =
	        "the job was ended while it still made progress, and no rank is seen to be at fault",
	    [RP_DOUBT_UNSEEN] =
	        "cannot tell, because the probe could not see what some ranks do in MPI",
	    [RP_DOUBT_MISSING] = "cannot tell, because some ranks gave no data",
	    [RP_DOUBT_ONLY_STACKS] = "cannot tell who is at fault from stacks alone"};

	if (verdict->doubt == RP_DOUBT_ONLY_STACKS && verdict->ranks_move)
		return "some ranks move between the snapshots, and stacks alone show nobody at fault";
	if (verdict->doubt)
		return doubts[verdict->doubt];
	if (verdict->kind == RP_CRASH)
		return crash_meaning(rp_attr(verdict->first_death->attrs, "cause"));
	if (verdict->rests_on_stacks)
		return "judging from stacks alone, some ranks keep the rest waiting";
	return verdict->kind == RP_DEADLOCK && verdict->has_cycle
	           ? "ranks wait for each other in a cycle"
	           : meanings[verdict->kind];
}

const char *
rp_verdict_advice(const struct rp_verdict *verdict)
{
	if (verdict->kind == RP_DEADLOCK && !verdict->is_stuck && !verdict->is_starting)
		return "This is not proven: a rank that only polls, as with MPI_Test, may be working in between and may go on by itself.";
	if (!verdict->rests_on_stacks)
		return NULL;
	if (verdict->state->has_unseen || verdict->is_starting)
		return "Stacks prove neither a deadlock nor health.";
	return verdict->snapshots > 1
	           ? "Stacks prove neither a deadlock nor health. To see who waits for whom, run the job under trace-run."
	           : "One snapshot does not show whether ranks move; stack-grab --count 3 does. To see who waits for whom, run the job under trace-run.";
}

/* Adds BEFORE and the escaped TEXT, unless that is empty. */
static void
add_field(struct rp_buf *out, const char *before, struct rp_str text)
{
	rp_buf_adds(out, text.n ? before : "");
	rp_show(out, text);
}

static void
add_attr(struct rp_buf *out, const char *before, const struct rp_mpi_op *op, const char *key)
{
	add_field(out, before, rp_attr(op->attrs, key));
}

static void
add_frame(struct rp_buf *out, struct rp_frame frame)
{
	if (rp_str_is(frame.type, "mpi") && !rp_str_starts(frame.name, "MPI_"))
		rp_str_skip(&frame.name, "P");
	rp_show(out, frame.name);
	add_field(out, " at ", frame.place);
}

void
rp_add_location(struct rp_buf *out, const struct rp_location *where)
{
	size_t start = out->n;

	add_frame(out, where->user);
	add_field(out, out->n > start ? ", in " : "in ", where->entry);
	add_field(out, out->n > start ? ", in MPI_" : "in MPI_", where->call);
}

/* A frame, and how often it is repeated by a recursion. */
struct stack_line {
	struct rp_str frame;
	size_t times;
};

void
rp_add_fault_stack(struct rp_buf *out, const struct rp_verdict *verdict, const char *indent,
                   size_t most)
{
	const struct rp_location *where = verdict->fault ? verdict->fault->where : NULL;
	RP_ARRAY(struct stack_line) lines = {0};
	size_t user = 0, left_out = 0;
	struct rp_str frame;

	if (!where)
		return;
	for (struct rp_str path = where->path; rp_path_next(&path, &frame);) {
		if (!lines.n || !rp_str_equal(frame, lines.v[lines.n - 1].frame))
			*RP_PUSH(lines) = (struct stack_line){frame, 0};
		lines.v[lines.n - 1].times++;
		user = frame.p == where->user.name.p ? lines.n - 1 : user;
	}
	/* A third of the lines go to the innermost frames, and the rest from the user's frame up.
	 */
	for (size_t i = lines.n, shown = 0; i-- > 0;) {
		bool is_shown =
		    lines.n <= most || shown < most / 3 || (i <= user + 1 && shown < most);

		left_out += is_shown ? 0 : lines.v[i].times;
		if (left_out && (is_shown || !i))
			rp_buf_printf(out, "%sand %zu more frames\n", indent, left_out);
		if (!is_shown)
			continue;
		rp_buf_adds(out, indent);
		add_frame(out, rp_frame_split(lines.v[i].frame));
		rp_buf_printf(out, lines.v[i].times > 1 ? " (%zu times)\n" : "\n",
		              lines.v[i].times);
		left_out = 0;
		shown++;
	}
	free(lines.v);
}

int64_t
rp_thread_shown(const struct rp_mpi_op *stack)
{
	return stack->thread < 0 ? -1 : (int64_t)stack->thread + 1;
}

int64_t
rp_mutex_holder_shown(const struct rp_mpi_op *stack)
{
	int64_t number;

	return rp_parse_int64(rp_attr(stack->attrs, "holder_thread"), &number) && number >= 0 &&
	               number < INT32_MAX
	           ? number + 1
	           : -1;
}

void
rp_add_on_comm(struct rp_buf *out, const struct rp_comm *comm)
{
	const struct rp_mpi_op *origin = comm->origin;

	rp_buf_adds(out, " on ");
	rp_buf_add(out, rp_buf_str(&comm->label));
	if (origin && rp_is_behind_library(origin->where)) {
		add_field(out, " (made by ", origin->where->entry);
		add_field(out, " at ", origin->where->user.place);
		rp_buf_addc(out, ')');
	} else if (origin && origin->site.n) {
		add_field(out, " (made at ", origin->site);
		rp_buf_addc(out, ')');
	}
}

/* A site inside a library says little, so the user's line takes its place. */
static void
add_site(struct rp_buf *out, const struct rp_mpi_op *op, const struct rp_location *where)
{
	if (rp_is_behind_library(where) || (where && !op->site.n)) {
		rp_buf_adds(out, ": ");
		rp_add_location(out, where);
	} else if (rp_str_starts(op->site, "MPI.") && rp_str_find(op->site, ".so+")) {
		rp_buf_adds(out, " in mpi4py");
	} else {
		add_field(out, " at ", op->site);
	}
}

static void
add_message(struct rp_buf *out, const struct rp_finding *finding, const struct rp_mpi_op *op)
{
	bool receives = op->kind == RP_RECEIVE_OP || op->kind == RP_TYPED_RECEIVE_OP;

	/* The probe records the signals between two sides of a window as messages. */
	if (rp_str_starts(op->call, "Win_") || rp_str_is(op->call, "Intercomm_create")) {
		add_field(out, "a wait for MPI_", op->call);
		if (op->peer != RP_ANY && !finding->ignores_peer)
			rp_buf_printf(out, " by rank %" PRId64, op->peer);
		return;
	}
	rp_buf_adds(out, receives ? "a receive" : "a send");
	add_attr(out, " of ", op, "type");
	if (op->peer == RP_ANY)
		rp_buf_adds(out, " from any rank");
	else if (!finding->ignores_peer)
		rp_buf_printf(out, " %s rank %" PRId64, receives ? "from" : "to", op->peer);
	if (op->tag != RP_ANY)
		rp_buf_printf(out, " with tag %" PRId64, op->tag);
}

static void
add_side(struct rp_buf *out, const struct rp_finding *finding, const struct rp_mpi_op *op)
{
	rp_buf_printf(out, "collective %" PRId64 " is ", finding->number);
	rp_show(out, op->call);
	if (finding->kind == RP_SIZE_SIDE) {
		add_attr(out, " of ", op, "size");
		rp_buf_adds(out, " bytes");
	}
	if (finding->kind == RP_TYPE_SIDE)
		add_attr(out, " of ", op, "type");
	if (op->root != RP_ANY)
		rp_buf_printf(out, " with root %" PRId64, op->root);
	add_attr(out, " by ", op, "op");
}

static void
add_op(struct rp_buf *out, const struct rp_finding *finding, const struct rp_mpi_op *op)
{
	if (finding->kind >= RP_MISMATCH_SIDE && finding->kind <= RP_SKIPPED_COLLECTIVE) {
		add_side(out, finding, op);
	} else if (rp_op_is_point_to_point(op)) {
		add_message(out, finding, op);
	} else if (op->kind == RP_LOCK_OP || op->kind == RP_HELD_LOCK_OP) {
		rp_buf_adds(out, rp_op_has_flag(op, "exclusive") ? "an exclusive lock"
		                                                 : "a shared lock");
		if (op->peer != RP_ANY)
			rp_buf_printf(out, " of rank %" PRId64, op->peer);
	} else {
		if (op->kind == RP_COLL_OP)
			rp_buf_printf(out, "call %" PRId64 " to ", finding->number);
		if (op->kind == RP_NONBLOCKING_COLL_OP)
			rp_buf_printf(out, "collective %" PRId64 ", ", finding->number);
		rp_show(out, op->call);
	}
	if (op->comm)
		rp_add_on_comm(out, op->comm);
	add_site(out, op, op == finding->op ? finding->where : op->where);
}

static void
add_skipped(struct rp_buf *out, const struct rp_mpi_op *skipped)
{
	bool in_library = rp_is_behind_library(skipped->where);

	add_field(out, "skipped the ", in_library ? skipped->where->entry : skipped->call);
	add_field(out, " at ", in_library ? skipped->where->user.place : skipped->site);
	rp_buf_adds(out, ", so ");
}

static void
describe_call(struct rp_buf *out, const struct rp_finding *finding)
{
	static const struct {
		const char *before, *after;
	} words[] = {
	    [RP_WAITS_IN_OP] = {"in ", ""},
	    [RP_IN_UNFOLLOWED_CALL] = {"in ", ", a call whose waiting is not followed"},
	    [RP_WAITS_FOR_FREED_REQUEST] = {"in ", ", with a request that has been freed"},
	    [RP_HOLDS_LOCK] = {"holds ", ""},
	    [RP_TAGS_DIFFER] = {"", ": the tags differ"},
	    [RP_COMMS_DIFFER] = {"", ": the communicators differ"},
	    [RP_MISMATCH_SIDE] = {"", ""},
	    [RP_SIZE_SIDE] = {"", ""},
	    [RP_TYPE_SIDE] = {"", ""},
	    [RP_EXTRA_COLLECTIVE] = {"made an extra call: ", ""},
	    [RP_SURPLUS_COLLECTIVE] = {"made more calls than the other members: ", ""},
	    [RP_OUT_OF_STEP] = {"got out of step before the recorded history begins: ", ""},
	    [RP_SKIPPED_COLLECTIVE] = {"", ""}};
	struct rp_frame caller = rp_differing_caller(finding->where, finding->compared);
	const struct rp_mpi_op *other = finding->other;
	bool skips = finding->kind == RP_SKIPPED_COLLECTIVE,
	     polls = finding->kind == RP_WAITS_IN_OP && rp_op_has_flag(finding->op, "polled");

	if (other && skips)
		add_skipped(out, other);
	rp_buf_adds(out, polls ? "polling for " : words[finding->kind].before);
	add_op(out, finding, finding->op);
	if (caller.name.n) {
		rp_buf_adds(out, ", called from ");
		add_frame(out, caller);
	}
	if (other && !skips) {
		rp_buf_adds(out, "; ");
		rp_rankset_phrase(out, &other->ranks, RP_USUAL_RANGES);
		rp_buf_adds(out, other->kind == RP_SENT_OP ? " last made " : " posted ");
		add_op(out, finding, other);
	}
	rp_buf_adds(out, words[finding->kind].after);
}

static void
describe_total(struct rp_buf *out, const struct rp_finding *finding)
{
	rp_buf_printf(out, "entered MPI_Finalize after %" PRId64 " collective%s", finding->number,
	              finding->number == 1 ? "" : "s");
	rp_add_on_comm(out, finding->op->comm);
	if (finding->kind == RP_OLDER_DIFFERENCE) {
		rp_buf_adds(out, finding->is_culprit
		                     ? "; one before the last 64 had another kind, root or size"
		                     : "");
	} else if (finding->where) {
		rp_buf_adds(out, "; the last was ");
		rp_add_location(out, finding->where);
	}
}

/* What the thread of a stack does outside MPI. */
static void
add_doing(struct rp_buf *out, const struct rp_mpi_op *stack)
{
	struct rp_str doing = rp_attr(stack->attrs, "doing"),
	              call = rp_attr(stack->attrs, "syscall");

	if (rp_str_is(doing, "mutex")) {
		rp_buf_adds(out, ", waiting for a mutex");
		if (rp_mutex_holder_shown(stack) > 0)
			rp_buf_printf(out, " that is held by thread %" PRId64,
			              rp_mutex_holder_shown(stack));
	} else if (rp_str_is(doing, "file")) {
		rp_buf_adds(out, ", blocked on the file");
		add_attr(out, " ", stack, "file");
	} else if (doing.n) {
		rp_buf_adds(out, rp_str_is(doing, "running")              ? ", running"
		                 : rp_str_is(doing, "sleep")              ? ", sleeping"
		                 : rp_str_among(call, "read readv recv*") ? ", waiting for input"
		                 : rp_str_among(call, "write writev send*")
		                     ? ", waiting for its output to be read"
		                 : rp_str_among(call, "wait4 waitid")
		                     ? ", waiting for a child process"
		                 : rp_str_is(call, "futex") ? ", waiting for another thread"
		                                            : ", waiting in the kernel");
	}
}

static void
describe_activity(struct rp_buf *out, const struct rp_finding *finding)
{
	static const char *const words[] = {
	    [RP_COMPUTES] = "computing",
	    [RP_COMPUTES_IN_THREAD] = "computing, in a thread that could call MPI",
	    [RP_COMPUTED_UNTIL_KILLED] = "computing when the process ended",
	    [RP_WAS_STOPPED] = "stopped",
	    [RP_GAVE_NO_DATA] = "gave no data",
	    [RP_ENTERED_FINALIZE] = "entered MPI_Finalize",
	    [RP_HAS_EXITED] = "exited",
	    [RP_EXITED_BEFORE_INIT] =
	        "exited without calling MPI_Init, in which the others wait for it",
	    [RP_IS_AT] = ""};
	const struct rp_mpi_op *op = finding->op;
	bool only_outside = finding->kind <= RP_COMPUTED_UNTIL_KILLED && op &&
	                    !rp_str_is(rp_attr(op->attrs, "doing"), "running");

	rp_buf_adds(out, only_outside ? "outside MPI" : words[finding->kind]);
	if (!op)
		return;
	rp_buf_adds(out, finding->kind == RP_IS_AT ? "" : ": ");
	if (op->kind != RP_STACK_OP) {
		add_field(out, "in MPI_", op->call);
		add_field(out, " at ", op->site);
		return;
	}
	if (op->thread > 0)
		rp_buf_printf(out, "thread %" PRId64 ", ", rp_thread_shown(op));
	rp_add_location(out, op->where);
	if (!op->where->call.n && finding->kind != RP_WAS_STOPPED)
		add_doing(out, op);
}

/* What the stack of a thread that died of a signal tells about the reason. */
static const char *
reason_for_signal(const struct rp_finding *finding)
{
	enum { VERY_DEEP = 10000 };
	struct rp_str path = finding->where ? finding->where->path : RP_STR("");

	if (rp_str_find(path, "throw|") && rp_str_find(path, ";std::terminate"))
		return " after an uncaught C++ exception";
	if (rp_str_find(path, ";__assert_fail"))
		return " after a failed assertion";
	return rp_str_is(rp_attr(finding->op->attrs, "signal"), "SIGSEGV") &&
	               rp_path_depth(path) > VERY_DEEP
	           ? ", probably a stack overflow"
	           : "";
}

static void
add_cause(struct rp_buf *out, const struct rp_finding *finding)
{
	const struct rp_mpi_op *op = finding->op;
	struct rp_str cause = rp_attr(op->attrs, "cause");

	if (rp_str_is(cause, "abort")) {
		rp_buf_adds(out, "called MPI_Abort");
		add_attr(out, " with code ", op, "status");
	} else if (rp_str_is(cause, "exit")) {
		rp_buf_adds(out, "exited");
		add_attr(out, " with status ", op, "status");
		rp_buf_adds(out, finding->number ? " without calling MPI_Finalize" : "");
	} else if (rp_str_is(rp_attr(op->attrs, "signal"), "SIGKILL")) {
		rp_buf_adds(out, rp_op_has_flag(op, "oom")
		                     ? "killed by the out-of-memory killer, with SIGKILL"
		                     : "killed by SIGKILL");
	} else {
		rp_buf_adds(out, "died");
		add_attr(out, rp_str_is(cause, "error") ? " of the error '" : " of ", op,
		         rp_str_is(cause, "signal") ? "signal" : "error");
		rp_buf_adds(out,
		            rp_str_is(cause, "error") && rp_attr(op->attrs, "error").n ? "'" : "");
		add_attr(out, " at address ", op, "address");
		rp_buf_adds(out, reason_for_signal(finding));
		add_attr(out, ", with the argument ", op, "argument");
	}
}

static void
describe_death(struct rp_buf *out, const struct rp_finding *finding)
{
	add_cause(out, finding);
	if (finding->where && rp_is_return_from_main(finding->where)) {
		rp_buf_adds(out, ", by returning from main");
	} else if (finding->where) {
		rp_buf_adds(out, ": ");
		rp_add_location(out, finding->where);
	}
	if (!finding->where || !finding->where->call.n) {
		add_field(out, ", in MPI_", finding->op->call);
		add_field(out, " at ", finding->op->site);
	}
}

static void
describe_unseen(struct rp_buf *out, const struct rp_mpi_op *op)
{
	struct rp_str why = rp_attr(op->attrs, "unseen");

	if (!why.n) {
		add_attr(out, "the probe ran out of room, and did not record all of these: ", op,
		         "dropped");
		return;
	}
	rp_buf_adds(out, "MPI calls were not seen");
	rp_buf_adds(out, rp_str_is(why, "static") ? ", because the program is linked statically"
	                 : rp_str_is(why, "bypassed")
	                     ? ", because the program calls MPI past the probe, as through dlsym"
	                 : rp_str_is(why, "unknown_mpi")
	                     ? ", because the probe does not know this MPI"
	                 : rp_str_is(why, "no_probe") ? ", because the probe was not loaded"
	                                              : "");
}

static void
describe_own_mistake(struct rp_buf *out, const struct rp_mpi_op *op)
{
	struct rp_str what = rp_attr(op->attrs, "what");

	if (rp_str_is(what, "open_epoch"))
		rp_buf_adds(out, "an epoch was left open");
	else if (rp_str_is(what, "freed_request"))
		rp_buf_adds(out, "a request was used after it had been freed");
	else if (rp_str_is(what, "unfinished_request"))
		rp_buf_adds(out, "a request was never completed");
	else if (rp_str_is(what, "type_differs"))
		rp_buf_adds(out, "the datatypes that the rank sends and receives differ");
	else
		rp_show(out, what);
	if (op->comm && rp_str_is(what, "open_epoch"))
		rp_add_on_comm(out, op->comm);
	add_field(out, rp_str_is(what, "open_epoch") ? ", from MPI_" : ", in MPI_", op->call);
	add_field(out, " at ", op->site);
}

static void
describe_misuse(struct rp_buf *out, const struct rp_finding *finding)
{
	const struct rp_mpi_op *op = finding->op;

	if (finding->kind == RP_MISUSED) {
		describe_own_mistake(out, op);
	} else if (finding->kind == RP_NEVER_COMPLETED) {
		rp_buf_adds(out, "a request was never completed: ");
		add_op(out, finding, op);
	} else if (finding->kind == RP_NEVER_RECEIVED) {
		rp_buf_printf(out, "%" PRId64 " message%s never received by ", finding->number,
		              finding->number == 1 ? " was" : "s were");
		rp_rankset_phrase(out, &finding->awaited, RP_USUAL_RANGES);
		rp_buf_adds(out, op ? ": " : "");
		if (op)
			add_op(out, finding, op);
	} else if (finding->kind == RP_COLLECTIVE_TYPE) {
		add_attr(out, "the datatypes of the members differ: these used ", op, "type");
		rp_buf_adds(out, " in ");
		add_op(out, finding, op);
	} else {
		rp_buf_adds(out, finding->kind == RP_TYPES_DIFFER
		                     ? "the datatypes differ: "
		                     : "the datatypes come in another order: ");
		add_op(out, finding, op);
		rp_buf_adds(out, "; ");
		rp_rankset_phrase(out, &finding->awaited, RP_USUAL_RANGES);
		rp_buf_adds(out, " made ");
		add_op(out, finding, finding->other);
	}
}

static void
describe(struct rp_buf *out, const struct rp_finding *finding)
{
	if (finding->kind <= RP_SKIPPED_COLLECTIVE)
		describe_call(out, finding);
	else if (finding->kind <= RP_OLDER_DIFFERENCE)
		describe_total(out, finding);
	else if (finding->kind <= RP_IS_AT)
		describe_activity(out, finding);
	else if (finding->kind == RP_DIED)
		describe_death(out, finding);
	else if (finding->kind == RP_NOT_SEEN)
		describe_unseen(out, finding->op);
	else
		describe_misuse(out, finding);
}

static int
compare_sentences(const void *a, const void *b)
{
	const struct rp_sentence *x = a, *y = b;
	int order = y->finding->is_culprit - x->finding->is_culprit;

	order = order ? order : rp_rankset_compare(&x->finding->ranks, &y->finding->ranks);
	return order ? order : rp_str_compare(x->what, y->what);
}

struct rp_sentences
rp_describe_findings(const struct rp_table *findings)
{
	size_t n = rp_table_count(findings);
	struct rp_sentences all = {rp_alloc(n, sizeof(*all.v)), n, {0}};
	struct rp_buf what = {0};

	for (size_t i = 0; i < n; i++, what.n = 0) {
		describe(&what, all.v[i].finding = rp_table_at(findings, i));
		all.v[i].what = rp_arena_copy(&all.text, rp_buf_str(&what));
	}
	qsort(all.v, n, sizeof(*all.v), compare_sentences);
	rp_buf_free(&what);
	return all;
}

void
rp_sentences_free(struct rp_sentences *sentences)
{
	free(sentences->v);
	rp_arena_free(&sentences->text);
}
