#include "job/moment.h"
#include "base/alloc.h"
#include "base/number.h"
#include "base/parallel.h"

#define WHOLE (100 * RP_SECOND)

struct extent {
	int64_t first, last;
};

static void
measure_block(void *context, int worker, struct rp_block *block)
{
	struct extent *extents = context, extent = extents[worker];
	struct rp_record rec;

	while (rp_next(block, &rec)) {
		if (rec.kind > RP_SAMPLE || !rec.timed)
			continue;
		extent.first = RP_MIN(extent.first, rec.time);
		if (rp_end_of(rec.time, rec.value) > extent.last)
			extent.last =
			    RP_MAX(extent.last, rp_end_of(rec.time, rp_record_duration(&rec)));
	}
	extents[worker] = extent;
}

static bool
measure(struct rp_reader *in, struct rp_intake *intake, struct extent *whole)
{
	struct extent extents[RP_MAX_THREADS];

	*whole = (struct extent){INT64_MAX, INT64_MIN};
	for (int i = 0; i < RP_MAX_THREADS; i++)
		extents[i] = *whole;
	rp_reader_expect_rewind(in);
	if (!rp_read_blocks(in, &(struct rp_pass){.work = measure_block, .context = extents}))
		return false;
	rp_reader_rewind(in);
	for (int i = 0; i < RP_MAX_THREADS; i++)
		*whole = (struct extent){RP_MIN(whole->first, extents[i].first),
		                         RP_MAX(whole->last, extents[i].last)};
	return whole->first <= whole->last ||
	       rp_intake_lacks(intake, "span or sample", "+TIME and percentages need a trace");
}

static bool
needs_extent(struct rp_moment moment)
{
	return (moment.kind == RP_AFTER_START && moment.amount) ||
	       (moment.kind == RP_AT_SHARE && moment.amount % WHOLE);
}

static int64_t
resolve(struct rp_moment moment, struct extent extent, int64_t if_absent)
{
	if (moment.kind == RP_NO_MOMENT || moment.kind == RP_AT_TIME)
		return moment.kind ? moment.amount : if_absent;
	if (!needs_extent(moment))
		return moment.amount ? INT64_MAX : INT64_MIN;
	if (moment.kind == RP_AFTER_START)
		return rp_end_of(extent.first, moment.amount);
	return (int64_t)(extent.first +
	                 ((rp_sum)extent.last - extent.first) * moment.amount / WHOLE);
}

bool
rp_resolve_window(struct rp_reader *in, struct rp_intake *intake, struct rp_moment from,
                  struct rp_moment to, int64_t *start, int64_t *end)
{
	struct extent extent = {0};

	if ((needs_extent(from) || needs_extent(to)) && !measure(in, intake, &extent))
		return false;
	*start = resolve(from, extent, INT64_MIN);
	*end = resolve(to, extent, INT64_MAX);
	return true;
}
