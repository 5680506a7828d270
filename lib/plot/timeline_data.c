/*
 * Fills the cells of a timeline from a trace. Of the records that cover a cell's instant, it keeps
 * the one that comes last in a walk of the call tree. That is the innermost, in any order of input.
 */
#include <math.h>
#include <stdatomic.h>

#include "base/hashtable.h"
#include "base/parallel.h"
#include "calltree/function_frames.h"
#include "plot/timeline_outliers.h"
#include "profile/report_rows.h"

/* For how many sampling periods, or cells if those are longer, a sample holds beyond its end. */
enum { LONGEST_HOLD = 8 };

/* A sample, whose length may only be known from the next one. */
struct tick {
	int64_t time;
	uint32_t line, order; /* the order is 0 if nothing is left to do for it */
};

struct known_path {
	uint32_t node, order;
	struct rp_span_summary spans;
};

struct worker {
	struct rp_table *paths[2]; /* for spans and for samples */
	struct rp_activity_bins activity;
	RP_ARRAY(struct tick) ticks;            /* of the current block */
	RP_ARRAY(struct rp_exact_span) longest; /* likewise, with a node for a path */
	struct rp_buf scratch;
};

/* A part of the trace whose columns are equally wide. */
struct stretch {
	uint64_t from, length;
	size_t first, columns;
	double columns_per_ns;
};

enum { BEFORE, BUSY, AFTER, STRETCHES };

struct painter {
	struct rp_timeline *timeline;
	const struct rp_profile *profile;
	enum rp_places places;
	uint32_t *order_of; /* by node: its index in the walk */
	uint32_t *cells[2]; /* for spans and for samples */
	double sample_rate; /* of trace-run --sample, or 0 */

	/* With a rate: of the samples that began since the cell before, the last one's time and
	 * order. */
	_Atomic uint64_t *begun;
	struct stretch stretches[STRETCHES];
	uint64_t *instants; /* by column, from the start */
	double bins_per_ns;
	_Atomic uint64_t shortest; /* that of the timeline's longest spans */
	struct tick *latest;       /* by line */
	struct worker *workers[RP_MAX_THREADS];

	struct rp_span_summary *spans; /* by node */
	struct rp_activity_bins activity;
	bool has_samples;
};

void
rp_timeline_start(struct rp_timeline *timeline, const struct rp_profile *profile,
                  const struct rp_extent *extent, bool with_idle)
{
	uint64_t length = RP_MAX((uint64_t)extent->last.time - (uint64_t)extent->first.time, 1);

	*timeline = (struct rp_timeline){.tree = profile->paths,
	                                 .start = extent->first.time,
	                                 .length = length,
	                                 .busy_to = length};
	rp_lines_choose(&timeline->lines, profile, extent, RP_MOST_LINES, with_idle);
}

/* Each instant lies elsewhere in its column, so that no loop in the program keeps step with them.
 */
static void
choose_instants(struct painter *self)
{
	const struct rp_timeline *timeline = self->timeline;
	size_t margin = timeline->has_margins ? timeline->columns / RP_STRAY_RATIO : 0;
	const uint64_t times[] = {0, timeline->busy_from, timeline->busy_to, timeline->length};
	const size_t columns[] = {0, margin, timeline->columns - margin, timeline->columns};

	for (int part = 0; part < STRETCHES; part++) {
		struct stretch *s = &self->stretches[part];

		*s = (struct stretch){times[part], times[part + 1] - times[part], columns[part],
		                      .columns = columns[part + 1] - columns[part]};
		s->columns_per_ns = s->length ? (double)s->columns / (double)s->length : 0;
		for (size_t i = 0; i < s->columns; i++) {
			uint64_t position = (uint64_t)i << 16 | ((i + 1) * 40503 & 0xffff);

			self->instants[s->first + i] =
			    s->from +
			    (uint64_t)((rp_sum)position * s->length / ((rp_sum)s->columns << 16));
		}
	}
}

static inline uint64_t
since_start(const struct painter *self, int64_t time)
{
	return (uint64_t)time - (uint64_t)self->timeline->start;
}

/* The first column whose instant is not before FROM, or the number of columns. */
static inline size_t
column_from(const struct painter *self, uint64_t from)
{
	const struct stretch *s = &self->stretches[(from >= self->stretches[BUSY].from) +
	                                           (from >= self->stretches[AFTER].from)];
	double guess = (double)s->first +
	               fmin((double)(from - s->from) * s->columns_per_ns, (double)s->columns);
	size_t column = guess < 1 ? 0 : (size_t)guess - 1;

	while (column < self->timeline->columns && self->instants[column] < from)
		column++;
	return column;
}

static void
note_beginning(const struct painter *self, struct tick sample)
{
	uint64_t from = since_start(self, sample.time), key, old;
	size_t column = column_from(self, from);
	_Atomic uint64_t *cell = self->begun + sample.line * self->timeline->columns + column;

	if (column == self->timeline->columns)
		return;
	key = (UINT32_MAX - RP_MIN((self->instants[column] - from) >> 10, UINT32_MAX)) << 32 |
	      sample.order;
	old = atomic_load_explicit(cell, memory_order_relaxed);
	while (old < key && !atomic_compare_exchange_weak(cell, &old, key))
		continue;
}

static inline void
paint(const struct painter *self, bool is_sample, struct tick tick, int64_t end)
{
	size_t columns = self->timeline->columns;
	_Atomic uint32_t *cells = (_Atomic uint32_t *)self->cells[is_sample] + tick.line * columns;
	uint64_t to = since_start(self, end);

	for (size_t i = column_from(self, since_start(self, tick.time));
	     i < columns && self->instants[i] < to; i++) {
		uint32_t old;
		old = atomic_load_explicit(&cells[i], memory_order_relaxed);
		while (old < tick.order &&
		       !atomic_compare_exchange_weak(&cells[i], &old, tick.order))
			continue;
	}
}

/* The memo holds the thread, or 1 for one that has no line. */
static inline const struct rp_thread *
thread_of(const struct painter *self, const struct rp_record *rec)
{
	if (!*rec->memo) {
		const struct rp_thread *thread =
		    rp_thread_index_get(self->profile->thread_index, rec->id);
		bool has_line =
		    thread && self->timeline->lines.line_of[rp_table_index(thread)] != RP_NO_LINE;

		*rec->memo = has_line ? (size_t)thread : 1;
	}
	return *rec->memo == 1 ? NULL : (const struct rp_thread *)*rec->memo;
}

static inline struct known_path *
path_of(const struct painter *self, struct worker *worker, const struct rp_record *rec)
{
	bool is_sample = rec->kind == RP_SAMPLE, fresh;
	struct known_path *path = rp_table_put(worker->paths[is_sample], rec->path, &fresh);

	if (fresh) {
		rp_path_reduce(&worker->scratch, rec->path, self->places, is_sample);
		path->node = rp_tree_find(self->profile->paths, rp_buf_str(&worker->scratch));
		path->order = path->node == RP_NO_NODE ? 0 : self->order_of[path->node];
	}
	return path;
}

static inline void
note_activity(const struct painter *self, struct worker *worker, const struct rp_record *rec)
{
	uint64_t from = since_start(self, rec->time), length = rec->valued ? rec->value : 0;
	size_t bin = (size_t)fmin((double)from * self->bins_per_ns, RP_ACTIVITY_BINS - 1);

	rp_activity_bin_merge(&worker->activity.bin[bin],
	                      (struct rp_activity_bin){1, from, from + length, length});
}

static inline void
add_record(struct painter *self, struct worker *worker, const struct rp_record *rec)
{
	const struct rp_lines *lines = &self->timeline->lines;
	const struct rp_thread *thread = thread_of(self, rec);
	struct known_path *path;
	struct tick tick;

	if (!thread)
		return;
	path = path_of(self, worker, rec);
	tick = (struct tick){rec->time, lines->line_of[rp_table_index(thread)], path->order};
	if (path->order)
		note_activity(self, worker, rec);
	if (rec->kind == RP_SPAN)
		rp_span_summary_add(&path->spans,
		                    (struct rp_outlier){thread, tick.line, path->node, 0, rec->time,
		                                        rec->value, .usual = -1});
	if (thread != lines->all.v[tick.line].thread)
		return;
	if (rec->valued)
		paint(self, rec->kind == RP_SAMPLE, tick, rp_end_of(rec->time, rec->value));
	if (rec->kind == RP_SAMPLE && self->begun)
		note_beginning(self, tick);
	if (rec->kind == RP_SAMPLE)
		*RP_PUSH(worker->ticks) =
		    (struct tick){rec->time, tick.line, rec->valued ? 0 : path->order};
	else if (path->order && (uint64_t)rec->value >=
	                            atomic_load_explicit(&self->shortest, memory_order_relaxed))
		*RP_PUSH(worker->longest) = (struct rp_exact_span){
		    since_start(self, rec->time), (uint64_t)rec->value, tick.line, path->node};
}

static void
add_block(void *context, int index, struct rp_block *block)
{
	struct painter *self = context;
	struct worker *worker = self->workers[index];
	struct rp_record rec;

	if (!worker) {
		worker = self->workers[index] = rp_alloc(1, sizeof(*worker));
		worker->paths[0] = rp_table_create(sizeof(struct known_path));
		worker->paths[1] = rp_table_create(sizeof(struct known_path));
	}
	worker->ticks.n = worker->longest.n = 0;
	while (rp_next(block, &rec))
		if (rp_record_is_in_time(&rec))
			add_record(self, worker, &rec);
}

/* Reading the profile has proved that samples without a value are in order. */
static bool
commit_block(void *context, int index, struct rp_block *block)
{
	struct painter *self = context;
	const struct worker *worker = self->workers[index];

	(void)block;
	self->has_samples |= worker->ticks.n > 0;
	for (size_t i = 0; i < worker->ticks.n; i++) {
		const struct tick *tick = &worker->ticks.v[i];
		struct tick *latest = &self->latest[tick->line];

		if (latest->order)
			paint(self, true, *latest, tick->time);
		*latest = *tick;
	}
	for (size_t i = 0; i < worker->longest.n; i++)
		rp_longest_spans_add(&self->timeline->longest, worker->longest.v[i]);
	self->shortest = self->timeline->longest.shortest;
	return true;
}

static void
merge_worker(struct painter *self, struct worker *worker)
{
	for (size_t i = 0; i < rp_table_count(worker->paths[0]); i++) {
		const struct known_path *path = rp_table_at(worker->paths[0], i);

		if (path->order)
			rp_span_summary_merge(&self->spans[path->node], &path->spans);
	}
	for (size_t i = 0; i < RP_ACTIVITY_BINS; i++)
		rp_activity_bin_merge(&self->activity.bin[i], worker->activity.bin[i]);
	rp_table_destroy(worker->paths[0]);
	rp_table_destroy(worker->paths[1]);
	rp_buf_free(&worker->scratch);
	free(worker->ticks.v);
	free(worker->longest.v);
	free(worker);
}

/*
 * The samples of trace-run overlap and leave gaps, and the latest one holds. But a gap that goes on
 * outside all spans is time that was not measured.
 */
static void
hold_samples(struct painter *self, size_t line)
{
	size_t columns = self->timeline->columns, missed = 0;
	uint32_t *spans = self->cells[0] + line * columns,
	         *samples = self->cells[1] + line * columns;
	uint32_t latest = 0;
	double gap = 0;

	for (size_t i = 0; i < columns; i++) {
		uint64_t begun = self->begun[line * columns + i];

		if (begun || samples[i]) {
			latest = begun ? (uint32_t)begun : latest;
			gap = 0;
			missed = 0;
		} else if (i && !spans[i]) {
			gap += (double)(self->instants[i] - self->instants[i - 1]) / 1e9;
			missed++;
		}
		samples[i] =
		    gap * self->sample_rate > LONGEST_HOLD && missed > LONGEST_HOLD ? 0 : latest;
	}
}

/* The node of a sample, up to its first region or call inside SPAN: that one is not open now. */
static uint32_t
without_closed_frames(const struct rp_tree *tree, const uint32_t *measured, uint32_t node,
                      uint32_t span)
{
	while (rp_tree_depth(tree, measured[node]) > rp_tree_depth(tree, span))
		node = rp_tree_parent(tree, measured[node]);
	return node;
}

/* A sample may reach over short spans. There it shows only if it was taken inside the span. */
static void
merge_samples(struct painter *self, const struct rp_step *walk)
{
	const struct rp_timeline *timeline = self->timeline;
	const struct rp_tree *tree = timeline->tree;
	uint32_t nodes = rp_tree_size(tree), *below = rp_alloc(nodes, sizeof(*below));
	uint32_t *measured = rp_alloc(nodes, sizeof(*measured)); /* a path's last such frame */

	for (uint32_t i = nodes; i-- > 1;)
		below[rp_tree_parent(tree, i)] += below[i] + 1;
	for (uint32_t i = 1; self->begun && i < nodes; i++)
		measured[i] = rp_frame_is_measured(rp_frame_split(rp_tree_frame(tree, i)))
		                  ? i
		                  : measured[rp_tree_parent(tree, i)];
	for (size_t line = 0; self->begun && line < timeline->lines.all.n; line++)
		hold_samples(self, line);
	for (size_t i = 0; i < timeline->lines.all.n * timeline->columns; i++) {
		uint32_t span = self->cells[0][i], sample = self->cells[1][i];

		if (sample > span && sample <= span + below[walk[span].node])
			self->cells[0][i] = self->order_of[without_closed_frames(
			    tree, measured, walk[sample].node, walk[span].node)];
	}
	free(measured);
	free(below);
}

/* Starts afresh, so it may be called again. */
static bool
read_trace(struct painter *self, struct rp_reader *in, const struct rp_step *walk)
{
	struct rp_timeline *timeline = self->timeline;
	size_t lines = timeline->lines.all.n;
	bool ok;

	free(timeline->cells);
	free(self->spans);
	timeline->cells = self->cells[0] = rp_alloc(lines * timeline->columns, sizeof(uint32_t));
	self->cells[1] = rp_alloc(lines * timeline->columns, sizeof(uint32_t));
	self->begun =
	    self->sample_rate ? rp_alloc(lines * timeline->columns, sizeof(*self->begun)) : NULL;
	self->spans = rp_alloc(rp_tree_size(timeline->tree), sizeof(*self->spans));
	self->latest = rp_alloc(lines, sizeof(*self->latest));
	timeline->longest.all.n = 0;
	choose_instants(self);
	rp_reader_rewind(in);
	ok = rp_read_blocks(in, &(struct rp_pass){add_block, commit_block, self});
	for (int i = 0; i < RP_MAX_THREADS; i++) {
		if (self->workers[i])
			merge_worker(self, self->workers[i]);
		self->workers[i] = NULL;
	}
	if (self->has_samples)
		merge_samples(self, walk);
	free(self->cells[1]);
	free(self->begun);
	free(self->latest);
	return ok;
}

/* Returns whether more than half of the trace is empty but for stray records. */
static bool
find_busy_time(struct painter *self)
{
	struct rp_timeline *timeline = self->timeline;
	struct rp_activity_bin busy = rp_activity_without_strays(&self->activity, timeline->length);

	if (busy.to <= busy.from || busy.to - busy.from > timeline->length / 2 ||
	    busy.to > timeline->length)
		return false;
	for (size_t i = 0; i < RP_ACTIVITY_BINS; i++)
		timeline->strays += self->activity.bin[i].count;
	timeline->strays -= busy.count;
	timeline->has_margins = true;
	timeline->busy_from = busy.from;
	timeline->busy_to = busy.to;
	return true;
}

bool
rp_timeline_read(struct rp_timeline *timeline, const struct rp_profile *profile,
                 struct rp_reader *in, const struct rp_timeline_options *options)
{
	uint32_t nodes = rp_tree_size(profile->paths);
	struct rp_step *walk = rp_tree_walk(profile->paths, NULL, NULL);
	struct painter self = {.timeline = timeline,
	                       .profile = profile,
	                       .places = options->places,
	                       .sample_rate = rp_sample_rate(profile),
	                       .order_of = rp_alloc(nodes, sizeof(uint32_t)),
	                       .instants = rp_alloc(options->columns, sizeof(uint64_t)),
	                       .bins_per_ns = RP_ACTIVITY_BINS / (double)timeline->length};
	bool ok;

	timeline->columns = options->columns;
	if (!options->is_zoomable)
		self.shortest = timeline->longest.shortest = UINT64_MAX;
	for (uint32_t i = 0; i < nodes; i++)
		self.order_of[walk[i].node] = i;
	ok = read_trace(&self, in, walk);
	if (ok && options->is_zoomable && find_busy_time(&self))
		ok = read_trace(&self, in, walk);
	rp_timeline_find_outliers(timeline, self.spans, self.order_of);
	rp_timeline_name_paths(timeline, walk);
	for (size_t i = RP_FIRST_PATH; i < timeline->paths.n; i++)
		timeline->paths.v[i].has_spans =
		    self.spans[timeline->paths.v[i].node].longest.thread;
	free(self.spans);
	free(self.instants);
	free(self.order_of);
	free(walk);
	return ok;
}

void
rp_timeline_free(struct rp_timeline *timeline)
{
	rp_lines_free(&timeline->lines);
	free(timeline->cells);
	free(timeline->paths.v);
	free(timeline->outliers.v);
	free(timeline->longest.all.v);
}
