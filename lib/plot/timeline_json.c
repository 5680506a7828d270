/* Writes a timeline as JSON for timeline.js. */
#include "plot/raster.h"
#include "plot/timeline_draw.h"

/* Numbers are two digits of base 64. */
enum { BASE = 64, LONGEST_RUN = BASE * BASE - 1 };

_Static_assert(2 * RP_MOST_TIMELINE_PATHS <= BASE * BASE, "a path and a flag fit two digits");

static void
add_digits(struct rp_buf *out, size_t number)
{
	rp_buf_addc(out, RP_BASE64_DIGITS[number / BASE]);
	rp_buf_addc(out, RP_BASE64_DIGITS[number % BASE]);
}

/* A string for each line. Each span is its path, its start after the one before, and its length. */
static void
add_spans(struct rp_markup *doc, const struct rp_timeline *timeline, uint64_t shortest)
{
	const struct rp_exact_span *spans = timeline->longest.all.v;

	for (size_t line = 0, i = 0; line < timeline->lines.all.n; line++) {
		rp_begin_numbers(doc, NULL);
		for (uint64_t start = 0; i < timeline->longest.all.n && spans[i].line == line;
		     i++) {
			if (spans[i].length < shortest)
				continue;
			rp_put_number(doc, spans[i].path);
			rp_put_number(doc, spans[i].start - start);
			rp_put_number(doc, spans[i].length);
			start = spans[i].start;
		}
		rp_end_numbers(doc);
	}
}

/* Leaves out the shorter ones until the rest fit ROOM. */
static void
put_spans(struct rp_markup *doc, const struct rp_timeline *timeline, size_t room)
{
	size_t start = doc->out.n;

	for (uint64_t shortest = timeline->longest.shortest;; shortest = 2 * shortest + 1) {
		doc->out.n = start;
		doc->json.space = "\n";
		rp_json_open(&doc->json, "spans", '[');
		add_spans(doc, timeline, shortest);
		rp_json_close(&doc->json, ']');
		if (doc->out.n - start <= room || shortest > INT64_MAX)
			return;
	}
}

/* Each run is twice its path, plus one if its length follows. Gives up once past LIMIT bytes. */
static bool
add_cells(struct rp_buf *out, const struct rp_timeline *timeline, size_t stride, size_t limit)
{
	const uint32_t *cells = timeline->cells;
	size_t count = timeline->lines.all.n * timeline->columns;

	for (size_t i = 0, run; i < count && out->n <= limit; i += run * stride) {
		for (run = 1; run < LONGEST_RUN && i + run * stride < count &&
		              cells[i + run * stride] == cells[i];)
			run++;
		add_digits(out, 2 * cells[i] + (run > 1));
		if (run > 1)
			add_digits(out, run);
	}
	return out->n <= limit;
}

/* Halves the columns until the cells fit. */
static void
put_cells(struct rp_markup *doc, const struct rp_timeline *timeline, size_t limit)
{
	size_t start, stride = 1;

	doc->json.space = "\n";
	rp_buf_addc(rp_json_item(&doc->json, "cells"), '"');
	start = doc->out.n;
	while (!add_cells(&doc->out, timeline, stride,
	                  stride < timeline->columns ? limit : SIZE_MAX)) {
		doc->out.n = start;
		stride *= 2;
	}
	rp_buf_addc(&doc->out, '"');
	doc->json.space = "\n";
	rp_json_integer(&doc->json, "columns", timeline->columns / stride);
}

static void
open_on_new_line(struct rp_json *json, const char *key, char bracket)
{
	json->space = "\n";
	rp_json_open(json, key, bracket);
}

static void
put_thread(struct rp_markup *doc, const struct rp_thread *thread)
{
	rp_label_thread(doc, thread);
	rp_put_json(doc, NULL);
}

static void
put_lines(struct rp_markup *doc, const struct rp_lines *lines)
{
	struct rp_json *json = &doc->json;

	open_on_new_line(json, "lines", '[');
	for (size_t i = 0; i < lines->all.n; i++) {
		const struct rp_line *line = &lines->all.v[i];

		rp_json_open(json, NULL, '[');
		put_thread(doc, line->thread);
		if (line->first != line->last) {
			put_thread(doc, line->first);
			put_thread(doc, line->last);
		}
		rp_json_close(json, ']');
	}
	rp_json_close(json, ']');
	open_on_new_line(json, "ranks", '[');
	for (size_t i = 0; i < lines->all.n; i++) {
		const struct rp_rankset *first = &lines->all.v[i].first->ranks,
		                        *last = &lines->all.v[i].last->ranks;

		rp_json_open(json, NULL, '[');
		rp_json_integer(json, NULL, first->n ? first->v->first : -1);
		rp_json_integer(json, NULL, last->n ? last->v[last->n - 1].last : -1);
		rp_json_close(json, ']');
	}
	rp_json_close(json, ']');
	open_on_new_line(json, "odd", '[');
	for (uint32_t i = 0; i < lines->odd_count; i++)
		rp_json_integer(json, NULL, lines->odd[i]);
	rp_json_close(json, ']');
}

static void
put_paths(struct rp_markup *doc, const struct rp_timeline *timeline)
{
	struct rp_json *json = &doc->json;

	open_on_new_line(json, "paths", '[');
	for (size_t i = 0; i < RP_MAX(timeline->paths.n, RP_FIRST_PATH); i++) {
		json->space = i < RP_FIRST_PATH ? NULL : "\n";
		rp_json_open(json, NULL, '[');
		rp_json_integer(json, NULL, i < RP_FIRST_PATH ? 0 : timeline->paths.v[i].parent);
		if (i < RP_FIRST_PATH)
			rp_buf_adds(&doc->text,
			            i == RP_IDLE_PATH ? rp_gap_name(doc->data) : "a small region");
		else
			rp_label_frame(doc, rp_frame_split(rp_tree_frame(
			                        timeline->tree, timeline->paths.v[i].node)));
		rp_put_json(doc, NULL);
		rp_json_integer(json, NULL, i >= RP_FIRST_PATH && timeline->paths.v[i].has_spans);
		rp_json_close(json, ']');
	}
	rp_json_close(json, ']');
}

static void
put_colouring(struct rp_markup *doc, const struct rp_timeline *timeline, uint32_t depth)
{
	struct rp_colouring colouring = rp_timeline_colour(timeline, depth);
	struct rp_json *json = &doc->json;

	open_on_new_line(json, NULL, '{');
	rp_json_integer(json, "depth", depth);
	rp_json_integer(json, "others", colouring.others);
	for (size_t i = 0; i < timeline->paths.n; i++)
		rp_buf_addc(&doc->text, (char)('0' + colouring.of_path[i]));
	rp_put_json(doc, "colours");
	rp_json_open(json, "regions", '[');
	for (size_t i = 0; i < colouring.count; i++) {
		rp_label_frame(doc, colouring.regions[i]);
		rp_put_json(doc, NULL);
	}
	rp_json_close(json, ']');
	rp_json_close(json, '}');
	free(colouring.of_path);
}

static void
put_colourings(struct rp_markup *doc, const struct rp_timeline *timeline)
{
	uint32_t deepest = RP_MAX(timeline->depth, 1),
	         chosen = RP_MIN(doc->data->timeline_depth, deepest);

	doc->json.space = "\n";
	rp_json_integer(&doc->json, "depth", chosen);
	rp_json_open(&doc->json, "colourings", '[');
	for (uint32_t depth = RP_INNERMOST; depth <= deepest; depth++)
		if (depth <= RP_USUAL_DEPTHS || depth == chosen || depth == deepest)
			put_colouring(doc, timeline, depth);
	rp_json_close(&doc->json, ']');
}

static void
put_outliers(struct rp_markup *doc, const struct rp_timeline *timeline)
{
	struct rp_json *json = &doc->json;
	double length = (double)timeline->length;

	open_on_new_line(json, "outliers", '[');
	for (size_t i = 0; i < timeline->outliers.n; i++) {
		const struct rp_outlier *outlier = &timeline->outliers.v[i];

		open_on_new_line(json, NULL, '{');
		rp_json_integer(json, "line", outlier->line);
		rp_json_integer(json, "path", outlier->path);
		rp_json_real(json, "x", "%.12g",
		             (double)((uint64_t)outlier->time - (uint64_t)timeline->start) /
		                 length);
		rp_json_real(json, "width", "%.12g", (double)outlier->length / length);
		rp_json_bool(json, "onLine",
		             outlier->thread == timeline->lines.all.v[outlier->line].thread);
		rp_json_bool(json, "isCostly", outlier->is_costly);
		rp_label_outlier(doc, outlier);
		rp_put_json(doc, "text");
		rp_json_close(json, '}');
	}
	rp_json_close(json, ']');
}

void
rp_timeline_json(struct rp_markup *doc, size_t room)
{
	const struct rp_timeline *timeline = &doc->data->timeline;
	size_t limit = doc->out.n + room;
	struct rp_json *json = rp_begin_json(doc);

	rp_json_real(json, "start", "%.17g", (double)(timeline->start - rp_axis_origin(timeline)));
	rp_json_real(json, "length", "%.17g", (double)timeline->length);
	rp_json_bool(json, "hasGaps", timeline->paths.v[RP_IDLE_PATH].cells);
	rp_json_real(json, "busyFrom", "%.17g",
	             (double)timeline->busy_from / (double)timeline->length);
	rp_json_real(json, "busyTo", "%.17g", (double)timeline->busy_to / (double)timeline->length);
	rp_json_real(json, "strayShare", "%g", timeline->has_margins ? 1.0 / RP_STRAY_RATIO : 0);
	put_lines(doc, &timeline->lines);
	put_paths(doc, timeline);
	put_colourings(doc, timeline);
	put_outliers(doc, timeline);
	rp_timeline_waits_json(doc, (limit - RP_MIN(doc->out.n, limit)) / 3);
	put_spans(doc, timeline, (limit - RP_MIN(doc->out.n, limit)) / 3);
	put_cells(doc, timeline, limit);
	rp_json_close(json, '}');
}
