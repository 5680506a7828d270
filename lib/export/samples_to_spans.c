/* Joins consecutive samples into spans. */
#include "export/samples_to_spans.h"
#include "base/alloc.h"

struct slice {
	int64_t start;
	size_t path_end;
};

struct joiner {
	struct rp_field_sorter *spans;
	struct rp_buf id, path;
	RP_ARRAY(struct slice) open; /* one for each frame of the path */
	int64_t reached;
	bool owing; /* the last sample lasts until the next */
};

static bool
close_from(struct joiner *self, size_t depth)
{
	bool ok = true;

	for (size_t i = depth; ok && i < self->open.n; i++) {
		const struct slice *slice = &self->open.v[i];
		rp_sum length = RP_MIN((rp_sum)self->reached - slice->start, INT64_MAX);

		ok = !length ||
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

static bool
add_sample(struct joiner *self, const struct rp_fields *sample)
{
	bool joins;
	struct rp_str rest, frame;

	if (self->owing)
		self->reached = RP_MAX(self->reached, sample->time);
	joins = (rp_sum)sample->time - self->reached <= (self->open.n ? sample->value / 2 : 0);
	if (!close_from(self, joins ? shared_depth(self, sample->path) : 0))
		return false;
	if (!joins)
		self->reached = sample->time;
	self->path.n = 0;
	rp_buf_add(&self->path, sample->path);
	rest = sample->path;
	for (size_t depth = 0; rp_path_next(&rest, &frame); depth++)
		if (depth == self->open.n)
			*RP_PUSH(self->open) = (struct slice){
			    self->reached, (size_t)(frame.p - sample->path.p) + frame.n};
	self->owing = !sample->valued;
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
		self->owing = false;
	}
	for (size_t i = 0; ok && i < count; i++)
		ok = add_sample(self, &samples[i]);
	return ok;
}

bool
rp_join_samples(struct rp_field_sorter *samples, struct rp_field_sorter *spans)
{
	struct joiner self = {.spans = spans};
	bool ok = rp_field_sorter_visit(samples, add_samples, &self) && close_from(&self, 0);

	rp_buf_free(&self.id);
	rp_buf_free(&self.path);
	free(self.open.v);
	return ok;
}
