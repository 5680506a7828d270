/* Parses moments, and turns those that are relative to the trace into times. */
#include "job/moment.h"
#include "base/number.h"
#include "base/workers.h"

#define WHOLE_SHARE (100 * RP_SECOND)

typedef RP_WORKERS(struct rp_trace_times) worker_times;

const char *
rp_set_moment(const struct rp_option *option, const char *text)
{
	struct rp_moment *moment = option->target;
	struct rp_str rest = rp_str(text);
	bool ok;

	moment->kind = rp_str_chop(&rest, "%")   ? RP_AT_SHARE
	               : rp_str_skip(&rest, "+") ? RP_AFTER_START
	                                         : RP_AT_TIME;
	if (moment->kind == RP_AT_SHARE)
		ok = rp_parse_decimal(rest, RP_SECOND, RP_FIXED_POINT, &moment->amount) &&
		     moment->amount <= WHOLE_SHARE;
	else
		ok = rp_parse_duration(rest, 1, &moment->amount);
	if (!ok || (moment->kind != RP_AT_TIME && moment->amount < 0))
		return "a time like 1.5s, +2s from the start, or 0% to 100%";
	moment->has_no_unit = moment->amount && rp_is_digit(text[strlen(text) - 1]);
	return NULL;
}

static void
measure_block(void *context, int worker, struct rp_block *block)
{
	worker_times *workers = context;
	struct rp_trace_times times = workers->v[worker] ? *workers->v[worker] : RP_NO_TRACE_TIMES;
	struct rp_record rec;

	while (rp_next(block, &rec))
		if (rp_kind_is(rec.kind, RP_KIND_EVENT) && rec.timed &&
		    (rec.time < times.of_time.start ||
		     rp_end_of(rec.time, rec.value) > times.of_time.end))
			rp_trace_times_add(&times, &rec, rp_attrs_mean_time(rec.attrs));
	*RP_WORKER(*workers, worker) = times;
}

bool
rp_read_extent(struct rp_reader *in, struct rp_intake *intake, const char *advice,
               struct rp_time_range *extent)
{
	struct rp_trace_times all = RP_NO_TRACE_TIMES;
	worker_times workers = {0};
	bool ok;

	rp_reader_expect_rewind(in);
	ok = rp_read_blocks(in, &(struct rp_pass){.work = measure_block, .context = &workers});
	rp_reader_rewind(in);
	RP_EACH_WORKER (times, workers)
		rp_trace_times_merge(&all, times);
	RP_WORKERS_FREE(workers);
	*extent = rp_trace_extent(&all);
	return ok && (!rp_time_range_is_empty(*extent) ||
	              rp_intake_lacks(intake, "span or sample", advice));
}

int64_t
rp_moment_time(struct rp_moment moment, struct rp_time_range extent)
{
	if (moment.kind == RP_AT_SHARE)
		return (int64_t)(extent.start +
		                 ((rp_sum)extent.end - extent.start) * moment.amount / WHOLE_SHARE);
	return moment.kind == RP_AFTER_START ? rp_end_of(extent.start, moment.amount)
	                                     : moment.amount;
}

static bool
needs_extent(struct rp_moment moment)
{
	return (moment.kind == RP_AFTER_START && moment.amount) ||
	       (moment.kind == RP_AT_SHARE && moment.amount % WHOLE_SHARE);
}

static int64_t
resolve(struct rp_moment moment, struct rp_time_range extent, int64_t if_absent)
{
	if (moment.kind == RP_AT_TIME || needs_extent(moment))
		return rp_moment_time(moment, extent);
	return !moment.kind ? if_absent : moment.amount ? INT64_MAX : INT64_MIN;
}

bool
rp_resolve_moments(struct rp_reader *in, struct rp_intake *intake, struct rp_moment from,
                   struct rp_moment to, struct rp_time_range *range)
{
	struct rp_time_range extent = {0};

	if ((needs_extent(from) || needs_extent(to)) &&
	    !rp_read_extent(in, intake, "+TIME and percentages need a trace", &extent))
		return false;
	*range = (struct rp_time_range){resolve(from, extent, INT64_MIN),
	                                resolve(to, extent, INT64_MAX)};
	return true;
}
