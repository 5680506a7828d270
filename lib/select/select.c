/*
 * Runs record_tests.c over a stream. A sample without a value lasts until the next sample, which
 * the selection may remove. So it is held until the next one comes, and then passed on with its
 * length as its value.
 */
#include <inttypes.h>

#include "base/workers.h"
#include "job/overlap_watch.h"
#include "record/thread_index.h"
#include "select/record_tests.h"

/* A sample of the present block. */
struct sample {
	int64_t time;
	size_t output;     /* how much of the worker's lines comes before it */
	size_t text, size; /* of its line among the waiting; empty if it has a value */
	uint32_t thread, line_in_block;
};

struct worker {
	struct rp_picker picker;
	RP_ARRAY(struct sample) samples;
	struct rp_buf waiting;
	RP_ARRAY(struct rp_overlap_watch) watches; /* by thread */
	uint32_t overlap_line;                     /* in the present block; or 0 */
};

struct sampled_thread {
	struct rp_buf held; /* a line */
	int64_t last, order;
	bool started, disordered;
};

struct selector {
	const struct rp_selection *selection;
	struct rp_writer *out;
	struct rp_parent_spans parents;
	struct rp_thread_index *threads;
	bool holds_samples; /* a thread may lose some of its samples */
	bool removes_spans; /* their parents take their time, which is right only if they nest */
	RP_WORKERS(struct worker) workers;

	/* For commits only. */
	struct rp_picker late;
	RP_ARRAY(struct sampled_thread) sampled;
	int64_t held;
	bool has_overlap;
};

const char *
rp_add_numbers(const struct rp_option *option, const char *text)
{
	if (!rp_rankset_add_text(option->target, rp_str(text)))
		return "a set of numbers like 0-3,8";
	rp_rankset_tidy(option->target);
	return NULL;
}

const char *
rp_add_kinds(const struct rp_option *option, const char *text)
{
	struct rp_str rest = rp_str(text);

	do {
		struct rp_str kind = rp_str_cut(&rest, ',');

		if (!kind.n || strpbrk(text, " *"))
			return "kinds like span,proc";
		rp_buf_printf(option->target, "%.*s ", RP_FMT(kind));
	} while (rest.n);
	return NULL;
}

void
rp_selection_free(struct rp_selection *selection)
{
	rp_rankset_free(&selection->ranks);
	rp_rankset_free(&selection->threads);
	rp_buf_free(&selection->kinds);
	rp_path_rules_free(&selection->paths);
}

bool
rp_selection_picks(const struct rp_selection *selection)
{
	return selection->ranks.n || selection->threads.n || selection->kinds.n ||
	       selection->min_time || selection->windowed || selection->paths.match.n;
}

/* Above the picker's bits, an id's memo is its thread's number plus one. */
static uint32_t
thread_of(struct selector *self, const struct rp_record *rec)
{
	if (!(*rec->memo >> RP_PICKER_BITS))
		*rec->memo |=
		    ((size_t)rp_table_index(rp_thread_index_put(self->threads, rec->id, NULL)) + 1)
		    << RP_PICKER_BITS;
	return (uint32_t)(*rec->memo >> RP_PICKER_BITS) - 1;
}

static void
note_span(struct selector *self, struct worker *worker, const struct rp_record *rec)
{
	uint32_t thread = thread_of(self, rec), depth = (uint32_t)rp_path_depth(rec->path);
	struct rp_time_range span = {rec->time,
	                             (int64_t)RP_MIN((rp_sum)rec->time + rec->value, INT64_MAX)};

	while (worker->watches.n <= thread)
		*RP_PUSH(worker->watches) = (struct rp_overlap_watch){0};
	if (rp_overlap_watch_see(&worker->watches.v[thread], span, depth) && !worker->overlap_line)
		worker->overlap_line = rec->line_in_block;
}

static void
note_sample(struct selector *self, struct worker *worker, const struct rp_record *rec)
{
	size_t text = worker->waiting.n;

	if (!rec->valued)
		rp_buf_add(&worker->waiting, rec->line);
	*RP_PUSH(worker->samples) = (struct sample){rec->time,
	                                            worker->picker.lines.n,
	                                            text,
	                                            worker->waiting.n - text,
	                                            thread_of(self, rec),
	                                            rec->line_in_block};
}

static void
pick_block(void *context, int index, struct rp_block *block)
{
	struct selector *self = context;
	struct worker *worker = RP_WORKER(self->workers, index);
	struct rp_record rec;

	if (!worker->picker.selection)
		rp_picker_start(&worker->picker, self->selection, &self->parents);
	worker->picker.lines.n = worker->samples.n = worker->waiting.n = 0;
	while (rp_next(block, &rec)) {
		bool is_held = rec.kind == RP_SAMPLE && self->holds_samples && rec.timed;

		if (rec.kind == RP_SPAN && self->removes_spans && rec.path.n &&
		    rp_attrs_mean_time(rec.attrs))
			note_span(self, worker, &rec);
		if (is_held)
			note_sample(self, worker, &rec);
		if (!is_held || rec.valued)
			rp_pick(&worker->picker, &rec);
	}
}

/* Passes on the sample that THREAD holds, with END as its end. */
static void
release(struct selector *self, struct sampled_thread *thread, int64_t end)
{
	struct rp_str rest = {thread->held.p, thread->held.n - 1};
	struct rp_id id;
	size_t memo = 0;
	struct rp_record rec = {.kind = RP_SAMPLE,
	                        .timed = true,
	                        .valued = true,
	                        .time = thread->last,
	                        .value = (int64_t)RP_MIN((rp_sum)end - thread->last, INT64_MAX),
	                        .id = &id,
	                        .memo = &memo};

	for (int i = 0; i < RP_COLUMNS; i++)
		rec.column[i] = rp_str_cut(&rest, '\t');
	rp_id_parse(&id, rec.column[RP_COLUMN_ID]);
	rec.path = rec.column[RP_COLUMN_PATH];
	rec.path.n -= rp_str_is(rec.path, "-");
	rec.attrs = rec.column[RP_COLUMN_ATTRS];
	rec.attrs.n -= rp_str_is(rec.attrs, "-");
	rp_pick(&self->late, &rec);
	rp_write_buf(self->out, &self->late.lines);
	thread->held.n = 0;
}

static bool
take_sample(struct selector *self, const struct sample *sample, struct rp_str line,
            struct rp_block *block)
{
	struct sampled_thread *thread;

	while (self->sampled.n <= sample->thread)
		*RP_PUSH(self->sampled) = (struct sampled_thread){0};
	thread = &self->sampled.v[sample->thread];
	thread->disordered |= thread->started && sample->time < thread->last;
	if (thread->disordered && (line.n || thread->held.p)) {
		struct rp_place place = rp_block_place(block, sample->line_in_block);

		return rp_error("%s:%" PRIu64
		                ": samples without a value last until the next, but this "
		                "thread's are out of order; pass the input through trace-sort",
		                place.file, place.line);
	}
	if (thread->held.n)
		release(self, thread, sample->time);
	rp_buf_add(&thread->held, line);
	thread->last = sample->time;
	thread->order = self->held++;
	thread->started = true;
	return true;
}

static bool
write_block(void *context, int index, struct rp_block *block)
{
	struct selector *self = context;
	const struct worker *worker = RP_WORKER(self->workers, index);
	struct rp_str lines = rp_buf_str(&worker->picker.lines),
	              waiting = rp_buf_str(&worker->waiting);
	size_t written = 0;

	if (worker->overlap_line && !self->has_overlap) {
		self->has_overlap = true;
		rp_warn_of_overlap(rp_block_place(block, worker->overlap_line));
	}
	for (size_t i = 0; i < worker->samples.n; i++) {
		const struct sample *sample = &worker->samples.v[i];

		rp_write_text(self->out,
		              rp_str_between(lines.p + written, lines.p + sample->output));
		written = sample->output;
		if (!take_sample(self, sample,
		                 (struct rp_str){waiting.p + sample->text, sample->size}, block))
			return false;
	}
	rp_write_text(self->out, rp_str_from(lines, written));
	return rp_writer_flush(self->out);
}

static int
compare_arrival(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct sampled_thread *)a)->order,
	                  ((const struct sampled_thread *)b)->order);
}

/* A thread's last sample has no length. */
static void
release_all(struct selector *self, bool wanted)
{
	rp_sort(self->sampled.v, self->sampled.n, sizeof(*self->sampled.v), compare_arrival, NULL);
	for (size_t i = 0; i < self->sampled.n; i++) {
		struct sampled_thread *thread = &self->sampled.v[i];

		if (wanted && thread->held.n)
			release(self, thread, thread->last);
		rp_buf_free(&thread->held);
	}
	free(self->sampled.v);
}

/* Leaves what all workers have found in the late picker. */
static void
finish_workers(struct selector *self)
{
	RP_EACH_WORKER (worker, self->workers) {
		self->late.found |= worker->picker.found;
		self->late.timeless += worker->picker.timeless;
		rp_picker_end(&worker->picker);
		rp_buf_free(&worker->waiting);
		free(worker->samples.v);
		for (size_t i = 0; i < worker->watches.n; i++)
			free(worker->watches.v[i].last);
		free(worker->watches.v);
	}
	RP_WORKERS_FREE(self->workers);
}

static void
warn_of_lost_time(const struct selector *self)
{
	void **parents = rp_table_sorted(self->parents.paths, NULL);

	for (size_t i = 0; i < rp_table_count(self->parents.paths); i++) {
		const struct rp_parent_span *parent = parents[i];

		if (parent->inherits && !parent->has_spans) {
			rp_warn(
			    "time is lost with the spans below %.*s, which has no spans of its own "
			    "to keep it; run trace-fold first",
			    RP_FMT(rp_str_head(rp_table_key(parent), 200)));
			break;
		}
	}
	free(parents);
	if (self->late.timeless)
		rp_warn("left out %" PRIu64
		        " totals, which have no timestamps; --from and --to need a trace, "
		        "as from trace-run --trace",
		        self->late.timeless);
}

enum rp_exit
rp_select(struct rp_reader *in, struct rp_writer *out, const struct rp_selection *selection)
{
	const struct rp_path_rules *paths = &selection->paths;
	struct selector self = {
	    .selection = selection,
	    .out = out,
	    .threads = rp_thread_index_create(1),
	    .holds_samples = selection->windowed || paths->match.n || paths->under,
	    .removes_spans = paths->depth || paths->drop.n,
	    .parents = {PTHREAD_MUTEX_INITIALIZER, rp_table_create(sizeof(struct rp_parent_span))}};
	bool ok, found;

	rp_picker_start(&self.late, selection, &self.parents);
	ok = rp_read_blocks(in, &(struct rp_pass){pick_block, write_block, &self});
	release_all(&self, ok);
	finish_workers(&self);
	if (ok)
		warn_of_lost_time(&self);
	found = self.late.found || !(rp_selection_picks(selection) || paths->under);
	if (ok && !found)
		rp_warn("nothing matches; trace-stat tells what the input holds");
	rp_picker_end(&self.late);
	rp_table_destroy(self.parents.paths);
	rp_thread_index_destroy(self.threads);
	return !ok ? RP_EXIT_TROUBLE : found ? RP_EXIT_FINE : RP_EXIT_FINDING;
}
