/* Workers count and parse. What depends on a thread's earlier records waits for the block's turn.
 */
#include "check/trace_check.h"
#include "base/parallel.h"
#include "check/rank_coverage.h"
#include "check/span_overlap.h"
#include "io/fastpath.h"
#include "job/message_ends.h"
#include "record/thread_index.h"
#include "sort/key.h"

/* A span, sample or prof. */
struct event {
	struct rp_stretch when;
	uint32_t thread, line_in_block, depth;
	uint8_t kind;
	bool is_time, open;
};

/* A sort key that borrows nothing from the reader. Its text is empty until there is one. */
struct kept_key {
	struct rp_id id;
	struct rp_buf text;
	struct rp_when when;
};

struct worker {
	RP_ARRAY(struct event) events;
	rp_message_ends contacts;
	struct kept_key first, last; /* of the block */
	bool by_id, by_time;

	struct rp_stretch traced, timed; /* spans and samples; all others */
	struct rp_table *kinds, *metrics;
	uint64_t of_time;
};

struct thread {
	struct rp_overlaps seen;
	int64_t latest;         /* start */
	uint16_t kinds, faults; /* bits */
};

struct clerk {
	struct rp_trace_check *inventory;
	struct rp_rank_coverage *attendance;
	struct rp_thread_index *numbers;
	struct worker *workers[RP_MAX_THREADS];

	/* For commits only. */
	RP_ARRAY(struct thread) threads;
	struct rp_matcher *matcher;
	struct kept_key last;
};

#define NO_STRETCH ((struct rp_stretch){INT64_MAX, INT64_MIN})

static inline struct rp_stretch
widen(struct rp_stretch a, struct rp_stretch b)
{
	return (struct rp_stretch){RP_MIN(a.start, b.start), RP_MAX(a.end, b.end)};
}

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
read_attrs(struct worker *worker, struct rp_str attrs, struct event *event)
{
	while (attrs.n) {
		struct rp_str attr = rp_str_cut(&attrs, ' ');

		if (rp_str_skip(&attr, "open=")) {
			event->open = !rp_str_is(attr, "0");
		} else if (rp_str_skip(&attr, "metric=") && !rp_str_is(attr, "time")) {
			event->is_time = false;
			count(worker->metrics, attr, 1);
		}
	}
}

/* How often C stands in a COLUMN of a record. */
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

/* Whether a record has attrs is more than the processor can guess, so that is no branch. */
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
	if (rec->kind <= RP_SAMPLE)
		worker->traced = widen(worker->traced, event.when);
	if (rec->kind == RP_SPAN)
		event.depth = (uint32_t)count_in(rec->column[RP_COLUMN_PATH], ';') + 1;
	if (rec->kind <= RP_PROF)
		*RP_PUSH(worker->events) = event;
}

static void
take_cost(struct worker *worker, const struct rp_record *rec)
{
	struct event event = event_of(rec);

	if (!has_only_bytes(rec->attrs)) {
		if (!rp_message_ends_of(rec, 0, &worker->contacts))
			return;
		read_attrs(worker, rec->attrs, &event);
	}
	add_event(worker, rec, event);
}

static __attribute__((noinline)) void
take_familiar_spans(struct worker *worker, struct rp_block *block)
{
	struct rp_record rec;

	while (rp_fastpath_peek(block, &rec) && rec.kind == RP_SPAN && *rec.memo &&
	       has_only_bytes(rec.attrs)) {
		add_event(worker, &rec, event_of(&rec));
		rp_fastpath_take(block, &rec);
	}
}

static inline void
take_record(struct clerk *self, struct worker *worker, const struct rp_record *rec)
{
	if ((rec->kind != RP_SPAN || !rec->timed || !rec->valued) && !rp_record_check(rec))
		return;
	if (!*rec->memo) {
		rp_rank_coverage_add_id(self->attendance, rec->id);
		*rec->memo = (size_t)rp_thread_index_number(self->numbers, rec->id) + 1;
	}
	if (worker->by_id || worker->by_time)
		watch_order(worker, rec);
	if (rec->kind <= RP_STAT || rec->kind == RP_DIFF) {
		take_cost(worker, rec);
		return;
	}
	if (rec->kind == RP_PROC)
		rp_rank_coverage_add_proc(self->attendance, rec);
	else if (rec->kind == RP_UNKNOWN)
		count(worker->kinds, rec->column[RP_COLUMN_KIND], 1);
	if (rec->timed)
		worker->timed = widen(
		    worker->timed,
		    (struct rp_stretch){
		        rec->time,
		        rp_end_of(rec->time, rec->kind == RP_PROC ? RP_MAX(rec->value, 0) : 0)});
}

static void
inventory_block(void *context, int index, struct rp_block *block)
{
	struct clerk *self = context;
	struct worker *worker = self->workers[index];
	struct rp_record rec;

	if (!worker) {
		worker = self->workers[index] = rp_alloc(1, sizeof(*worker));
		*worker = (struct worker){.by_id = true,
		                          .by_time = true,
		                          .traced = NO_STRETCH,
		                          .timed = NO_STRETCH,
		                          .kinds = rp_table_create(sizeof(uint64_t)),
		                          .metrics = rp_table_create(sizeof(uint64_t))};
	}
	worker->events.n = worker->first.text.n = worker->last.text.n = 0;
	while (rp_next(block, &rec)) {
		take_record(self, worker, &rec);
		if (rec.kind == RP_SPAN && !worker->by_id && !worker->by_time)
			take_familiar_spans(worker, block);
	}
}

static void
blame(struct clerk *self, enum rp_fault_kind kind, const struct event *event,
      struct rp_block *block)
{
	struct rp_fault *fault = &self->inventory->faults[kind];
	struct thread *thread = &self->threads.v[event->thread];

	if (!fault->count++)
		fault->first = rp_block_place(block, event->line_in_block);
	if (!(thread->faults & 1 << kind)) {
		struct rp_id id = rp_thread_index_id(self->numbers, event->thread);

		rp_id_add_ranks(&id, &fault->ranks);
	}
	thread->faults |= 1 << kind;
}

static inline void
take_event(struct clerk *self, const struct event *event, struct rp_block *block)
{
	struct thread *thread;

	while (self->threads.n <= event->thread)
		*RP_PUSH(self->threads) = (struct thread){.latest = INT64_MIN};
	thread = &self->threads.v[event->thread];
	if (event->is_time && !(thread->kinds & 1 << event->kind)) {
		if (thread->kinds)
			blame(self, RP_TWO_KINDS, event, block);
		thread->kinds |= 1 << event->kind;
	}
	if (event->open)
		blame(self, RP_OPEN_SPANS, event, block);
	if (event->kind == RP_PROF)
		return;
	if ((event->kind == RP_SPAN ? event->when.end : event->when.start) < thread->latest)
		blame(self, RP_DISORDER, event, block);
	thread->latest = RP_MAX(thread->latest, event->when.start);
	if (event->kind == RP_SPAN && rp_overlaps_see(&thread->seen, event->when, event->depth))
		blame(self, RP_OVERLAP, event, block);
}

static bool
commit_block(void *context, int index, struct rp_block *block)
{
	struct clerk *self = context;
	struct worker *worker = self->workers[index];
	struct rp_trace_check *inventory = self->inventory;

	for (size_t i = 0; i < worker->events.n; i++)
		take_event(self, &worker->events.v[i], block);
	if (worker->first.text.n) {
		check_order(&self->last, key_of(&worker->first), &inventory->by_id,
		            &inventory->by_time);
		keep_key(&self->last, key_of(&worker->last));
	}
	worker->by_id = inventory->by_id &= worker->by_id;
	worker->by_time = inventory->by_time &= worker->by_time;
	return rp_matcher_add(self->matcher, &worker->contacts);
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
	struct rp_trace_check *inventory = context;

	++*(!send      ? &inventory->lone_receives
	    : !receive ? &inventory->lone_sends
	               : &inventory->messages);
	if (send && receive)
		check_causality(&inventory->faults[RP_EARLY_RECEIVES], send->start, receive);
}

static void
check_collective(void *context, const struct rp_message_end *calls, size_t count)
{
	struct rp_trace_check *inventory = context;
	int64_t latest = INT64_MIN;

	inventory->collectives += count > 1;
	for (size_t i = 0; i < count; i++)
		if (calls[i].gives)
			latest = RP_MAX(latest, calls[i].start);
	for (size_t i = 0; i < count; i++)
		if (calls[i].takes)
			check_causality(&inventory->faults[RP_EARLY_LEAVES], latest, &calls[i]);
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
dismiss_workers(struct clerk *self)
{
	struct rp_trace_check *inventory = self->inventory;
	struct rp_stretch traced = NO_STRETCH, timed = NO_STRETCH;

	for (int i = 0; i < RP_MAX_THREADS; i++) {
		struct worker *worker = self->workers[i];

		if (!worker)
			continue;
		traced = widen(traced, worker->traced);
		timed = widen(timed, worker->timed);
		move_counts(inventory->kinds, worker->kinds);
		move_counts(inventory->metrics, worker->metrics);
		if (worker->of_time)
			count(inventory->metrics, RP_STR("time"), worker->of_time);
		rp_buf_free(&worker->first.text);
		rp_buf_free(&worker->last.text);
		free(worker->events.v);
		free(worker->contacts.v);
		free(worker);
	}
	timed = traced.start <= traced.end ? traced : timed;
	inventory->timed = timed.start <= timed.end;
	inventory->first = timed.start;
	inventory->last = timed.end;
}

static void
finish(struct clerk *self, const struct rp_intake *intake)
{
	struct rp_trace_check *inventory = self->inventory;

	dismiss_workers(self);
	for (int kind = 0; kind < RP_KINDS; kind++) {
		inventory->records += intake->seen[kind];
		if (intake->seen[kind] && kind != RP_UNKNOWN)
			count(inventory->kinds, rp_str(rp_kind_names[kind]), intake->seen[kind]);
	}
	inventory->faults[RP_TRUNCATED].count = intake->incomplete;
	rp_rank_coverage_finish(self->attendance, !intake->seen[RP_DIFF]);
	for (int kind = 0; kind < RP_FAULT_KINDS; kind++)
		rp_rankset_tidy(&inventory->faults[kind].ranks);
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
	struct rp_trace_check *inventory = rp_alloc(1, sizeof(*inventory));
	struct clerk self = {.inventory = inventory,
	                     .attendance = rp_rank_coverage_create(inventory),
	                     .numbers = rp_thread_index_create(),
	                     .matcher = rp_matcher_create(RP_USUAL_MATCHER_MEMORY)};
	bool ok;

	*inventory = (struct rp_trace_check){.kinds = rp_table_create(sizeof(uint64_t)),
	                                     .metrics = rp_table_create(sizeof(uint64_t)),
	                                     .hosts = rp_table_create(sizeof(struct rp_rankset)),
	                                     .by_id = true,
	                                     .by_time = true,
	                                     .clock_error = -1};
	ok = rp_read_blocks(in, &(struct rp_pass){inventory_block, commit_block, &self}) &&
	     rp_matcher_visit(self.matcher, &(struct rp_match_visitor){
	                                        check_message, check_collective, inventory});
	finish(&self, intake);
	if (ok)
		return inventory;
	rp_trace_check_destroy(inventory);
	return NULL;
}

void
rp_trace_check_destroy(struct rp_trace_check *inventory)
{
	if (!inventory)
		return;
	rp_table_destroy(inventory->kinds);
	rp_table_destroy(inventory->metrics);
	rp_rank_table_destroy(inventory->hosts);
	rp_rankset_free(&inventory->ranks);
	rp_rankset_free(&inventory->unaligned);
	for (int kind = 0; kind < RP_FAULT_KINDS; kind++)
		rp_rankset_free(&inventory->faults[kind].ranks);
	free(inventory);
}

bool
rp_trace_check_has_faults(const struct rp_trace_check *inventory)
{
	for (int kind = 0; kind < RP_FAULT_KINDS; kind++)
		if (inventory->faults[kind].count)
			return true;
	return false;
}
