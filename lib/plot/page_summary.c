/* The page's figures at a glance, and its table of imbalance. */
#include <math.h>

#include "plot/pictures.h"

enum { CALLERS_WIDTH = 70 };

/* The doc's words are the figure. What is put next is the note under it. */
static void
begin_tile(struct rp_markup *doc, const char *name)
{
	rp_put(doc, "<div><dt>%s</dt>", name);
	rp_put_between(doc, "<dd>", "</dd>");
}

static void
end_tile(struct rp_markup *doc)
{
	rp_put_between(doc, "<dd class=\"note\">", "</dd></div>\n");
}

static void
draw_ranks(struct rp_markup *doc)
{
	const struct rp_plot_data *data = doc->data;
	struct rp_rankset all = {0};

	rp_rankset_add_set(&all, &data->forest.ranks);
	rp_rankset_add_set(&all, &data->state.status.ranks);
	rp_label_count(doc, data->has_cost ? data->breakdown.ranks
	                                   : rp_rankset_count(rp_rankset_tidy(&all)));
	if (data->has_cost || all.n) {
		begin_tile(doc, "Ranks");
		if (data->has_timeline)
			rp_label_counted(doc,
			                 data->timeline.lines.threads + data->timeline.lines.idle,
			                 "thread");
		end_tile(doc);
	}
	doc->text.n = 0;
	rp_rankset_free(&all);
}

static void
draw_memory(struct rp_markup *doc)
{
	struct rp_space **spaces = rp_peaks_order(doc->data->profile->peaks);

	for (struct rp_space **space = spaces; *space; space++)
		if (rp_str_is((*space)->mark.space, RP_PROCESS_SPACE)) {
			rp_words(doc, "%.0f MiB", (double)(*space)->mark.bytes / (1 << 20));
			begin_tile(doc, "Peak memory");
			rp_words(doc, "on rank %d", (*space)->mark.rank);
			end_tile(doc);
		}
	free(spaces);
}

static void
draw_cost(struct rp_markup *doc)
{
	const struct rp_plot_data *data = doc->data;
	const struct rp_breakdown *breakdown = &data->breakdown;
	const struct rp_heatmap *map = &data->heatmap;
	double whole = data->flame.boxes.v->amount;

	rp_label_amount(doc, &data->flame, breakdown->total);
	begin_tile(doc, rp_str_is(breakdown->metric, "time") ? "Run time" : "Most on a rank");
	if (!rp_str_is(breakdown->metric, "time"))
		rp_label_name(doc, breakdown->metric);
	end_tile(doc);
	if (map->ranks == breakdown->ranks && map->rows.v->kind == RP_OUTSIDE_MPI && whole > 0) {
		rp_words(doc, "%.0f%%", fmax(100 * (1 - map->rows.v->average / whole), 0));
		begin_tile(doc, "In MPI");
		rp_words(doc, "on average");
		end_tile(doc);
	}
	if (breakdown->imbalances.n && !breakdown->imbalances.v->in_mpi) {
		const struct rp_row *row = &breakdown->imbalances.v->row;

		rp_label_amount(doc, &data->flame, row->max - row->average);
		begin_tile(doc, "Largest imbalance");
		if (row->maxrank >= 0)
			rp_words(doc, "rank %d ", row->maxrank);
		rp_words(doc, "in ");
		rp_label_name(doc, row->frame.name);
		end_tile(doc);
	}
	draw_memory(doc);
}

static void
draw_change(struct rp_markup *doc)
{
	const struct rp_flame *flame = &doc->data->change_flame;

	rp_label_amount(doc, flame, flame->boxes.v->amount);
	begin_tile(doc, "Now");
	rp_words(doc, "was ");
	rp_label_amount(doc, flame, flame->boxes.v->was);
	end_tile(doc);
	if (doc->data->changes.result.n) {
		rp_label_name(doc, doc->data->changes.result);
		begin_tile(doc, "Result");
		end_tile(doc);
	}
}

void
rp_draw_summary(struct rp_markup *doc)
{
	draw_ranks(doc);
	if (doc->data->has_cost)
		draw_cost(doc);
	if (doc->data->has_changes)
		draw_change(doc);
}

static void
draw_amount(struct rp_markup *doc, double amount)
{
	rp_label_amount(doc, &doc->data->flame, amount);
	rp_put_between(doc, "<td>", "</td>");
}

/* The button shows the path's box, or the whole run if it has none. */
static void
draw_path(struct rp_markup *doc, const struct rp_row *row)
{
	const struct rp_flame *flame = &doc->data->flame;
	const struct rp_tree *tree = doc->data->breakdown.paths;
	size_t box = flame->boxes.n - 1;

	while (box > 0 && flame->boxes.v[box].node != row->node)
		box--;
	rp_put(doc, "<th scope=\"row\"><button class=\"name\" data-box=\"%zu\">", box);
	rp_label_frame(doc, row->frame);
	rp_put_between(doc, "", "</button>");
	rp_label_path(doc, tree, rp_tree_parent(tree, row->node));
	rp_keep_end(doc, CALLERS_WIDTH);
	rp_put_between(doc, doc->text.n ? "<small>in " : "<small>", "</small></th>");
}

void
rp_draw_imbalance(struct rp_markup *doc)
{
	const struct rp_breakdown *breakdown = &doc->data->breakdown;
	double longest = 0;

	for (size_t i = 0; i < breakdown->imbalances.n; i++)
		longest = fmax(longest, breakdown->imbalances.v[i].row.max);
	for (size_t i = 0; i < breakdown->imbalances.n; i++) {
		const struct rp_row *row = &breakdown->imbalances.v[i].row;

		rp_put(doc, "<tr>");
		draw_path(doc, row);
		rp_put(doc,
		       "<td class=\"bar\"><i class=\"region0\" style=\"width:%.1f%%\"></i>"
		       "<i class=\"region1\" style=\"width:%.1f%%\"></i></td>",
		       100 * row->average / longest, 100 * (row->max - row->average) / longest);
		draw_amount(doc, row->average);
		draw_amount(doc, row->max - row->average);
		draw_amount(doc, row->max);
		if (row->maxrank < 0)
			rp_put(doc, "<td>?</td>");
		else
			rp_put(doc, "<td>%d</td>", row->maxrank);
		rp_label_count(doc, row->ranks);
		rp_put_between(doc, "<td>", "</td></tr>\n");
	}
}
