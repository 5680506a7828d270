/* Tells the rank that died first from those that died of it. */
#include "deadlock/deaths.h"

/* The stack of the thread that died, or NULL. */
static const struct rp_mpi_op *
fault_of(const struct rp_rank_class *class)
{
	for (size_t i = 0; i < class->stacks.n; i++)
		if (rp_op_has_flag(class->stacks.v[i], "fault"))
			return class->stacks.v[i];
	return NULL;
}

/* Without times, a signal is more likely the cause of an MPI error or an exit than its result. */
static int
rank_as_cause(const struct rp_mpi_op *death)
{
	struct rp_str cause = rp_attr(death->attrs, "cause");

	if (rp_str_among(rp_attr(death->attrs, "signal"), "SIGKILL SIGTERM"))
		return rp_op_has_flag(death, "oom") ? 4 : 1;
	return rp_str_among(cause, "signal exception") ? 4 : rp_str_is(cause, "exit") ? 2 : 3;
}

static const struct rp_rank_class *
first_class(const struct rp_mpi_state *state)
{
	const struct rp_first_death *own = &state->input.first_own;
	const struct rp_rank_class *first = NULL;

	for (size_t i = 0; i < state->classes.n; i++) {
		const struct rp_rank_class *class = &state->classes.v[i];

		if (class->liveness != RP_DEAD)
			continue;
		if (own->is_known && rp_rankset_has(&class->ranks, own->rank))
			return class;
		if (!first || rank_as_cause(class->death) > rank_as_cause(first->death))
			first = class;
	}
	return first;
}

void
rp_find_first_death(struct rp_verdict *verdict)
{
	const struct rp_first_death *own = &verdict->state->input.first_own;
	const struct rp_rank_class *first = first_class(verdict->state);

	/* Ranks that are being ended may fail on the way, as when their peers are gone. */
	if (!first || (own->is_known && !rp_began_with_crash(&verdict->state->input)))
		return;
	verdict->first_death = first->death;
	verdict->first_dead = own->is_known && rp_rankset_has(&first->ranks, own->rank)
	                          ? own->rank
	                          : first->ranks.v[0].first;
	verdict->fault = fault_of(first);
}

bool
rp_may_have_died_of_mismatch(const struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;
	struct rp_str attrs = verdict->first_death->attrs;

	/* A count that is too small for the message is no bad argument by itself. */
	if (rp_str_is(rp_attr(attrs, "cause"), "error"))
		return !rp_attr(attrs, "argument").n ||
		       rp_str_find(rp_attr(attrs, "error"), "truncated");
	for (size_t i = 0; i < state->ops.n; i++) {
		const struct rp_mpi_op *op = &state->ops.v[i];

		if ((op->kind == RP_COLL_OP || op->kind == RP_NONBLOCKING_COLL_OP) && op->wait &&
		    rp_rankset_has(&op->ranks, verdict->first_dead))
			return true;
	}
	return false;
}

static bool
have_equal_attr(const struct rp_mpi_op *a, const struct rp_mpi_op *b, const char *key)
{
	return rp_str_equal(rp_attr(a->attrs, key), rp_attr(b->attrs, key));
}

/*
 * Whether the class died in the same way and place as the first rank. Launchers send SIGKILL to the
 * survivors, so with that only the first counts, where times tell which it was.
 */
static bool
died_like_first(const struct rp_verdict *verdict, const struct rp_rank_class *class)
{
	const struct rp_mpi_op *first = verdict->first_death, *death = class->death,
	                       *fault = fault_of(class);

	return have_equal_attr(first, death, "cause") && have_equal_attr(first, death, "signal") &&
	       have_equal_attr(first, death, "status") && have_equal_attr(first, death, "error") &&
	       have_equal_attr(first, death, "oom") &&
	       (fault && verdict->fault ? fault->where == verdict->fault->where
	                                : rp_str_equal(first->site, death->site));
}

static bool
may_be_launchers_doing(const struct rp_verdict *verdict)
{
	return verdict->state->input.first_own.is_known && rank_as_cause(verdict->first_death) == 1;
}

void
rp_add_deaths(struct rp_verdict *verdict, bool blames)
{
	const struct rp_mpi_state *state = verdict->state;
	struct rp_rankset first = {
	    .v = &(struct rp_interval){verdict->first_dead, verdict->first_dead}, .n = 1};

	for (size_t i = 0; i < state->classes.n; i++) {
		const struct rp_rank_class *class = &state->classes.v[i];
		const struct rp_mpi_op *fault = fault_of(class);
		struct rp_finding what = {RP_DIED, .op = class->death, .number = class->has_data};
		struct rp_rankset ranks = {0};

		if (class->liveness != RP_DEAD)
			continue;
		what.where = fault ? fault->where : NULL;
		what.is_culprit = blames && died_like_first(verdict, class);
		rp_rankset_add_set(&ranks, &class->ranks);
		if (what.is_culprit && may_be_launchers_doing(verdict)) {
			if (rp_rankset_meets(&ranks, &first))
				rp_add_finding(verdict, verdict->deaths, what, &first);
			rp_rankset_subtract(&ranks, &first);
			what.is_culprit = false;
		}
		if (ranks.n)
			rp_add_finding(verdict, verdict->deaths, what, &ranks);
		rp_rankset_free(&ranks);
	}
}
