/*
 * Sampling a trace. A cell ends up with the highest place, in a walk of the call tree, of the
 * records that cover its instant. That is the innermost one, in whatever order they come.
 */
#include <math.h>
#include <stdatomic.h>

#include "base/hashtable.h"
#include "base/parallel.h"
#include "plot/timeline_data.h"

/*
 * Among enough spans of a path, the longest is marked if it takes MEAN_RATIO times the mean of the
 * others or NEXT_RATIO times the next. A path is rare if it has at most one in RARE_RATIO of all
 * spans, and a span is short if SHORT_RATIO of them would fit the trace.
 */
enum {
	ENOUGH_SPANS = 9,
	MEAN_RATIO = 5,
	NEXT_RATIO = 2,
	RARE_RATIO = 100,
	SHORT_RATIO = 250,
	MOST_MARKS = 5 /* of either sort */
};

/* What is known of the spans of one path. */
struct spans {
	struct rp_mark longest;
	int64_t next; /* the length of the second longest */
	rp_sum sum;
	uint64_t count;
};

/* A sample, whose length may only be known from the next one. */
struct tick {
	int64_t time;
	uint32_t line, place; /* the place is 0 if nothing is left to do for it */
};

struct known_path {
	uint32_t node, place;
	struct spans spans;
};

struct worker {
	struct rp_table *paths[2]; /* for spans and for samples */
	RP_ARRAY(struct tick) ticks;
	struct rp_buf scratch;
};

struct sampler {
	struct rp_timeline *timeline;
	const struct rp_profile *profile;
	enum rp_places places;
	uint32_t *place_of; /* by node */
	uint64_t *instants; /* by column, from the start */
	double columns_per_ns;
	struct tick *latest; /* by line */
	struct worker *workers[RP_MAX_THREADS];
};

void
rp_timeline_start(struct rp_timeline *timeline, const struct rp_profile *profile,
                  const struct rp_extent *extent, bool with_idle)
{
	*timeline = (struct rp_timeline){
	    .tree = profile->paths,
	    .start = extent->first.time,
	    .length = RP_MAX((uint64_t)extent->last.time - (uint64_t)extent->first.time, 1)};
	rp_lines_choose(&timeline->lines, profile, extent, RP_MOST_LINES, with_idle);
}

/* Steps of the golden ratio move each instant within its column, so no loop keeps time with them.
 */
static uint64_t *
choose_instants(const struct rp_timeline *timeline)
{
	uint64_t *instants = rp_alloc(timeline->columns, sizeof(*instants));

	for (size_t i = 0; i < timeline->columns; i++) {
		uint64_t position = (uint64_t)i << 16 | ((i + 1) * 40503 & 0xffff);

		instants[i] = (uint64_t)((rp_sum)position * timeline->length /
		                         ((rp_sum)timeline->columns << 16));
	}
	return instants;
}

static inline void
paint(const struct sampler *self, uint32_t line, uint32_t place, int64_t start, int64_t end)
{
	const struct rp_timeline *timeline = self->timeline;
	_Atomic uint32_t *cells = (_Atomic uint32_t *)timeline->cells + line * timeline->columns;
	uint64_t from = (uint64_t)start - (uint64_t)timeline->start,
	         to = (uint64_t)end - (uint64_t)timeline->start;
	double column = fmin((double)from * self->columns_per_ns, (double)timeline->columns);

	for (size_t i = column < 1 ? 0 : (size_t)column - 1;
	     i < timeline->columns && self->instants[i] < to; i++) {
		uint32_t old;

		if (self->instants[i] < from)
			continue;
		old = atomic_load_explicit(&cells[i], memory_order_relaxed);
		while (old < place && !atomic_compare_exchange_weak(&cells[i], &old, place))
			continue;
	}
}

/* The memo holds the thread, or 1 for one that has no line. */
static inline const struct rp_thread *
thread_of(const struct sampler *self, const struct rp_record *rec)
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
path_of(const struct sampler *self, struct worker *worker, const struct rp_record *rec)
{
	bool is_sample = rec->kind == RP_SAMPLE, fresh;
	struct known_path *path = rp_table_put(worker->paths[is_sample], rec->path, &fresh);

	if (fresh) {
		rp_path_reduce(&worker->scratch, rec->path, self->places, is_sample);
		path->node = rp_tree_find(self->profile->paths, rp_buf_str(&worker->scratch));
		path->place = path->node == RP_NO_NODE ? 0 : self->place_of[path->node];
	}
	return path;
}

static inline bool
outlasts(const struct rp_mark *a, const struct rp_mark *b)
{
	if (!b->thread || a->length != b->length)
		return !b->thread || a->length > b->length;
	return a->time != b->time ? a->time < b->time
	                          : rp_id_compare(&a->thread->id, &b->thread->id) < 0;
}

static inline void
add_spans(struct spans *spans, const struct spans *more)
{
	int64_t shorter = RP_MIN(spans->longest.length, more->longest.length),
	        next = RP_MAX(spans->next, more->next);

	spans->next = RP_MAX(next, shorter);
	if (outlasts(&more->longest, &spans->longest))
		spans->longest = more->longest;
	spans->sum += more->sum;
	spans->count += more->count;
}

static inline void
add_span(struct spans *spans, struct rp_mark span)
{
	if (span.length >= spans->next) {
		add_spans(spans, &(struct spans){span, 0, span.length, 1});
	} else {
		spans->sum += span.length;
		spans->count++;
	}
}

static inline void
add_record(const struct sampler *self, struct worker *worker, const struct rp_record *rec)
{
	const struct rp_lines *lines = &self->timeline->lines;
	const struct rp_thread *thread = thread_of(self, rec);
	struct known_path *path;
	uint32_t line;

	if (!thread)
		return;
	line = lines->line_of[rp_table_index(thread)];
	path = path_of(self, worker, rec);
	if (rec->kind == RP_SPAN)
		add_span(&path->spans,
		         (struct rp_mark){thread, line, path->node, 0, rec->time, rec->value, -1});
	if (thread != lines->all.v[line].thread)
		return;
	if (rec->valued)
		paint(self, line, path->place, rec->time, rp_end_of(rec->time, rec->value));
	if (rec->kind == RP_SAMPLE)
		*RP_PUSH(worker->ticks) =
		    (struct tick){rec->time, line, rec->valued ? 0 : path->place};
}

static void
add_block(void *context, int index, struct rp_block *block)
{
	struct sampler *self = context;
	struct worker *worker = self->workers[index];
	struct rp_record rec;

	if (!worker) {
		worker = self->workers[index] = rp_alloc(1, sizeof(*worker));
		worker->paths[0] = rp_table_create(sizeof(struct known_path));
		worker->paths[1] = rp_table_create(sizeof(struct known_path));
	}
	worker->ticks.n = 0;
	while (rp_next(block, &rec))
		if (rp_record_is_in_time(&rec))
			add_record(self, worker, &rec);
}

/* Reading the profile has proved that samples without a value are in order. */
static bool
commit_block(void *context, int index, struct rp_block *block)
{
	struct sampler *self = context;
	const struct worker *worker = self->workers[index];

	(void)block;
	for (size_t i = 0; i < worker->ticks.n; i++) {
		const struct tick *tick = &worker->ticks.v[i];
		struct tick *latest = &self->latest[tick->line];

		if (latest->place)
			paint(self, tick->line, latest->place, latest->time, tick->time);
		*latest = *tick;
	}
	return true;
}

/* Returns their spans by node. */
static struct spans *
dismiss_workers(struct sampler *self)
{
	struct spans *spans = rp_alloc(rp_tree_size(self->profile->paths), sizeof(*spans));

	for (int i = 0; i < RP_MAX_THREADS; i++) {
		struct worker *worker = self->workers[i];

		if (!worker)
			continue;
		for (size_t j = 0; j < rp_table_count(worker->paths[0]); j++) {
			const struct known_path *path = rp_table_at(worker->paths[0], j);

			if (path->place)
				add_spans(&spans[path->node], &path->spans);
		}
		rp_table_destroy(worker->paths[0]);
		rp_table_destroy(worker->paths[1]);
		rp_buf_free(&worker->scratch);
		free(worker->ticks.v);
		free(worker);
	}
	return spans;
}

static double
excess(const struct rp_mark *mark)
{
	return (double)mark->length - fmax(mark->usual, 0);
}

/* Those that are marked for their length first. */
static int
compare_marks(const void *a, const void *b, void *context)
{
	const uint32_t *place_of = context;
	const struct rp_mark *x = a, *y = b;

	if ((x->usual < 0) != (y->usual < 0))
		return x->usual < 0 ? 1 : -1;
	return excess(x) != excess(y) ? RP_COMPARE(excess(y), excess(x))
	                              : RP_COMPARE(place_of[x->node], place_of[y->node]);
}

/* Sets the mark's `usual` if it is for its length. */
static bool
deserves_mark(const struct rp_timeline *timeline, struct spans *spans, uint64_t all_spans)
{
	struct rp_mark *mark = &spans->longest;

	if (spans->count >= ENOUGH_SPANS) {
		double usual = (double)(spans->sum - mark->length) / (double)(spans->count - 1);

		if (mark->length && ((double)mark->length >= MEAN_RATIO * usual ||
		                     mark->length / NEXT_RATIO >= spans->next)) {
			mark->usual = usual;
			return true;
		}
	}
	return spans->count && timeline->lines.holders[mark->node] == 1 &&
	       spans->count <= all_spans / RARE_RATIO &&
	       ((uint64_t)mark->length < timeline->length / SHORT_RATIO ||
	        mark->thread != timeline->lines.all.v[mark->line].thread);
}

/* A span that is long because of one inside it gives way to that one. */
static void
drop_explained(const struct rp_tree *tree, struct spans *spans, const struct rp_mark *inner)
{
	for (uint32_t up = rp_tree_parent(tree, inner->node); up != RP_ROOT;
	     up = rp_tree_parent(tree, up)) {
		const struct rp_mark *outer = &spans[up].longest;

		if (outer->thread == inner->thread && outer->time <= inner->time &&
		    inner->time <= rp_end_of(outer->time, outer->length) &&
		    2 * excess(inner) >= excess(outer))
			spans[up].count = 0;
	}
}

static void
choose_marks(struct sampler *self, struct spans *spans)
{
	struct rp_timeline *timeline = self->timeline;
	uint32_t nodes = rp_tree_size(timeline->tree);
	size_t kept = 0, of_sort[2] = {0};
	uint64_t all = 0;

	for (uint32_t i = 0; i < nodes; i++)
		all += spans[i].count;
	for (uint32_t i = 0; i < nodes; i++)
		if (deserves_mark(timeline, &spans[i], all))
			*RP_PUSH(timeline->marks) = spans[i].longest;
	for (size_t i = 0; i < timeline->marks.n; i++)
		drop_explained(timeline->tree, spans, &timeline->marks.v[i]);
	rp_sort(timeline->marks.v, timeline->marks.n, sizeof(struct rp_mark), compare_marks,
	        self->place_of);
	for (size_t i = 0; i < timeline->marks.n; i++) {
		struct rp_mark mark = timeline->marks.v[i];

		if (spans[mark.node].count && of_sort[mark.usual < 0]++ < MOST_MARKS)
			timeline->marks.v[kept++] = mark;
	}
	timeline->marks.n = kept;
}

bool
rp_timeline_read(struct rp_timeline *timeline, const struct rp_profile *profile,
                 struct rp_reader *in, enum rp_places places, size_t columns)
{
	uint32_t nodes = rp_tree_size(profile->paths);
	struct rp_step *walk = rp_tree_walk(profile->paths, NULL, NULL);
	struct sampler self = {.timeline = timeline,
	                       .profile = profile,
	                       .places = places,
	                       .place_of = rp_alloc(nodes, sizeof(uint32_t)),
	                       .columns_per_ns = (double)columns / (double)timeline->length,
	                       .latest = rp_alloc(timeline->lines.all.n, sizeof(struct tick))};
	struct spans *spans;
	bool ok;

	timeline->columns = columns;
	timeline->cells = rp_alloc(timeline->lines.all.n * columns, sizeof(uint32_t));
	self.instants = choose_instants(timeline);
	for (uint32_t i = 0; i < nodes; i++)
		self.place_of[walk[i].node] = i;
	ok = rp_read_blocks(in, &(struct rp_pass){add_block, commit_block, &self});
	spans = dismiss_workers(&self);
	choose_marks(&self, spans);
	rp_timeline_name_paths(timeline, walk);
	free(spans);
	free(self.latest);
	free(self.instants);
	free(self.place_of);
	free(walk);
	return ok;
}

void
rp_timeline_free(struct rp_timeline *timeline)
{
	rp_lines_free(&timeline->lines);
	free(timeline->cells);
	free(timeline->paths.v);
	free(timeline->marks.v);
}
