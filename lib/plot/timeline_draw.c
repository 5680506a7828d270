/* A timeline as SVG. Each pixel shows one cell, so the file cannot outgrow the picture. */
#include <math.h>

#include "plot/raster.h"
#include "plot/svg.h"
#include "plot/timeline_draw.h"
#include "text/units.h"

enum { LEFT = 148, WIDTH = 1024, TALLEST_LINE = 36, TICKS = 10, PIN = 8 };

/* Beyond this, viewers are slow to draw the strokes, and an image takes their place. */
enum { MOST_STROKE_BYTES = 400000 };

/* A line is `pitch` high, of which `rows` are drawn. It has `across` cells a row. */
struct layout {
	int top, pitch, rows, across;
};

static struct layout
layout_of(size_t lines)
{
	int pitch = (int)RP_MIN(RP_MAX(RP_TIMELINE_HEIGHT / lines, 1), TALLEST_LINE);

	return (struct layout){.pitch = pitch,
	                       .rows = pitch - (pitch >= 6) - (pitch >= 16),
	                       .across = lines > RP_TIMELINE_HEIGHT ? WIDTH / 2 : WIDTH};
}

size_t
rp_timeline_svg_columns(size_t lines)
{
	struct layout layout = layout_of(lines);

	return (size_t)layout.rows * (size_t)layout.across;
}

/*
 * Fills ROWS with the colours of one line. The cells of a pixel are stacked from the bottom, unless
 * it only holds the edge between two regions.
 */
static void
stack_cells(uint8_t *rows, const uint32_t *cells, const uint8_t *colours, struct layout layout)
{
	for (int x = 0; x < layout.across; x++, cells += layout.rows) {
		int counts[RP_NO_COLOUR + 1] = {0}, row = layout.rows, edges = 0;

		for (int i = 1; i < layout.rows; i++)
			edges += colours[cells[i]] != colours[cells[i - 1]];
		for (int i = 0; i < layout.rows; i++)
			counts[colours[cells[edges > 1 ? i : layout.rows / 2]]]++;
		for (int colour = 0; colour <= RP_NO_COLOUR; colour++)
			while (counts[colour]-- > 0)
				rows[--row * layout.across + x] = (uint8_t)colour;
	}
}

static void
label_region(struct rp_markup *doc, const struct rp_colouring *colouring, size_t colour)
{
	if (colour < colouring->count)
		rp_label_frame(doc, colouring->regions[colour]);
	else
		rp_label_counted(doc, colouring->others, "other");
}

/* Returns false if that takes too many. */
static bool
draw_strokes(struct rp_markup *doc, const struct rp_colouring *colouring,
             const struct rp_raster *raster)
{
	size_t limit = doc->out.n + MOST_STROKE_BYTES;

	for (size_t i = 0; i < colouring->count + (colouring->others > 0) && doc->out.n <= limit;
	     i++) {
		uint8_t colour = i < colouring->count ? (uint8_t)i : RP_OTHER_COLOUR;

		rp_put(doc, "<g stroke=\"#%06x\">", rp_region_scale.light[colour]);
		label_region(doc, colouring, i);
		rp_put_between(doc, "<title>", "</title>\n");
		rp_raster_strokes(&doc->out, raster, colour);
		rp_put(doc, "</g>\n");
	}
	return doc->out.n <= limit;
}

static void
draw_lines(struct rp_markup *doc, const struct rp_colouring *colouring, struct layout layout)
{
	const struct rp_timeline *timeline = &doc->data->timeline;
	size_t lines = timeline->lines.all.n, size = (size_t)layout.pitch * (size_t)layout.across,
	       start;
	struct rp_raster raster = {&rp_region_scale, layout.across, (int)lines * layout.pitch,
	                           rp_alloc(lines, size)};

	memset(raster.pixels, RP_NO_COLOUR, lines * size);
	for (size_t i = 0; i < lines; i++)
		stack_cells(raster.pixels + i * size, timeline->cells + i * timeline->columns,
		            colouring->of_path, layout);
	rp_put(
	    doc,
	    "<g transform=\"translate(%d %d) scale(%d 1)\" fill=\"none\" shape-rendering=\"crispEdges\">\n",
	    LEFT, layout.top, WIDTH / layout.across);
	start = doc->out.n;
	if (!draw_strokes(doc, colouring, &raster)) {
		doc->out.n = start;
		rp_raster_image(&doc->out, &raster);
	}
	rp_put(doc, "</g>\n");
	free(raster.pixels);
}

static double
middle_of(struct layout layout, size_t line)
{
	return layout.top + (double)line * layout.pitch + layout.rows / 2.0;
}

/* What follows the rank goes on a second line. */
static void
point_out(struct rp_markup *doc, const struct rp_thread *thread, double y)
{
	char *name, *rest;

	rp_put(doc, "<path d=\"M%d %gl7-4v8z\" fill=\"" RP_INK "\"/>\n", LEFT + WIDTH + 2, y);
	rp_label_thread(doc, thread);
	name = rp_strdup(rp_buf_str(&doc->text));
	rest = strchr(strchr(name, ' ') + 1, ' ');
	doc->text.n = rest ? (size_t)(rest - name) : doc->text.n;
	rp_svg_text(doc, LEFT + WIDTH + 12, y, RP_FROM, RP_INK);
	if (rest) {
		rp_buf_adds(&doc->text, rest + 1);
		rp_svg_text(doc, LEFT + WIDTH + 12, y + 12, RP_FROM, RP_INK);
	}
	free(name);
}

static void
draw_labels(struct rp_markup *doc, struct layout layout)
{
	const struct rp_lines *lines = &doc->data->timeline.lines;
	size_t every = 1;

	while (layout.pitch < 14 && every * (size_t)layout.pitch < 28)
		every *= 2;
	for (size_t i = 0; i < lines->all.n; i += every) {
		rp_label_thread(doc, lines->all.v[i].first);
		rp_keep_start(doc, (LEFT - 8) / RP_SVG_CHAR + 1);
		rp_svg_text(doc, LEFT - 8, middle_of(layout, i), RP_UP_TO, RP_MUTED);
	}
	for (uint32_t i = 0; i < lines->odd_count; i++)
		point_out(doc, lines->all.v[lines->odd[i]].thread,
		          middle_of(layout, lines->odd[i]));
}

static void
draw_axis(struct rp_markup *doc, int y)
{
	const struct rp_timeline *timeline = &doc->data->timeline;
	double first = (double)(timeline->start - rp_axis_origin(timeline)),
	       length = (double)timeline->length, step = rp_round_step(fmax(length / TICKS, 1));

	rp_put(doc, "<path d=\"M%d %d.5h%d\" stroke=\"" RP_RULE "\"/>\n", LEFT, y, WIDTH);
	for (int64_t i = (int64_t)ceil(first / step); (double)i * step <= first + length; i++) {
		double x = LEFT + ((double)i * step - first) / length * WIDTH;

		rp_put(doc, "<path d=\"M%.1f %dv5\" stroke=\"" RP_RULE "\"/>\n", x, y);
		rp_format_tick(&doc->text, (double)i * step, first + length);
		rp_svg_text(doc, x, y + 15, RP_AROUND, RP_MUTED);
	}
	rp_words(doc, "time");
	rp_svg_text(doc, LEFT - 24, y + 15, RP_UP_TO, RP_MUTED);
}

static void
draw_pin(struct rp_markup *doc, double x, double y, size_t number)
{
	rp_put(doc,
	       "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" fill=\"#fff\" stroke=\"" RP_INK "\"/>"
	       "<text x=\"%.1f\" y=\"%.1f\" font-size=\"10\" text-anchor=\"middle\">%zu</text>\n",
	       x, y, PIN, x, y + 3.5, number);
}

/* The span itself is drawn too, unless its line shows it well enough. */
static void
draw_outlier(struct rp_markup *doc, const struct rp_colouring *colouring, struct layout layout,
             size_t index)
{
	const struct rp_timeline *timeline = &doc->data->timeline;
	const struct rp_outlier *outlier = &timeline->outliers.v[index];
	double scale = WIDTH / (double)timeline->length, width = (double)outlier->length * scale,
	       x = LEFT + (double)((uint64_t)outlier->time - (uint64_t)timeline->start) * scale,
	       y = middle_of(layout, outlier->line);

	rp_label_outlier(doc, outlier);
	rp_put_between(doc, "<g><title>", "</title>");
	if (width < 2 || outlier->thread != timeline->lines.all.v[outlier->line].thread)
		rp_svg_rect(doc, x, y - layout.rows / 2.0, fmax(width, 2), layout.rows,
		            rp_region_scale.light[colouring->of_path[outlier->path]]);
	if (outlier->is_costly)
		draw_pin(doc,
		         width > 4 * PIN      ? x + width / 2
		         : x - 2 * PIN > LEFT ? x - PIN
		                              : x + fmax(width, 2) + PIN,
		         y, index + 1);
	rp_put(doc, "</g>\n");
}

/* Returns where it ends. */
static int
draw_legend(struct rp_markup *doc, const struct rp_colouring *colouring, int y)
{
	const struct rp_timeline *timeline = &doc->data->timeline;
	struct rp_legend legend = {RP_SVG_MARGIN, y};

	if (doc->data->timeline_depth == RP_INNERMOST)
		rp_words(doc, "Innermost function or call:");
	else
		rp_words(doc, "Region at depth %u:", doc->data->timeline_depth);
	rp_svg_legend_title(doc, &legend);
	for (size_t i = 0; i < colouring->count + (colouring->others > 0); i++) {
		label_region(doc, colouring, i);
		rp_svg_legend_entry(
		    doc, &legend,
		    rp_region_scale.light[i < colouring->count ? i : RP_OTHER_COLOUR]);
	}
	if (timeline->paths.v[RP_IDLE_PATH].cells) {
		rp_buf_adds(&doc->text, rp_gap_name(doc->data));
		rp_svg_legend_entry(doc, &legend, RP_PAPER);
	}
	y = legend.y + (timeline->outliers.n && timeline->outliers.v->is_costly ? 8 : 0);
	for (size_t i = 0; i < timeline->outliers.n && timeline->outliers.v[i].is_costly; i++) {
		y += RP_SVG_LINE + 2;
		draw_pin(doc, RP_SVG_MARGIN + PIN, y, i + 1);
		rp_label_outlier(doc, &timeline->outliers.v[i]);
		rp_keep_start(doc, (RP_SVG_WIDTH - 3 * RP_SVG_MARGIN) / RP_SVG_CHAR);
		rp_svg_text(doc, RP_SVG_MARGIN + 2 * PIN + 6, y, RP_FROM, RP_INK);
	}
	return y;
}

void
rp_draw_timeline(struct rp_markup *doc)
{
	const struct rp_timeline *timeline = &doc->data->timeline;
	struct rp_colouring colouring = rp_timeline_colour(timeline, doc->data->timeline_depth);
	struct layout layout = layout_of(timeline->lines.all.n);
	int bottom;

	rp_label_timeline(doc);
	layout.top = rp_svg_begin(doc, "Timeline");
	bottom = layout.top + (int)timeline->lines.all.n * layout.pitch + 3;
	draw_lines(doc, &colouring, layout);
	draw_labels(doc, layout);
	draw_axis(doc, bottom);
	for (size_t i = timeline->outliers.n; i-- > 0;)
		draw_outlier(doc, &colouring, layout, i);
	rp_svg_end(doc, draw_legend(doc, &colouring, bottom + 46));
	free(colouring.of_path);
}
