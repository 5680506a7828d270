/* Groups a communicator's members by their recent collectives. */
#include "deadlock/collective_history.h"

struct grouping {
	rp_histories *histories;
	const struct rp_comm *comm;
};

static int
by_number(const void *a, const void *b)
{
	return RP_COMPARE((*(const struct rp_mpi_op *const *)a)->number,
	                  (*(const struct rp_mpi_op *const *)b)->number);
}

static void
add_history(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	const struct grouping *self = context;
	struct rp_history history = {0};
	rp_mpi_ops *calls = &history.calls;

	rp_rankset_add_set(&history.ranks, ranks);
	for (size_t i = 0; i < count; i++)
		*RP_PUSH(*calls) = self->comm->pasts.v[members[i]];
	if (count)
		qsort(calls->v, count, sizeof(struct rp_mpi_op *), by_number);
	calls->n = 0;
	for (size_t i = 0; i < count; i++)
		if (!calls->n || calls->v[calls->n - 1]->number != calls->v[i]->number)
			calls->v[calls->n++] = calls->v[i];
	*RP_PUSH(*self->histories) = history;
}

void
rp_histories_of(rp_histories *histories, const struct rp_comm *comm)
{
	const struct rp_rankset **sets = rp_alloc(comm->pasts.n, sizeof(struct rp_rankset *));

	for (size_t i = 0; i < comm->pasts.n; i++)
		sets[i] = &comm->pasts.v[i]->ranks;
	rp_rankset_classes(sets, comm->pasts.n, add_history, &(struct grouping){histories, comm});
	free(sets);
}

void
rp_histories_free(rp_histories *histories)
{
	for (size_t i = 0; i < histories->n; i++) {
		rp_rankset_free(&histories->v[i].ranks);
		free(histories->v[i].calls.v);
	}
	free(histories->v);
}

const struct rp_mpi_op *
rp_history_at(const struct rp_history *history, int64_t number)
{
	const struct rp_mpi_op wanted = {.number = number}, *key = &wanted;
	const struct rp_mpi_op **found = bsearch(&key, history->calls.v, history->calls.n,
	                                         sizeof(struct rp_mpi_op *), by_number);

	return found ? *found : NULL;
}

bool
rp_is_same_step(const struct rp_mpi_op *a, const struct rp_mpi_op *b)
{
	return rp_str_equal(a->call, b->call) &&
	       (a->where && b->where ? a->where == b->where : rp_str_equal(a->site, b->site));
}
