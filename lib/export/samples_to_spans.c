/* Joins consecutive samples into spans. */
#include "export/samples_to_spans.h"
#include "base/alloc.h"
#include "calltree/function_frames.h"

struct slice {
	int64_t start;
	size_t path_end;
	bool has_own_span;
};

struct joiner {
	struct rp_field_sorter *spans;
	struct rp_buf id, path;
	RP_ARRAY(struct slice) open; /* one for each frame of the path */
	int64_t reached;
	bool lasts_until_next; /* the last sample lasts until the next */
};

static bool
close_from(struct joiner *self, size_t depth)
{
	bool ok = true;

	for (size_t i = depth; ok && i < self->open.n; i++) {
		const struct slice *slice = &self->open.v[i];
		rp_sum length = RP_MIN((rp_sum)self->reached - slice->start, INT64_MAX);

		ok = !length || slice->has_own_span ||
		     rp_field_sorter_add(self->spans,
		                         &(struct rp_fields){RP_SPAN,
		                                             true,
		                                             true,
		                                             slice->start,
		                                             length,
		                                             rp_buf_str(&self->id),
		                                             {self->path.p, slice->path_end},
		                                             {0}});
	}
	self->open.n = depth;
	return ok;
}

/* How many of the open slices PATH is in. */
static size_t
shared_depth(const struct joiner *self, struct rp_str path)
{
	size_t depth = 0;

	for (size_t from = 0; depth < self->open.n; depth++) {
		size_t to = self->open.v[depth].path_end;

		if (to > path.n || (to < path.n && path.p[to] != ';') ||
		    memcmp(path.p + from, self->path.p + from, to - from) != 0)
			break;
		from = to;
	}
	return depth;
}

/* Opens the slices that PATH has beyond the open ones. */
static void
open_rest(struct joiner *self, struct rp_str path, bool among_spans)
{
	struct rp_str rest = path, frame;

	self->path.n = 0;
	rp_buf_add(&self->path, path);
	for (size_t depth = 0; rp_path_next(&rest, &frame); depth++)
		if (depth == self->open.n)
			*RP_PUSH(self->open) = (struct slice){
			    self->reached, (size_t)(frame.p - path.p) + frame.n,
			    among_spans && rp_frame_is_measured(rp_frame_split(frame))};
}

static bool
add_sample(struct joiner *self, const struct rp_fields *sample)
{
	bool joins;

	if (self->lasts_until_next)
		self->reached = RP_MAX(self->reached, sample->time);
	joins = (rp_sum)sample->time - self->reached <= (self->open.n ? sample->value / 2 : 0);
	if (!close_from(self, joins ? shared_depth(self, sample->path) : 0))
		return false;
	if (!joins)
		self->reached = sample->time;
	open_rest(self, sample->path, false);
	self->lasts_until_next = !sample->valued;
	if (sample->path.n)
		self->reached = rp_end_of(self->reached, (int64_t)sample->value);
	return true;
}

static bool
add_samples(void *context, struct rp_fields *samples, size_t count)
{
	struct joiner *self = context;
	bool ok = true;

	if (!rp_str_equal(samples->id, rp_buf_str(&self->id))) {
		ok = close_from(self, 0);
		self->id.n = 0;
		rp_buf_add(&self->id, samples->id);
		self->reached = samples->time;
		self->lasts_until_next = false;
	}
	for (size_t i = 0; ok && i < count; i++)
		ok = add_sample(self, &samples[i]);
	return ok;
}

static void
free_joiner(struct joiner *self)
{
	rp_buf_free(&self->id);
	rp_buf_free(&self->path);
	free(self->open.v);
}

bool
rp_join_samples(struct rp_field_sorter *samples, struct rp_field_sorter *spans)
{
	struct joiner self = {.spans = spans};
	bool ok = rp_field_sorter_visit(samples, add_samples, &self) && close_from(&self, 0);

	free_joiner(&self);
	return ok;
}

struct open_span {
	int64_t end;
	size_t path_start; /* in the paths */
};

/* Follows a thread through time. Each sample lasts until the next; the last keeps its length. */
struct mixer {
	struct joiner joiner;
	RP_ARRAY(struct open_span) spans;
	struct rp_buf paths, sample;
	int64_t sample_end;
};

static struct rp_str
innermost_span(const struct mixer *self)
{
	return self->spans.n ? rp_str_from(rp_buf_str(&self->paths),
	                                   self->spans.v[self->spans.n - 1].path_start)
	                     : RP_STR("");
}

/* Gives the time until UNTIL to the present sample and span. */
static bool
fill_until(struct mixer *self, int64_t until)
{
	struct joiner *joiner = &self->joiner;
	struct rp_str path =
	    rp_path_of_sample_in_span(rp_buf_str(&self->sample), innermost_span(self));

	if (until <= joiner->reached)
		return true;
	if (!close_from(joiner, shared_depth(joiner, path)))
		return false;
	open_rest(joiner, path, true);
	joiner->reached = until;
	return true;
}

static bool
end_spans_until(struct mixer *self, int64_t until)
{
	for (; self->spans.n && self->spans.v[self->spans.n - 1].end <= until; self->spans.n--) {
		if (!fill_until(self, self->spans.v[self->spans.n - 1].end))
			return false;
		self->paths.n = self->spans.v[self->spans.n - 1].path_start;
	}
	return true;
}

static bool
end_thread(struct mixer *self)
{
	return end_spans_until(self, INT64_MAX) && fill_until(self, self->sample_end) &&
	       close_from(&self->joiner, 0);
}

static bool
add_mixed(struct mixer *self, const struct rp_fields *record)
{
	int64_t end = rp_end_of(record->time, (int64_t)record->value);

	if (!end_spans_until(self, record->time) || !fill_until(self, record->time))
		return false;
	if (record->kind == RP_SAMPLE) {
		self->sample.n = 0;
		rp_buf_add(&self->sample, record->path);
		self->sample_end = end;
		return true;
	}
	*RP_PUSH(self->spans) = (struct open_span){end, self->paths.n};
	rp_buf_add(&self->paths, record->path);
	return rp_field_sorter_add(self->joiner.spans, record);
}

static bool
add_mixed_ties(void *context, struct rp_fields *ties, size_t count)
{
	struct mixer *self = context;
	struct joiner *joiner = &self->joiner;
	bool ok = true;

	if (!rp_str_equal(ties->id, rp_buf_str(&joiner->id))) {
		ok = end_thread(self);
		joiner->id.n = self->sample.n = 0;
		rp_buf_add(&joiner->id, ties->id);
		joiner->reached = self->sample_end = ties->time;
	}
	for (size_t i = 0; ok && i < count; i++)
		ok = add_mixed(self, &ties[i]);
	return ok;
}

bool
rp_join_samples_with_spans(struct rp_field_sorter *mixed, struct rp_field_sorter *spans)
{
	struct mixer self = {.joiner.spans = spans};
	bool ok = rp_field_sorter_visit(mixed, add_mixed_ties, &self) && end_thread(&self);

	free_joiner(&self.joiner);
	rp_buf_free(&self.paths);
	rp_buf_free(&self.sample);
	free(self.spans.v);
	return ok;
}
