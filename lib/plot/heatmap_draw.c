/* Draws a heat map as SVG, or gives it to the page as JSON. */
#include <math.h>

#include "plot/pictures.h"
#include "plot/svg.h"

enum { LEFT = 310, WIDTH = 640, ROW = 24, TICKS = 16, HOST_BYTES = 40 };

/* Distances from the median like 1, 2, 5 and 10, of which the last is below the full scale. */
static double
start_of_step(const struct rp_heatmap *map, int step)
{
	double start = rp_round_step(map->full_scale);

	for (; step <= RP_NEUTRAL; step++)
		start = rp_round_step(start * 0.35);
	return start;
}

static int
step_of(const struct rp_heatmap *map, const struct rp_heat_row *row, struct rp_heat_cell cell)
{
	double distance = fabs(cell.amount - row->median);
	int step = 0;

	while (step < RP_NEUTRAL && distance > 0 && distance >= start_of_step(map, step + 1))
		step++;
	return cell.amount < row->median ? -step : step;
}

static void
label_legend_label(struct rp_markup *doc, int colour)
{
	if (colour == RP_NEUTRAL) {
		rp_words(doc, "near it");
		return;
	}
	rp_buf_adds(&doc->text, colour < RP_NEUTRAL ? "−" : "+");
	rp_label_amount(doc, &doc->data->flame,
	                start_of_step(&doc->data->heatmap, abs(colour - RP_NEUTRAL)));
}

#define LEGEND_TITLE "From the median rank, at least:"

static void
label_row(struct rp_markup *doc, const struct rp_heat_row *row)
{
	if (row->kind == RP_WHOLE_RUN)
		rp_words(doc, "whole run");
	else if (row->kind == RP_OUTSIDE_MPI)
		rp_words(doc, "everything but MPI");
	else if (row->node == RP_ROOT)
		rp_words(doc, "in no region");
	else
		rp_label_path(doc, doc->data->heatmap.tree, row->node);
	if (row->kind == RP_OWN_COST && row->has_callees && row->node != RP_ROOT)
		rp_words(doc, " (own)");
}

/* Says nothing where all ranks share a host. */
static void
label_host(struct rp_markup *doc, int32_t rank)
{
	size_t from = doc->text.n;

	if (doc->data->heatmap.has_several_hosts)
		rp_label_name(doc, rp_heatmap_host(&doc->data->heatmap, rank));
	rp_limit_text(doc, from, HOST_BYTES);
}

static void
label_rank(struct rp_markup *doc, int32_t rank)
{
	rp_words(doc, "rank %d", rank);
	if (doc->data->heatmap.has_several_hosts && rp_heatmap_host(&doc->data->heatmap, rank).n) {
		rp_words(doc, " on ");
		label_host(doc, rank);
	}
}

/* "+1.2 s, ", if the farthest rank has a colour or takes twice the median. Returns whether so. */
static bool
label_distance(struct rp_markup *doc, const struct rp_heat_row *row)
{
	if (!step_of(&doc->data->heatmap, row, row->farthest) &&
	    row->farthest.amount <= 2 * row->median)
		return false;
	rp_buf_adds(&doc->text, row->farthest.amount < row->median ? "−" : "+");
	rp_label_amount(doc, &doc->data->flame, fabs(row->farthest.amount - row->median));
	rp_words(doc, ", ");
	return true;
}

void
rp_label_heatmap(struct rp_markup *doc)
{
	const struct rp_plot_data *data = doc->data;

	rp_label_counted(doc, data->heatmap.ranks, "rank");
	rp_words(doc, " against the paths with most ");
	rp_label_name(doc, data->flame.metric);
	rp_words(
	    doc,
	    " of their own. A row marked (own) leaves out what the path calls, which the call tree includes.");
	if (data->heatmap.per_column > 1) {
		rp_words(doc, " Each column shows the slowest of ");
		rp_label_counted(doc, data->heatmap.per_column, "rank");
		rp_words(doc, ", or one far below the median.");
	}
	if (data->heatmap.ranks < data->breakdown.ranks) {
		rp_words(doc, "\nLeft out, with no cost of their own in the input: ");
		rp_label_counted(doc, data->breakdown.ranks - data->heatmap.ranks, "rank");
		rp_words(doc, ".");
	}
}

static double
x_of(const struct rp_heatmap *map, size_t column)
{
	return LEFT + (double)column * WIDTH / (double)map->columns.n;
}

static void
draw_row(struct rp_markup *doc, const struct rp_heat_row *row, int y)
{
	const struct rp_heatmap *map = &doc->data->heatmap;
	double pitch = x_of(map, 1) - LEFT;

	for (size_t i = 0; i < map->columns.n; i++) {
		label_rank(doc, row->cells[i].rank);
		rp_words(doc, ": ");
		rp_label_amount(doc, &doc->data->flame, row->cells[i].amount);
		rp_svg_rect(
		    doc, x_of(map, i), y, pitch - (pitch >= 8), ROW - 2,
		    rp_difference_scale.light[RP_NEUTRAL + step_of(map, row, row->cells[i])]);
	}
	label_row(doc, row);
	rp_put_between(doc, "<g><title>", "</title>");
	label_row(doc, row);
	rp_keep_end(doc, (LEFT - RP_SVG_MARGIN) / RP_SVG_CHAR + 1);
	rp_svg_text(doc, LEFT - 8, y + ROW / 2.0 - 1, RP_UP_TO, RP_INK);
	rp_put(doc, "</g>\n");
	rp_label_amount(doc, &doc->data->flame, row->median);
	rp_keep_start(doc, 9);
	rp_svg_text(doc, LEFT + WIDTH + 60, y + ROW / 2.0 - 1, RP_UP_TO, RP_MUTED);
	if (label_distance(doc, row))
		label_rank(doc, row->farthest.rank);
	rp_keep_start(doc, (RP_SVG_WIDTH - LEFT - WIDTH - 72) / RP_SVG_CHAR);
	rp_svg_text(doc, LEFT + WIDTH + 72, y + ROW / 2.0 - 1, RP_FROM, RP_INK);
}

static void
draw_ranks(struct rp_markup *doc, int y)
{
	const struct rp_heatmap *map = &doc->data->heatmap;
	size_t every = 1, most = map->columns.v[map->columns.n - 1].last > 9999 ? TICKS / 2 : TICKS;

	while (every * most < map->columns.n)
		every *= 2;
	for (size_t i = 0; i < map->columns.n; i += every) {
		rp_words(doc, "%d", map->columns.v[i].first);
		rp_svg_text(doc, (x_of(map, i) + x_of(map, i + 1)) / 2, y, RP_AROUND, RP_MUTED);
	}
	rp_words(doc, "rank");
	rp_svg_text(doc, LEFT - 16, y, RP_UP_TO, RP_MUTED);
}

/* Brackets the columns of each host, where there is room. Returns whether there was. */
static bool
draw_hosts(struct rp_markup *doc, int y)
{
	const struct rp_heatmap *map = &doc->data->heatmap;
	bool drawn = false;

	for (size_t first = 0, end = 0; first < map->columns.n; first = end) {
		struct rp_str host = rp_heatmap_host(map, map->columns.v[first].first);
		double width;

		while (end < map->columns.n &&
		       rp_str_equal(rp_heatmap_host(map, map->columns.v[end].first), host))
			end++;
		width = x_of(map, end) - x_of(map, first);
		if (!host.n || width < 5 * RP_SVG_CHAR || end - first == map->columns.n)
			continue;
		rp_put(doc,
		       "<path d=\"M%.1f %dv4h%.1fv-4\" fill=\"none\" stroke=\"" RP_RULE "\"/>\n",
		       x_of(map, first) + 1, y, width - 3);
		label_host(doc, map->columns.v[first].first);
		rp_keep_end(doc, (size_t)width / RP_SVG_CHAR);
		rp_svg_text(doc, x_of(map, first) + width / 2, y + 14, RP_AROUND, RP_MUTED);
		drawn = true;
	}
	return drawn;
}

void
rp_draw_heatmap(struct rp_markup *doc)
{
	const struct rp_heatmap *map = &doc->data->heatmap;
	struct rp_legend legend = {RP_SVG_MARGIN, 0};
	int y;

	rp_label_heatmap(doc);
	y = rp_svg_begin(doc, "Ranks against paths") + 8;
	rp_words(doc, "median");
	rp_svg_text(doc, LEFT + WIDTH + 60, y - 10, RP_UP_TO, RP_MUTED);
	rp_words(doc, "outlier");
	rp_svg_text(doc, LEFT + WIDTH + 72, y - 10, RP_FROM, RP_MUTED);
	rp_put(doc, "<g shape-rendering=\"crispEdges\">\n");
	for (size_t i = 0; i < map->rows.n; y += i++ ? ROW : ROW + 6)
		draw_row(doc, &map->rows.v[i], y);
	rp_put(doc, "</g>\n");
	draw_ranks(doc, y + 9);
	legend.y = y + (draw_hosts(doc, y + 19) ? 62 : 40);
	rp_words(doc, LEGEND_TITLE);
	rp_svg_legend_title(doc, &legend);
	for (int i = 0; i < rp_difference_scale.count; i++) {
		label_legend_label(doc, i);
		rp_svg_legend_entry(doc, &legend, rp_difference_scale.light[i]);
	}
	rp_svg_end(doc, legend.y);
}

static void
put_row(struct rp_markup *doc, const struct rp_heat_row *row)
{
	const struct rp_heatmap *map = &doc->data->heatmap;
	struct rp_json *json = &doc->json;

	json->space = "\n";
	rp_json_open(json, NULL, '{');
	rp_json_real(json, "median", "%.6g", row->median);
	label_row(doc, row);
	rp_put_json(doc, "name");
	if (label_distance(doc, row))
		rp_words(doc, "rank %d", row->farthest.rank);
	rp_put_json(doc, "farthest");
	label_host(doc, row->farthest.rank);
	rp_put_json(doc, "host");
	for (size_t i = 0; i < map->columns.n; i++)
		rp_buf_addc(&doc->text,
		            (char)('0' + RP_NEUTRAL + step_of(map, row, row->cells[i])));
	rp_put_json(doc, "colours");
	rp_json_open(json, "amounts", '[');
	for (size_t i = 0; i < map->columns.n; i++)
		rp_json_real(json, NULL, "%.6g", row->cells[i].amount);
	rp_json_close(json, ']');
	rp_json_open(json, "offsets", '[');
	for (size_t i = 0; i < map->columns.n; i++)
		rp_json_integer(json, NULL, row->cells[i].rank - map->columns.v[i].first);
	rp_json_close(json, ']');
	rp_json_close(json, '}');
}

void
rp_heatmap_json(struct rp_markup *doc)
{
	const struct rp_heatmap *map = &doc->data->heatmap;
	struct rp_json *json = rp_begin_json(doc);

	rp_json_integer(json, "slowWeight", RP_SLOW_WEIGHT);
	rp_json_word(json, "legendTitle", LEGEND_TITLE);
	if (!doc->data->flame.is_time)
		rp_label_unit(doc, &doc->data->flame);
	rp_put_json(doc, "unit");
	rp_json_open(json, "legend", '[');
	for (int i = 0; i < rp_difference_scale.count; i++) {
		label_legend_label(doc, i);
		rp_put_json(doc, NULL);
	}
	rp_json_close(json, ']');
	json->space = "\n";
	rp_json_open(json, "columns", '[');
	for (size_t i = 0; i < map->columns.n; i++) {
		rp_json_open(json, NULL, '[');
		rp_json_integer(json, NULL, map->columns.v[i].first);
		rp_json_integer(json, NULL, map->columns.v[i].last);
		label_host(doc, map->columns.v[i].first);
		rp_put_json(doc, NULL);
		label_host(doc, map->columns.v[i].last);
		rp_put_json(doc, NULL);
		rp_json_close(json, ']');
	}
	rp_json_close(json, ']');
	json->space = "\n";
	rp_json_open(json, "rows", '[');
	for (size_t i = 0; i < map->rows.n; i++)
		put_row(doc, &map->rows.v[i]);
	rp_json_close(json, ']');
	rp_json_close(json, '}');
}
