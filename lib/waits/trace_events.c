/* Reads a trace on all cores, and sorts its spans and samples by time in bounded memory. */
#include "waits/trace_events.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/workers.h"
#include "job/message_ends.h"
#include "record/thread_index.h"

enum { SORT_MEMORY = 32 << 20 };

#define NO_TIMES                                                                                   \
	((struct rp_traced_thread){.all = RP_EMPTY_TIME_RANGE,                                     \
	                           .mpi = RP_EMPTY_TIME_RANGE,                                     \
	                           .inner = {INT64_MIN, INT64_MAX}})

struct membership {
	uint64_t comm;
	int64_t rank;
};

struct worker {
	struct rp_table *paths;       /* from text to a struct rp_call_path */
	struct rp_table *memberships; /* to the communicator's number */
	struct rp_table *traffic;
	RP_ARRAY(struct rp_traced_thread) threads;
	RP_ARRAY(struct rp_event) events;
	rp_message_ends ends;
	struct rp_buf scratch;
	struct rp_rankset seen;
	uint64_t mpi_calls, samples;
	double sampled_time;
	bool used_mpi;
};

struct reading {
	struct rp_trace_events *trace;
	struct rp_waits *waits;
	const struct rp_waits_options *options;
	const rp_clock_maps *clocks;
	struct rp_thread_index *threads;
	RP_WORKERS(struct worker) workers;

	pthread_mutex_t lock; /* over what follows, the paths, and the trace's ranks and members */
	struct rp_table *comms, *memberships;
	uint64_t samples;
};

static uint64_t
time_of(const void *event, void *unused)
{
	(void)unused;
	return (uint64_t)((const struct rp_event *)event)->time ^ UINT64_C(1) << 63;
}

/* Of spans that start together, those of no length come first, then outer before inner ones. */
static int
compare_events(const void *left, const void *right, void *unused)
{
	const struct rp_event *a = left, *b = right;
	uint64_t x = a->kind == RP_EVENT_SAMPLE ? 0 : (uint64_t)a->length - 1;
	uint64_t y = b->kind == RP_EVENT_SAMPLE ? 0 : (uint64_t)b->length - 1;

	(void)unused;
	return x != y ? RP_COMPARE(y, x) : RP_COMPARE(!!a->traits, !!b->traits);
}

static int64_t
aligned(const struct reading *self, int32_t rank, int64_t time)
{
	const struct rp_clock_map *map =
	    self->clocks ? rp_clock_map_find(self->clocks, rank) : NULL;

	return map ? (int64_t)RP_MIN(rp_clock_map_apply(map, time), INT64_MAX) : time;
}

static struct rp_time_range
range_of(const struct reading *self, int32_t rank, const struct rp_record *rec)
{
	return (struct rp_time_range){aligned(self, rank, rec->time),
	                              aligned(self, rank, rp_end_of(rec->time, rec->value))};
}

static const struct rp_call_path *
path_of(struct reading *self, struct worker *worker, struct rp_str text)
{
	bool fresh;
	struct rp_call_path *path = rp_table_put(worker->paths, text, &fresh);

	if (fresh) {
		rp_path_reduce(&worker->scratch, text, self->options->places, false);
		pthread_mutex_lock(&self->lock);
		*path = rp_call_path_add(self->waits->paths, rp_buf_str(&worker->scratch));
		pthread_mutex_unlock(&self->lock);
	}
	return path;
}

static uint32_t
comm_of(struct reading *self, struct worker *worker, const struct rp_message_end *call)
{
	struct membership key = {call->comm, call->rank};
	bool fresh;
	uint32_t *comm = rp_table_put(worker->memberships, RP_KEY(key), &fresh);

	if (!fresh)
		return *comm;
	pthread_mutex_lock(&self->lock);
	*comm = rp_table_index(rp_table_put(self->comms, RP_KEY(key.comm), &fresh));
	if (fresh)
		*RP_PUSH(self->trace->members) = 0;
	rp_table_put(self->memberships, RP_KEY(key), &fresh);
	self->trace->members.v[*comm] += fresh;
	pthread_mutex_unlock(&self->lock);
	return *comm;
}

static uint64_t
channel_of(uint64_t comm, int32_t receiver, int32_t tag)
{
	return rp_mix(comm, (uint64_t)(uint32_t)receiver << 32 | (uint32_t)tag);
}

static unsigned
role_in_collective(const struct rp_message_end *call)
{
	enum rp_mpi_flow flow = rp_mpi_calls[call->tag].flow;
	unsigned role = RP_ROLE_COLLECTIVE | (call->is_root ? RP_ROLE_ROOT : 0);

	if (flow == RP_FLOW_FROM_ROOT)
		return role | (call->is_root ? 0 : RP_ROLE_NEEDS_ROOT);
	return role | (flow != RP_FLOW_TO_ROOT || call->is_root ? RP_ROLE_NEEDS_ALL : 0);
}

static void
describe_end(struct reading *self, struct worker *worker, const struct rp_message_end *end,
             struct rp_event *event)
{
	uint64_t channel = channel_of(end->comm, end->is_source ? end->peer : end->rank, end->tag);
	uint64_t sender = (uint32_t)(end->is_source ? end->rank : end->peer);

	event->role = (end->is_source ? RP_ROLE_SOURCE : 0) | (end->is_sink ? RP_ROLE_SINK : 0);
	if (end->peer < 0) {
		event->role |= role_in_collective(end);
		event->key = rp_mix(channel_of(end->comm, -1, end->tag), (uint64_t)end->number);
		event->comm = comm_of(self, worker, end);
		return;
	}
	event->role |= end->is_source ? RP_ROLE_SEND : RP_ROLE_RECEIVE;
	event->key = rp_mix(rp_mix(channel, sender), (uint64_t)end->number);
	event->channel = channel % RP_CHANNELS;
	event->bytes = (float)end->bytes;
	if (end->is_source)
		rp_traffic_add_send(worker->traffic, end->rank, end->peer, RP_MAX(end->bytes, 0));
}

static void
describe_posted_receive(const struct rp_attrs *attrs, int32_t rank, struct rp_event *event)
{
	int32_t tag;

	if (!rp_parse_index(attrs->tag, &tag) || !rp_parse_index(attrs->peer, &event->sender))
		event->sender = -1;
	else
		event->channel = channel_of(rp_hash(attrs->comm), rank, tag) % RP_CHANNELS;
}

/* The worker's last event is the call. It is repeated for each further message. */
static void
add_call(struct reading *self, struct worker *worker, const struct rp_record *rec,
         const struct rp_attrs *attrs, const struct rp_mpi_call *call)
{
	size_t first = worker->events.n - 1;

	worker->ends.n = 0;
	if ((attrs->send.p || attrs->recv.p || attrs->seq.p) &&
	    !rp_message_ends_of_call(rec, attrs, call, 0, &worker->ends)) {
		worker->events.n--;
		return;
	}
	worker->mpi_calls++;
	if (worker->events.v[first].traits & RP_CALL_POSTS_RECEIVE)
		describe_posted_receive(attrs, rp_clock_map_rank(rec->id),
		                        &worker->events.v[first]);
	for (size_t i = 0; i < worker->ends.n; i++) {
		if (i > 0) {
			(void)RP_PUSH(worker->events);
			worker->events.v[first + i] = worker->events.v[first];
			worker->events.v[first + i].kind = RP_EVENT_SAME_SPAN;
		}
		describe_end(self, worker, &worker->ends.v[i], &worker->events.v[first + i]);
	}
}

static struct rp_traced_thread *
thread_at(struct worker *worker, uint32_t number, const struct rp_id *id)
{
	struct rp_traced_thread *thread;

	while (worker->threads.n <= number)
		*RP_PUSH(worker->threads) = NO_TIMES;
	thread = &worker->threads.v[number];
	if (rp_time_range_is_empty(thread->all)) {
		thread->rank = rp_clock_map_rank(id);
		rp_id_add_ranks(id, &worker->seen);
	}
	return thread;
}

/* Returns whether the span is an event. MPI_Init and MPI_Finalize only bound the thread's time. */
static bool
note_span(struct rp_traced_thread *thread, struct rp_time_range range, unsigned traits)
{
	thread->all = rp_time_range_union(thread->all, range);
	if (traits & RP_CALL_INIT)
		thread->inner.start = RP_MAX(thread->inner.start, range.end);
	else if (traits & RP_CALL_FINALIZE)
		thread->inner.end = RP_MIN(thread->inner.end, range.start);
	else if (traits) {
		thread->mpi = rp_time_range_union(thread->mpi, range);
		thread->mpi_time += (double)(range.end - range.start);
	}
	return !(traits & (RP_CALL_INIT | RP_CALL_FINALIZE));
}

static void
add_event(struct reading *self, struct worker *worker, const struct rp_record *rec,
          const struct rp_attrs *attrs)
{
	const struct rp_call_path *path = path_of(self, worker, rec->path);
	uint32_t number = rp_thread_index_of(self->threads, rec);
	struct rp_traced_thread *thread = thread_at(worker, number, rec->id);
	struct rp_time_range range = range_of(self, thread->rank, rec);
	bool is_sample = rec->kind == RP_SAMPLE;
	unsigned traits = is_sample ? 0 : path->traits;
	struct rp_event *event;

	worker->used_mpi |= traits != 0;
	if (is_sample) {
		thread->sampled = true;
		worker->samples++;
		worker->sampled_time += (double)(range.end - range.start);
	} else if ((attrs->send.p || attrs->recv.p) && !path->call) {
		traits |= RP_CALL_MPI | RP_CALL_BLOCKS;
	}
	if (!note_span(thread,
	               (struct rp_time_range){range.start, is_sample ? range.start : range.end},
	               traits))
		return;
	event = RP_PUSH(worker->events);
	*event = (struct rp_event){range.start,
	                           range.end - range.start,
	                           .thread = number,
	                           .path = path->node,
	                           .kind = is_sample ? RP_EVENT_SAMPLE : RP_EVENT_SPAN,
	                           .traits = (uint8_t)traits};
	if (traits)
		add_call(self, worker, rec, attrs, path->call);
}

static void
add_cost(struct reading *self, struct worker *worker, const struct rp_record *rec)
{
	struct rp_attrs attrs;

	if (((!rec->timed && rec->kind != RP_PROF) || !rec->valued || rec->value < 0) &&
	    !rp_record_check(rec))
		return;
	rp_attrs_decode(&attrs, rec->attrs);
	if (!rp_attrs_are_time(&attrs) || (rec->kind == RP_SAMPLE && !rec->path.n))
		return;
	if (rec->kind == RP_PROF || rec->id->ranks.n) {
		if (self->options->traffic_only)
			worker->used_mpi |= path_of(self, worker, rec->path)->traits != 0;
		rp_id_add_ranks(rec->id, &worker->seen);
	} else {
		add_event(self, worker, rec, &attrs);
	}
}

static struct rp_traced_rank *
rank_at(struct rp_trace_events *trace, int32_t number)
{
	bool fresh;
	struct rp_traced_rank *rank = rp_table_put(trace->ranks, RP_KEY(number), &fresh);

	if (fresh)
		*rank = (struct rp_traced_rank){number, -1, .life = RP_EMPTY_TIME_RANGE};
	return rank;
}

static void
add_proc(struct reading *self, const struct rp_record *rec)
{
	struct rp_str state = rp_attr(rec->attrs, "state");
	int64_t size = 0, snap = 0;
	struct rp_traced_rank *rank;

	if (!rp_attr_number(rec, "size", INT32_MAX, &size) ||
	    !rp_attr_number(rec, "snap", INT32_MAX, &snap))
		return;
	snap = rp_str_among(state, "finalized exited killed") ? INT64_MAX : snap;
	pthread_mutex_lock(&self->lock);
	self->waits->size = RP_MAX(self->waits->size, size);
	self->waits->used_mpi |= rp_str_is(state, "finalized");
	rp_id_add_ranks(rec->id, &self->waits->seen);
	if (rp_str_find(rp_attr(rec->attrs, "dropped"), "spans"))
		rp_id_add_ranks(rec->id, &self->waits->gaps[RP_DROPPING_RANKS].ranks);
	rank = rank_at(self->trace, rp_clock_map_rank(rec->id));
	if (rec->timed && rec->value > 0 && !rec->id->ranks.n)
		rank->life = rp_time_range_union(rank->life, range_of(self, rank->rank, rec));
	if (snap >= rank->snap) {
		rank->snap = snap;
		rank->finalized = rp_str_is(state, "finalized");
		rank->unfinished = state.n && !rank->finalized;
		rank->node = rp_hash(rp_attr(rec->attrs, "host"));
	}
	pthread_mutex_unlock(&self->lock);
}

static void
read_block(void *context, int index, struct rp_block *block)
{
	struct reading *self = context;
	struct worker *worker = RP_WORKER(self->workers, index);
	struct rp_record rec;

	if (!worker->paths) {
		worker->paths = rp_table_create(sizeof(struct rp_call_path));
		worker->memberships = rp_table_create(sizeof(uint32_t));
		worker->traffic = rp_traffic_counts_create();
	}
	worker->events.n = 0;
	while (rp_next(block, &rec)) {
		if (rp_kind_is(rec.kind, RP_KIND_THREAD_COST))
			add_cost(self, worker, &rec);
		else if (rec.kind == RP_PROC)
			add_proc(self, &rec);
		else if (rec.kind == RP_TRAFFIC)
			rp_traffic_add_record(worker->traffic, &rec);
		else if (rec.kind == RP_STAT)
			rp_id_add_ranks(rec.id, &worker->seen);
	}
}

static bool
commit_block(void *context, int index, struct rp_block *block)
{
	struct reading *self = context;
	struct worker *worker = RP_WORKER(self->workers, index);

	(void)block;
	if (!self->options->traffic_only)
		rp_extsort_add(self->trace->events, worker->events.v, worker->events.n);
	return rp_extsort_check(self->trace->events, "cannot sort the trace");
}

static void
merge_thread(struct rp_traced_thread *whole, const struct rp_traced_thread *part)
{
	whole->rank = RP_MAX(whole->rank, part->rank);
	whole->all = rp_time_range_union(whole->all, part->all);
	whole->mpi = rp_time_range_union(whole->mpi, part->mpi);
	whole->inner.start = RP_MAX(whole->inner.start, part->inner.start);
	whole->inner.end = RP_MIN(whole->inner.end, part->inner.end);
	whole->mpi_time += part->mpi_time;
	whole->sampled |= part->sampled;
}

static void
merge_worker(struct reading *self, struct worker *worker, struct rp_table *traffic)
{
	struct rp_trace_events *trace = self->trace;

	while (trace->threads.n < worker->threads.n)
		*RP_PUSH(trace->threads) = NO_TIMES;
	for (size_t i = 0; i < worker->threads.n; i++)
		merge_thread(&trace->threads.v[i], &worker->threads.v[i]);
	trace->mpi_calls += worker->mpi_calls;
	trace->sample_period += worker->sampled_time;
	self->samples += worker->samples;
	self->waits->used_mpi |= worker->used_mpi;
	rp_rankset_take(&self->waits->seen, &worker->seen);
	rp_traffic_counts_merge(traffic, worker->traffic);
	rp_table_destroy(worker->paths);
	rp_table_destroy(worker->memberships);
	rp_buf_free(&worker->scratch);
	free(worker->threads.v);
	free(worker->events.v);
	free(worker->ends.v);
}

static bool
calls_mpi(const struct rp_traced_thread *thread)
{
	return !rp_time_range_is_empty(thread->mpi);
}

static bool
is_busier(const struct rp_traced_thread *a, const struct rp_traced_thread *b)
{
	if (calls_mpi(a) != calls_mpi(b))
		return calls_mpi(a);
	return a->mpi_time != b->mpi_time ? a->mpi_time > b->mpi_time : a->all.start < b->all.start;
}

static void
choose_main_threads(struct rp_trace_events *trace, struct rp_waits *waits)
{
	for (size_t i = 0; i < trace->threads.n; i++) {
		struct rp_traced_thread *thread = &trace->threads.v[i];
		struct rp_traced_rank *rank = rank_at(trace, thread->rank);

		thread->life = thread->mpi;
		if (rank->main_thread && calls_mpi(rank->main_thread) && calls_mpi(thread))
			rp_rankset_add(&waits->gaps[RP_THREADED_RANKS].ranks, rank->rank,
			               rank->rank);
		if (!rank->main_thread || is_busier(thread, rank->main_thread))
			rank->main_thread = thread;
	}
}

/* A main thread lives from MPI_Init to MPI_Finalize, as far as the trace tells. */
static void
set_life(struct rp_traced_thread *thread, const struct rp_traced_rank *rank)
{
	struct rp_time_range life = rp_time_range_is_empty(rank->life) ? thread->all : rank->life;

	life.start = RP_MAX(life.start, thread->inner.start);
	life.end = RP_MAX(RP_MIN(life.end, thread->inner.end), life.start);
	thread->life = rp_time_range_union(life, thread->mpi);
	thread->is_main = true;
}

static void
survey_ranks(struct reading *self)
{
	struct rp_trace_events *trace = self->trace;
	struct rp_rankset *untraced = &self->waits->gaps[RP_UNTRACED_RANKS].ranks, traced = {0};
	struct rp_rankset *missing = &self->waits->gaps[RP_MISSING_RANKS].ranks;
	int64_t last_start = INT64_MIN, first_end = INT64_MAX;

	for (size_t i = 0; i < rp_table_count(trace->ranks); i++) {
		struct rp_traced_rank *rank = rp_table_at(trace->ranks, i);
		const struct rp_traced_rank *first = rp_table_at(trace->ranks, 0);

		trace->on_many_nodes |= rank->node != first->node;
		if (rank->unfinished)
			rp_rankset_add(&self->waits->gaps[RP_UNFINISHED_RANKS].ranks, rank->rank,
			               rank->rank);
		if (!rank->main_thread)
			continue;
		set_life(rank->main_thread, rank);
		rp_rankset_add(&traced, rank->rank, rank->rank);
		if (rank->finalized) {
			last_start = RP_MAX(last_start, rank->main_thread->life.start);
			first_end = RP_MIN(first_end, rank->main_thread->life.end);
		}
	}
	for (size_t i = 0; i < trace->threads.n; i++)
		trace->run = rp_time_range_union(trace->run, trace->threads.v[i].life);
	trace->clocks_disagree = (trace->on_many_nodes && last_start > first_end) ||
	                         (rp_sum)trace->run.end - trace->run.start > INT64_MAX / 2;
	trace->can_be_replayed = trace->mpi_calls || (self->waits->used_mpi && traced.n);
	trace->sample_period /= (double)RP_MAX(self->samples, 1);
	rp_rankset_add_set(untraced, rp_rankset_tidy(&self->waits->seen));
	rp_rankset_subtract(rp_rankset_tidy(untraced), rp_rankset_tidy(&traced));
	if (self->waits->size)
		rp_rankset_add(missing, 0, (int32_t)(self->waits->size - 1));
	rp_rankset_subtract(rp_rankset_tidy(missing), &self->waits->seen);
	rp_rankset_free(&traced);
}

bool
rp_trace_events_read(struct rp_trace_events *trace, struct rp_waits *waits, struct rp_reader *in,
                     const struct rp_waits_options *options, const rp_clock_maps *clocks,
                     int threads)
{
	struct rp_run_format format = {sizeof(struct rp_event), time_of, .compare = compare_events};
	struct reading self = {trace,
	                       waits,
	                       options,
	                       clocks,
	                       rp_thread_index_create(0),
	                       .lock = PTHREAD_MUTEX_INITIALIZER,
	                       .comms = rp_table_create(0),
	                       .memberships = rp_table_create(0)};
	struct rp_table *traffic = rp_traffic_counts_create();
	bool ok;

	*trace = (struct rp_trace_events){.events = rp_extsort_create(format, SORT_MEMORY),
	                                  .ranks = rp_table_create(sizeof(struct rp_traced_rank)),
	                                  .run = RP_EMPTY_TIME_RANGE};
	if (threads > 1)
		rp_extsort_use_thread(trace->events);
	ok = rp_read_blocks(in, &(struct rp_pass){read_block, commit_block, &self});
	RP_EACH_WORKER (worker, self.workers)
		merge_worker(&self, worker, traffic);
	RP_WORKERS_FREE(self.workers);
	rp_traffic_finish(&waits->traffic, traffic);
	choose_main_threads(trace, waits);
	survey_ranks(&self);
	rp_thread_index_destroy(self.threads);
	rp_table_destroy(self.comms);
	rp_table_destroy(self.memberships);
	return ok;
}

void
rp_trace_events_free(struct rp_trace_events *trace)
{
	rp_extsort_destroy(trace->events);
	rp_table_destroy(trace->ranks);
	free(trace->threads.v);
	free(trace->members.v);
}
