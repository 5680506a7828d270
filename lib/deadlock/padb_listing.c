/* Lists which members of a communicator are in, or past, which call of a collective. */
#include "deadlock/padb_listing.h"

static int
compare_rows(const void *a, const void *b, void *unused)
{
	const struct rp_listing_row *x = a, *y = b;
	int order = rp_str_compare(x->call, y->call);

	(void)unused;
	return order                    ? order
	       : x->active != y->active ? RP_COMPARE(y->active, x->active)
	                                : RP_COMPARE(y->count, x->count);
}

/* Adds a row for the members that are not in OTHERS, which this frees. */
static void
add_rest(rp_listing *rows, const struct rp_comm *comm, struct rp_str call,
         struct rp_rankset *others)
{
	struct rp_listing_row row = {.call = call};

	if (comm->members)
		rp_rankset_add_set(&row.ranks, &comm->members->ranks);
	rp_rankset_subtract(&row.ranks, rp_rankset_tidy(others));
	rp_rankset_free(others);
	if (row.ranks.n)
		*RP_PUSH(*rows) = row;
	else
		rp_rankset_free(&row.ranks);
}

void
rp_list_collectives(rp_listing *rows, const struct rp_comm *comm)
{
	struct rp_listing_row *all = rp_alloc(comm->colls.n, sizeof(*all));
	struct rp_rankset inside = {0}, callers = {0};
	size_t n = comm->colls.n;

	for (size_t i = 0; i < n; i++)
		all[i] = (struct rp_listing_row){comm->colls.v[i]->ranks, comm->colls.v[i]->call,
		                                 comm->colls.v[i]->number, comm->colls.v[i]->wait};
	rp_sort(all, n, sizeof(*all), compare_rows, NULL);
	for (size_t i = 0, first = 0; i < n; i++) {
		first = rp_str_equal(all[i].call, all[first].call) ? first : i;
		if (!all[first].active)
			continue;
		if (i == first || compare_rows(&all[i - 1], &all[i], NULL) != 0)
			*RP_PUSH(*rows) =
			    (struct rp_listing_row){{0}, all[i].call, all[i].count, all[i].active};
		rp_rankset_add_set(&rows->v[rows->n - 1].ranks, &all[i].ranks);
		rp_rankset_add_set(&callers, &all[i].ranks);
		if (all[i].active)
			rp_rankset_add_set(&inside, &all[i].ranks);
		if (i + 1 == n || !rp_str_equal(all[i + 1].call, all[i].call))
			add_rest(rows, comm, all[i].call, &callers);
	}
	if (inside.n)
		add_rest(rows, comm, RP_STR(""), &inside);
	for (size_t i = 0; i < rows->n; i++)
		rp_rankset_tidy(&rows->v[i].ranks);
	free(all);
}

void
rp_listing_free(rp_listing *rows)
{
	while (rows->n)
		rp_rankset_free(&rows->v[--rows->n].ranks);
	free(rows->v);
}
