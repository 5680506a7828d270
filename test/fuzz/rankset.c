/* Two rank sets, parted by a space, survive being written and obey the laws of sets. */
#include <rankpipe/rankset.h>

#include "fuzz.h"

static bool
parse(struct rp_rankset *set, struct rp_str text)
{
	struct rp_rankset again = {0};
	struct rp_buf written = {0};
	bool ok = rp_rankset_add_text(set, text);

	CHECK(ok == rp_rankset_add_text(NULL, text));
	CHECK(rp_rankset_text_lowest(text) == (ok ? rp_rankset_tidy(set)->v[0].first : -1));
	if (!ok)
		return false;
	rp_rankset_format(&written, set, 0);
	CHECK(rp_rankset_add_text(&again, rp_buf_str(&written)));
	CHECK(rp_rankset_compare(set, rp_rankset_tidy(&again)) == 0);
	rp_rankset_free(&again);
	rp_buf_free(&written);
	return true;
}

static void
count_class(void *total, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	(void)members;
	*(int64_t *)total += rp_rankset_count(ranks) * (int64_t)count;
}

int
LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	struct rp_str text = {data, size};
	struct rp_rankset a = {0}, b = {0}, both = {0};

	if (parse(&a, rp_str_cut(&text, ' ')) && parse(&b, text)) {
		int64_t count = rp_rankset_count(&a), total = 0;

		rp_rankset_classes((const struct rp_rankset *[]){&a, &b}, 2, count_class, &total);
		CHECK(total == count + rp_rankset_count(&b));
		rp_rankset_add_set(&both, &a);
		rp_rankset_intersect(rp_rankset_tidy(&both), &b);
		CHECK(rp_rankset_meets(&a, &b) == (both.n > 0));
		rp_rankset_subtract(&a, &b);
		CHECK(rp_rankset_count(&a) + rp_rankset_count(&both) == count);
		CHECK(!rp_rankset_meets(&a, &b));
	}
	rp_rankset_free(&a);
	rp_rankset_free(&b);
	rp_rankset_free(&both);
	return 0;
}
