/* Rank sets against arrays of flags. */
#include <rankpipe/rankset.h>

#include "check.h"
#include "record/rankset_overlap.h"

enum { RANKS = 9000, SETS = 3 };

struct model {
	struct rp_rankset set;
	int times[RANKS];
};

static struct model models[SETS];

static void
fill(struct model *model, int base)
{
	int span = 1 + pick(RANKS), longest = 1 + pick(4) * pick(20);

	rp_rankset_free(&model->set);
	memset(model->times, 0, sizeof(model->times));
	for (int n = pick(2) ? pick(8) : pick(6000); n > 0; n--) {
		int first = pick(span), last = first + pick(longest);

		last = last < RANKS ? last : RANKS - 1;
		rp_rankset_add(&model->set, base + first, base + last);
		while (first <= last)
			model->times[first++]++;
	}
	rp_rankset_tidy(&model->set);
}

static void
check_model(const struct model *model, int base)
{
	struct rp_rankset parsed = {0};
	struct rp_buf text = {0};
	int count = 0;

	for (int i = 0; i < RANKS; i++) {
		CHECK(rp_rankset_has(&model->set, base + i) == (model->times[i] > 0));
		count += model->times[i] > 0;
	}
	CHECK(rp_rankset_count(&model->set) == count);
	rp_rankset_format(&text, &model->set, 0);
	CHECK(rp_rankset_add_text(&parsed, rp_buf_str(&text)) == (count > 0));
	CHECK(rp_rankset_compare(rp_rankset_tidy(&parsed), &model->set) == 0);
	rp_rankset_free(&parsed);
	rp_buf_free(&text);
}

static void
check_class(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	struct rp_rankset *seen = context;

	for (uint32_t set = 0, member = 0; set < SETS; set++) {
		bool is_member = member < count && members[member] == set;
		struct rp_rankset inside = {0};

		rp_rankset_add_set(&inside, ranks);
		rp_rankset_intersect(&inside, &models[set].set);
		CHECK(rp_rankset_count(&inside) == (is_member ? rp_rankset_count(ranks) : 0));
		rp_rankset_free(&inside);
		member += is_member;
	}
	rp_rankset_add_set(seen, ranks);
}

static void
check_round(int base)
{
	const struct rp_rankset *sets[SETS];
	struct rp_rankset seen = {0}, all = {0};
	bool repeated = false, meet = false;

	for (int i = 0; i < SETS; i++) {
		fill(&models[i], base);
		check_model(&models[i], base);
		sets[i] = &models[i].set;
		rp_rankset_add_set(&all, sets[i]);
	}
	rp_rankset_classes(sets, SETS, check_class, &seen);
	CHECK(rp_rankset_compare(rp_rankset_tidy(&seen), rp_rankset_tidy(&all)) == 0 &&
	      !seen.has_repeated);
	for (int i = 0; i < RANKS; i++) {
		repeated |= models[0].times[i] > 1;
		meet |= models[0].times[i] && models[1].times[i];
		models[0].times[i] *= !models[1].times[i];
		models[2].times[i] *= models[1].times[i];
	}
	CHECK(models[0].set.has_repeated == repeated);
	CHECK(rp_rankset_meets(sets[0], sets[1]) == meet);
	rp_rankset_subtract(&models[0].set, sets[1]);
	rp_rankset_intersect(&models[2].set, sets[1]);
	check_model(&models[0], base);
	check_model(&models[2], base);
	rp_rankset_free(&seen);
	rp_rankset_free(&all);
}

static void
check_overlap(void)
{
	enum { MANY = 21, FEW_RANKS = 300 };
	struct rp_table *table = rp_table_create(sizeof(struct rp_rankset));
	struct rp_rankset *sets[MANY], shared = {0};
	int first[FEW_RANKS], times[FEW_RANKS] = {0};

	for (int i = 0; i < MANY; i++) {
		sets[i] = rp_table_put(table, RP_KEY(i), NULL);
		for (int n = pick(5); n > 0; n--) {
			int start = pick(FEW_RANKS - 20);

			rp_rankset_add(sets[i], start, start + pick(20));
		}
		for (int rank = 0; rank < FEW_RANKS; rank++)
			if (rp_rankset_has(rp_rankset_tidy(sets[i]), rank) && !times[rank]++)
				first[rank] = i;
	}
	rp_rankset_find_shared(table, &shared);
	rp_rankset_keep_first(sets, MANY);
	for (int rank = 0; rank < FEW_RANKS; rank++) {
		CHECK(rp_rankset_has(&shared, rank) == (times[rank] > 1));
		for (int i = 0; i < MANY; i++)
			CHECK(rp_rankset_has(sets[i], rank) == (times[rank] && first[rank] == i));
	}
	for (int i = 0; i < MANY; i++)
		rp_rankset_free(sets[i]);
	rp_rankset_free(&shared);
	rp_table_destroy(table);
}

int
main(void)
{
	static const char *const malformed[] = {"",     "1-", "-1",         "3-2",
	                                        "1,,2", "1,", "2147483648", "1 2"};

	for (size_t i = 0; i < sizeof(malformed) / sizeof(*malformed); i++)
		CHECK(!rp_rankset_add_text(NULL, rp_str(malformed[i])));
	for (int round = 0; round < 100; round++) {
		check_round(round % 2 ? INT32_MAX - RANKS + 1 : 0);
		check_overlap();
	}
	return 0;
}
