/* The external sort against qsort, for keys of every spread and any amount of memory. */
#include "sort/extsort.h"
#include "base/alloc.h"
#include "check.h"

struct event {
	uint64_t key;
	uint32_t tie, index;
	char payload[8];
};

static uint64_t
key_of(const void *event, void *unused)
{
	(void)unused;
	return ((const struct event *)event)->key;
}

static int
compare_ties(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct event *)a)->tie, ((const struct event *)b)->tie);
}

static int
compare_events(const void *left, const void *right, void *uses_ties)
{
	const struct event *a = left, *b = right;

	return a->key != b->key                         ? RP_COMPARE(a->key, b->key)
	       : *(bool *)uses_ties && a->tie != b->tie ? RP_COMPARE(a->tie, b->tie)
	                                                : RP_COMPARE(a->index, b->index);
}

static void
check_sort(size_t n, size_t memory, int spread, bool uses_ties)
{
	struct rp_extsort *sorter =
	    rp_extsort_create((struct rp_run_format){sizeof(struct event), key_of,
	                                             .compare = uses_ties ? compare_ties : NULL},
	                      memory);
	struct event *events = rp_alloc(n + 1, sizeof(*events));

	for (uint32_t i = 0; i < n; i++) {
		uint64_t keys[] = {draw(0), draw(5), UINT64_MAX - i, draw(0) >> draw(64),
		                   draw(4) << 40 | draw(4)};

		events[i] = (struct event){keys[spread], (uint32_t)draw(3), i, {[7] = (char)i}};
	}
	if (n / RP_MAX(memory / 64, 1) < 100 && pick(2))
		rp_extsort_use_thread(sorter);
	for (size_t at = 0, count; at < n; at += count)
		rp_extsort_add(sorter, events + at, count = draw(RP_MIN(n - at, 300) + 1));
	rp_sort(events, n, sizeof(*events), compare_events, &uses_ties);
	for (int pass = 0; pass < 3; pass++) { /* The first one stops halfway. */
		rp_extsort_rewind(sorter);
		for (size_t i = 0; i < (pass ? n : n / 2); i++) {
			const struct event *next = rp_extsort_next(sorter);

			CHECK(next && memcmp(next, &events[i], sizeof(*next)) == 0);
		}
		CHECK(!pass || (!rp_extsort_next(sorter) && !rp_extsort_next(sorter)));
	}
	CHECK(rp_extsort_check(sorter, "cannot sort"));
	rp_extsort_destroy(sorter);
	free(events);
}

int
main(void)
{
	for (int round = 0; round < 300; round++) {
		size_t n = draw(round % 23 ? (round % 7 ? 1000 : 4) : 30000);

		check_sort(n, draw(round % 4 ? 20 * n + 1 : 1 << 21), round % 5, pick(2));
	}
	return 0;
}
