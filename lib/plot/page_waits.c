/* Draws the page's causes of waiting, its efficiencies and its critical path. */
#include <math.h>

#include "plot/pictures.h"
#include "waits/wait_sentences.h"

enum { MOST_CAUSES = 5, MOST_PARTS = 6, SENTENCE_BYTES = 1000 };

/* The box of the call tree for a path of the wait analysis, or for its nearest caller. */
static size_t
box_of(const struct rp_plot_data *data, uint32_t path)
{
	const struct rp_tree *paths = data->waits->paths;
	struct rp_buf text = {0};
	uint32_t node = RP_NO_NODE;

	for (; node == RP_NO_NODE && path != RP_ROOT; path = rp_tree_parent(paths, path))
		node = rp_tree_find(data->flame.paths, rp_tree_path(paths, path, &text));
	rp_buf_free(&text);
	return node == RP_NO_NODE ? 0 : rp_flame_find_box(&data->flame, node);
}

/* Puts the doc's words as a button that shows the cause in the call tree. */
static void
put_button(struct rp_markup *doc, const struct rp_wait_cause *cause)
{
	rp_limit_text(doc, 0, SENTENCE_BYTES);
	rp_put(doc, "<button class=\"name\" data-box=\"%zu\">", box_of(doc->data, cause->path));
	rp_put_between(doc, "", "</button>");
}

static void
draw_cause(struct rp_markup *doc, size_t index)
{
	const struct rp_waits *waits = doc->data->waits;
	const struct rp_wait_cause *cause = &waits->causes.v[index];
	uint32_t caller = rp_tree_parent(waits->paths, cause->path);

	rp_put(doc, index ? "<li><b>" : "<li><h2>");
	rp_add_cause_sentence(&doc->text, waits, cause);
	put_button(doc, cause);
	rp_put(doc, index ? "</b>" : "</h2>");
	if (caller != RP_ROOT) {
		rp_words(doc, "In ");
		rp_label_path(doc, waits->paths, caller);
		rp_words(doc, ". ");
	}
	rp_add_saving_sentence(&doc->text, waits, cause);
	rp_put_between(doc, "<p class=\"note\">", "</p></li>\n");
}

void
rp_draw_causes(struct rp_markup *doc)
{
	const struct rp_waits *waits = doc->data->waits;

	for (size_t i = 0; i < RP_MIN(waits->causes.n, MOST_CAUSES); i++)
		draw_cause(doc, i);
	if (waits->causes.n > MOST_CAUSES)
		rp_put(doc, "<li class=\"note\">And %zu more; wait-report --top lists them.</li>\n",
		       waits->causes.n - MOST_CAUSES);
}

/* Opens a row with a share and its bar. */
static void
begin_share(struct rp_markup *doc, double share)
{
	rp_put(doc,
	       "<li><span><span class=\"share\"><i style=\"width:%.1f%%\"></i></span>"
	       "<b>%.0f%%</b></span> ",
	       100 * share, 100 * share);
}

void
rp_draw_efficiencies(struct rp_markup *doc)
{
	static const int depths[RP_EFFICIENCIES] = {0, 1, 1, 2, 2};
	const struct rp_waits *waits = doc->data->waits;

	for (int i = 0; i < RP_EFFICIENCIES; i++) {
		if (isnan(waits->efficiency[i]))
			continue;
		begin_share(doc, waits->efficiency[i]);
		rp_put(doc, "<span style=\"padding-left:%dem\">%s", depths[i],
		       rp_efficiency_names[i]);
		rp_add_efficiency_sentence(&doc->text, waits, i);
		rp_put_between(doc, " <small>", "</small></span></li>\n");
	}
}

void
rp_draw_critical_path(struct rp_markup *doc)
{
	const struct rp_waits *waits = doc->data->waits;
	double whole = 0;

	for (size_t i = 0; i < waits->critical.n; i++)
		whole += waits->critical.v[i].time;
	for (size_t i = 0; i < RP_MIN(waits->critical_parts.n, MOST_PARTS); i++) {
		const struct rp_wait_cause *part = &waits->critical_parts.v[i];

		begin_share(doc, part->time / fmax(whole, part->time));
		rp_put(doc, "<span>");
		rp_add_cause_name(&doc->text, waits, part);
		put_button(doc, part);
		rp_label_seconds(doc, part->time / 1e9);
		rp_put_between(doc, " <small>", "</small></span></li>\n");
	}
}

void
rp_label_waiting(struct rp_markup *doc)
{
	const struct rp_waits *waits = doc->data->waits;

	if (!waits->traced) {
		rp_words(doc, "To see who makes the others wait, and the critical path, use "
		              "trace-run --trace --sample.\n");
		return;
	}
	rp_words(doc, "Summed over ranks, the waiting is ");
	rp_label_seconds(doc, waits->waiting / 1e9);
	rp_words(doc, ", %.0f%% of all time. ", 100 * rp_waits_share(waits, waits->waiting));
	if (!waits->causes.n) {
		rp_add_no_cause_sentence(&doc->text, waits);
	} else if (waits->unexplained >= waits->waiting / 100) {
		rp_label_seconds(doc, waits->unexplained / 1e9);
		rp_words(doc, " of it has no known cause.");
	}
	rp_words(doc, "\n");
	if (waits->of_idle_ranks > 0) {
		rp_add_idle_sentence(&doc->text, waits);
		rp_words(doc, "\n");
	}
	if (waits->causes.n &&
	    rp_str_starts(rp_tree_frame(waits->paths, waits->causes.v->path), RP_CODE_BEFORE))
		rp_words(doc, "To see which functions the code before a call is in, use trace-run "
		              "--trace --sample.\n");
	if (waits->aligned) {
		rp_words(doc, "The ranks' clocks disagreed, and were aligned to within ");
		rp_label_seconds(doc, (double)waits->clock_error / 1e9);
		rp_words(doc, " for these figures.\n");
	}
}
