/*
 * Converts Chrome trace events to spans. Events may come in any order and have no paths, so begins
 * and ends are first sorted and paired, and then all intervals are sorted and nested.
 */
#include <rankpipe/diag.h>

#include "base/demangle.h"
#include "base/number.h"
#include "calltree/foreign_frames.h"
#include "calltree/frame_names.h"
#include "calltree/nest_by_time.h"
#include "import/chrometracks.h"
#include "import/common.h"
#include "sort/sort_fields.h"

/*
 * While begins and ends are sorted, the record kind tells them apart, and the value counts how
 * often the track's time has stepped back.
 */
#define BEGIN RP_SAMPLE
#define END RP_PROF
#define UNFINISHED RP_STACK

/*
 * While spans are sorted, this prefix marks a complete path. It takes the place of an empty frame.
 */
#define WHOLE "|;"

struct begun {
	int64_t time;
	rp_sum steps_back;
	struct rp_buf frame, attrs;
};

struct importer {
	struct rp_import *import;
	struct rp_chrome_event event;
	struct rp_tracks tracks;
	struct rp_field_sorter *edges, *spans;
	struct rp_buf frame, attrs, scratch;
	struct rp_buf category; /* the last one seen, and whether it is a frame's type */
	bool is_type;
	uint64_t count, stray_ends, too_deep, unfinished, others;

	/* Of the track that a stage is visiting. */
	struct rp_track *track;
	RP_ARRAY(struct begun) begun;
	struct rp_nesting nesting;
	int64_t base_time;
};

static struct rp_str
text_of(const struct importer *self, enum rp_chrome_member member)
{
	return rp_chrome_text(&self->event, member);
}

/* Kokkos Tools writes nanoseconds where the format has microseconds. */
static bool
is_from_kokkos(const struct importer *self)
{
	return rp_chrome_has(&self->event, RP_CHROME_ARG_DUMMY) &&
	       rp_str_starts(text_of(self, RP_CHROME_CAT), "[");
}

static bool
read_time(const struct importer *self, enum rp_chrome_member member, int64_t *ns)
{
	int64_t unit = self->import->options->unit;

	return rp_parse_decimal(text_of(self, member),
	                        unit                   ? unit
	                        : is_from_kokkos(self) ? 1
	                                               : 1000,
	                        RP_FLOATING_POINT, ns);
}

static void
describe_foreign(struct importer *self, struct rp_frame *frame)
{
	int64_t bytes;

	if (!rp_str_equal(frame->type, rp_buf_str(&self->category))) {
		self->category.n = 0;
		rp_buf_add(&self->category, frame->type);
		self->is_type = rp_str_among(frame->type, RP_FRAME_TYPES);
	}
	if (!self->is_type)
		frame->type.n = 0;
	if (!frame->type.n && rp_name_mpi_call(&self->scratch, frame->name))
		frame->type = RP_STR("mpi");
	else if (is_from_kokkos(self) && rp_demangle_type(&self->scratch, frame->name))
		frame->name = rp_buf_str(&self->scratch);
	if (rp_chrome_has(&self->event, RP_CHROME_ARG_BYTES) &&
	    rp_parse_int64(text_of(self, RP_CHROME_ARG_BYTES), &bytes) && bytes >= 0)
		rp_attr_add_number(&self->attrs, "bytes", bytes);
}

static void
describe(struct importer *self)
{
	struct rp_frame frame = {text_of(self, RP_CHROME_NAME), text_of(self, RP_CHROME_ARG_PLACE),
	                         text_of(self, RP_CHROME_CAT)};

	self->frame.n = self->attrs.n = self->scratch.n = 0;
	if (rp_str_skip(&frame.type, "["))
		rp_str_chop(&frame.type, "]");
	if (!rp_chrome_has(&self->event, RP_CHROME_OURS))
		describe_foreign(self, &frame);
	else if (rp_str_is(frame.type, "function"))
		frame.type.n = 0;
	if (self->event.attrs.n)
		rp_attrs_reescape(&self->attrs, rp_buf_str(&self->event.attrs));
	if (rp_chrome_has(&self->event, RP_CHROME_ARG_PATH)) {
		rp_path_add(&self->frame, (struct rp_frame){0});
		rp_path_reescape(&self->frame, text_of(self, RP_CHROME_ARG_PATH));
		return;
	}
	frame.name = frame.name.n ? frame.name : RP_STR(RP_UNNAMED);
	rp_path_add_raw(&self->frame, frame);
}

static bool
add_span(struct importer *self, struct rp_track *track, int64_t start, int64_t end,
         struct rp_str frame, struct rp_str attrs)
{
	int64_t length;

	if (__builtin_sub_overflow(end, start, &length))
		return rp_error("%s: an interval is longer than 64 bits of nanoseconds",
		                self->import->path);
	if (length && track->last_end > track->last_start)
		track->children_first += (start <= track->last_start && end >= track->last_end) -
		                         (start >= track->last_start && end <= track->last_end);
	track->last_start = start;
	track->last_end = end;
	self->count++;
	return rp_field_sorter_add(self->spans,
	                           &(struct rp_fields){RP_SPAN, true, true, start, length,
	                                               rp_str(track->stage_id), frame, attrs});
}

static bool
take_interval(struct importer *self, char phase, const char **fault)
{
	int64_t time, length = -1;
	struct rp_track *track;

	if (!read_time(self, RP_CHROME_TS, &time))
		*fault = "an event's ts is missing, not a number or out of range";
	else if (phase == 'X' && rp_chrome_has(&self->event, RP_CHROME_DUR) &&
	         !read_time(self, RP_CHROME_DUR, &length))
		*fault = "an event's dur is not a number or out of range";
	if (*fault)
		return true;
	track = rp_track_of(&self->tracks, &self->event);
	track->is_used = true;
	self->tracks.is_from_kokkos |= is_from_kokkos(self);
	track->has_complete_events |= phase == 'X';
	track->latest = RP_MAX(track->latest, rp_end_of(time, RP_MAX(length, 0)));
	describe(self);
	if (length >= 0)
		return add_span(self, track, time, rp_end_of(time, length),
		                rp_buf_str(&self->frame), rp_buf_str(&self->attrs));
	track->steps_back += time < track->last_edge;
	track->last_edge = time;
	return rp_field_sorter_add(
	    self->edges,
	    &(struct rp_fields){phase == 'B'   ? BEGIN
	                        : phase == 'E' ? END
	                                       : UNFINISHED,
	                        true, true, time, track->steps_back, rp_str(track->stage_id),
	                        rp_buf_str(&self->frame), rp_buf_str(&self->attrs)});
}

/* trace-export stores proc records in this way, since run time and ranks come from them. */
static bool
take_proc(struct importer *self, const char **fault)
{
	struct rp_fields proc = {RP_PROC, .id = text_of(self, RP_CHROME_ARG_ID)};
	int64_t length = 0, base = 0;
	struct rp_id id;

	proc.timed = read_time(self, RP_CHROME_TS, &proc.time);
	proc.valued = read_time(self, RP_CHROME_DUR, &length);
	proc.value = length;
	if (proc.timed != rp_chrome_has(&self->event, RP_CHROME_TS) ||
	    proc.valued != rp_chrome_has(&self->event, RP_CHROME_DUR)) {
		*fault = "an event's ts or dur is not a number";
		return true;
	}
	rp_parse_decimal(text_of(self, RP_CHROME_BASE_TIME), 1, RP_FLOATING_POINT, &base);
	proc.time = rp_end_of(proc.time, base);
	self->attrs.n = 0;
	rp_attrs_reescape(&self->attrs, rp_buf_str(&self->event.attrs));
	proc.attrs = rp_buf_str(&self->attrs);
	return (*fault = rp_id_parse(&id, proc.id)) || rp_write_fields(self->import->out, &proc);
}

/*
 * These repeat the time of other events: clang's totals, PyTorch's span of the whole trace, and the
 * copy that it puts on the GPU's track of each wait of the host.
 */
static bool
is_summary(const struct importer *self)
{
	return rp_str_is(text_of(self, RP_CHROME_CAT), "cuda_sync") ||
	       (rp_chrome_has(&self->event, RP_CHROME_ARG_AVERAGE) &&
	        rp_str_starts(text_of(self, RP_CHROME_NAME), "Total ")) ||
	       (rp_str_is(text_of(self, RP_CHROME_PID), "Spans") &&
	        rp_str_is(text_of(self, RP_CHROME_CAT), "Trace"));
}

static bool
take_event(void *context, const struct rp_chrome_event *event, const char **fault)
{
	struct importer *self = context;
	struct rp_str phase = text_of(self, RP_CHROME_PH);

	if (phase.n != 1) {
		*fault = rp_chrome_has(event, RP_CHROME_TS)
		             ? "an event's ph is missing or not one letter"
		             : NULL;
		return true;
	}
	if (*phase.p == 'X' || *phase.p == 'B' || *phase.p == 'E')
		return is_summary(self) || take_interval(self, *phase.p, fault);
	if (*phase.p == 'M' && rp_str_is(text_of(self, RP_CHROME_NAME), "rankpipe_proc"))
		return take_proc(self, fault);
	if (*phase.p == 'M')
		rp_tracks_describe(&self->tracks, event);
	self->others += *phase.p == 'b' || *phase.p == 'S' || *phase.p == 'P';
	return true;
}

static void
begin(struct importer *self, const struct rp_fields *edge)
{
	struct begun *begun = RP_PUSH(self->begun);

	*begun = (struct begun){.time = edge->time, .steps_back = edge->value};
	rp_buf_add(&begun->frame, edge->path);
	rp_buf_add(&begun->attrs, edge->attrs);
}

/*
 * Times alone cannot tell whether a zero-length span is inside or after one that ends at that time.
 */
static void
give_whole_path(struct importer *self, struct rp_buf *frame, size_t depth)
{
	self->scratch.n = 0;
	rp_buf_adds(&self->scratch, WHOLE);
	for (size_t i = 0; i < depth; i++) {
		rp_buf_add(&self->scratch, rp_buf_str(&self->begun.v[i].frame));
		rp_buf_addc(&self->scratch, ';');
	}
	rp_buf_add(&self->scratch, rp_buf_str(frame));
	frame->n = 0;
	rp_buf_add(frame, rp_buf_str(&self->scratch));
}

/* If EDGE is NULL, the event never ended. */
static bool
end(struct importer *self, size_t index, const struct rp_fields *edge)
{
	struct begun begun = self->begun.v[index];
	bool ok;

	memmove(&self->begun.v[index], &self->begun.v[index + 1],
	        (--self->begun.n - index) * sizeof(begun));
	if (!edge)
		rp_attr_add_number(&begun.attrs, "open", 1);
	else if (!begun.attrs.n)
		rp_buf_add(&begun.attrs, edge->attrs);
	if (edge && edge->time == begun.time && !self->track->has_complete_events)
		give_whole_path(self, &begun.frame, index);
	self->unfinished += !edge;
	self->track->last_end = INT64_MIN;
	self->track->children_first++;
	ok = add_span(self, self->track, begun.time, edge ? edge->time : self->track->latest,
	              rp_buf_str(&begun.frame), rp_buf_str(&begun.attrs));
	rp_buf_free(&begun.frame);
	rp_buf_free(&begun.attrs);
	return ok;
}

static bool
end_all(struct importer *self)
{
	bool ok = true;

	while (ok && self->begun.n)
		ok = end(self, self->begun.n - 1, NULL);
	return ok;
}

static struct rp_str
name_of(struct rp_str frame)
{
	return rp_str_cut(&frame, '|');
}

/*
 * One past the index of the latest begin with this NAME, or with any if that is empty; or 0. Events
 * of one moment are known to be in order only if time did not step back between them.
 */
static size_t
latest_begin(const struct importer *self, const struct rp_fields *edge, struct rp_str name)
{
	size_t unsure = 0;

	for (size_t n = self->begun.n; n > 0; n--) {
		const struct begun *begun = &self->begun.v[n - 1];

		if (name.n && !rp_str_equal(name, name_of(rp_buf_str(&begun->frame))))
			continue;
		if (begun->time < edge->time || begun->steps_back == edge->value)
			return n;
		unsure = RP_MAX(unsure, n);
	}
	return unsure;
}

/*
 * The format allows an end's name to differ from its begin's. Returns 0 if its begin is among the
 * LATER edges.
 */
static size_t
find_begin(const struct importer *self, const struct rp_fields *edge, size_t later)
{
	struct rp_str name = name_of(edge->path);
	size_t n = rp_str_is(name, RP_UNNAMED) ? 0 : latest_begin(self, edge, name);

	for (size_t i = 1; !n && i <= later && self->track->steps_back; i++)
		if (edge[i].kind == BEGIN && rp_str_equal(name, name_of(edge[i].path)))
			return 0;
	return n ? n : latest_begin(self, edge, RP_STR(""));
}

static bool
pair_edges(void *context, struct rp_fields *edges, size_t count)
{
	struct importer *self = context;
	struct rp_track *track = rp_track_staged_as(&self->tracks, edges->id);
	bool ok = track == self->track || end_all(self);
	size_t early = 0, n;

	self->track = track;
	for (size_t i = 0; ok && i < count; i++) {
		if (edges[i].kind != END)
			begin(self, &edges[i]);
		if (edges[i].kind == UNFINISHED)
			ok = end(self, self->begun.n - 1, NULL);
		else if (edges[i].kind == END && (n = find_begin(self, &edges[i], count - i - 1)))
			ok = end(self, n - 1, &edges[i]);
		else if (edges[i].kind == END)
			edges[early++] = edges[i];
	}
	for (size_t i = 0; ok && i < early; i++) {
		n = track->steps_back ? find_begin(self, &edges[i], 0) : 0;
		self->stray_ends += !n;
		ok = !n || end(self, n - 1, &edges[i]);
	}
	return ok && (self->begun.n <= RP_MAX_DEPTH || rp_refuse_depth(self->import));
}

static bool
write_span(struct importer *self, struct rp_fields *span)
{
	struct rp_str whole = span->path;

	span->path = rp_nesting_add(&self->nesting, span->time, span->time + (int64_t)span->value,
	                            span->path);
	if (rp_str_skip(&whole, WHOLE) || rp_str_skip(&whole, "|")) {
		rp_nesting_correct(&self->nesting, span->path = whole);
	} else if (self->nesting.open.n > RP_DEEPEST_SPAN &&
	           !rp_frame_is_mpi(rp_frame_split(whole))) {
		self->nesting.open.n--;
		self->too_deep++;
		return true;
	}
	if (span->path.n > RP_MAX_DEPTH && self->nesting.open.n > RP_MAX_DEPTH)
		return rp_refuse_depth(self->import);
	span->id = rp_buf_str(&self->track->id);
	span->time = rp_end_of(span->time, self->base_time);
	return rp_write_fields(self->import->out, span);
}

/*
 * For spans with equal times, the order that this thread's writer uses decides which is the parent.
 */
static bool
nest_spans(void *context, struct rp_fields *spans, size_t count)
{
	struct importer *self = context;
	struct rp_track *track = rp_track_staged_as(&self->tracks, spans->id);
	bool backward = track->children_first >= 0 && spans->value > 0 &&
	                !rp_chrome_has(&self->event, RP_CHROME_OURS);

	if (track != self->track)
		self->nesting.open.n = 0;
	self->track = track;
	for (size_t i = 0; i < count; i++)
		if (!write_span(self, &spans[backward ? count - 1 - i : i]))
			return false;
	return true;
}

static bool
convert(struct importer *self)
{
	const struct rp_import *import = self->import;

	if (!rp_chrome_read(self->import, &self->event, take_event, self) ||
	    !rp_field_sorter_visit(self->edges, pair_edges, self) || !end_all(self))
		return false;
	rp_warn_of_count(import, self->unfinished,
	                 "events that never end, and so end with their thread's last event");
	rp_warn_of_count(import, self->stray_ends,
	                 "end events without a begin, which are left out");
	rp_warn_of_count(import, self->others,
	                 "asynchronous events and samples, which are left out");
	if (!self->count)
		return rp_found_nothing(import, "X or B events");
	rp_parse_decimal(text_of(self, RP_CHROME_BASE_TIME), 1, RP_FLOATING_POINT,
	                 &self->base_time);
	rp_tracks_number(&self->tracks, self->import, &self->event);
	if (!rp_field_sorter_visit(self->spans, nest_spans, self))
		return false;
	rp_warn_of_deep_spans(import, self->too_deep);
	return true;
}

bool
rp_import_chrome(struct rp_import *import)
{
	struct importer self = {
	    .import = import, .edges = rp_field_sorter_create(), .spans = rp_field_sorter_create()};
	bool ok;

	rp_tracks_open(&self.tracks);
	ok = convert(&self);
	for (size_t i = 0; i < self.begun.n; i++) {
		rp_buf_free(&self.begun.v[i].frame);
		rp_buf_free(&self.begun.v[i].attrs);
	}
	free(self.begun.v);
	rp_nesting_free(&self.nesting);
	rp_field_sorter_destroy(self.edges);
	rp_field_sorter_destroy(self.spans);
	rp_tracks_close(&self.tracks);
	rp_chrome_event_free(&self.event);
	rp_buf_free(&self.frame);
	rp_buf_free(&self.attrs);
	rp_buf_free(&self.scratch);
	rp_buf_free(&self.category);
	return ok;
}
