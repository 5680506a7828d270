#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "stacks/collect.h"

#define WHOLE_SHARE (100 * RP_SECOND)

/* The best record so far for where a thread was. */
struct sighting {
	struct rp_buf path;
	int64_t start, end;
	size_t depth;
	bool found, lasts_until_next;
};

struct thread {
	struct sighting span, sample;
	bool has_later_sample;
};

struct search {
	int64_t at, first, last;
	struct rp_table *threads;
	struct rp_buf key;
};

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
		ok = rp_parse_scaled(rest, RP_SECOND, &moment->amount) &&
		     moment->amount <= WHOLE_SHARE;
	else
		ok = rp_parse_duration(rest, 1, &moment->amount);
	if (!ok || (moment->kind != RP_AT_TIME && moment->amount < 0))
		return "a time like 1.5s, +2s from the start, or 0% to 100%";
	return NULL;
}

static void
collect(void *context, int worker, struct rp_block *block)
{
	struct rp_record rec;

	while (rp_next(block, &rec))
		if (rec.kind == RP_STACK || rec.kind == RP_VAR || rec.kind == RP_PROC)
			rp_merged_records_add_record(context, worker, &rec);
}

bool
rp_collect_stacks(struct rp_merged_records *groups, struct rp_reader *in)
{
	return rp_read_blocks(in, &(struct rp_pass){.work = collect, .context = groups});
}

static bool
has_length(const struct rp_record *rec)
{
	struct rp_str metric = rp_attr(rec->attrs, "metric");

	return rec->valued && (!metric.p || rp_str_is(metric, "time"));
}

static int64_t
end_of(const struct rp_record *rec)
{
	return rp_end_of(rec->time, has_length(rec) ? rec->value : 0);
}

static void
sight(struct sighting *sighting, const struct rp_record *rec, size_t depth)
{
	*sighting = (struct sighting){sighting->path, rec->time, end_of(rec),
	                              depth,          true,      !has_length(rec)};
	sighting->path.n = 0;
	rp_buf_add(&sighting->path, rec->path);
}

static struct thread *
thread_of(struct search *search, const struct rp_record *rec)
{
	if (!*rec->memo) {
		struct rp_id identity = rp_id_identity(rec->id);

		search->key.n = 0;
		rp_id_format(&search->key, &identity);
		*rec->memo = (size_t)rp_table_index(
		                 rp_table_put(search->threads, rp_buf_str(&search->key), NULL)) +
		             1;
	}
	return rp_table_at(search->threads, *rec->memo - 1);
}

/* Spans hold up to their end, and at the very end of the trace also there. */
static void
consider_span(const struct search *search, struct sighting *best, const struct rp_record *rec)
{
	int64_t end = end_of(rec);
	size_t depth;

	if (rec->time > search->at || end < search->at)
		return;
	depth = rp_path_depth(rec->path) + (end > search->at ? RP_MAX_DEPTH + 1 : 0);
	if (!best->found || depth > best->depth ||
	    (depth == best->depth && rec->time >= best->start))
		sight(best, rec, depth);
}

static void
consider(struct search *search, const struct rp_record *rec)
{
	struct thread *thread = thread_of(search, rec);

	if (rec->kind == RP_SPAN)
		consider_span(search, &thread->span, rec);
	else if (rec->time > search->at)
		thread->has_later_sample = true;
	else if (!thread->sample.found || rec->time >= thread->sample.start)
		sight(&thread->sample, rec, 0);
}

/* With GROUPS this is the search itself; without, it only finds the ends of the trace. */
static void
scan(struct search *search, struct rp_reader *in, struct rp_merged_records *groups)
{
	struct rp_record rec;

	while (rp_read(in, &rec)) {
		if (rec.kind != RP_SPAN && rec.kind != RP_SAMPLE && rec.kind != RP_PROC)
			continue;
		if (!rp_record_check(&rec))
			continue;
		if (rec.kind == RP_PROC) {
			if (groups)
				rp_merged_records_add_record(groups, 0, &rec);
			continue;
		}
		search->first = RP_MIN(search->first, rec.time);
		search->last = RP_MAX(search->last, end_of(&rec));
		if (groups)
			consider(search, &rec);
	}
}

static struct rp_str
whereabouts(const struct search *search, const struct thread *thread)
{
	const struct sighting *span = &thread->span, *sample = &thread->sample;
	bool at_end = search->at == search->last;

	if (span->found && (span->end > search->at || at_end))
		return rp_buf_str(&span->path);
	if (sample->found && (sample->start == search->at || sample->end > search->at ||
	                      (sample->end == search->at && at_end) ||
	                      (sample->lasts_until_next && thread->has_later_sample)))
		return rp_buf_str(&sample->path);
	return RP_STR("");
}

static int64_t
resolve(const struct search *search, struct rp_moment moment)
{
	if (moment.kind == RP_AFTER_START)
		return rp_end_of(search->first, moment.amount);
	return (int64_t)(search->first +
	                 ((rp_sum)search->last - search->first) * moment.amount / WHOLE_SHARE);
}

bool
rp_collect_moment(struct rp_merged_records *groups, struct rp_reader *in, struct rp_intake *intake,
                  struct rp_moment moment)
{
	struct search search = {
	    moment.amount, INT64_MAX, INT64_MIN, rp_table_create(sizeof(struct thread)), {0}};

	if (moment.kind != RP_AT_TIME) {
		rp_reader_expect_rewind(in);
		scan(&search, in, NULL);
		search.at = resolve(&search, moment);
		rp_reader_rewind(in);
	}
	scan(&search, in, groups);
	for (size_t i = 0; i < rp_table_count(search.threads); i++) {
		struct thread *thread = rp_table_at(search.threads, i);
		struct rp_id id;

		rp_id_parse(&id, rp_table_key(thread));
		rp_merged_records_add(
		    groups, 0, &id,
		    (struct rp_statement){.kind = RP_STACK, .path = whereabouts(&search, thread)});
		rp_buf_free(&thread->span.path);
		rp_buf_free(&thread->sample.path);
	}
	rp_table_destroy(search.threads);
	rp_buf_free(&search.key);
	if (intake->failed)
		return false;
	if (search.first > search.last)
		return rp_intake_lacks(intake, "span or sample", "--at needs a trace");
	if (search.at < search.first || search.at > search.last)
		return rp_error("the moment %" PRId64
		                "ns is outside the trace, which runs from %" PRId64 "ns to %" PRId64
		                "ns; +TIME counts from its start",
		                search.at, search.first, search.last);
	return true;
}
