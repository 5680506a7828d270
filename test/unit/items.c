/* The sort's inner loop against qsort, on times of every spread. */
#include "base/alloc.h"
#include "check.h"
#include "sort/item_sort.h"

/* An item's size holds its place in the input. */
static int
compare(const void *a, const void *b, void *by)
{
	const struct rp_item *x = a, *y = b;
	int times = rp_when_compare_times(x->when, y->when), ids = RP_COMPARE(x->id, y->id);
	int keys[] = {*(enum rp_sort_by *)by == RP_BY_ID ? ids : times, times, ids,
	              RP_COMPARE(x->when.shortness, y->when.shortness)};

	for (size_t i = 0; i < RP_COUNT(keys); i++)
		if (keys[i])
			return keys[i];
	return RP_COMPARE(x->size, y->size);
}

static uint64_t
time_of(int spread, size_t i)
{
	switch (spread) {
	case 0:
		return draw(0);
	case 1:
		return draw(3);
	case 2:
		return 10 * i + draw(50);
	case 3:
		return UINT64_MAX - i;
	default:
		return draw(0) >> draw(64);
	}
}

int
main(void)
{
	for (int round = 0; round < 200; round++) {
		size_t n = draw(round % 11 ? 600 : 60000);
		uint32_t ids = 1 + (uint32_t)draw(pick(2) ? 3 : 300);
		enum rp_sort_by by = pick(2) ? RP_BY_ID : RP_BY_TIME;
		struct rp_item *items = rp_alloc(3 * n, sizeof(*items)), *expected = items + 2 * n,
		               *got;

		for (size_t i = 0; i < n; i++) {
			struct rp_when when = {time_of(round % 5, i), 1 + draw(3)};

			items[i] = expected[i] = (struct rp_item){
			    pick(50) ? when : (struct rp_when){0}, NULL, (uint32_t)i,
			    (uint32_t)(round % 3 ? draw(ids) : i * ids / n)};
		}
		rp_sort(expected, n, sizeof(*expected), compare, &by);
		got = rp_items_sort(items, items + n, n, ids, by, 1 + pick(3));
		for (size_t i = 0; i < n; i++)
			CHECK(got[i].size == expected[i].size);
		free(items);
	}
	return 0;
}
