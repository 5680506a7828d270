/* Runs the analyses of a job, chooses the verdict among their findings, and owns those. */
#include "deadlock/verdict.h"
#include "base/clock.h"
#include "base/hashtable.h"
#include "deadlock/collective_mismatch.h"
#include "deadlock/deaths.h"
#include "deadlock/misuse.h"
#include "deadlock/stacks_alone.h"
#include "deadlock/wait_findings.h"

enum { TABLES = 7 };

static struct rp_table **
table_at(struct rp_verdict *verdict, int index)
{
	return (struct rp_table * *[TABLES]){
	    &verdict->deaths, &verdict->mismatches, &verdict->waits, &verdict->near_misses,
	    &verdict->misuse, &verdict->unseen,     &verdict->places}[index];
}

/* If there is no verdict yet and FINDINGS have culprits, KIND becomes it. If not, they have none.
 */
static void
propose(struct rp_verdict *verdict, enum rp_verdict_kind kind, struct rp_table *findings,
        bool counts)
{
	counts &= verdict->kind == RP_NO_FINDING;
	for (size_t i = 0; i < rp_table_count(findings); i++) {
		struct rp_finding *finding = rp_table_at(findings, i);

		if (!(finding->is_culprit &= counts))
			continue;
		verdict->kind = kind;
		rp_rankset_add_set(&verdict->culprits, &finding->ranks);
		rp_rankset_add_set(&verdict->culprits, &finding->awaited);
	}
}

static int64_t
quiet_before_end(const struct rp_verdict *verdict)
{
	const struct rp_state_records *input = &verdict->state->input;

	if (!verdict->signal.n || !input->last_active || !input->first_from_outside.is_known)
		return -1;
	return RP_MAX(0, input->first_from_outside.time - input->last_active);
}

/* A healthy job that reaches its time limit always has some ranks that wait for others. */
static bool
was_cut_short(const struct rp_verdict *verdict)
{
	return verdict->quiet_for >= 0 && verdict->quiet_for < RP_SECOND;
}

/* The most specific reason not to say that all is well. */
static enum rp_doubt
find_doubt(const struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;
	bool moves = false, is_blocked = false, timed_out = false, ended = false, has_gaps = false;

	for (size_t i = 0; i < state->classes.n; i++) {
		const struct rp_rank_class *class = &state->classes.v[i];

		moves |= class->liveness == RP_MOVING;
		is_blocked |= class->liveness == RP_LIVE && !class->has_gaps &&
		              (class->current_call || (class->waits && class->was_killed));
		has_gaps |= class->has_gaps && class->liveness != RP_DONE;
		timed_out |= rp_class_timed_out(class);
		ended |= class->was_killed ||
		         (class->has_data &&
		          rp_rankset_meets(&class->ranks, &state->status.in_state[RP_EXITED]));
	}
	if (verdict->rests_on_stacks)
		return RP_DOUBT_ONLY_STACKS;
	if (state->has_unseen || has_gaps)
		return RP_DOUBT_UNSEEN;
	if (was_cut_short(verdict))
		return RP_DOUBT_CUT_SHORT;
	if (is_blocked && (!moves || timed_out))
		return RP_DOUBT_BLOCKED;
	if (timed_out || ended)
		return timed_out ? RP_DOUBT_TIMED_OUT : RP_DOUBT_ENDED;
	return verdict->without_data.n ? RP_DOUBT_MISSING : RP_NO_DOUBT;
}

static void
add_place(struct rp_verdict *verdict, const struct rp_rank_class *class)
{
	const struct rp_rankset *stopped = &verdict->state->status.in_state[RP_STOPPED];
	struct rp_finding what = {rp_rankset_meets(&class->ranks, stopped) ? RP_WAS_STOPPED
	                                                                   : RP_IS_AT,
	                          .op = class->current_call};

	for (size_t i = 0; i < class->stacks.n; i++) {
		what.op = class->stacks.v[i];
		if (!rp_is_library_thread(what.op))
			rp_add_finding(verdict, verdict->places, what, &class->ranks);
	}
	if (class->stacks.n)
		return;
	if (what.op && class->liveness != RP_DONE)
		rp_add_finding(verdict, verdict->places, what, &class->ranks);
	else if (class->liveness != RP_NO_DATA && !class->waits &&
	         (class->has_data || class->liveness == RP_DONE) && !class->has_gaps)
		rp_add_activity(verdict, verdict->places, class, false);
}

static void
add_unseen(struct rp_verdict *verdict)
{
	for (size_t i = 0; i < verdict->state->ops.n; i++) {
		const struct rp_mpi_op *op = &verdict->state->ops.v[i];

		if (op->kind == RP_UNSEEN_OP)
			rp_add_finding(verdict, verdict->unseen,
			               (struct rp_finding){RP_NOT_SEEN, .op = op}, &op->ranks);
	}
}

static void
describe_ranks(struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;
	bool timed_out = false;

	for (size_t i = 0; i < state->classes.n; i++) {
		const struct rp_rank_class *class = &state->classes.v[i];

		timed_out |= rp_class_timed_out(class);
		if (class->liveness == RP_NO_DATA && class->is_in_job &&
		    (state->has_mpi_state || (!class->stacks.n && !class->death)))
			rp_rankset_add_set(&verdict->without_data, &class->ranks);
		if (class->liveness != RP_DEAD)
			add_place(verdict, class);
		if (class->death && !verdict->signal.n &&
		    rp_str_is(rp_attr(class->death->attrs, "cause"), "terminated"))
			verdict->signal = rp_attr(class->death->attrs, "signal");
	}
	if (timed_out) /* The launcher's signal was its answer to that. */
		verdict->signal.n = 0;
	verdict->quiet_for = quiet_before_end(verdict);
	add_unseen(verdict);
}

/* Whether a rank hangs or died in a call that was given a freed request, or in cleaning up. */
static bool
may_suffer_from_misuse(const struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;

	if (verdict->fault && rp_str_among(verdict->fault->where->call, "Finalize Win_free"))
		return true;
	for (size_t i = 0; i < state->classes.n; i++)
		if (rp_class_freed_request(&state->classes.v[i]))
			return true;
	return false;
}

static bool
is_in_init(const struct rp_rank_class *class)
{
	const struct rp_mpi_op *stack = rp_class_stack(class, 0);

	return (stack && rp_str_among(stack->where->call, "Init Init_thread")) ||
	       (class->death && rp_str_among(class->death->call, "Init Init_thread"));
}

/* MPI_Init waits for all ranks, so it hangs or fails if one of them has exited without it. */
static void
blame_exits_before_init(struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;

	for (size_t i = 0; i < state->classes.n; i++)
		verdict->is_starting |= !state->has_mpi_state && is_in_init(&state->classes.v[i]);
	for (size_t i = 0; verdict->is_starting && i < state->classes.n; i++) {
		const struct rp_rank_class *class = &state->classes.v[i];

		if (class->liveness == RP_DONE && !class->has_gaps &&
		    rp_rankset_meets(&class->ranks, &state->status.in_state[RP_EXITED]))
			rp_add_finding(
			    verdict, verdict->waits,
			    (struct rp_finding){RP_EXITED_BEFORE_INIT, .is_culprit = true},
			    &class->ranks);
	}
	propose(verdict, RP_DEADLOCK, verdict->waits, true);
}

/* A cause outranks what follows from it: a death or a mismatch, then a deadlock, then a stall. */
static void
judge(struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;
	struct rp_waits waits;
	bool crashed;

	rp_waits_find(&waits, state);
	rp_find_first_death(verdict);
	rp_find_mismatches(verdict, &waits);
	rp_find_misuse(verdict);
	if (state->is_strict && may_suffer_from_misuse(verdict))
		propose(verdict, RP_MISUSE, verdict->misuse, true);
	blame_exits_before_init(verdict);
	crashed = verdict->first_death && verdict->kind == RP_NO_FINDING &&
	          !(rp_table_count(verdict->mismatches) && rp_may_have_died_of_mismatch(verdict));
	rp_add_deaths(verdict, crashed);
	propose(verdict, RP_CRASH, verdict->deaths, true);
	propose(verdict, RP_MISMATCH, verdict->mismatches, true);
	verdict->is_stuck =
	    (verdict->is_stuck || waits.has_deadlock) && !rp_pollers_may_release_all(state);
	verdict->rests_on_stacks =
	    !state->has_mpi_state && state->has_stacks && !verdict->culprits.n;
	if (verdict->rests_on_stacks)
		rp_judge_stacks(verdict);
	else if (state->has_mpi_state)
		rp_add_wait_findings(verdict, &waits, !was_cut_short(verdict));
	if (verdict->kind != RP_MISUSE)
		propose(verdict, RP_MISUSE, verdict->misuse, state->is_strict);
	rp_waits_free(&waits);
}

void
rp_judge(struct rp_verdict *verdict, const struct rp_mpi_state *state)
{
	*verdict = (struct rp_verdict){.state = state};
	for (int i = 0; i < TABLES; i++)
		*table_at(verdict, i) = rp_table_create(sizeof(struct rp_finding));
	describe_ranks(verdict);
	judge(verdict);
	rp_rankset_tidy(&verdict->culprits);
	rp_rankset_tidy(&verdict->without_data);
	if (!verdict->culprits.n && (verdict->doubt = find_doubt(verdict)))
		verdict->kind =
		    verdict->doubt == RP_DOUBT_BLOCKED || verdict->doubt == RP_DOUBT_TIMED_OUT
		        ? RP_STALLED
		        : RP_UNKNOWN_CAUSE;
	for (int i = 0; i < TABLES; i++)
		for (size_t j = 0; j < rp_table_count(*table_at(verdict, i)); j++) {
			struct rp_finding *finding = rp_table_at(*table_at(verdict, i), j);

			rp_rankset_tidy(&finding->ranks);
			rp_rankset_tidy(&finding->awaited);
		}
	if (verdict->rests_on_stacks && !verdict->culprits.n && !verdict->ranks_move)
		verdict->odd_place = rp_find_odd_place(verdict->places);
}

void
rp_verdict_free(struct rp_verdict *verdict)
{
	for (int i = 0; i < TABLES; i++) {
		struct rp_table *findings = *table_at(verdict, i);

		for (size_t j = 0; j < rp_table_count(findings); j++) {
			struct rp_finding *finding = rp_table_at(findings, j);

			rp_rankset_free(&finding->ranks);
			rp_rankset_free(&finding->awaited);
		}
		rp_table_destroy(findings);
	}
	rp_buf_free(&verdict->key);
	rp_rankset_free(&verdict->culprits);
	rp_rankset_free(&verdict->without_data);
}
