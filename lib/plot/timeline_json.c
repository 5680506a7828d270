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
put_cells(struct rp_markup *pen, const struct rp_timeline *timeline, size_t limit)
{
	size_t start, stride = 1;

	rp_put(pen, ",\n\"cells\":\"");
	start = pen->out.n;
	while (!add_cells(&pen->out, timeline, stride,
	                  stride < timeline->columns ? limit : SIZE_MAX)) {
		pen->out.n = start;
		stride *= 2;
	}
	rp_put(pen, "\",\n\"columns\":%zu", timeline->columns / stride);
}

static void
put_lines(struct rp_markup *pen, const struct rp_lines *lines)
{
	rp_put(pen, ",\n\"lines\":[");
	for (size_t i = 0; i < lines->all.n; i++) {
		const struct rp_line *line = &lines->all.v[i];

		rp_buf_adds(&pen->out, i ? ",[" : "[");
		rp_label_thread(pen, line->thread);
		rp_put_json(pen);
		if (line->first != line->last) {
			rp_put(pen, ",");
			rp_label_thread(pen, line->first);
			rp_put_json(pen);
			rp_put(pen, ",");
			rp_label_thread(pen, line->last);
			rp_put_json(pen);
		}
		rp_put(pen, "]");
	}
	rp_put(pen, "],\n\"odd\":[");
	for (uint32_t i = 0; i < lines->odd_count; i++)
		rp_put(pen, "%s%u", i ? "," : "", lines->odd[i]);
	rp_put(pen, "]");
}

static void
put_paths(struct rp_markup *pen, const struct rp_timeline *timeline)
{
	rp_put(pen, ",\n\"paths\":[[0,\"in no region\"],[0,\"a small region\"]");
	for (size_t i = RP_FIRST_PATH; i < timeline->paths.n; i++) {
		rp_put(pen, ",\n[%u,", timeline->paths.v[i].parent);
		rp_label_frame(
		    pen, rp_frame_split(rp_tree_frame(timeline->tree, timeline->paths.v[i].node)));
		rp_put_json(pen);
		rp_put(pen, "]");
	}
	rp_put(pen, "]");
}

static void
put_colouring(struct rp_markup *pen, const struct rp_timeline *timeline, uint32_t depth)
{
	struct rp_colouring colouring = rp_timeline_colour(timeline, depth);

	rp_put(pen, "%s\n{\"depth\":%u,\"others\":%zu,\"colours\":\"", depth > 1 ? "," : "", depth,
	       colouring.others);
	for (size_t i = 0; i < timeline->paths.n; i++)
		rp_buf_addc(&pen->out, (char)('0' + colouring.of_path[i]));
	rp_put(pen, "\",\"regions\":[");
	for (size_t i = 0; i < colouring.count; i++) {
		rp_buf_adds(&pen->out, i ? "," : "");
		rp_label_frame(pen, colouring.regions[i]);
		rp_put_json(pen);
	}
	rp_put(pen, "]}");
	free(colouring.of_path);
}

static void
put_colourings(struct rp_markup *pen, const struct rp_timeline *timeline)
{
	uint32_t deepest = RP_MAX(timeline->depth, 1),
	         chosen = RP_MIN(pen->survey->timeline_depth, deepest);

	rp_put(pen, ",\n\"depth\":%u,\"colourings\":[", chosen);
	for (uint32_t depth = 1; depth <= deepest; depth++)
		if (depth <= RP_USUAL_DEPTHS || depth == chosen || depth == deepest)
			put_colouring(pen, timeline, depth);
	rp_put(pen, "]");
}

static void
put_marks(struct rp_markup *pen, const struct rp_timeline *timeline)
{
	double length = (double)timeline->length;

	rp_put(pen, ",\n\"marks\":[");
	for (size_t i = 0; i < timeline->marks.n; i++) {
		const struct rp_mark *mark = &timeline->marks.v[i];

		rp_put(
		    pen,
		    "%s\n{\"line\":%u,\"path\":%u,\"x\":%.12g,\"width\":%.12g,\"onLine\":%s,\"text\":",
		    i ? "," : "", mark->line, mark->path,
		    (double)((uint64_t)mark->time - (uint64_t)timeline->start) / length,
		    (double)mark->length / length,
		    mark->thread == timeline->lines.all.v[mark->line].thread ? "true" : "false");
		rp_label_mark(pen, mark);
		rp_put_json(pen);
		rp_put(pen, "}");
	}
	rp_put(pen, "]");
}

void
rp_timeline_json(struct rp_markup *pen, size_t room)
{
	const struct rp_timeline *timeline = &pen->survey->timeline;
	size_t limit = pen->out.n + room;

	rp_put(pen, "{\"start\":%.17g,\"length\":%.17g,\"hasGaps\":%s",
	       (double)(timeline->start - rp_axis_origin(timeline)), (double)timeline->length,
	       timeline->paths.v[RP_IDLE_PATH].cells ? "true" : "false");
	put_lines(pen, &timeline->lines);
	put_paths(pen, timeline);
	put_colourings(pen, timeline);
	put_marks(pen, timeline);
	put_cells(pen, timeline, limit);
	rp_put(pen, "}");
}
