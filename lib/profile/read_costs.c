/*
 * Reading cost records into cells. Each worker sums into a table of its own, and remembers what it
 * has looked up in the profile's tables, so the lock is taken once for each id, path and metric.
 */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/workers.h"
#include "io/fastpath.h"
#include "profile/cost_attrs.h"
#include "profile/deep_paths.h"
#include "profile/read_costs.h"
#include "profile/sample_durations.h"
#include "profile/span_log.h"

/* A worker forgets the paths that it has met when they take more than this. */
enum { KNOWN_PATH_BYTES = 48 << 20 };

const char rp_default_metric[] = "time";

struct known_path {
	uint32_t nodes[2]; /* for other kinds and for spans; RP_NO_NODE until needed */
	uint32_t depth;
};

struct worker {
	int index;
	struct rp_table *threads, *metrics; /* from text to a uint32_t */
	struct rp_table *paths;             /* from text to a struct known_path */
	uint32_t overlap_line; /* in the block, of the first span that overlaps another; or 0 */
	struct rp_span_logs logs;
	struct rp_adder adder;
	size_t placed_cells;
	RP_ARRAY(struct rp_sample_time) samples;
	struct rp_buf others, scratch;
};

struct collector {
	struct rp_profile *profile;
	const struct rp_profile_options *options;
	struct rp_buf wanted; /* the metric, escaped */
	bool wants_count, takes_time, has_overlap;
	pthread_mutex_t lock; /* over the profile */
	RP_WORKERS(struct worker) workers;
	struct rp_durations durations; /* for commits only */
};

static struct rp_id_part
common_core(struct rp_id_part a, struct rp_id_part b)
{
	return memcmp(&a, &b, sizeof(a)) == 0 ? a : (struct rp_id_part){0};
}

static uint32_t
add_thread(struct collector *self, struct worker *worker, const struct rp_id *id)
{
	struct rp_profile *profile = self->profile;
	struct rp_thread *thread;
	struct rp_id_part core = id->part[RP_CORE];
	bool fresh;

	if (!rp_id_has_rank(id))
		rp_merged_records_add(profile->procs, worker->index, id,
		                      (struct rp_statement){.kind = RP_PROF});
	if (id->part[RP_RANK].has_physical)
		rp_merged_records_add_pid(profile->procs, worker->index, id,
		                          id->part[RP_RANK].physical);
	pthread_mutex_lock(&self->lock);
	thread = rp_thread_index_put(profile->thread_index, id, &fresh);
	core = fresh ? core : common_core(core, thread->id.part[RP_CORE]);
	if (fresh || rp_id_compare(id, &thread->id) < 0) {
		thread->id = *id;
		if (id->ranks.n)
			thread->id.ranks = rp_arena_copy(&profile->arena, id->ranks);
	}
	thread->id.part[RP_CORE] = core;
	pthread_mutex_unlock(&self->lock);
	return rp_table_index(thread);
}

static inline uint32_t
thread_of(struct collector *self, struct worker *worker, const struct rp_record *rec)
{
	if (!*rec->memo) {
		bool fresh;
		uint32_t *index = rp_table_put(worker->threads, rec->column[RP_COLUMN_ID], &fresh);

		if (fresh)
			*index = add_thread(self, worker, rec->id);
		*rec->memo = (size_t)*index + 1;
	}
	return (uint32_t)*rec->memo - 1;
}

static const struct known_path *
path_of(struct collector *self, struct worker *worker, struct rp_str path, bool is_span)
{
	bool fresh;
	struct known_path *known = rp_table_put(worker->paths, path, &fresh);

	if (fresh)
		known->nodes[0] = known->nodes[1] = RP_NO_NODE;
	if (known->nodes[is_span] == RP_NO_NODE) {
		/* A span's unnamed last frame must stay as it is in its children's paths. */
		rp_path_reduce(&worker->scratch, path, self->options->places, !is_span);
		pthread_mutex_lock(&self->lock);
		known->nodes[is_span] =
		    rp_tree_add(self->profile->paths, rp_buf_str(&worker->scratch));
		known->depth =
		    RP_MAX(rp_tree_depth(self->profile->paths, known->nodes[is_span]), 1);
		pthread_mutex_unlock(&self->lock);
	}
	return known;
}

static uint32_t
metric_of(struct collector *self, struct worker *worker, const struct rp_cost_attrs *attrs)
{
	struct rp_metric *metric;
	uint32_t *index;
	bool fresh;

	worker->scratch.n = 0;
	rp_buf_printf(&worker->scratch, "%.*s %.*s", RP_FMT(attrs->metric), RP_FMT(attrs->unit));
	index = rp_table_put(worker->metrics, rp_buf_str(&worker->scratch), &fresh);
	if (!fresh)
		return *index;
	pthread_mutex_lock(&self->lock);
	metric = rp_table_put(self->profile->metrics, attrs->metric, NULL);
	*index = rp_table_index(metric);
	if (*index != RP_TIME && rp_str_compare(attrs->unit, metric->unit) > 0)
		metric->unit = rp_arena_copy(&self->profile->arena, attrs->unit);
	pthread_mutex_unlock(&self->lock);
	return *index;
}

bool
rp_metric_is_count(const char *metric)
{
	return rp_str_among(rp_str(metric), "calls bytes sent");
}

/*
 * Returns whether the record has the wanted metric. Counts in attrs belong to the path itself, like
 * a prof's value.
 */
static bool
choose_metric(struct collector *self, struct worker *worker, struct rp_cost_attrs *attrs,
              uint32_t *metric, enum rp_kind *kind, int64_t *value)
{
	struct rp_str wanted = rp_buf_str(&self->wanted);

	if (!rp_str_is(attrs->metric, "time")) {
		*metric = metric_of(self, worker, attrs);
		return !wanted.n || rp_str_equal(attrs->metric, wanted);
	}
	if (!self->wants_count)
		return false;
	*value = rp_str_is(wanted, "calls")   ? attrs->calls
	         : rp_str_is(wanted, "bytes") ? attrs->bytes
	                                      : rp_cost_attrs_sent(attrs);
	*kind = RP_PROF;
	attrs->metric = wanted;
	if (*value > 0)
		*metric = metric_of(self, worker, attrs);
	return *value > 0;
}

static inline void
note_sample(struct worker *worker, const struct rp_record *rec, struct rp_cell_key key, bool wanted)
{
	key.open = false;
	*RP_PUSH(worker->samples) = (struct rp_sample_time){key, rec->time, rec->line_in_block,
	                                                    rec->valued || !wanted, !rec->path.n};
}

/* Adds COST, whose counts are still to be set. */
static void
add_cells(struct worker *worker, struct rp_cell cost, const struct rp_cost_attrs *attrs)
{
	bool has_rare_counts = attrs->samples || attrs->sent;

	if (attrs->calls || attrs->bytes || !has_rare_counts) {
		cost.calls = (uint64_t)attrs->calls;
		cost.bytes = (uint64_t)attrs->bytes;
		rp_adder_add(&worker->adder, cost);
		cost.amount = 0;
	}
	if (has_rare_counts) {
		cost.key.has_rare_counts = true;
		cost.samples = (uint64_t)attrs->samples;
		cost.sent = (uint64_t)attrs->sent;
		rp_adder_add(&worker->adder, cost);
	}
}

static inline void
watch_span(struct worker *worker, struct rp_span_log *log, struct rp_time_range span,
           uint32_t depth, uint32_t line_in_block)
{
	if (rp_overlap_watch_see(&log->watch, span, depth) && !worker->overlap_line)
		worker->overlap_line = line_in_block;
}

/* REC is a span or sample of time. */
static void
note_event(struct collector *self, struct worker *worker, const struct rp_record *rec,
           uint32_t depth)
{
	bool is_sample = rec->kind == RP_SAMPLE;
	size_t number = *rec->memo - 1;

	if (rec->id->ranks.n || number >= RP_MOST_LOGGED_THREADS)
		return;
	if (!rp_span_log_of(&worker->logs, number, is_sample))
		rp_span_logs_allow(&worker->logs,
		                   rp_thread_index_at(self->profile->thread_index, number),
		                   is_sample);
	if (!is_sample)
		watch_span(worker, &worker->logs.by_thread.v[number],
		           (struct rp_time_range){rec->time, rp_end_of(rec->time, rec->value)},
		           depth, rec->line_in_block);
}

static void
add_cost(struct collector *self, struct worker *worker, const struct rp_record *rec)
{
	struct rp_cost_attrs attrs;
	enum rp_kind kind = rec->kind;
	int64_t value = rec->value;
	uint32_t metric = RP_TIME;
	bool idle = kind == RP_SAMPLE && !rec->path.n, wanted = true;
	bool is_span = kind == RP_SPAN;
	const struct known_path *path;
	struct rp_cell_key key;

	if (((kind != RP_PROF && !rec->timed) || (kind != RP_SAMPLE && !rec->valued) ||
	     value < 0) &&
	    !rp_record_check(rec))
		return;
	if (!rp_cost_attrs_read(&attrs, rec))
		return;
	if (!self->takes_time || !rp_str_is(attrs.metric, "time"))
		wanted = choose_metric(self, worker, &attrs, &metric, &kind, &value);
	path = wanted ? path_of(self, worker, rec->path, is_span) : NULL;
	key = (struct rp_cell_key){thread_of(self, worker, rec),
	                           path ? path->nodes[is_span] : RP_ROOT, metric, kind,
	                           .open = attrs.open};
	if (path && metric == RP_TIME && kind != RP_PROF)
		note_event(self, worker, rec, path->depth);
	if (wanted)
		add_cells(
		    worker,
		    (struct rp_cell){key, idle ? 0 : (uint64_t)value, .line = rec->line_in_block},
		    &attrs);
	if (rec->kind == RP_SAMPLE)
		note_sample(worker, rec, key, wanted);
}

/* Spans or samples that the fast path has taken for logs. Their paths are still to be looked up. */
struct batch {
	struct rp_str paths[RP_TABLE_MANY];
	struct usual_cost {
		struct rp_span_log *log;
		int64_t time, value;
		uint32_t bytes, line_in_block;
	} costs[RP_TABLE_MANY];
};

static RP_ALWAYS_INLINE size_t
take_batch(struct batch *batch, struct rp_span_logs *logs, struct rp_block *block,
           enum rp_kind kind)
{
	struct usual_cost *cost = batch->costs;
	struct rp_record rec;

	for (; cost < batch->costs + RP_TABLE_MANY && rp_fastpath_peek(block, &rec); cost++) {
		uint32_t bytes = 0;
		struct rp_span_log *log = rp_span_log_of(logs, *rec.memo - 1, kind == RP_SAMPLE);

		if (rec.kind != kind || !log || !rec.path.n ||
		    !(kind == RP_SPAN ? rp_span_has_only_bytes(rec.column[RP_COLUMN_ATTRS], &bytes)
		                      : rp_str_is(rec.attrs, "samples=1")))
			break;
		rp_span_log_prefetch(log);
		batch->paths[cost - batch->costs] = rec.path;
		*cost = (struct usual_cost){log, rec.time, rec.value, bytes, rec.line_in_block};
		rp_fastpath_take(block, &rec);
	}
	return (size_t)(cost - batch->costs);
}

static RP_ALWAYS_INLINE void
add_usual_cost(struct worker *worker, const struct usual_cost *cost, const struct known_path *path,
               enum rp_kind kind)
{
	bool is_span = kind == RP_SPAN;
	struct rp_cell_key key = {(uint32_t)(cost->log - worker->logs.by_thread.v),
	                          path->nodes[is_span], RP_TIME, .kind = kind};

	if (path->depth <= RP_DEEPEST_REPORTED)
		rp_span_log_add(&worker->logs, cost->log,
		                (struct rp_logged_cost){2 * key.node + !is_span, cost->bytes,
		                                        (uint64_t)cost->value});
	else
		add_cells(worker,
		          (struct rp_cell){key, (uint64_t)cost->value, .line = cost->line_in_block},
		          &(struct rp_cost_attrs){
		              .calls = is_span, .bytes = cost->bytes, .samples = !is_span});
	if (is_span)
		watch_span(worker, cost->log,
		           (struct rp_time_range){cost->time, rp_end_of(cost->time, cost->value)},
		           path->depth, cost->line_in_block);
	else
		*RP_PUSH(worker->samples) =
		    (struct rp_sample_time){key, cost->time, cost->line_in_block, .valued = true};
}

/* Does what add_cost would for the lines that come next, as long as they are usual ones of KIND. */
static RP_ALWAYS_INLINE void
add_usual_costs(struct collector *self, struct worker *worker, struct rp_block *block,
                enum rp_kind kind)
{
	void *known[RP_TABLE_MANY];
	struct batch batch;
	size_t count;

	do {
		count = take_batch(&batch, &worker->logs, block, kind);
		rp_table_get_many(worker->paths, batch.paths, known, count);
		for (size_t i = 0; i < count; i++) {
			const struct known_path *path = known[i];

			if (!path || path->nodes[kind == RP_SPAN] == RP_NO_NODE)
				path = path_of(self, worker, batch.paths[i], kind == RP_SPAN);
			add_usual_cost(worker, &batch.costs[i], path, kind);
		}
	} while (count == RP_TABLE_MANY);
}

static __attribute__((noinline)) void
add_usual_spans(struct collector *self, struct worker *worker, struct rp_block *block)
{
	add_usual_costs(self, worker, block, RP_SPAN);
}

static __attribute__((noinline)) void
add_usual_samples(struct collector *self, struct worker *worker, struct rp_block *block)
{
	add_usual_costs(self, worker, block, RP_SAMPLE);
}

static void
add_proc(struct collector *self, struct worker *worker, const struct rp_record *rec)
{
	struct rp_cell_key key = {.node = RP_ROOT, .metric = RP_TIME, .kind = RP_PROC};

	if (!rp_merged_records_add_record(self->profile->procs, worker->index, rec) ||
	    rec->value <= 0 || !self->takes_time)
		return;
	key.thread = thread_of(self, worker, rec);
	rp_adder_add(&worker->adder,
	             (struct rp_cell){key, (uint64_t)rec->value, .line = rec->line_in_block});
}

/* Makes a stat of time one of the wanted count, if it has any. The whole run tells the ranks. */
static void
take_count(const struct collector *self, struct rp_stat *stat, struct rp_cost_attrs *attrs,
           bool is_root)
{
	struct rp_str wanted = rp_buf_str(&self->wanted);
	rp_sum count = rp_str_is(wanted, "calls")   ? stat->calls
	               : rp_str_is(wanted, "bytes") ? stat->bytes
	                                            : stat->sent;

	if (!rp_str_is(attrs->metric, "time") || (!count && !is_root))
		return;
	attrs->metric = wanted;
	stat->selfmax = count;
	stat->selfrank = rp_rankset_count(&stat->ranks) == 1 ? stat->maxrank : -1;
	stat->lacks_self = false;
}

static void
add_stat(struct collector *self, struct worker *worker, const struct rp_record *rec)
{
	struct rp_cost_attrs attrs = {.metric = rp_attr(rec->attrs, "metric"),
	                              .unit = rp_attr(rec->attrs, "unit")};
	struct rp_stat stat = {0};
	struct rp_computing_range computing = {0};
	enum rp_direction direction;
	uint32_t metric;

	if (rp_stat_parse(&stat, &direction, rec) &&
	    (rec->path.n || rp_stat_parse_computing(&computing, &stat, rec))) {
		attrs.metric = attrs.metric.p ? attrs.metric : RP_STR("time");
		attrs.unit = attrs.unit.p ? attrs.unit : RP_STR("");
		if (self->wants_count && self->options->counts_from_stats && direction == RP_DOWN)
			take_count(self, &stat, &attrs, !rec->path.n);
		metric = metric_of(self, worker, &attrs);
		rp_path_reduce(&worker->scratch, rec->path, self->options->places, false);
		pthread_mutex_lock(&self->lock);
		if (!self->wanted.n || rp_str_equal(attrs.metric, rp_buf_str(&self->wanted)))
			rp_stats_add(self->profile->stats, metric, direction,
			             rp_buf_str(&worker->scratch), &stat);
		if (metric == RP_TIME)
			rp_stats_merge_computing(self->profile->stats, computing);
		pthread_mutex_unlock(&self->lock);
	}
	rp_stat_free(&stat);
}

static void
add_peak(struct collector *self, const struct rp_record *rec)
{
	struct rp_peak peak;

	if (!rp_peak_parse(&peak, rec))
		return;
	pthread_mutex_lock(&self->lock);
	rp_peaks_add(self->profile->peaks, &peak);
	pthread_mutex_unlock(&self->lock);
}

static void
start_worker(struct worker *worker, int index)
{
	worker->index = index;
	worker->threads = rp_table_create(sizeof(uint32_t));
	worker->metrics = rp_table_create(sizeof(uint32_t));
	worker->paths = rp_table_create(sizeof(struct known_path));
	rp_adder_start(&worker->adder);
}

static void
add_record(struct collector *self, struct worker *worker, const struct rp_record *rec)
{
	const struct rp_profile_options *options = self->options;

	if (rp_kind_is(rec->kind, RP_KIND_THREAD_COST))
		add_cost(self, worker, rec);
	else if (rec->kind == RP_PROC && options->over_ranks)
		add_proc(self, worker, rec);
	else if (rec->kind == RP_STAT && options->over_ranks)
		add_stat(self, worker, rec);
	else if (rec->kind == RP_PEAK && options->over_ranks)
		add_peak(self, rec);
	else if ((rec->kind != RP_PROC ||
	          rp_merged_records_add_record(self->profile->procs, worker->index, rec)) &&
	         (options->pass_others ||
	          (options->keep_others && !rp_kind_is(rec->kind, RP_KIND_SNAPSHOT))))
		rp_buf_add(&worker->others, rec->line);
}

static void
add_block(void *context, int index, struct rp_block *block)
{
	struct collector *self = context;
	const struct rp_profile_options *options = self->options;
	struct worker *worker = RP_WORKER(self->workers, index);
	struct rp_record rec;

	if (!worker->threads)
		start_worker(worker, index);
	if (rp_table_bytes(worker->paths) > KNOWN_PATH_BYTES)
		rp_table_clear(worker->paths);
	worker->samples.n = worker->others.n = 0;
	while (rp_next(block, &rec)) {
		if (!options->observe || options->observe(options->observer, index, &rec))
			add_record(self, worker, &rec);
		if (options->observe || !self->takes_time)
			continue;
		if (rec.kind == RP_SPAN)
			add_usual_spans(self, worker, block);
		else if (rec.kind == RP_SAMPLE && rp_str_is(rec.attrs, "samples=1"))
			add_usual_samples(self, worker, block);
	}
	rp_adder_flush(&worker->adder);
}

/* Tells the worker's new cells which block they are from. */
static void
place_cells(struct rp_profile *profile, struct worker *worker, struct rp_block *block)
{
	const rp_cells *cells = &worker->adder.cells;

	if (worker->placed_cells == cells->n)
		return;
	while (worker->placed_cells < cells->n)
		cells->v[worker->placed_cells++].block = (uint32_t)profile->blocks.n;
	*RP_PUSH(profile->blocks) = rp_block_place(block, 0);
}

static void
warn_of_overlap(struct collector *self, const struct worker *worker, struct rp_block *block)
{
	self->has_overlap = true;
	rp_warn_of_overlap(rp_block_place(block, worker->overlap_line));
}

static bool
commit_block(void *context, int index, struct rp_block *block)
{
	struct collector *self = context;
	struct worker *worker = RP_WORKER(self->workers, index);
	struct rp_writer *out = self->options->pass_others;

	place_cells(self->profile, worker, block);
	if (worker->overlap_line && !self->has_overlap)
		warn_of_overlap(self, worker, block);
	if (!rp_durations_take(&self->durations, worker->samples.v, worker->samples.n, block))
		return false;
	if (out)
		return rp_write_text(out, rp_buf_str(&worker->others)) && rp_writer_flush(out);
	rp_buf_add(&self->profile->others, rp_buf_str(&worker->others));
	return true;
}

static void
finish_logs(void *context, size_t index, int unused)
{
	struct worker *worker = ((struct collector *)context)->workers.v[index];

	(void)unused;
	if (worker)
		rp_span_logs_finish(&worker->logs);
}

static void
finish_workers(struct collector *self)
{
	int count = 0;

	RP_EACH_WORKER (worker, self->workers)
		count = worker->index + 1;
	rp_parallel_for(count, (size_t)count, finish_logs, self);
	RP_EACH_WORKER (worker, self->workers) {
		rp_table_destroy(worker->threads);
		rp_table_destroy(worker->metrics);
		rp_table_destroy(worker->paths);
		rp_adder_finish(&worker->adder, &self->profile->cells);
		rp_buf_free(&worker->others);
		rp_buf_free(&worker->scratch);
		free(worker->samples.v);
	}
	RP_WORKERS_FREE(self->workers);
	rp_durations_finish(&self->durations, &self->profile->cells);
	rp_buf_free(&self->wanted);
}

struct rp_profile *
rp_profile_read(struct rp_reader *in, const struct rp_profile_options *options)
{
	struct rp_profile *profile = rp_profile_create();
	struct collector self = {
	    .profile = profile, .options = options, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
	bool ok;

	if (options->metric && options->metric != rp_default_metric) {
		rp_escape(&self.wanted, rp_str(options->metric), RP_IN_ATTR);
		self.wants_count = rp_metric_is_count(options->metric);
	}
	self.takes_time = !self.wanted.n || rp_str_is(rp_buf_str(&self.wanted), "time");
	rp_durations_start(&self.durations);
	ok = rp_read_blocks(in, &(struct rp_pass){add_block, commit_block, &self});
	finish_workers(&self);
	if (ok && options->metric == rp_default_metric)
		rp_profile_choose_metric(profile);
	if (ok && rp_profile_arrange(profile, options->whole_paths))
		return profile;
	rp_profile_destroy(profile);
	return NULL;
}
