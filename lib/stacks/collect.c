/* Finds the stack of each thread, in stack records or at one moment of a trace. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "calltree/function_frames.h"
#include "record/thread_index.h"
#include "stacks/collect.h"

/* The best record so far for where a thread was. */
struct candidate {
	struct rp_buf path;
	int64_t start, end;
	size_t depth;
	bool found, lasts_until_next;
	bool is_counted; /* a sample that may stand among spans */
};

struct thread {
	struct candidate span, sample;
	bool has_later_sample, has_spans;
};

struct search {
	int64_t at;
	int64_t last_snap; /* of the proc records; our stacks must not look older than they */
	struct rp_trace_times times;
	struct rp_thread_index *threads;
};

static void
collect(void *context, int worker, struct rp_block *block)
{
	struct rp_record rec;

	while (rp_next(block, &rec))
		if (rec.kind == RP_STACK || rec.kind == RP_VAR || rec.kind == RP_PROC)
			rp_merged_records_add_record(context, worker, &rec);
}

bool
rp_collect_stacks(struct rp_merged_records *stacks, struct rp_reader *in)
{
	return rp_read_blocks(in, &(struct rp_pass){.work = collect, .context = stacks});
}

static void
choose(struct candidate *candidate, const struct rp_record *rec, size_t depth)
{
	*candidate = (struct candidate){
	    .path = candidate->path,
	    .start = rec->time,
	    .end = rp_time_range_of(rec).end,
	    .depth = depth,
	    .found = true,
	    .lasts_until_next = !rec->valued || !rp_attrs_mean_time(rec->attrs),
	    .is_counted = rec->kind == RP_SAMPLE && rp_attr(rec->attrs, "samples").p};
	candidate->path.n = 0;
	rp_buf_add(&candidate->path, rec->path);
}

/* A span that ends at the chosen moment counts only if no other span is open then. */
static void
consider_span(const struct search *search, struct candidate *best, const struct rp_record *rec)
{
	int64_t end = rp_time_range_of(rec).end;
	size_t depth;

	if (rec->time > search->at || end < search->at)
		return;
	depth = rp_path_depth(rec->path) + (end > search->at ? RP_MAX_DEPTH + 1 : 0);
	if (!best->found || depth > best->depth ||
	    (depth == best->depth && rec->time >= best->start))
		choose(best, rec, depth);
}

static void
consider(struct search *search, const struct rp_record *rec)
{
	struct thread *thread = rp_table_at(rp_thread_index_table(search->threads),
	                                    rp_thread_index_of(search->threads, rec));

	thread->has_spans |= rec->kind == RP_SPAN;
	if (rec->kind == RP_SPAN)
		consider_span(search, &thread->span, rec);
	else if (rec->time > search->at)
		thread->has_later_sample = true;
	else if (!thread->sample.found || rec->time >= thread->sample.start)
		choose(&thread->sample, rec, 0);
}

static void
scan(struct search *search, struct rp_reader *in, struct rp_merged_records *stacks)
{
	struct rp_record rec;

	while (rp_read(in, &rec))
		if (rec.kind == RP_PROC) {
			int64_t snap = 0;

			if (rp_merged_records_add_record(stacks, 0, &rec) &&
			    rp_attr_number(&rec, "snap", INT32_MAX, &snap))
				search->last_snap = RP_MAX(search->last_snap, snap);
		} else if (rp_kind_is(rec.kind, RP_KIND_EVENT) && rp_record_check(&rec)) {
			rp_trace_times_add(&search->times, &rec, rp_attrs_mean_time(rec.attrs));
			consider(search, &rec);
		}
}

/* Counted samples leave gaps: small ones by chance, and those for the time in MPI calls. */
static bool
sample_holds(const struct search *search, const struct thread *thread, bool at_end)
{
	const struct candidate *sample = &thread->sample;
	bool is_near = (rp_sum)search->at - sample->end < (rp_sum)sample->end - sample->start;

	return sample->found && (sample->start == search->at || sample->end > search->at ||
	                         (sample->end == search->at && at_end) ||
	                         (thread->has_later_sample &&
	                          (sample->lasts_until_next ||
	                           (sample->is_counted && (thread->has_spans || is_near)))));
}

static struct rp_str
path_at_moment(const struct search *search, const struct thread *thread)
{
	bool at_end = search->at == rp_trace_extent(&search->times).end;
	bool in_span = thread->span.found && (thread->span.end > search->at || at_end);
	struct rp_str span = in_span ? rp_buf_str(&thread->span.path) : RP_STR("");
	struct rp_str sample = rp_buf_str(&thread->sample.path);

	if (!sample_holds(search, thread, at_end))
		return span;
	if (thread->sample.is_counted && thread->has_spans)
		return rp_path_of_sample_in_span(sample, span);
	return in_span ? span : sample;
}

static void
add_stacks(struct rp_merged_records *stacks, const struct search *search)
{
	const struct rp_table *threads = rp_thread_index_table(search->threads);

	for (size_t i = 0; i < rp_table_count(threads); i++) {
		struct thread *thread = rp_table_at(threads, i);
		struct rp_id id = rp_thread_id(thread);

		rp_merged_records_add(
		    stacks, 0, &id,
		    (struct rp_statement){.kind = RP_STACK,
		                          .snap = (int32_t)search->last_snap,
		                          .path = path_at_moment(search, thread)});
		rp_buf_free(&thread->span.path);
		rp_buf_free(&thread->sample.path);
	}
}

bool
rp_collect_moment(struct rp_merged_records *stacks, struct rp_reader *in, struct rp_intake *intake,
                  struct rp_moment moment)
{
	struct search search = {.times = RP_NO_TRACE_TIMES};
	struct rp_time_range extent = {0}, all;

	if (moment.kind != RP_AT_TIME && !rp_read_extent(in, intake, "--at needs a trace", &extent))
		return false;
	search.at = rp_moment_time(moment, extent);
	search.threads = rp_thread_index_create(sizeof(struct thread));
	scan(&search, in, stacks);
	add_stacks(stacks, &search);
	rp_thread_index_destroy(search.threads);
	extent = rp_trace_extent(&search.times);
	all = rp_time_range_union(extent, search.times.of_other_metrics);
	if (intake->failed)
		return false;
	if (rp_time_range_is_empty(extent))
		return rp_intake_lacks(intake, "span or sample", "--at needs a trace");
	if (search.at < all.start || search.at > all.end)
		return rp_error(
		    "the moment %" PRId64 "ns is outside the trace, which runs from %" PRId64
		    "ns to %" PRId64 "ns; +TIME counts from its start%s",
		    search.at, extent.start, extent.end,
		    moment.has_no_unit ? ", and a number without a unit is nanoseconds" : "");
	return true;
}
