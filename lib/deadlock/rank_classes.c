/* Sorts ranks into classes of those in the same state, and looks things up in a class. */
#include "deadlock/rank_classes.h"
#include "base/hashtable.h"
#include "base/number.h"

struct sorter {
	struct rp_mpi_state *state;
	rp_mpi_ops ops;
};

static int
compare_messages(const struct rp_mpi_op *x, const struct rp_mpi_op *y, int fields)
{
	if (x->peer != y->peer || fields == 1)
		return RP_COMPARE(x->peer, y->peer);
	if (x->kind != y->kind || fields == 2)
		return RP_COMPARE(x->kind, y->kind);
	if (x->comm != y->comm || fields == 3)
		return RP_COMPARE(rp_table_index(x->comm), rp_table_index(y->comm));
	return RP_COMPARE(x->tag, y->tag);
}

static int
by_message(const void *a, const void *b, void *unused)
{
	const struct rp_mpi_op *x = *(const struct rp_mpi_op *const *)a,
	                       *y = *(const struct rp_mpi_op *const *)b;
	int order = compare_messages(x, y, 4);

	(void)unused;
	return order ? order : RP_COMPARE(x, y);
}

void
rp_sort_messages(rp_mpi_ops *messages)
{
	rp_sort(messages->v, messages->n, sizeof(struct rp_mpi_op *), by_message, NULL);
}

static void
add_to_class(struct rp_rank_class *class, const struct rp_mpi_op *op)
{
	if (op->kind == RP_CURRENT_CALL_OP)
		class->current_call = op;
	else if (op->kind == RP_DEATH_OP)
		class->death = op;
	else if (op->kind == RP_STACK_OP)
		*RP_PUSH(class->stacks) = op;
	else
		*RP_PUSH(class->ops) = op;
	class->waits |= op->wait != RP_NOT_WAITED;
	if (op->kind < RP_MISUSE_OP)
		*RP_PUSH(class->messages) = op;
	if (op->kind == RP_COLL_OP)
		*RP_PUSH(class->collectives) = (struct rp_collective_count){op->comm, op->number};
}

static int
by_comm(const void *a, const void *b)
{
	return RP_COMPARE(rp_table_index(((const struct rp_collective_count *)a)->comm),
	                  rp_table_index(((const struct rp_collective_count *)b)->comm));
}

static void
sum_collectives(struct rp_rank_class *class)
{
	struct rp_collective_count *v = class->collectives.v;
	size_t n = 0;

	if (class->collectives.n)
		qsort(v, class->collectives.n, sizeof(*v), by_comm);
	for (size_t i = 0; i < class->collectives.n; i++)
		if (n && v[n - 1].comm == v[i].comm)
			v[n - 1].count = rp_end_of(v[n - 1].count, v[i].count);
		else
			v[n++] = v[i];
	class->collectives.n = n;
}

static enum rp_liveness
liveness_of(const struct rp_rank_class *class, const bool *has)
{
	if (class->death && !rp_cause_is_outside(rp_attr(class->death->attrs, "cause")))
		return RP_DEAD;
	if (has[RP_RANKS_STOPPED])
		return RP_HALTED;
	if (has[RP_RANKS_FINALIZED] || (has[RP_RANKS_EXITED] && !class->death))
		return RP_DONE;
	return has[RP_RANKS_MOVING]                                 ? RP_MOVING
	       : has[RP_RANKS_WITH_DATA] || has[RP_RANKS_WITH_GAPS] ? RP_LIVE
	                                                            : RP_NO_DATA;
}

/* MEMBERS index the flagged sets, then the operations, then the peer sets. */
static void
add_class(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	const struct sorter *self = context;
	struct rp_rank_class class = {0};
	bool has[RP_RANK_FLAGS] = {0};

	rp_rankset_add_set(&class.ranks, ranks);
	for (size_t i = 0; i < count; i++) {
		size_t index = members[i];

		if (index < RP_RANK_FLAGS) {
			has[index] = true;
		} else if (index - RP_RANK_FLAGS < self->ops.n) {
			add_to_class(&class, self->ops.v[index - RP_RANK_FLAGS]);
		} else {
			struct rp_peer_set *set = rp_table_at(self->state->peer_sets,
			                                      index - RP_RANK_FLAGS - self->ops.n);

			*RP_PUSH(set->classes) = (uint32_t)self->state->classes.n;
		}
	}
	class.liveness = liveness_of(&class, has);
	class.is_in_job = has[RP_RANKS_IN_JOB] || !self->state->status.size;
	class.has_data = has[RP_RANKS_WITH_DATA];
	class.has_gaps = has[RP_RANKS_WITH_GAPS];
	class.was_killed = has[RP_RANKS_KILLED] || class.death;
	class.has_free_thread = has[RP_RANKS_WITH_FREE_THREAD];
	rp_sort_messages(&class.messages);
	sum_collectives(&class);
	*RP_PUSH(self->state->classes) = class;
}

void
rp_find_classes(struct rp_mpi_state *state, struct rp_rankset flagged[RP_RANK_FLAGS],
                rp_mpi_ops ops)
{
	RP_ARRAY(const struct rp_rankset *) sets = {0};

	rp_rankset_add_set(&flagged[RP_RANKS_STOPPED], &state->status.in_state[RP_STOPPED]);
	rp_rankset_add_set(&flagged[RP_RANKS_FINALIZED], &state->status.in_state[RP_FINALIZED]);
	rp_rankset_add_set(&flagged[RP_RANKS_EXITED], &state->status.in_state[RP_EXITED]);
	rp_rankset_add_set(&flagged[RP_RANKS_KILLED], &state->status.in_state[RP_KILLED]);
	if (state->status.size)
		rp_rankset_add(&flagged[RP_RANKS_IN_JOB], 0, (int32_t)(state->status.size - 1));
	for (int i = 0; i < RP_RANK_FLAGS; i++)
		*RP_PUSH(sets) = rp_rankset_tidy(&flagged[i]);
	for (size_t i = 0; i < ops.n; i++)
		*RP_PUSH(sets) = &ops.v[i]->ranks;
	for (size_t i = 0; i < rp_table_count(state->peer_sets); i++)
		*RP_PUSH(sets) = &((struct rp_peer_set *)rp_table_at(state->peer_sets, i))->ranks;
	rp_rankset_classes(sets.v, sets.n, add_class, &(struct sorter){state, ops});
	free(sets.v);
}

/* How many of MESSAGES compare below LIMIT with WANTED. */
static size_t
messages_below(const rp_mpi_ops *messages, const struct rp_mpi_op *wanted, int fields, int limit)
{
	size_t low = 0, high = messages->n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_messages(messages->v[middle], wanted, fields) < limit)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct rp_mpi_op_list
rp_messages_like(const rp_mpi_ops *messages, struct rp_mpi_op wanted, int fields)
{
	size_t first = messages_below(messages, &wanted, fields, 0),
	       n = messages_below(messages, &wanted, fields, 1) - first;

	return (struct rp_mpi_op_list){n ? messages->v + first : NULL, n};
}

int64_t
rp_class_collectives(const struct rp_rank_class *class, const struct rp_comm *comm)
{
	const struct rp_collective_count wanted = {comm, 0}, *found = NULL;

	if (class->collectives.n)
		found = bsearch(&wanted, class->collectives.v, class->collectives.n, sizeof(wanted),
		                by_comm);
	return found ? found->count : 0;
}

const struct rp_mpi_op *
rp_class_stack(const struct rp_rank_class *class, int32_t thread)
{
	for (size_t i = 0; i < class->stacks.n; i++)
		if (class->stacks.v[i]->thread == thread)
			return class->stacks.v[i];
	return NULL;
}
