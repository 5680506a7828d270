/* Draws the traffic between ranks as SVG, or gives it to the page. */
#include <inttypes.h>
#include <math.h>

#include "plot/pictures.h"
#include "plot/svg.h"
#include "waits/wait_sentences.h"

enum { LEFT = 120, SIDE = 640, LEAST_CELL = 2, HEAVIEST = 10, LABEL_PITCH = 16 };

static void
label_traffic(struct rp_markup *doc, struct rp_traffic_amount sent)
{
	rp_add_traffic_bytes(&doc->text, (double)sent.bytes);
	rp_words(doc, " in ");
	rp_label_counted(doc, sent.messages, "message");
}

static void
label_bin(struct rp_markup *doc, int64_t bin)
{
	const struct rp_matrix *matrix = &doc->data->matrix;
	int64_t first = bin * matrix->per_bin,
	        last = RP_MIN(first + matrix->per_bin, matrix->ranks) - 1;

	if (first == last)
		rp_words(doc, "rank %" PRId64, first);
	else
		rp_words(doc, "ranks %" PRId64 "–%" PRId64, first, last);
}

static void
label_pair(struct rp_markup *doc, const struct rp_traffic_pair *pair)
{
	if (pair->receiver == RP_OTHER_PEERS)
		rp_words(doc, "rank %d to other ranks: ", pair->sender);
	else
		rp_words(doc, "rank %d to rank %d: ", pair->sender, pair->receiver);
	label_traffic(doc, pair->sent);
}

static void
label_weight(struct rp_markup *doc, double weight)
{
	if (doc->data->matrix.by_messages)
		rp_label_counted(doc, (rp_sum)weight, "message");
	else
		rp_add_traffic_bytes(&doc->text, weight);
}

/* A colour that no weight can have gets no label. */
static void
label_colour(struct rp_markup *doc, int colour)
{
	const double *starts = doc->data->matrix.starts;

	if (colour + 1 < RP_MATRIX_COLOURS && starts[colour] == starts[colour + 1])
		return;
	if (starts[colour] > 0)
		label_weight(doc, starts[colour]);
	else
		rp_words(doc, "anything");
}

#define LEGEND_TITLE "Sent, at least:"

void
rp_label_matrix(struct rp_markup *doc)
{
	const struct rp_plot_data *data = doc->data;

	label_traffic(doc, data->waits->traffic.total);
	rp_words(doc, ", without collectives. ");
	rp_add_pattern_sentence(&doc->text, data->waits);
	rp_words(doc, "\nEach row is a sender, and each column a receiver.");
	if (data->matrix.per_bin > 1)
		rp_words(doc, " Each stands for %" PRId64 " ranks, whose traffic is added up.",
		         data->matrix.per_bin);
	if (data->matrix.unplaced.messages) {
		rp_words(doc, "\nLeft out, because the probe had no room for their receivers: ");
		label_traffic(doc, data->matrix.unplaced);
		rp_words(doc, ".");
	}
}

static void
draw_cell(struct rp_markup *doc, const struct rp_matrix_cell *cell, int top)
{
	const struct rp_matrix *matrix = &doc->data->matrix;
	double pitch = (double)SIDE / (double)matrix->bins,
	       side = fmax(pitch - (pitch >= 8), LEAST_CELL);

	label_bin(doc, cell->row);
	rp_words(doc, " to ");
	label_bin(doc, cell->column);
	rp_words(doc, ": ");
	label_traffic(doc, cell->sent);
	rp_svg_rect(doc, LEFT + cell->column * pitch, top + cell->row * pitch, side, side,
	            rp_imbalance_scale.light[rp_matrix_colour(matrix, cell)]);
}

static void
draw_axes(struct rp_markup *doc, int top)
{
	const struct rp_matrix *matrix = &doc->data->matrix;
	int64_t every =
	    (int64_t)rp_round_step(fmax((double)matrix->bins / (matrix->ranks > 9999 ? 8 : 16), 1));

	rp_put(doc, "<path d=\"M%d.5 %d.5h%dv%dh-%dz\" fill=\"none\" stroke=\"" RP_RULE "\"/>\n",
	       LEFT - 2, top - 2, SIDE + 3, SIDE + 3, SIDE + 3);
	for (int64_t bin = 0; bin < matrix->bins; bin += every) {
		double at = ((double)bin + 0.5) * SIDE / (double)matrix->bins;

		rp_words(doc, "%" PRId64, bin * matrix->per_bin);
		rp_svg_text(doc, LEFT - 8, top + at, RP_UP_TO, RP_MUTED);
		rp_words(doc, "%" PRId64, bin * matrix->per_bin);
		rp_svg_text(doc, LEFT + at, top + SIDE + 13, RP_AROUND, RP_MUTED);
	}
	rp_words(doc, "sender");
	rp_svg_text(doc, RP_SVG_MARGIN, top + SIDE / 2.0 - LABEL_PITCH, RP_FROM, RP_INK);
	rp_words(doc, "receiver");
	rp_svg_text(doc, LEFT + SIDE / 2.0, top + SIDE + 13 + LABEL_PITCH, RP_AROUND, RP_INK);
}

static void
draw_heaviest(struct rp_markup *doc, int y)
{
	struct rp_traffic_pair pairs[HEAVIEST];
	size_t count = rp_traffic_heaviest(&doc->data->waits->traffic, pairs, HEAVIEST);

	rp_words(doc, "The heaviest pairs:");
	rp_svg_text(doc, LEFT + SIDE + 32, y, RP_FROM, RP_MUTED);
	for (size_t i = 0; i < count; i++) {
		label_pair(doc, &pairs[i]);
		rp_svg_text(doc, LEFT + SIDE + 32, y += RP_SVG_LINE + 2, RP_FROM, RP_INK);
	}
}

void
rp_draw_matrix(struct rp_markup *doc)
{
	const struct rp_matrix *matrix = &doc->data->matrix;
	struct rp_legend legend = {RP_SVG_MARGIN, 0};
	int top;

	rp_label_matrix(doc);
	top = rp_svg_begin(doc, "Traffic between ranks");
	rp_put(doc, "<g shape-rendering=\"crispEdges\">\n");
	for (size_t i = 0; i < matrix->cells.n; i++)
		draw_cell(doc, &matrix->cells.v[i], top);
	rp_put(doc, "</g>\n");
	draw_axes(doc, top);
	draw_heaviest(doc, top + 6);
	legend.y = top + SIDE + 56;
	rp_words(doc, LEGEND_TITLE);
	rp_svg_legend_title(doc, &legend);
	for (int i = 0; i < RP_MATRIX_COLOURS; i++) {
		label_colour(doc, i);
		if (doc->text.n)
			rp_svg_legend_entry(doc, &legend, rp_imbalance_scale.light[i]);
	}
	rp_svg_end(doc, legend.y);
}

void
rp_draw_heaviest_pairs(struct rp_markup *doc)
{
	struct rp_traffic_pair pairs[HEAVIEST];
	size_t count = rp_traffic_heaviest(&doc->data->waits->traffic, pairs, HEAVIEST);

	for (size_t i = 0; i < count; i++) {
		rp_put(doc, "<li><button data-sender=\"%d\" data-receiver=\"%d\">", pairs[i].sender,
		       pairs[i].receiver);
		label_pair(doc, &pairs[i]);
		rp_put_between(doc, "", "</button></li>\n");
	}
}

void
rp_matrix_json(struct rp_markup *doc)
{
	const struct rp_matrix *matrix = &doc->data->matrix;
	struct rp_json *json = rp_begin_json(doc);

	rp_json_integer(json, "ranks", matrix->ranks);
	rp_json_integer(json, "perBin", matrix->per_bin);
	rp_json_word(json, "legendTitle", LEGEND_TITLE);
	rp_json_open(json, "legend", '[');
	for (int i = 0; i < RP_MATRIX_COLOURS; i++) {
		label_colour(doc, i);
		rp_put_json(doc, NULL);
	}
	rp_json_close(json, ']');
	json->space = "\n";
	rp_begin_numbers(doc, "cells");
	for (const struct rp_matrix_cell *cell = matrix->cells.v;
	     cell < matrix->cells.v + matrix->cells.n; cell++) {
		rp_put_number(doc, cell->row);
		rp_put_number(doc, cell->column);
		rp_put_number(doc, (uint64_t)rp_matrix_colour(matrix, cell));
		rp_put_number(doc, (uint64_t)RP_MIN(cell->sent.bytes, UINT64_MAX));
		rp_put_number(doc, (uint64_t)RP_MIN(cell->sent.messages, UINT64_MAX));
	}
	rp_end_numbers(doc);
	rp_json_close(json, '}');
}
