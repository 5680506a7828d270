/* Members that disagree on the Nth collective of a communicator. */
#include <inttypes.h>

#include "base/hashtable.h"
#include "deadlock/verdict.h"

/* That some ranks' collective with this number was the one of this fact. */
struct claim {
	int64_t number;
	const struct rp_mpi_op *fact;
	const struct rp_rankset *ranks;
};

/* What all claims of one number tell. A coll record names neither root nor operation. */
struct known {
	bool root, op;
};

typedef RP_ARRAY(struct claim) claims;

static int
compare_calls(const void *a, const void *b, void *context)
{
	const struct rp_mpi_op *x = ((const struct claim *)a)->fact,
	                       *y = ((const struct claim *)b)->fact;
	const struct known *known = context;
	int order = rp_str_compare(x->call, y->call);

	if (!order && known->root)
		order = RP_COMPARE(x->root, y->root);
	return order || !known->op ? order : rp_str_compare(x->op, y->op);
}

static int
compare_numbers(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct claim *)a)->number, ((const struct claim *)b)->number);
}

/* Where no past record says, a rank that is in a collective is in its last one. */
static void
collect_claims(claims *all, const struct rp_mpi_state *state, const struct rp_comm *comm)
{
	struct rp_rankset with_past = {0};

	all->n = 0;
	for (size_t i = 0; i < comm->pasts.n; i++) {
		*RP_PUSH(*all) = (struct claim){comm->pasts.v[i]->number, comm->pasts.v[i],
		                                &comm->pasts.v[i]->ranks};
		rp_rankset_add_set(&with_past, &comm->pasts.v[i]->ranks);
	}
	rp_rankset_tidy(&with_past);
	for (size_t i = 0; comm->members && i < comm->members->classes.n; i++) {
		const struct rp_rank_class *class = &state->classes.v[comm->members->classes.v[i]];

		for (size_t j = 0; j < class->facts.n; j++) {
			const struct rp_mpi_op *fact = class->facts.v[j];

			if (fact->kind == RP_HAS_CALLED && fact->comm == comm && fact->wait &&
			    !rp_rankset_meets(&class->ranks, &with_past))
				*RP_PUSH(*all) = (struct claim){rp_class_collectives(class, comm),
				                                fact, &class->ranks};
		}
	}
	rp_rankset_free(&with_past);
	rp_sort(all->v, all->n, sizeof(*all->v), compare_numbers, NULL);
}

static void
note_side(struct rp_verdict *verdict, const struct claim *claim, bool is_culprit)
{
	struct rp_buf words = {0};

	rp_buf_printf(&words, "collective %" PRId64 " is ", claim->number);
	rp_show(&words, claim->fact->call);
	if (claim->fact->root != RP_ANY)
		rp_buf_printf(&words, " with root %" PRId64, claim->fact->root);
	if (claim->fact->op.n) {
		rp_buf_adds(&words, " by ");
		rp_show(&words, claim->fact->op);
	}
	rp_show_where(&words, claim->fact);
	rp_note_finding(verdict->mismatches, &words, claim->ranks, is_culprit);
	if (is_culprit)
		rp_rankset_add_set(&verdict->culprits, claim->ranks);
	rp_buf_free(&words);
}

/* Judges the N claims of one number. Where no side is the largest, none is cleared. */
static bool
judge_number(struct rp_verdict *verdict, struct claim *v, size_t n)
{
	struct known known = {true, true};
	const struct claim *majority = NULL;
	int64_t largest = 0;

	for (size_t i = 0; i < n; i++)
		if (v[i].fact->kind != RP_DID_CALL)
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
	for (size_t i = 0; i < n; i++)
		note_side(verdict, &v[i], !majority || compare_calls(majority, &v[i], &known) != 0);
	verdict->kind = RP_MISMATCH;
	return true;
}

/* Only a communicator's first disagreement counts: the later ones follow from it. */
void
rp_find_mismatches(struct rp_verdict *verdict, const struct rp_mpi_state *state)
{
	claims all = {0};

	for (size_t i = 0; i < rp_table_count(state->comms); i++) {
		collect_claims(&all, state, rp_table_at(state->comms, i));
		for (size_t first = 0, end = 0; first < all.n; first = end) {
			while (end < all.n && all.v[end].number == all.v[first].number)
				end++;
			if (judge_number(verdict, all.v + first, end - first))
				break;
		}
	}
	free(all.v);
}
