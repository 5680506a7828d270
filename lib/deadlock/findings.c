/* Merges the ranks that do the same thing into one finding. */
#include "deadlock/findings.h"
#include "base/hashtable.h"

static void
add_key_text(struct rp_buf *key, struct rp_str text)
{
	rp_buf_add(key, text);
	rp_buf_addc(key, '\t'); /* which no field of a record holds */
}

/* The attrs of the operation that a finding of this kind shows. */
static struct rp_str
shown_attrs(enum rp_finding_kind kind)
{
	switch (kind) {
	case RP_WAITS_IN_OP:
	case RP_HOLDS_LOCK:
		return RP_STR("exclusive polled");
	case RP_MISMATCH_SIDE:
	case RP_EXTRA_COLLECTIVE:
	case RP_SURPLUS_COLLECTIVE:
	case RP_OUT_OF_STEP:
	case RP_SKIPPED_COLLECTIVE:
		return RP_STR("root op");
	case RP_SIZE_SIDE:
		return RP_STR("root op size");
	case RP_OLDER_DIFFERENCE:
		return RP_STR("sizes");
	case RP_COMPUTES:
	case RP_COMPUTES_IN_THREAD:
	case RP_COMPUTED_UNTIL_KILLED:
	case RP_IS_AT:
		return RP_STR("doing file syscall holder_thread");
	case RP_DIED:
		return RP_STR("cause signal oom status error argument");
	case RP_NOT_SEEN:
		return RP_STR("unseen dropped");
	default:
		return RP_STR("what type");
	}
}

/* Adds the fields of OP that tell findings apart. */
static void
add_key_op(struct rp_buf *key, const struct rp_finding *what, const struct rp_mpi_op *op)
{
	int64_t numbers[3] = {op->kind, what->number, op->peer};
	struct rp_str attrs = op->attrs, name, value, shown = shown_attrs(what->kind);

	/* Inside MPI, it is chance whether a thread runs or sleeps. */
	if (op->kind == RP_STACK_OP && op->where->call.n)
		attrs.n = 0;
	while (rp_attr_next(&attrs, &name, &value))
		if (rp_str_among(name, shown.p))
			add_key_text(key, rp_str_between(name.p, value.p + value.n));
	if (what->kind >= RP_MISMATCH_SIDE && what->kind <= RP_SKIPPED_COLLECTIVE)
		numbers[0] = 0;
	if (op->kind == RP_STACK_OP)
		numbers[2] = op->thread;
	if (rp_op_is_point_to_point(op)) {
		numbers[1] = op->tag;
		numbers[2] = what->ignores_peer && op->peer != RP_ANY ? 0 : op->peer;
	} else if (what->kind != RP_NOT_SEEN) {
		add_key_text(key, op->call);
	}
	rp_buf_add(key, RP_KEY(numbers));
	add_key_text(key, op->comm ? rp_buf_str(&op->comm->label) : RP_STR(""));
	add_key_text(key, what->kind == RP_NOT_SEEN ? RP_STR("") : op->site);
}

static void
make_key(struct rp_buf *key, const struct rp_finding *what)
{
	const struct rp_location *where = what->where;

	key->n = 0;
	rp_buf_addc(key, (char)(2 * what->kind + what->is_culprit));
	if (what->op)
		add_key_op(key, what, what->op);
	if (what->other) {
		add_key_op(key, what, what->other);
		rp_rankset_format(key, &what->other->ranks, RP_USUAL_RANGES);
	}
	if (where && (what->kind >= RP_COMPUTES || rp_is_behind_library(where))) {
		add_key_text(key, where->user.name);
		add_key_text(key, where->user.place);
		add_key_text(key, where->entry);
		add_key_text(key, where->call);
	}
}

struct rp_finding *
rp_add_finding(struct rp_verdict *verdict, struct rp_table *table, struct rp_finding what,
               const struct rp_rankset *ranks)
{
	struct rp_finding *finding;
	bool fresh;

	if (!what.where && what.op && what.op->kind != RP_MEMBER_OP)
		what.where = what.op->where;
	make_key(&verdict->key, &what);
	finding = rp_table_put(table, rp_buf_str(&verdict->key), &fresh);
	if (fresh) {
		*finding = what;
	} else if (what.op) {
		finding->peers_differ |= what.op->peer != finding->op->peer;
		finding->calls_differ |= !rp_str_equal(what.op->call, finding->op->call);
	}
	rp_rankset_add_set(&finding->ranks, ranks);
	return finding;
}

const struct rp_location *
rp_class_location(const struct rp_rank_class *class, const struct rp_mpi_op *op)
{
	for (size_t i = 0; i < class->stacks.n; i++) {
		const struct rp_mpi_op *stack = class->stacks.v[i];

		if (op->kind == RP_CURRENT_CALL_OP
		        ? rp_str_equal(stack->where->call, op->call)
		        : stack->thread == op->thread && stack->where->call.n)
			return stack->where;
	}
	return NULL;
}

const struct rp_mpi_op *
rp_class_freed_request(const struct rp_rank_class *class)
{
	for (size_t i = 0; class->current_call && i < class->ops.n; i++) {
		const struct rp_mpi_op *op = class->ops.v[i];

		if (rp_str_is(rp_attr(op->attrs, "what"), "freed_request") &&
		    rp_str_equal(op->site, class->current_call->site))
			return op;
	}
	return NULL;
}

static enum rp_finding_kind
activity_of(const struct rp_mpi_state *state, const struct rp_rank_class *class)
{
	if (class->liveness == RP_HALTED)
		return RP_WAS_STOPPED;
	if (class->liveness == RP_NO_DATA && !class->stacks.n)
		return RP_GAVE_NO_DATA;
	if (class->liveness == RP_DONE)
		return rp_rankset_meets(&class->ranks, &state->status.in_state[RP_FINALIZED])
		           ? RP_ENTERED_FINALIZE
		           : RP_HAS_EXITED;
	if (class->has_free_thread)
		return RP_COMPUTES_IN_THREAD;
	return class->was_killed ? RP_COMPUTED_UNTIL_KILLED : RP_COMPUTES;
}

/* Whether STACK belongs to a finding of this KIND. */
static bool
shows_activity(const struct rp_mpi_op *stack, enum rp_finding_kind kind)
{
	if (kind == RP_ENTERED_FINALIZE)
		return rp_str_is(stack->where->call, "Finalize") && stack->where->user.name.n;
	if (kind == RP_WAS_STOPPED)
		return !stack->thread;
	return kind <= RP_COMPUTED_UNTIL_KILLED && !stack->where->call.n &&
	       !rp_is_library_thread(stack);
}

void
rp_add_activity(struct rp_verdict *verdict, struct rp_table *table,
                const struct rp_rank_class *class, bool is_culprit)
{
	struct rp_finding what = {activity_of(verdict->state, class), .is_culprit = is_culprit};

	if (rp_class_is_in_unfollowed_call(class)) {
		what.kind = rp_class_freed_request(class) ? RP_WAITS_FOR_FREED_REQUEST
		                                          : RP_IN_UNFOLLOWED_CALL;
		what.where = rp_class_location(class, what.op = class->current_call);
		rp_add_finding(verdict, table, what, &class->ranks);
		return;
	}
	for (size_t i = 0; i < class->stacks.n; i++)
		if (shows_activity(class->stacks.v[i], what.kind)) {
			what.op = class->stacks.v[i];
			rp_add_finding(verdict, table, what, &class->ranks);
		}
	if (!what.op)
		rp_add_finding(verdict, table, what, &class->ranks);
}
