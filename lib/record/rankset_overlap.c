/* Finds the ranks that are in several sets, without listing which sets those are. */
#include "record/rankset_overlap.h"
#include "base/alloc.h"

/*
 * One growing union would be tidied again for each set. So the earlier sets are kept as unions of
 * 1, 2, 4... sets, which join like the digits of a binary counter.
 */
void
rp_rankset_keep_first(struct rp_rankset *const *sets, size_t count)
{
	struct rp_rankset earlier[64] = {0};

	for (size_t i = 0; i < count; i++) {
		struct rp_rankset joined = {0};
		size_t digit;

		rp_rankset_tidy(sets[i]);
		for (digit = 0; i >> digit; digit++)
			rp_rankset_subtract(sets[i], &earlier[digit]);
		rp_rankset_add_set(&joined, sets[i]);
		for (digit = 0; i >> digit & 1; digit++)
			rp_rankset_take(&joined, &earlier[digit]);
		earlier[digit] = *rp_rankset_tidy(&joined);
	}
	for (size_t digit = 0; count >> digit; digit++)
		rp_rankset_free(&earlier[digit]);
}

static int
by_first_rank(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct rp_interval *)a)->first,
	                  ((const struct rp_interval *)b)->first);
}

void
rp_rankset_find_shared(const struct rp_table *table, struct rp_rankset *shared)
{
	RP_ARRAY(struct rp_interval) all = {0};
	int32_t reached = -1;

	for (size_t i = 0; i < rp_table_count(table); i++) {
		const struct rp_rankset *set = rp_rankset_tidy(rp_table_at(table, i));

		for (uint32_t j = 0; j < set->n; j++)
			*RP_PUSH(all) = set->v[j];
	}
	rp_sort(all.v, all.n, sizeof(*all.v), by_first_rank, NULL);
	for (size_t i = 0; i < all.n; i++) {
		if (all.v[i].first <= reached)
			rp_rankset_add(shared, all.v[i].first, RP_MIN(all.v[i].last, reached));
		reached = RP_MAX(reached, all.v[i].last);
	}
	rp_rankset_tidy(shared);
	free(all.v);
}
