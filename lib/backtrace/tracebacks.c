/* Finds tracebacks that were written at the same time, and separates their lines where it can. */
#include "backtrace/tracebacks.h"
#include "base/hash.h"
#include "base/hashtable.h"

typedef RP_ARRAY(size_t) indices;

/* The tracebacks that could take a frame of one number. */
struct queue {
	indices members;
	size_t taken;
	uint64_t hash; /* of the frames of the member that came last */
	bool differs;  /* its members do not all have the same frames */
};

struct separator {
	struct rp_dumps *dumps;
	const struct rp_tracebacks *in;
	struct rp_separated *separated;
	uint64_t *hashes; /* of each traceback's frames so far */
	size_t *reach;    /* the first traceback that may have a line after the start of each */
	struct rp_table *queues;
	uint64_t root; /* the hash of the frame that ends a main thread, or 0 if its name tells */
};

uint64_t
rp_frame_hash(const struct rp_raw_frame *frame)
{
	uint64_t where = frame->address ? frame->address & 0xfff
	                                : rp_hash(frame->source) + (uint64_t)frame->line;

	return (rp_hash(frame->name) * 31 + rp_hash(frame->module)) * 31 + where;
}

static size_t
end_of(const struct separator *self, size_t traceback)
{
	return traceback + 1 < self->in->all.n ? self->in->all.v[traceback + 1].start
	                                       : self->in->lines.n;
}

static struct queue *
queue_of(struct separator *self, int64_t number)
{
	return rp_table_put(self->queues, RP_KEY(number), NULL);
}

static void
clear_queues(struct separator *self)
{
	for (size_t i = 0; i < rp_table_count(self->queues); i++)
		free(((struct queue *)rp_table_at(self->queues, i))->members.v);
	rp_table_destroy(self->queues);
	self->queues = rp_table_create(sizeof(struct queue));
}

static void
find_root(struct separator *self)
{
	const struct rp_traceback_line *lines = self->in->lines.v;

	for (size_t i = 0; i < self->in->lines.n; i++) {
		if (rp_str_starts(lines[i].frame.name, "__libc_start_main"))
			return;
	}
	if (self->in->lines.n)
		self->root = rp_frame_hash(&lines[self->in->lines.n - 1].frame);
}

/* Whether each traceback without numbers has exactly one such line. */
static bool
marks_end(const struct separator *self, const struct rp_traceback_line *line)
{
	if (rp_forms[self->in->form].outermost_first)
		return line->is_exception;
	if (self->root && rp_frame_hash(&line->frame) == self->root)
		return true;
	return rp_str_among(line->frame.name,
	                    self->root ? "_bootstrap" : "__libc_start_main* start_thread");
}

/* A line that the latest traceback cannot take must be from an earlier one. */
static void
find_overlaps(struct separator *self)
{
	for (size_t t = 0; t < self->in->all.n; t++) {
		self->reach[t] = t;
		*RP_PUSH(queue_of(self, 0)->members) = t;
		for (size_t i = self->in->all.v[t].start; i < end_of(self, t); i++) {
			const struct rp_traceback_line *line = &self->in->lines.v[i];
			indices *waiting = &queue_of(self, RP_MAX(line->number, 0))->members;
			size_t owner = t;

			if (line->is_inlined_in || (line->number < 0 && !marks_end(self, line)))
				continue;
			if (waiting->n)
				owner = waiting->v[--waiting->n];
			self->reach[t] = RP_MIN(self->reach[t], owner);
			if (line->number >= 0)
				*RP_PUSH(queue_of(self, (int64_t)line->number + 1)->members) =
				    owner;
		}
	}
	for (size_t t = self->in->all.n; t-- > 1;)
		if (self->reach[t] < t)
			self->reach[t - 1] = RP_MIN(self->reach[t - 1], self->reach[t]);
	clear_queues(self);
}

void
rp_leave_out_mixed(struct rp_dumps *dumps, const struct rp_traceback_line *line)
{
	if (!line->is_exception)
		rp_warn_later(
		    dumps->import, line->line,
		    "left out a frame: the lines of several tracebacks are mixed, and cannot be "
		    "separated; use srun -l, mpirun --tag-output or mpiexec -l");
}

static void
give(struct separator *self, size_t traceback, const struct rp_traceback_line *line)
{
	struct rp_separated *separated = &self->separated[traceback];

	self->hashes[traceback] = self->hashes[traceback] * 31 + rp_frame_hash(&line->frame);
	if (separated->is_cut)
		rp_leave_out_mixed(self->dumps, line);
	else
		*RP_PUSH(separated->lines) = line;
}

static void
enqueue(struct separator *self, int64_t number, size_t traceback)
{
	struct queue *queue = queue_of(self, number);

	queue->differs = queue->taken < queue->members.n &&
	                 (queue->differs || queue->hash != self->hashes[traceback]);
	queue->hash = self->hashes[traceback];
	*RP_PUSH(queue->members) = traceback;
}

/* Tracebacks with the same frames so far are alike, so it does not matter which gets the next. */
static void
give_by_number(struct separator *self, const struct rp_traceback_line *line, int32_t number)
{
	struct queue *queue = queue_of(self, number);
	size_t traceback;

	if (queue->taken == queue->members.n) {
		rp_leave_out_mixed(self->dumps, line);
		return;
	}
	traceback = queue->members.v[queue->taken++];
	self->separated[traceback].is_cut |= queue->differs;
	give(self, traceback, line);
	enqueue(self, (int64_t)number + 1, traceback);
}

/* All exceptions count as one line, since their text often has the rank. */
static size_t *
count_of(struct rp_table *counts, const struct rp_traceback_line *line)
{
	uint64_t hash = line->is_exception ? 0 : rp_frame_hash(&line->frame);

	return rp_table_put(counts, RP_KEY(hash), NULL);
}

/*
 * If every frame is there once for each traceback, they are all the same, and the order in which
 * the frames first appear is theirs. Otherwise only the lines before the second start are sure.
 */
static void
separate_unnumbered(struct separator *self, size_t first, size_t last)
{
	const struct rp_traceback_line *lines = self->in->lines.v;
	size_t start = self->in->all.v[first].start, end = end_of(self, last);
	struct rp_table *counts = rp_table_create(sizeof(size_t));
	bool are_same = true;

	for (size_t i = start; i < end; i++)
		++*count_of(counts, &lines[i]);
	for (size_t i = 0; i < rp_table_count(counts); i++)
		are_same &= *(size_t *)rp_table_at(counts, i) == last - first + 1;
	for (size_t i = start; i < end; i++)
		if (are_same)
			give_by_number(self, &lines[i],
			               (int32_t)rp_table_index(count_of(counts, &lines[i])));
		else if (i < end_of(self, first))
			give(self, first, &lines[i]);
		else
			rp_leave_out_mixed(self->dumps, &lines[i]);
	for (size_t t = first; t <= last; t++)
		self->separated[t].is_cut = !are_same;
	rp_table_destroy(counts);
}

static bool
have_same_death(const struct rp_dump *a, const struct rp_dump *b)
{
	return a->death.cause == b->death.cause && a->death.signal == b->death.signal &&
	       rp_str_equal(a->death.error, b->death.error);
}

/* The frames may be right even though we cannot tell which process printed which traceback. */
static void
check_owners(struct separator *self, size_t first, size_t last)
{
	const struct rp_traceback *all = self->in->all.v;
	bool frames_differ = false, owners_differ = false;

	for (size_t t = first + 1; t <= last; t++) {
		frames_differ |= self->hashes[t] != self->hashes[first];
		owners_differ |= all[t].dump->pid != all[first].dump->pid ||
		                 !have_same_death(all[t].dump, all[first].dump);
	}
	if (frames_differ && owners_differ)
		rp_warn_later(
		    self->dumps->import, all[first].line,
		    "different tracebacks are mixed here, so each may have another's pid, "
		    "signal or message");
}

static void
part_mixed(struct separator *self, size_t first, size_t last)
{
	const struct rp_traceback_line *lines = self->in->lines.v;
	size_t start = self->in->all.v[first].start;

	for (size_t t = first; t <= last; t++)
		enqueue(self, 0, t);
	if (lines[start].number < 0)
		separate_unnumbered(self, first, last);
	else
		for (size_t i = start; i < end_of(self, last); i++)
			give_by_number(self, &lines[i],
			               lines[i].is_inlined_in ? -1 : lines[i].number);
	check_owners(self, first, last);
	clear_queues(self);
}

static void
copy_lines(struct separator *self, size_t traceback)
{
	int32_t highest = -1;

	for (size_t i = self->in->all.v[traceback].start; i < end_of(self, traceback); i++) {
		const struct rp_traceback_line *line = &self->in->lines.v[i];

		if (line->number < 0 || line->number > highest || line->is_inlined_in)
			give(self, traceback, line);
		else
			rp_leave_out_mixed(self->dumps, line);
		highest = RP_MAX(highest, line->number);
	}
}

struct rp_separated *
rp_separate_tracebacks(struct rp_dumps *dumps, const struct rp_tracebacks *tracebacks)
{
	size_t count = tracebacks->all.n;
	struct separator self = {dumps,
	                         tracebacks,
	                         rp_alloc(count, sizeof(*self.separated)),
	                         rp_alloc(count, sizeof(*self.hashes)),
	                         rp_alloc(count, sizeof(*self.reach)),
	                         rp_table_create(sizeof(struct queue)),
	                         0};
	bool may_mix = !rp_forms[tracebacks->form].is_never_mixed && count > 1;

	if (may_mix) {
		find_root(&self);
		find_overlaps(&self);
	}
	for (size_t first = 0, last = 0; first < count; first = ++last) {
		while (may_mix && last + 1 < count && self.reach[last + 1] <= last)
			last++;
		if (first < last)
			part_mixed(&self, first, last);
		else
			copy_lines(&self, first);
	}
	for (size_t t = 0; t < count; t++)
		self.separated[t].traceback = &tracebacks->all.v[t];
	rp_table_destroy(self.queues);
	free(self.hashes);
	free(self.reach);
	return self.separated;
}
