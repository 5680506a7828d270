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
say_legend_label(struct rp_markup *pen, int colour)
{
	if (colour == RP_NEUTRAL) {
		rp_words(pen, "near it");
		return;
	}
	rp_buf_adds(&pen->text, colour < RP_NEUTRAL ? "−" : "+");
	rp_label_amount(pen, &pen->survey->flame,
	                start_of_step(&pen->survey->heatmap, abs(colour - RP_NEUTRAL)));
}

#define LEGEND_TITLE "From the median rank, at least:"

static void
say_row(struct rp_markup *pen, const struct rp_heat_row *row)
{
	if (row->kind == RP_WHOLE_RUN)
		rp_words(pen, "whole run");
	else if (row->kind == RP_OUTSIDE_MPI)
		rp_words(pen, "everything but MPI");
	else if (row->node == RP_ROOT)
		rp_words(pen, "in no region");
	else
		rp_label_path(pen, pen->survey->heatmap.tree, row->node);
}

/* Says nothing where all ranks share a host. */
static void
say_host(struct rp_markup *pen, int32_t rank)
{
	size_t from = pen->text.n;

	if (pen->survey->heatmap.has_several_hosts)
		rp_label_name(pen, rp_heatmap_host(&pen->survey->heatmap, rank));
	rp_limit_text(pen, from, HOST_BYTES);
}

static void
say_rank(struct rp_markup *pen, int32_t rank)
{
	rp_words(pen, "rank %d", rank);
	if (pen->survey->heatmap.has_several_hosts &&
	    rp_heatmap_host(&pen->survey->heatmap, rank).n) {
		rp_words(pen, " on ");
		say_host(pen, rank);
	}
}

/* "+1.2 s rank 5 on nid001", if that rank has a colour or takes twice the median. */
static void
say_farthest(struct rp_markup *pen, const struct rp_heat_row *row)
{
	if (!step_of(&pen->survey->heatmap, row, row->farthest) &&
	    row->farthest.amount <= 2 * row->median)
		return;
	rp_buf_adds(&pen->text, row->farthest.amount < row->median ? "−" : "+");
	rp_label_amount(pen, &pen->survey->flame, fabs(row->farthest.amount - row->median));
	rp_words(pen, ", ");
	say_rank(pen, row->farthest.rank);
}

void
rp_label_heatmap(struct rp_markup *pen)
{
	const struct rp_plot_data *survey = pen->survey;

	rp_label_counted(pen, survey->heatmap.ranks, "rank");
	rp_words(pen, " against the paths with most ");
	rp_label_name(pen, survey->flame.metric);
	rp_words(pen, " of their own.");
	if (survey->heatmap.per_column > 1) {
		rp_words(pen, " Each column shows the slowest of ");
		rp_label_counted(pen, survey->heatmap.per_column, "rank");
		rp_words(pen, ", or one far below the median.");
	}
	if (survey->heatmap.ranks < survey->breakdown.ranks) {
		rp_words(pen, "\nLeft out, with no cost of their own in the input: ");
		rp_label_counted(pen, survey->breakdown.ranks - survey->heatmap.ranks, "rank");
		rp_words(pen, ".");
	}
}

static double
x_of(const struct rp_heatmap *map, size_t column)
{
	return LEFT + (double)column * WIDTH / (double)map->columns.n;
}

static void
draw_row(struct rp_markup *pen, const struct rp_heat_row *row, int y)
{
	const struct rp_heatmap *map = &pen->survey->heatmap;
	double pitch = x_of(map, 1) - LEFT;

	for (size_t i = 0; i < map->columns.n; i++) {
		say_rank(pen, row->cells[i].rank);
		rp_words(pen, ": ");
		rp_label_amount(pen, &pen->survey->flame, row->cells[i].amount);
		rp_svg_rect(
		    pen, x_of(map, i), y, pitch - (pitch >= 8), ROW - 2,
		    rp_difference_scale.light[RP_NEUTRAL + step_of(map, row, row->cells[i])]);
	}
	say_row(pen, row);
	rp_put_between(pen, "<g><title>", "</title>");
	say_row(pen, row);
	rp_keep_end(pen, (LEFT - RP_SVG_MARGIN) / RP_SVG_CHAR + 1);
	rp_svg_text(pen, LEFT - 8, y + ROW / 2.0 - 1, RP_UP_TO, RP_INK);
	rp_put(pen, "</g>\n");
	rp_label_amount(pen, &pen->survey->flame, row->median);
	rp_keep_start(pen, 9);
	rp_svg_text(pen, LEFT + WIDTH + 60, y + ROW / 2.0 - 1, RP_UP_TO, RP_MUTED);
	say_farthest(pen, row);
	rp_keep_start(pen, (RP_SVG_WIDTH - LEFT - WIDTH - 72) / RP_SVG_CHAR);
	rp_svg_text(pen, LEFT + WIDTH + 72, y + ROW / 2.0 - 1, RP_FROM, RP_INK);
}

static void
draw_ranks(struct rp_markup *pen, int y)
{
	const struct rp_heatmap *map = &pen->survey->heatmap;
	size_t every = 1, most = map->columns.v[map->columns.n - 1].last > 9999 ? TICKS / 2 : TICKS;

	while (every * most < map->columns.n)
		every *= 2;
	for (size_t i = 0; i < map->columns.n; i += every) {
		rp_words(pen, "%d", map->columns.v[i].first);
		rp_svg_text(pen, (x_of(map, i) + x_of(map, i + 1)) / 2, y, RP_AROUND, RP_MUTED);
	}
	rp_words(pen, "rank");
	rp_svg_text(pen, LEFT - 16, y, RP_UP_TO, RP_MUTED);
}

/* Brackets the columns of each host, where there is room. Returns whether there was. */
static bool
draw_hosts(struct rp_markup *pen, int y)
{
	const struct rp_heatmap *map = &pen->survey->heatmap;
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
		rp_put(pen,
		       "<path d=\"M%.1f %dv4h%.1fv-4\" fill=\"none\" stroke=\"" RP_RULE "\"/>\n",
		       x_of(map, first) + 1, y, width - 3);
		say_host(pen, map->columns.v[first].first);
		rp_keep_end(pen, (size_t)width / RP_SVG_CHAR);
		rp_svg_text(pen, x_of(map, first) + width / 2, y + 14, RP_AROUND, RP_MUTED);
		drawn = true;
	}
	return drawn;
}

void
rp_draw_heatmap(struct rp_markup *pen)
{
	const struct rp_heatmap *map = &pen->survey->heatmap;
	struct rp_legend legend = {RP_SVG_MARGIN, 0};
	int y;

	rp_label_heatmap(pen);
	y = rp_svg_begin(pen, "Ranks against paths") + 8;
	rp_words(pen, "median");
	rp_svg_text(pen, LEFT + WIDTH + 60, y - 10, RP_UP_TO, RP_MUTED);
	rp_words(pen, "outlier");
	rp_svg_text(pen, LEFT + WIDTH + 72, y - 10, RP_FROM, RP_MUTED);
	rp_put(pen, "<g shape-rendering=\"crispEdges\">\n");
	for (size_t i = 0; i < map->rows.n; y += i++ ? ROW : ROW + 6)
		draw_row(pen, &map->rows.v[i], y);
	rp_put(pen, "</g>\n");
	draw_ranks(pen, y + 9);
	legend.y = y + (draw_hosts(pen, y + 19) ? 62 : 40);
	rp_words(pen, LEGEND_TITLE);
	rp_svg_legend_title(pen, &legend);
	for (int i = 0; i < rp_difference_scale.count; i++) {
		say_legend_label(pen, i);
		rp_svg_legend_entry(pen, &legend, rp_difference_scale.light[i]);
	}
	rp_svg_end(pen, legend.y);
}

static void
put_row(struct rp_markup *pen, const struct rp_heat_row *row)
{
	const struct rp_heatmap *map = &pen->survey->heatmap;
	struct rp_json *json = &pen->json;

	json->space = "\n";
	rp_json_open(json, NULL, '{');
	rp_json_real(json, "median", "%.6g", row->median);
	say_row(pen, row);
	rp_put_json(pen, "name");
	say_farthest(pen, row);
	rp_put_json(pen, "farthest");
	for (size_t i = 0; i < map->columns.n; i++)
		rp_buf_addc(&pen->text,
		            (char)('0' + RP_NEUTRAL + step_of(map, row, row->cells[i])));
	rp_put_json(pen, "colours");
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
rp_heatmap_json(struct rp_markup *pen)
{
	const struct rp_heatmap *map = &pen->survey->heatmap;
	struct rp_json *json = rp_begin_json(pen);

	rp_json_integer(json, "slowWeight", RP_SLOW_WEIGHT);
	rp_json_word(json, "legendTitle", LEGEND_TITLE);
	if (!pen->survey->flame.is_time)
		rp_label_unit(pen, &pen->survey->flame);
	rp_put_json(pen, "unit");
	rp_json_open(json, "legend", '[');
	for (int i = 0; i < rp_difference_scale.count; i++) {
		say_legend_label(pen, i);
		rp_put_json(pen, NULL);
	}
	rp_json_close(json, ']');
	json->space = "\n";
	rp_json_open(json, "columns", '[');
	for (size_t i = 0; i < map->columns.n; i++) {
		rp_json_open(json, NULL, '[');
		rp_json_integer(json, NULL, map->columns.v[i].first);
		rp_json_integer(json, NULL, map->columns.v[i].last);
		say_host(pen, map->columns.v[i].first);
		rp_put_json(pen, NULL);
		say_host(pen, map->columns.v[i].last);
		rp_put_json(pen, NULL);
		rp_json_close(json, ']');
	}
	rp_json_close(json, ']');
	json->space = "\n";
	rp_json_open(json, "rows", '[');
	for (size_t i = 0; i < map->rows.n; i++)
		put_row(pen, &map->rows.v[i]);
	rp_json_close(json, ']');
	rp_json_close(json, '}');
}
