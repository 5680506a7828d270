/* Reads the culprits of a deadlock or a stall, and the chain of waits, from the wait-for graph. */
#include "deadlock/wait_findings.h"
#include "base/hashtable.h"
#include "deadlock/pending_messages.h"

/* With more waits than this, those that differ only in their peer become one finding. */
enum { MOST_WAITS_BY_PEER = 8, MOST_NEAR_MISSES = 100 };

struct reporter {
	struct rp_verdict *verdict;
	const struct rp_waits *waits;
	const struct rp_rank_class *classes;
	size_t count;
	bool lateness_counts;
	bool *is_awaited, *is_culprit;
	struct rp_table *awaited_ranks; /* of the nodes that stand for several classes */
	struct rp_table *added;         /* pairs of a finding and such a node */
};

/* Marks the classes that some wait points to; in a deadlock, a wait that can never end. */
static void
mark_awaited(struct reporter *self)
{
	const struct rp_waits *waits = self->waits;
	bool *seen = rp_alloc(waits->graph.nodes.n, sizeof(*seen));

	for (size_t i = 0; i < waits->all.n; i++) {
		const struct rp_wait *wait = &waits->all.v[i];
		size_t count;
		const uint32_t *classes = rp_awaited_classes(waits, wait, &count);

		if (seen[wait->node] || (waits->has_deadlock && !rp_wait_is_stuck(waits, wait)))
			continue;
		seen[wait->node] = true;
		while (count--)
			self->is_awaited[classes[count]] = true;
	}
	free(seen);
}

/* Whether a class that is not blocked has only itself to blame. */
static bool
is_late_by_itself(const struct reporter *self, const struct rp_rank_class *class)
{
	if (class->liveness == RP_HALTED || !self->lateness_counts)
		return class->liveness == RP_HALTED;
	if (class->has_gaps || !class->is_in_job || rp_class_is_blocked(class) ||
	    (class->liveness != RP_LIVE && class->liveness != RP_NO_DATA))
		return false;
	/* Any call but independent file I/O may itself be waiting for others. */
	return !rp_class_is_in_unfollowed_call(class) || rp_class_freed_request(class) ||
	       rp_str_among(class->current_call->call,
	                    "File_read File_read_at File_write File_write_at File_delete");
}

/* MPI_Finalize waits for all ranks. That holds a job up only once it has come to a standstill. */
static bool
finalize_is_held_up(const struct reporter *self)
{
	bool timed_out = false, has_finalized = false;

	for (size_t i = 0; i < self->count; i++) {
		const struct rp_rank_class *class = &self->classes[i];

		if (class->liveness == RP_MOVING || rp_class_waits(class))
			return false;
		has_finalized |= class->liveness == RP_DONE && class->has_data;
		timed_out |= rp_class_timed_out(class);
		timed_out |= class->liveness == RP_DONE && class->stacks.n;
	}
	return timed_out && has_finalized;
}

static enum rp_verdict_kind
find_culprits(struct reporter *self)
{
	bool deadlock = self->waits->has_deadlock, found = false, for_finalize;

	mark_awaited(self);
	for (size_t i = 0; i < self->count; i++) {
		const struct rp_rank_class *class = &self->classes[i];
		bool cycles = self->waits->graph.nodes.v[i].in_cycle;

		self->verdict->has_cycle |= cycles;
		found |= self->is_culprit[i] =
		    deadlock ? cycles || (self->is_awaited[i] && class->liveness == RP_DONE)
		             : self->is_awaited[i] && is_late_by_itself(self, class);
	}
	if (deadlock || found)
		return deadlock ? RP_DEADLOCK : RP_STALLED;
	for_finalize = finalize_is_held_up(self);
	for (size_t i = 0; i < self->count; i++) {
		const struct rp_rank_class *class = &self->classes[i];

		found |= self->is_culprit[i] =
		    is_late_by_itself(self, class) &&
		    (class->liveness == RP_HALTED || rp_class_is_in_unfollowed_call(class) ||
		     (for_finalize && class->liveness == RP_LIVE));
	}
	return found ? RP_STALLED : RP_NO_FINDING;
}

/* A shared node's ranks are collected once, and added to a finding once. */
static void
add_awaited(struct reporter *self, struct rp_finding *finding, const struct rp_wait *wait)
{
	size_t count;
	const uint32_t *classes = rp_awaited_classes(self->waits, wait, &count);
	struct rp_rankset *ranks;
	bool fresh;

	rp_table_put(self->added, RP_KEY(((uint32_t[]){rp_table_index(finding), wait->node})),
	             &fresh);
	if (!fresh || !count)
		return;
	if (count == 1) {
		rp_rankset_add_set(&finding->awaited, &self->classes[*classes].ranks);
		return;
	}
	ranks = rp_table_put(self->awaited_ranks, RP_KEY(wait->node), &fresh);
	while (fresh && count--)
		rp_rankset_add_set(ranks, &self->classes[classes[count]].ranks);
	rp_rankset_add_set(&finding->awaited, rp_rankset_tidy(ranks));
}

/* Without a stack, the history may know from where a collective was called. */
static const struct rp_location *
location_of(const struct rp_rank_class *class, const struct rp_wait *wait)
{
	enum { MOST_SEARCHED = 1024 };
	const rp_mpi_ops *pasts = &wait->op->comm->pasts;
	const struct rp_location *where = rp_class_location(class, wait->op);

	for (size_t i = 0; !where && wait->number && pasts->n <= MOST_SEARCHED && i < pasts->n; i++)
		if (pasts->v[i]->number == wait->number &&
		    rp_rankset_meets(&pasts->v[i]->ranks, &class->ranks))
			where = pasts->v[i]->where;
	return where;
}

static void
add_wait(struct reporter *self, const struct rp_wait *wait, bool is_culprit)
{
	struct rp_verdict *verdict = self->verdict;
	const struct rp_rank_class *class = &self->classes[wait->class];
	struct rp_finding what = {RP_WAITS_IN_OP,
	                          is_culprit,
	                          self->waits->all.n > MOST_WAITS_BY_PEER,
	                          .op = wait->op,
	                          .where = location_of(class, wait),
	                          .number = wait->op->number};

	add_awaited(self, rp_add_finding(verdict, verdict->waits, what, &class->ranks), wait);
	if (self->waits->graph.nodes.v[wait->node].stuck &&
	    rp_table_count(verdict->near_misses) < MOST_NEAR_MISSES)
		rp_add_near_misses(verdict, class, wait->op);
}

/* Adds the locks that the class holds on the WINDOWS, where others wait for one. */
static void
add_held_locks(struct reporter *self, size_t index, const bool *windows, bool is_culprit)
{
	const struct rp_rank_class *class = &self->classes[index];

	for (size_t i = 0; self->is_awaited[index] && i < class->messages.n; i++) {
		const struct rp_mpi_op *op = class->messages.v[i];

		if (op->kind == RP_HELD_LOCK_OP && windows[rp_table_index(op->comm)])
			rp_add_finding(self->verdict, self->verdict->waits,
			               (struct rp_finding){RP_HOLDS_LOCK, is_culprit, .op = op},
			               &class->ranks);
	}
}

static void
add_findings(struct reporter *self, bool blames)
{
	struct rp_verdict *verdict = self->verdict;
	bool *has_waiter = rp_alloc(rp_table_count(verdict->state->comms), sizeof(bool));

	for (size_t i = 0; i < self->waits->all.n; i++) {
		const struct rp_wait *wait = &self->waits->all.v[i];

		has_waiter[rp_table_index(wait->op->comm)] |= wait->op->kind == RP_LOCK_OP;
		add_wait(self, wait,
		         blames && self->is_culprit[wait->class] &&
		             rp_class_is_blocked(&self->classes[wait->class]));
	}
	for (size_t i = 0; i < self->count; i++) {
		const struct rp_rank_class *class = &self->classes[i];
		bool is_culprit = blames && self->is_culprit[i];

		if ((self->is_culprit[i] && !rp_class_is_blocked(class) &&
		     (blames || class->liveness != RP_NO_DATA)) ||
		    rp_class_is_in_unfollowed_call(class))
			rp_add_activity(verdict, verdict->waits, class, is_culprit);
		add_held_locks(self, i, has_waiter, is_culprit);
		if (is_culprit)
			rp_rankset_add_set(&verdict->culprits, &class->ranks);
	}
	free(has_waiter);
}

void
rp_add_wait_findings(struct rp_verdict *verdict, const struct rp_waits *waits, bool lateness_counts)
{
	size_t count = waits->state->classes.n;
	struct reporter self = {verdict,
	                        waits,
	                        waits->state->classes.v,
	                        count,
	                        lateness_counts,
	                        rp_alloc(count, sizeof(bool)),
	                        rp_alloc(count, sizeof(bool)),
	                        rp_table_create(sizeof(struct rp_rankset)),
	                        rp_table_create(0)};
	enum rp_verdict_kind kind = find_culprits(&self);
	bool blames = verdict->kind == RP_NO_FINDING;

	add_findings(&self, blames);
	if (blames)
		verdict->kind = kind;
	for (size_t i = 0; i < rp_table_count(self.awaited_ranks); i++)
		rp_rankset_free(rp_table_at(self.awaited_ranks, i));
	rp_table_destroy(self.awaited_ranks);
	rp_table_destroy(self.added);
	free(self.is_awaited);
	free(self.is_culprit);
}
