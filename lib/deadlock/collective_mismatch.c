/* Finds members that disagree on the Nth collective of a communicator. */
#include "deadlock/collective_mismatch.h"
#include "base/hashtable.h"

/* What some ranks called as the collective with this number. */
struct entry {
	int64_t number;
	const struct rp_mpi_op *op;
	const struct rp_rankset *ranks;
};

/* Whether all entries of one number give these fields. A coll record gives neither. */
struct known {
	bool root, reduction;
};

typedef RP_ARRAY(struct entry) entries;

static int
compare_calls(const void *a, const void *b, void *context)
{
	const struct rp_mpi_op *x = ((const struct entry *)a)->op,
	                       *y = ((const struct entry *)b)->op;
	const struct known *known = context;
	int order = rp_str_compare(x->call, y->call);

	if (!order && known->root)
		order = RP_COMPARE(x->root, y->root);
	return order || !known->reduction ? order : rp_str_compare(x->reduction, y->reduction);
}

static int
compare_numbers(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct entry *)a)->number, ((const struct entry *)b)->number);
}

/* Where no past record says, a rank that is in a collective is in its last one. */
static void
collect_entries(entries *all, const struct rp_mpi_state *state, const struct rp_comm *comm)
{
	struct rp_rankset with_past = {0};

	all->n = 0;
	for (size_t i = 0; i < comm->pasts.n; i++) {
		*RP_PUSH(*all) = (struct entry){comm->pasts.v[i]->number, comm->pasts.v[i],
		                                &comm->pasts.v[i]->ranks};
		rp_rankset_add_set(&with_past, &comm->pasts.v[i]->ranks);
	}
	rp_rankset_tidy(&with_past);
	for (size_t i = 0; comm->members && i < comm->members->classes.n; i++) {
		const struct rp_rank_class *class = &state->classes.v[comm->members->classes.v[i]];

		for (size_t j = 0; j < class->ops.n; j++) {
			const struct rp_mpi_op *op = class->ops.v[j];

			if (op->kind == RP_COLL_OP && op->comm == comm && op->wait &&
			    !rp_rankset_meets(&class->ranks, &with_past))
				*RP_PUSH(*all) = (struct entry){rp_class_collectives(class, comm),
				                                op, &class->ranks};
		}
	}
	rp_rankset_free(&with_past);
	rp_sort(all->v, all->n, sizeof(*all->v), compare_numbers, NULL);
}

/* Compares the N entries of one number. All but the largest side are culprits; in a tie, all. */
static bool
check_collective(struct rp_verdict *verdict, struct entry *v, size_t n)
{
	struct known known = {true, true};
	const struct entry *majority = NULL;
	int64_t largest = 0;

	for (size_t i = 0; i < n; i++)
		if (v[i].op->kind != RP_PAST_OP)
			known = (struct known){0};
	rp_sort(v, n, sizeof(*v), compare_calls, &known);
	if (compare_calls(&v[0], &v[n - 1], &known) == 0)
		return false;
	for (size_t first = 0, end = 0; first < n; first = end) {
		int64_t size = 0;

		for (; end < n && compare_calls(&v[first], &v[end], &known) == 0; end++)
			size += rp_rankset_count(v[end].ranks);
		majority = size > largest ? &v[first] : size == largest ? NULL : majority;
		largest = RP_MAX(largest, size);
	}
	for (size_t i = 0; i < n; i++) {
		bool is_culprit = !majority || compare_calls(majority, &v[i], &known) != 0;

		rp_add_finding(verdict, verdict->mismatches,
		               (struct rp_finding){RP_MISMATCH_SIDE, is_culprit, .op = v[i].op,
		                                   .number = v[i].number},
		               v[i].ranks);
		if (is_culprit)
			rp_rankset_add_set(&verdict->culprits, v[i].ranks);
	}
	verdict->kind = RP_MISMATCH;
	return true;
}

/* Only a communicator's first disagreement counts: the later ones follow from it. */
void
rp_find_mismatches(struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;
	entries all = {0};

	for (size_t i = 0; i < rp_table_count(state->comms); i++) {
		collect_entries(&all, state, rp_table_at(state->comms, i));
		for (size_t first = 0, end = 0; first < all.n; first = end) {
			while (end < all.n && all.v[end].number == all.v[first].number)
				end++;
			if (check_collective(verdict, all.v + first, end - first))
				break;
		}
	}
	free(all.v);
}
