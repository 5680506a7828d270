/* Draws a flame graph as SVG, or gives it to the page as JSON. */
#include <math.h>

#include "plot/pictures.h"
#include "plot/svg.h"

enum { BOX_HEIGHT = 22, PADDING = 4, LEAST_LABEL = 3 };

/* The strongest step of colour for a change without a verdict. */
enum { PALE = 1 };

/* A colour's step begins at each of these percentages. */
static const double imbalance_steps[] = {5, 10, 25, 50, 100}, change_steps[] = {2, 10, 25, 50};

static const char *const imbalance_labels[] = {"under 5%", "5–10%",   "10–25%",
                                               "25–50%",   "50–100%", "100% or more"};
static const char *const change_labels[] = {"−50%", "−25%", "−10%", "−2%",        "same",
                                            "+2%",  "+10%", "+25%", "+50% or new"};
static const char *const verdict_labels[] = {
    "better by 50%",  "by 25%", "by less", "down, no verdict", "same",
    "up, no verdict", "worse",  "by 25%",  "by 50% or new"};

static const struct rp_scale *
scale_of(const struct rp_flame *flame)
{
	return flame->is_comparison ? &rp_difference_scale : &rp_imbalance_scale;
}

static const char *
legend_title(const struct rp_flame *flame)
{
	return flame->has_verdicts    ? "Verdict:"
	       : flame->is_comparison ? "Change, at least:"
	                              : "Slowest rank above the average by:";
}

static const char *
legend_label(const struct rp_flame *flame, int colour)
{
	return (flame->has_verdicts    ? verdict_labels
	        : flame->is_comparison ? change_labels
	                               : imbalance_labels)[colour];
}

/* The margin keeps a figure that is exactly at a step in it, however the division rounds. */
static int
step_of(double percent, const double *steps, size_t count)
{
	size_t step = 0;

	while (step < count && percent >= steps[step] - 1e-9)
		step++;
	return (int)step;
}

static double
change_of(const struct rp_box *box)
{
	return box->was > 0 ? 100 * (box->amount / box->was - 1) : box->amount > 0 ? INFINITY : 0;
}

static int
colour_of(const struct rp_flame *flame, const struct rp_box *box)
{
	int step;

	if (!flame->is_comparison)
		return step_of(box->imbalance, imbalance_steps, RP_COUNT(imbalance_steps));
	step = step_of(fabs(change_of(box)), change_steps, RP_COUNT(change_steps));
	if (flame->has_verdicts && rp_str_is(box->verdict, "better"))
		return RP_NEUTRAL - RP_MAX(step, PALE + 1);
	if (flame->has_verdicts && rp_verdict_is_regression(box->verdict))
		return RP_NEUTRAL + RP_MAX(step, PALE + 1);
	step = flame->has_verdicts ? RP_MIN(step, PALE) : step;
	return change_of(box) < 0 ? RP_NEUTRAL - step : RP_NEUTRAL + step;
}

static void
label_box(struct rp_markup *doc, const struct rp_box *box)
{
	if (box->depth)
		rp_label_frame(doc, box->frame);
	else
		rp_words(doc, "whole run");
}

/* What follows the name in a box that has the room. */
static void
label_figure(struct rp_markup *doc, const struct rp_flame *flame, const struct rp_box *box)
{
	if (flame->is_comparison)
		rp_label_change(doc, box->was, box->amount);
	else
		rp_label_amount(doc, flame, box->amount);
}

static void
label_change(struct rp_markup *doc, const struct rp_flame *flame, const struct rp_box *box)
{
	size_t from;

	rp_words(doc, "now ");
	rp_label_amount(doc, flame, box->amount);
	rp_words(doc, ", was ");
	rp_label_amount(doc, flame, box->was);
	rp_words(doc, ": ");
	label_figure(doc, flame, box);
	if (box->rank >= 0)
		rp_words(doc, "\nslowest is rank %d", box->rank);
	if (box->verdict.n) {
		rp_words(doc, "\nverdict: ");
		from = doc->text.n;
		rp_label_name(doc, box->verdict);
		rp_limit_text(doc, from, 20);
	}
}

static void
label_cost(struct rp_markup *doc, const struct rp_flame *flame, const struct rp_box *box)
{
	rp_words(doc, "average ");
	rp_label_amount(doc, flame, box->amount);
	if (box->depth && flame->boxes.v->amount > 0)
		rp_words(doc, ", %.3g%% of the run", 100 * box->amount / flame->boxes.v->amount);
	if (box->depth && box->own < box->amount * (1 - 1e-9)) {
		rp_words(doc, ", with what it calls\nown average ");
		rp_label_amount(doc, flame, box->own);
	}
	if (!box->ranks)
		return;
	rp_words(doc, "\nmaximum ");
	rp_label_amount(doc, flame, box->most);
	if (box->rank >= 0)
		rp_words(doc, " on rank %d", box->rank);
	rp_words(doc, ", %.0f%% above the average\n", box->imbalance);
	rp_label_counted(doc, box->ranks, "rank");
	if (box->calls) {
		rp_words(doc, ", up to ");
		rp_label_counted(doc, box->calls, "call");
	}
	if (box->depth)
		rp_label_full_frame(doc, "\n", box->frame);
}

static void
label_details(struct rp_markup *doc, const struct rp_flame *flame, const struct rp_box *box)
{
	(flame->is_comparison ? label_change : label_cost)(doc, flame, box);
}

void
rp_label_flame(struct rp_markup *doc, const struct rp_flame *flame)
{
	rp_words(doc, "Callers stand above what they call. Width is ");
	if (!flame->is_comparison)
		rp_words(doc, "the average ");
	rp_label_name(doc, flame->metric);
	if (flame->is_comparison) {
		rp_words(doc, flame->has_verdicts
		                  ? " now. Only paths with a verdict have a strong colour."
		                  : " now, and colour is its change.");
	} else {
		rp_words(doc, " of ");
		rp_label_counted(doc, doc->data->breakdown.ranks, "rank");
		rp_words(doc, ", callees included, and colour is imbalance.");
	}
	if (flame->left_out) {
		rp_words(doc, " Left out as too small: ");
		rp_label_counted(doc, flame->left_out, "path");
		rp_words(doc, ".");
	}
}

static void
draw_label(struct rp_markup *doc, const struct rp_flame *flame, const struct rp_box *box,
           size_t room)
{
	size_t name;

	label_box(doc, box);
	name = doc->text.n;
	rp_words(doc, " · ");
	label_figure(doc, flame, box);
	if (rp_text_width(doc) > room)
		doc->text.n = name;
	rp_keep_start(doc, room);
}

static void
draw_box(struct rp_markup *doc, const struct rp_flame *flame, const struct rp_box *box, int top)
{
	double all = RP_SVG_WIDTH - 2 * RP_SVG_MARGIN, x = RP_SVG_MARGIN + box->x * all,
	       width = box->width * all, y = top + (double)box->depth * BOX_HEIGHT,
	       room = (width - 2 * PADDING) / RP_SVG_CHAR;
	uint32_t fill = scale_of(flame)->light[colour_of(flame, box)];

	label_box(doc, box);
	rp_words(doc, "\n");
	label_details(doc, flame, box);
	rp_put_between(doc, "<g><title>", "</title>");
	rp_svg_rect(doc, x, y, width > 2 ? width - 1 : width, BOX_HEIGHT - 1, fill);
	if (room >= LEAST_LABEL) {
		draw_label(doc, flame, box, (size_t)room);
		rp_svg_text(doc, x + PADDING, y + BOX_HEIGHT / 2.0, RP_FROM,
		            rp_ink_on(fill) ? "#fff" : "#000");
	}
	rp_put(doc, "</g>\n");
}

void
rp_draw_flame(struct rp_markup *doc)
{
	const struct rp_plot_data *data = doc->data;
	const struct rp_flame *flame = data->has_changes ? &data->change_flame : &data->flame;
	struct rp_legend legend = {RP_SVG_MARGIN, 0};
	int top;

	rp_label_flame(doc, flame);
	top = rp_svg_begin(doc, flame->is_comparison ? "What changed" : "Call tree");
	for (size_t i = 0; i < flame->boxes.n; i++)
		draw_box(doc, flame, &flame->boxes.v[i], top);
	legend.y = top + ((int)flame->depth + 1) * BOX_HEIGHT + RP_SVG_LINE + 4;
	rp_buf_adds(&doc->text, legend_title(flame));
	rp_svg_legend_title(doc, &legend);
	for (int i = 0; i < scale_of(flame)->count; i++) {
		rp_buf_adds(&doc->text, legend_label(flame, i));
		rp_svg_legend_entry(doc, &legend, scale_of(flame)->light[i]);
	}
	rp_svg_end(doc, legend.y);
}

void
rp_flame_json(struct rp_markup *doc, const struct rp_flame *flame)
{
	struct rp_json *json = rp_begin_json(doc);

	rp_json_word(json, "scale", scale_of(flame)->name);
	rp_json_word(json, "legendTitle", legend_title(flame));
	rp_json_open(json, "legend", '[');
	for (int i = 0; i < scale_of(flame)->count; i++)
		rp_json_word(json, NULL, legend_label(flame, i));
	rp_json_close(json, ']');
	rp_json_open(json, "boxes", '[');
	for (size_t i = 0; i < flame->boxes.n; i++) {
		const struct rp_box *box = &flame->boxes.v[i];

		json->space = "\n";
		rp_json_open(json, NULL, '[');
		rp_json_integer(json, NULL, box->parent);
		rp_json_real(json, NULL, "%.9g", box->x);
		rp_json_real(json, NULL, "%.6g", box->width);
		rp_json_integer(json, NULL, colour_of(flame, box));
		label_box(doc, box);
		rp_put_json(doc, NULL);
		label_figure(doc, flame, box);
		rp_put_json(doc, NULL);
		label_details(doc, flame, box);
		rp_put_json(doc, NULL);
		rp_json_close(json, ']');
	}
	rp_json_close(json, ']');
	rp_json_close(json, '}');
}
