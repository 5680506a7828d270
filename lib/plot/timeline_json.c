/* A timeline for timeline.js. */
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
			rp_words(doc, i == RP_IDLE_PATH ? "in no region" : "a small region");
		else
			rp_label_frame(doc, rp_frame_split(rp_tree_frame(
			                        timeline->tree, timeline->paths.v[i].node)));
		rp_put_json(doc, NULL);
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
	for (uint32_t depth = 1; depth <= deepest; depth++)
		if (depth <= RP_USUAL_DEPTHS || depth == chosen || depth == deepest)
			put_colouring(doc, timeline, depth);
	rp_json_close(&doc->json, ']');
}

static void
put_marks(struct rp_markup *doc, const struct rp_timeline *timeline)
{
	struct rp_json *json = &doc->json;
	double length = (double)timeline->length;

	open_on_new_line(json, "marks", '[');
	for (size_t i = 0; i < timeline->marks.n; i++) {
		const struct rp_mark *mark = &timeline->marks.v[i];

		open_on_new_line(json, NULL, '{');
		rp_json_integer(json, "line", mark->line);
		rp_json_integer(json, "path", mark->path);
		rp_json_real(json, "x", "%.12g",
		             (double)((uint64_t)mark->time - (uint64_t)timeline->start) / length);
		rp_json_real(json, "width", "%.12g", (double)mark->length / length);
		rp_json_bool(json, "onLine",
		             mark->thread == timeline->lines.all.v[mark->line].thread);
		rp_label_mark(doc, mark);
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
	put_lines(doc, &timeline->lines);
	put_paths(doc, timeline);
	put_colourings(doc, timeline);
	put_marks(doc, timeline);
	put_cells(doc, timeline, limit);
	rp_json_close(json, '}');
}
