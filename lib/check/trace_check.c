/* Checks a stream. Workers parse and count; what depends on earlier records is done in commits. */
#include "check/trace_check.h"
#include "base/workers.h"
#include "check/rank_coverage.h"
#include "check/span_overlap.h"
#include "io/fastpath.h"
#include "job/message_ends.h"
#include "record/attrs.h"
#include "record/thread_index.h"
#include "sort/key.h"

/* A span, sample or prof. */
struct event {
	struct rp_time_range when;
	uint32_t thread, line_in_block, depth;
	uint8_t kind;
	bool is_time, open;
	bool is_counted; /* a sample with its count, which may stand among spans */
};

/* A sort key that borrows nothing from the reader. Its text is empty until there is one. */
struct kept_key {
	struct rp_id id;
	struct rp_buf text;
	struct rp_when when;
};

struct worker {
	RP_ARRAY(struct event) events;
	rp_message_ends message_ends;
	struct kept_key first, last; /* of the block */
	bool by_id, by_time;

	struct rp_trace_times traced;
	struct rp_time_range timed; /* of the records that are no spans or samples */
	struct rp_table *kinds, *metrics;
	uint64_t of_time;
};

struct thread {
	struct rp_overlaps seen;
	int64_t latest[2];      /* start; counted samples come in an order of their own */
	uint16_t kinds, faults; /* bits */
};

struct checker {
	struct rp_trace_check *check;
	struct rp_rank_coverage *coverage;
	struct rp_thread_index *numbers;
	RP_WORKERS(struct worker) workers;

	/* For commits only. */
	RP_ARRAY(struct thread) threads;
	struct rp_matcher *matcher;
	struct kept_key last;
};

static void
keep_key(struct kept_key *kept, struct rp_key key)
{
	kept->when = key.when;
	if (rp_str_equal(rp_buf_str(&kept->text), key.id_text))
		return;
	kept->text.n = 0;
	rp_buf_add(&kept->text, key.id_text);
	kept->id = *key.id;
	if (kept->id.ranks.n)
		rp_id_parse(&kept->id, rp_buf_str(&kept->text));
}

static struct rp_key
key_of(const struct kept_key *kept)
{
	return (struct rp_key){&kept->id, rp_buf_str(&kept->text), kept->when};
}

static void
check_order(const struct kept_key *last, struct rp_key key, bool *by_id, bool *by_time)
{
	struct rp_key before = key_of(last);

	if (!last->text.n)
		return;
	*by_id = *by_id && rp_key_compare(&before, &key, RP_BY_ID) <= 0;
	*by_time = *by_time && rp_key_compare(&before, &key, RP_BY_TIME) <= 0;
}

static void
watch_order(struct worker *worker, const struct rp_record *rec)
{
	struct rp_key key = rp_key_of(rec);

	if (!worker->first.text.n)
		keep_key(&worker->first, key);
	check_order(&worker->last, key, &worker->by_id, &worker->by_time);
	keep_key(&worker->last, key);
}

static void
count(struct rp_table *table, struct rp_str key, uint64_t more)
{
	*(uint64_t *)rp_table_put(table, key, NULL) += more;
}

/* Notes the metric of a cost, and whether it is open. */
static void
read_attrs(struct worker *worker, struct rp_str text, struct event *event)
{
	struct rp_attrs attrs;

	rp_attrs_decode(&attrs, text);
	event->open = rp_attrs_are_open(&attrs);
	event->is_time = rp_attrs_are_time(&attrs);
	event->is_counted = event->kind == RP_SAMPLE && attrs.samples.p;
	if (!event->is_time)
		count(worker->metrics, attrs.metric, 1);
}

/* Counts the bytes equal to C in a COLUMN of a record. */
static inline size_t
count_in(struct rp_str column, char c)
{
	for (size_t count = 0;; column = rp_str_from(column, RP_STR64_SIZE)) {
		struct rp_str64 piece = rp_str64_of(rp_str_head(column, RP_STR64_SIZE));

		count += rp_str64_count(&piece, c);
		if (column.n <= RP_STR64_SIZE)
			return count;
	}
}

/* Without a branch on whether there are attrs, which the processor predicts badly. */
static inline bool
has_only_bytes(struct rp_str attrs)
{
	bool has_bytes = memcmp(attrs.p, "bytes=", strlen("bytes=")) == 0;

	return ((size_t)!has_bytes * attrs.n + count_in(attrs, ' ')) == 0;
}

static RP_ALWAYS_INLINE struct event
event_of(const struct rp_record *rec)
{
	return (struct event){.when = {rec->time, rp_end_of(rec->time, rec->value)},
	                      .thread = (uint32_t)*rec->memo - 1,
	                      .line_in_block = rec->line_in_block,
	                      .kind = (uint8_t)rec->kind,
	                      .is_time = true};
}

static RP_ALWAYS_INLINE void
add_event(struct worker *worker, const struct rp_record *rec, struct event event)
{
	worker->of_time += event.is_time;
	if (!event.is_time)
		event.when.end = event.when.start;
	if (rp_kind_is(rec->kind, RP_KIND_EVENT))
		rp_trace_times_add(&worker->traced, rec, event.is_time);
	if (rec->kind == RP_SPAN)
		event.depth = (uint32_t)count_in(rec->column[RP_COLUMN_PATH], ';') + 1;
	if (rp_kind_is(rec->kind, RP_KIND_THREAD_COST))
		*RP_PUSH(worker->events) = event;
}

static void
take_cost(struct worker *worker, const struct rp_record *rec)
{
	struct event event = event_of(rec);

	if (!has_only_bytes(rec->attrs)) {
		if (!rp_message_ends_of(rec, 0, &worker->message_ends))
			return;
		read_attrs(worker, rec->attrs, &event);
	}
	add_event(worker, rec, event);
}

static __attribute__((noinline)) void
take_fast_spans(struct worker *worker, struct rp_block *block)
{
	struct rp_record rec;

	while (rp_fastpath_peek(block, &rec) && rec.kind == RP_SPAN && *rec.memo &&
	       has_only_bytes(rec.attrs)) {
		add_event(worker, &rec, event_of(&rec));
		rp_fastpath_take(block, &rec);
	}
}

static inline void
take_record(struct checker *self, struct worker *worker, const struct rp_record *rec)
{
	if ((rec->kind != RP_SPAN || !rec->timed || !rec->valued) && !rp_record_check(rec))
		return;
	if (!*rec->memo) {
		rp_rank_coverage_add_id(self->coverage, rec->id);
		rp_thread_index_of(self->numbers, rec);
	}
	if (worker->by_id || worker->by_time)
		watch_order(worker, rec);
	if (rp_kind_is(rec->kind, RP_KIND_COST | RP_KIND_REDUCED)) {
		take_cost(worker, rec);
		return;
	}
	if (rec->kind == RP_PROC)
		rp_rank_coverage_add_proc(self->coverage, rec);
	else if (rec->kind == RP_UNKNOWN)
		count(worker->kinds, rec->column[RP_COLUMN_KIND], 1);
	if (rec->timed)
		worker->timed = rp_time_range_union(worker->timed, rp_time_range_of(rec));
}

static void
check_block(void *context, int index, struct rp_block *block)
{
	struct checker *self = context;
	struct worker *worker = RP_WORKER(self->workers, index);
	struct rp_record rec;

	if (!worker->kinds) {
		*worker = (struct worker){.by_id = true,
		                          .by_time = true,
		                          .traced = RP_NO_TRACE_TIMES,
		                          .timed = RP_EMPTY_TIME_RANGE,
		                          .kinds = rp_table_create(sizeof(uint64_t)),
		                          .metrics = rp_table_create(sizeof(uint64_t))};
	}
	worker->events.n = worker->first.text.n = worker->last.text.n = 0;
	while (rp_next(block, &rec)) {
		take_record(self, worker, &rec);
		if (rec.kind == RP_SPAN && !worker->by_id && !worker->by_time)
			take_fast_spans(worker, block);
	}
}

static void
add_fault(struct checker *self, enum rp_fault_kind kind, const struct event *event,
          struct rp_block *block)
{
	struct rp_fault *fault = &self->check->faults[kind];
	struct thread *thread = &self->threads.v[event->thread];

	if (!fault->count++)
		fault->first = rp_block_place(block, event->line_in_block);
	if (!(thread->faults & 1 << kind)) {
		struct rp_id id = rp_thread_id(rp_thread_index_at(self->numbers, event->thread));

		rp_id_add_ranks(&id, &fault->ranks);
	}
	thread->faults |= 1 << kind;
}

/*
 * Notes the kind of EVENT. Returns whether that kind is new to the thread, and measures the same
 * time as a kind seen before.
 */
static inline bool
is_second_kind(struct thread *thread, const struct event *event)
{
	enum { PROF = 1 << RP_PROF, COUNTED = 1 << 15 };
	int kind = event->is_counted ? COUNTED : 1 << event->kind, before = thread->kinds;

	thread->kinds |= kind;
	return !(before & kind) && before & (kind == COUNTED ? PROF : kind == PROF ? ~0 : ~COUNTED);
}

static inline void
take_event(struct checker *self, const struct event *event, struct rp_block *block)
{
	struct thread *thread;

	while (self->threads.n <= event->thread)
		*RP_PUSH(self->threads) = (struct thread){.latest = {INT64_MIN, INT64_MIN}};
	thread = &self->threads.v[event->thread];
	if (event->is_time && is_second_kind(thread, event))
		add_fault(self, RP_TWO_KINDS, event, block);
	if (event->open)
		add_fault(self, RP_OPEN_SPANS, event, block);
	if (event->kind == RP_PROF)
		return;
	if ((event->kind == RP_SPAN ? event->when.end : event->when.start) <
	    thread->latest[event->is_counted])
		add_fault(self, RP_DISORDER, event, block);
	thread->latest[event->is_counted] =
	    RP_MAX(thread->latest[event->is_counted], event->when.start);
	if (event->kind == RP_SPAN && rp_overlaps_see(&thread->seen, event->when, event->depth))
		add_fault(self, RP_OVERLAP, event, block);
}

static bool
commit_block(void *context, int index, struct rp_block *block)
{
	struct checker *self = context;
	struct worker *worker = RP_WORKER(self->workers, index);
	struct rp_trace_check *check = self->check;

	for (size_t i = 0; i < worker->events.n; i++)
		take_event(self, &worker->events.v[i], block);
	if (worker->first.text.n) {
		check_order(&self->last, key_of(&worker->first), &check->by_id, &check->by_time);
		keep_key(&self->last, key_of(&worker->last));
	}
	worker->by_id = check->by_id &= worker->by_id;
	worker->by_time = check->by_time &= worker->by_time;
	return rp_matcher_add(self->matcher, &worker->message_ends);
}

static void
check_causality(struct rp_fault *fault, int64_t cause, const struct rp_message_end *effect)
{
	if (effect->end >= cause)
		return;
	fault->count++;
	fault->worst =
	    (int64_t)RP_MAX(fault->worst, RP_MIN((rp_sum)cause - effect->end, INT64_MAX));
	rp_rankset_add(&fault->ranks, effect->rank, effect->rank);
}

static void
check_message(void *context, const struct rp_message_end *send,
              const struct rp_message_end *receive)
{
	struct rp_trace_check *check = context;

	++*(!send ? &check->lone_receives : !receive ? &check->lone_sends : &check->messages);
	if (send && receive)
		check_causality(&check->faults[RP_EARLY_RECEIVES], send->start, receive);
}

static void
check_collective(void *context, const struct rp_message_end *calls, size_t count)
{
	struct rp_trace_check *check = context;
	int64_t latest = INT64_MIN;

	check->collectives += count > 1;
	for (size_t i = 0; i < count; i++)
		if (calls[i].is_source)
			latest = RP_MAX(latest, calls[i].start);
	for (size_t i = 0; i < count; i++)
		if (calls[i].is_sink)
			check_causality(&check->faults[RP_EARLY_LEAVES], latest, &calls[i]);
}

static void
move_counts(struct rp_table *sums, struct rp_table *counts)
{
	for (size_t i = 0; i < rp_table_count(counts); i++)
		count(sums, rp_table_key(rp_table_at(counts, i)),
		      *(uint64_t *)rp_table_at(counts, i));
	rp_table_destroy(counts);
}

static void
finish_workers(struct checker *self)
{
	struct rp_trace_check *check = self->check;
	struct rp_trace_times traced = RP_NO_TRACE_TIMES;
	struct rp_time_range timed = RP_EMPTY_TIME_RANGE;

	RP_EACH_WORKER (worker, self->workers) {
		rp_trace_times_merge(&traced, &worker->traced);
		timed = rp_time_range_union(timed, worker->timed);
		move_counts(check->kinds, worker->kinds);
		move_counts(check->metrics, worker->metrics);
		if (worker->of_time)
			count(check->metrics, RP_STR("time"), worker->of_time);
		rp_buf_free(&worker->first.text);
		rp_buf_free(&worker->last.text);
		free(worker->events.v);
		free(worker->message_ends.v);
	}
	RP_WORKERS_FREE(self->workers);
	if (!rp_time_range_is_empty(rp_trace_extent(&traced)))
		timed = rp_trace_extent(&traced);
	check->timed = !rp_time_range_is_empty(timed);
	check->first = timed.start;
	check->last = timed.end;
}

static void
finish(struct checker *self, const struct rp_intake *intake)
{
	struct rp_trace_check *check = self->check;

	finish_workers(self);
	for (int kind = 0; kind < RP_KINDS; kind++) {
		check->records += intake->seen[kind];
		if (intake->seen[kind] && kind != RP_UNKNOWN)
			count(check->kinds, rp_str(rp_kind_names[kind]), intake->seen[kind]);
	}
	check->faults[RP_TRUNCATED].count = intake->incomplete;
	check->faults[RP_TWO_COPIES].count = intake->repeated;
	rp_rank_coverage_finish(self->coverage, !intake->seen[RP_DIFF]);
	for (int kind = 0; kind < RP_FAULT_KINDS; kind++)
		rp_rankset_tidy(&check->faults[kind].ranks);
	for (size_t i = 0; i < self->threads.n; i++)
		free(self->threads.v[i].seen.levels);
	free(self->threads.v);
	rp_buf_free(&self->last.text);
	rp_matcher_destroy(self->matcher);
	rp_thread_index_destroy(self->numbers);
}

struct rp_trace_check *
rp_trace_check_read(struct rp_reader *in, const struct rp_intake *intake)
{
	struct rp_trace_check *check = rp_alloc(1, sizeof(*check));
	struct checker self = {.check = check,
	                       .coverage = rp_rank_coverage_create(check),
	                       .numbers = rp_thread_index_create(1),
	                       .matcher = rp_matcher_create(RP_USUAL_MATCHER_MEMORY)};
	bool ok;

	*check = (struct rp_trace_check){.kinds = rp_table_create(sizeof(uint64_t)),
	                                 .metrics = rp_table_create(sizeof(uint64_t)),
	                                 .hosts = rp_table_create(sizeof(struct rp_rankset)),
	                                 .by_id = true,
	                                 .by_time = true,
	                                 .clock_error = -1};
	ok = rp_read_blocks(in, &(struct rp_pass){check_block, commit_block, &self}) &&
	     rp_matcher_visit(self.matcher,
	                      &(struct rp_match_visitor){check_message, check_collective, check});
	finish(&self, intake);
	if (ok)
		return check;
	rp_trace_check_destroy(check);
	return NULL;
}

void
rp_trace_check_destroy(struct rp_trace_check *check)
{
	if (!check)
		return;
	rp_table_destroy(check->kinds);
	rp_table_destroy(check->metrics);
	rp_rank_table_destroy(check->hosts);
	rp_rankset_free(&check->ranks);
	rp_rankset_free(&check->unaligned);
	for (int kind = 0; kind < RP_FAULT_KINDS; kind++)
		rp_rankset_free(&check->faults[kind].ranks);
	free(check);
}

bool
rp_trace_check_has_faults(const struct rp_trace_check *check)
{
	for (int kind = 0; kind < RP_FAULT_KINDS; kind++)
		if (check->faults[kind].count)
			return true;
	return false;
}
