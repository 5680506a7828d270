/* Writes Chrome trace JSON: a process for each rank, slices, and arrows for messages. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "calltree/foreign_frames.h"
#include "calltree/nest_by_time.h"
#include "export/export.h"
#include "export/samples_to_spans.h"
#include "job/message_ends.h"
#include "profile/deep_paths.h"
#include "record/thread_index.h"
#include "text/json.h"

/* Viewers read times as doubles, which lose nanoseconds not far beyond this. */
#define LATEST_PLAIN_START (100000 * RP_SECOND)

/* A process or a thread. Its key is its identity. */
struct track {
	struct rp_id id; /* the first of its spellings */
	struct rp_buf label;
	bool has_spans, has_samples, has_uncounted_samples;
	int32_t pid;
	uint32_t tid;
};

struct exporter {
	const struct rp_export *export;
	struct rp_thread_index *index;
	const struct rp_table *tracks; /* those of the index */
	struct rp_arena arena;
	struct rp_field_sorter *samples, *spans;
	struct rp_field_sorter *mixed; /* if a thread has both */
	struct rp_matcher *matcher;
	rp_message_ends contacts;
	int64_t earliest, base;
	uint64_t timed, left_out, arrows, backward;
	bool has_shortened;

	const struct track *current;
	struct rp_nesting nesting;
	bool has_args;       /* the current event */
	struct rp_json json; /* writes to `line` */
	struct rp_buf line, text, name, place;
};

static struct track *
track_of(struct exporter *self, const struct rp_record *rec)
{
	struct rp_rankset ranks = {0};
	struct track *track;
	bool fresh;

	if (*rec->memo)
		return rp_table_at(self->tracks, *rec->memo - 1);
	track = rp_thread_index_put(self->index, rec->id, &fresh);
	if (fresh || rp_id_compare(rec->id, &track->id) < 0) {
		track->id = *rec->id;
		track->id.part[RP_CORE] = (struct rp_id_part){0};
		track->id.ranks = rp_arena_copy(&self->arena, rec->id->ranks);
	}
	rp_id_add_ranks(rec->id, &ranks);
	track->pid = rp_rankset_tidy(&ranks)->v[0].first;
	rp_rankset_free(&ranks);
	*rec->memo = rp_table_index(track) + 1;
	return track;
}

static bool
take_cost(struct exporter *self, const struct rp_record *rec, struct rp_fields fields)
{
	struct track *track = track_of(self, rec);
	int places = self->export->options->places;
	bool is_span = rec->kind == RP_SPAN;

	*(is_span ? &track->has_spans : &track->has_samples) = true;
	track->has_uncounted_samples |=
	    !is_span && !(rec->valued && rp_attr(rec->attrs, "samples").p);
	if (track->has_spans && track->has_samples && !self->mixed)
		self->mixed = rp_field_sorter_create();
	if (track->has_spans && track->has_uncounted_samples)
		return rp_error(
		    "%s has both span and sample records of time; keep one kind with trace-select --kind, or grep",
		    rp_table_key(track).p);
	if (places >= 0 || !is_span) {
		rp_path_reduce(&self->text, rec->path, places >= 0 ? places : RP_PLACES_MPI, false);
		self->has_shortened |= !is_span && rp_shorten_deep_path(&self->text);
		fields.path = rp_buf_str(&self->text);
	}
	fields.id = rp_table_key(track);
	self->timed++;
	if (!is_span)
		return rp_field_sorter_add(self->samples, &fields);
	if (!rp_message_ends_of(rec, rp_table_index(track), &self->contacts))
		return true;
	return rp_matcher_add(self->matcher, &self->contacts) &&
	       rp_field_sorter_add(self->spans, &fields);
}

static bool
take_record(struct exporter *self, const struct rp_record *rec)
{
	struct rp_fields fields = {rec->kind, rec->timed, rec->valued,
	                           rec->time, rec->value, rec->column[RP_COLUMN_ID],
	                           rec->path, rec->attrs};
	bool is_timed_cost = rp_kind_is(rec->kind, RP_KIND_EVENT) && rp_attrs_mean_time(rec->attrs);

	if (!rp_record_check(rec))
		return true;
	if (rec->timed && (is_timed_cost || rec->kind == RP_PROC))
		self->earliest = RP_MIN(self->earliest, rec->time);
	if (is_timed_cost)
		return take_cost(self, rec, fields);
	if (rec->kind == RP_PROC)
		return rp_field_sorter_add(self->spans, &fields);
	if (rec->kind == RP_LABEL && !track_of(self, rec)->label.n)
		rp_unescape(&track_of(self, rec)->label, rec->path);
	self->left_out += rp_kind_is(rec->kind, RP_KIND_COST);
	return true;
}

struct mixing {
	struct exporter *exporter;
	struct rp_field_sorter *others;
};

/* Drops the line numbers of a span's callers, to match the functions of samples. */
static bool
move_mixed(void *context, struct rp_fields *ties, size_t count)
{
	const struct mixing *mixing = context;
	struct exporter *self = mixing->exporter;
	const struct track *track = rp_table_get(self->tracks, ties->id);
	bool ok = true;

	for (struct rp_fields *tie = ties; ok && tie < ties + count; tie++) {
		bool is_mixed = tie->kind != RP_PROC && track->has_spans && track->has_samples;

		if (is_mixed && self->export->options->places < 0) {
			rp_path_reduce(&self->text, tie->path, RP_PLACES_MPI, false);
			tie->path = rp_buf_str(&self->text);
		}
		ok = rp_field_sorter_add(is_mixed ? self->mixed : mixing->others, tie);
	}
	return ok;
}

static bool
take_out_mixed(struct exporter *self, struct rp_field_sorter **sorter)
{
	struct mixing mixing = {self, rp_field_sorter_create()};
	bool ok = rp_field_sorter_visit(*sorter, move_mixed, &mixing);

	rp_field_sorter_destroy(*sorter);
	*sorter = mixing.others;
	return ok;
}

static bool
take_input(struct exporter *self)
{
	const struct rp_export *export = self->export;
	struct rp_record rec;

	while (rp_read(export->in, &rec))
		if (!take_record(self, &rec))
			return false;
	if (export->intake->failed)
		return false;
	if (!self->timed)
		return rp_intake_lacks(export->intake, "timed span or sample",
		                       "totals and other metrics go --to folded or csv");
	if (self->left_out)
		rp_warn(
		    "a timeline cannot show totals or metrics other than time; records left out: %" PRIu64,
		    self->left_out);
	if (self->has_shortened)
		rp_warn(
		    "samples deeper than %d frames are shown without their middle; no time is lost",
		    RP_DEEPEST_REPORTED);
	self->base = self->earliest < 0 || self->earliest > LATEST_PLAIN_START ? self->earliest : 0;
	if (self->mixed &&
	    !(take_out_mixed(self, &self->samples) && take_out_mixed(self, &self->spans) &&
	      rp_join_samples_with_spans(self->mixed, self->spans)))
		return false;
	return rp_join_samples(self->samples, self->spans);
}

static void
add_time(struct exporter *self, const char *key, rp_sum ns)
{
	uint64_t size = (uint64_t)(ns < 0 ? -ns : ns), fraction = size % 1000;
	char digits[] = {'.', (char)('0' + fraction / 100), (char)('0' + fraction / 10 % 10),
	                 (char)('0' + fraction % 10)};

	rp_json_item(&self->json, key);
	if (ns < 0)
		rp_buf_addc(&self->line, '-');
	rp_buf_add_number(&self->line, size / 1000);
	rp_buf_add(&self->line, (struct rp_str){digits, fraction ? sizeof(digits) : 0});
}

static void
begin_event(struct exporter *self, const char *phase, int32_t pid, uint32_t tid, struct rp_str name)
{
	self->json.space = "\n";
	rp_json_open(&self->json, NULL, '{');
	rp_json_word(&self->json, "ph", phase);
	rp_json_integer(&self->json, "pid", pid);
	rp_json_integer(&self->json, "tid", tid);
	rp_json_string(&self->json, "name", name);
	self->has_args = false;
}

static void
begin_arg(struct exporter *self, struct rp_str key)
{
	if (!self->has_args)
		rp_json_open(&self->json, "args", '{');
	self->has_args = true;
	rp_json_key(&self->json, key);
}

static void
add_arg(struct exporter *self, struct rp_str key, struct rp_str value)
{
	begin_arg(self, key);
	if (rp_is_integer(value) && value.n < 16 &&
	    (value.n == 1 || (value.p[0] != '0' && value.p[0] != '-')))
		rp_buf_add(rp_json_item(&self->json, NULL), value);
	else
		rp_json_string(&self->json, NULL, value);
}

static bool
end_with_attrs(struct exporter *self, struct rp_str attrs)
{
	struct rp_str key, value;

	while (rp_attr_next(&attrs, &key, &value))
		add_arg(self, key, value);
	if (self->has_args)
		rp_json_close(&self->json, '}');
	rp_json_close(&self->json, '}');
	return rp_write_buf(self->export->out, &self->line);
}

/* The start of the name is in `name`. */
static void
write_names(struct exporter *self, const char *what, const struct track *track,
            const struct track *labelled)
{
	bool is_thread = strcmp(what, "thread") == 0;
	char *event = rp_format("%s_name", what), *sorting = rp_format("%s_sort_index", what);

	if (labelled && labelled->label.n) {
		rp_buf_adds(&self->name, ": ");
		rp_buf_add(&self->name, rp_buf_str(&labelled->label));
	}
	begin_event(self, "M", track->pid, track->tid, rp_str(event));
	begin_arg(self, RP_STR("name"));
	rp_json_string(&self->json, NULL, rp_buf_str(&self->name));
	self->name.n = 0;
	rp_id_format(&self->name, &track->id);
	if (is_thread)
		add_arg(self, RP_STR("id tuple"), rp_buf_str(&self->name));
	end_with_attrs(self, RP_STR(""));
	begin_event(self, "M", track->pid, track->tid, rp_str(sorting));
	begin_arg(self, RP_STR("sort_index"));
	rp_json_integer(&self->json, NULL, is_thread ? track->tid : (uint32_t)track->pid);
	end_with_attrs(self, RP_STR(""));
	free(event);
	free(sorting);
}

static void
name_process(struct exporter *self, const struct track *first)
{
	self->name.n = self->text.n = 0;
	rp_buf_printf(&self->name, "rank %d", first->pid);
	rp_buf_printf(&self->text, "rank=%d", first->pid);
	write_names(self, "process", first, rp_table_get(self->tracks, rp_buf_str(&self->text)));
}

static void
name_thread(struct exporter *self, const struct track *track)
{
	self->name.n = 0;
	if (track->id.ranks.n)
		rp_buf_printf(&self->name, "ranks [%.*s]", RP_FMT(track->id.ranks));
	for (enum rp_part part = RP_THREAD; part < RP_PARTS; part++) {
		const struct rp_id_part *own = &track->id.part[part];

		if (own->present)
			rp_buf_printf(&self->name, "%s%s %" PRIu64, self->name.n ? " " : "",
			              rp_part_names[part],
			              own->logical == RP_UNNUMBERED ? own->physical
			                                            : (uint64_t)own->logical);
	}
	if (!self->name.n)
		rp_buf_adds(&self->name, "process");
	write_names(self, "thread", track, track);
}

static int
compare_tracks(const void *a, const void *b)
{
	const struct track *x = a, *y = b;

	return x->pid != y->pid ? RP_COMPARE(x->pid, y->pid) : rp_id_compare(&x->id, &y->id);
}

/* Viewers expect each tid to be unique, and reserve 0 for the kernel. */
static void
write_tracks(struct exporter *self)
{
	struct track **all = (struct track **)rp_table_sorted(self->tracks, compare_tracks);
	uint32_t tid = 0;
	int32_t pid = -1;

	for (size_t i = 0; i < rp_table_count(self->tracks); i++) {
		if (!all[i]->has_spans && !all[i]->has_samples)
			continue;
		all[i]->tid = ++tid;
		if (all[i]->pid != pid)
			name_process(self, all[i]);
		pid = all[i]->pid;
		name_thread(self, all[i]);
	}
	free(all);
}

static bool
write_proc(struct exporter *self, const struct rp_fields *proc)
{
	struct rp_id id;

	rp_id_parse(&id, proc->id);
	begin_event(self, "M", RP_MAX(id.part[RP_RANK].logical, 0), 0, RP_STR("rankpipe_proc"));
	if (proc->timed)
		add_time(self, "ts", (rp_sum)proc->time - self->base);
	if (proc->valued)
		add_time(self, "dur", proc->value);
	add_arg(self, RP_STR("id tuple"), proc->id);
	return end_with_attrs(self, proc->attrs);
}

/* Sets `name` and `place` to what people should read. Returns whether FRAME follows from them. */
static bool
show_frame(struct exporter *self, struct rp_str text, struct rp_frame frame)
{
	self->name.n = self->place.n = self->text.n = 0;
	if (!frame.name.n || rp_str_is(frame.name, RP_UNNAMED))
		rp_label_add(&self->name, (struct rp_frame){.place = rp_place_module(frame.place)});
	else
		rp_show(&self->name, frame.name);
	rp_show(&self->place, frame.place);
	rp_path_add_raw(&self->text, (struct rp_frame){rp_buf_str(&self->name),
	                                               rp_buf_str(&self->place), frame.type});
	return rp_str_equal(text, rp_buf_str(&self->text)) &&
	       (!frame.type.n || rp_str_among(frame.type, RP_FRAME_TYPES));
}

/* The whole path is given only where a reader could not tell it from the names and times. */
static bool
write_slice(struct exporter *self, const struct rp_fields *span)
{
	const struct track *track = rp_table_get(self->tracks, span->id);
	const char *last = memrchr(span->path.p, ';', span->path.n);
	struct rp_str text =
	    last ? rp_str_between(last + 1, span->path.p + span->path.n) : span->path;
	struct rp_frame frame = rp_frame_split(text);
	bool is_plain = show_frame(self, text, frame);

	if (track != self->current)
		self->nesting.open.n = 0;
	self->current = track;
	is_plain &= rp_str_equal(span->path,
	                         rp_nesting_add(&self->nesting, span->time,
	                                        rp_end_of(span->time, (int64_t)span->value), text));
	begin_event(self, "X", track->pid, track->tid, rp_buf_str(&self->name));
	rp_json_string(&self->json, "cat", frame.type.n ? frame.type : RP_STR("function"));
	add_time(self, "ts", (rp_sum)span->time - self->base);
	add_time(self, "dur", span->value);
	if (self->place.n)
		add_arg(self, RP_STR("code at"), rp_buf_str(&self->place));
	if (!is_plain) {
		rp_nesting_correct(&self->nesting, span->path);
		add_arg(self, RP_STR("call path"), span->path);
	}
	return end_with_attrs(self, span->attrs);
}

/* Of slices with equal times, viewers take the first for the parent. */
static int
compare_ties(const void *a, const void *b, void *unused)
{
	const struct rp_fields *x = a, *y = b;
	int order = rp_str_compare(x->path, y->path);

	(void)unused;
	return order ? order : rp_str_compare(x->attrs, y->attrs);
}

static bool
write_ties(void *context, struct rp_fields *ties, size_t count)
{
	if (count > 1)
		rp_sort(ties, count, sizeof(*ties), compare_ties, NULL);
	for (size_t i = 0; i < count; i++)
		if (!(ties[i].kind == RP_PROC ? write_proc : write_slice)(context, &ties[i]))
			return false;
	return true;
}

static void
add_arrow_end(struct exporter *self, const char *phase, const struct rp_message_end *contact,
              int64_t time)
{
	const struct track *track = rp_table_at(self->tracks, contact->owner);

	begin_event(self, phase, track->pid, track->tid, RP_STR("message"));
	add_time(self, "ts", (rp_sum)time - self->base);
	rp_json_word(&self->json, "cat", "mpi");
	rp_json_integer(&self->json, "id", self->arrows);
	if (*phase == 'f')
		rp_json_word(&self->json, "bp", "e");
	rp_json_close(&self->json, '}');
}

/*
 * Viewers attach an arrow to the slice that contains its time, so the arrow must end before the
 * receive does.
 */
static void
write_arrow(void *context, const struct rp_message_end *send, const struct rp_message_end *receive)
{
	struct exporter *self = context;

	if (!send || !receive)
		return;
	self->arrows++;
	self->backward += receive->end < send->start;
	add_arrow_end(self, "s", send, send->start);
	add_arrow_end(self, "f", receive, receive->end - (receive->end > receive->start));
	rp_write_buf(self->export->out, &self->line);
}

static bool
write_trace(struct exporter *self)
{
	struct rp_writer *out = self->export->out;

	self->json = (struct rp_json){&self->line, .style = RP_JSON_CHROME};
	rp_json_open(&self->json, NULL, '{');
	rp_json_integer(&self->json, "rankpipe", 1);
	rp_json_word(&self->json, "displayTimeUnit", "ns");
	rp_json_integer(&self->json, "baseTimeNanoseconds", self->base);
	rp_json_open(&self->json, "traceEvents", '[');
	write_tracks(self);
	if (!rp_field_sorter_visit(self->spans, write_ties, self) ||
	    !rp_matcher_visit(self->matcher, &(struct rp_match_visitor){write_arrow, NULL, self}))
		return false;
	if (self->backward)
		rp_warn("%" PRIu64 " of %" PRIu64
		        " messages arrive before they are sent; pass the input through trace-align",
		        self->backward, self->arrows);
	rp_buf_adds(&self->line, "\n]}\n");
	return rp_write_buf(out, &self->line);
}

bool
rp_export_chrome(const struct rp_export *export)
{
	struct rp_thread_index *index = rp_thread_index_create(sizeof(struct track));
	struct exporter self = {.export = export,
	                        .index = index,
	                        .tracks = rp_thread_index_table(index),
	                        .samples = rp_field_sorter_create(),
	                        .spans = rp_field_sorter_create(),
	                        .matcher = rp_matcher_create(RP_USUAL_MATCHER_MEMORY),
	                        .earliest = INT64_MAX};
	struct rp_buf *buffers[] = {&self.line, &self.text, &self.name, &self.place};
	bool ok = take_input(&self) && write_trace(&self);

	for (size_t i = 0; i < rp_table_count(self.tracks); i++)
		rp_buf_free(&((struct track *)rp_table_at(self.tracks, i))->label);
	for (size_t i = 0; i < RP_COUNT(buffers); i++)
		rp_buf_free(buffers[i]);
	rp_thread_index_destroy(index);
	rp_arena_free(&self.arena);
	rp_field_sorter_destroy(self.samples);
	rp_field_sorter_destroy(self.spans);
	if (self.mixed)
		rp_field_sorter_destroy(self.mixed);
	rp_matcher_destroy(self.matcher);
	rp_nesting_free(&self.nesting);
	free(self.contacts.v);
	return ok;
}
