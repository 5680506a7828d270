/* The page's figures at a glance, and its table of imbalance. */
#include <math.h>

#include "plot/pictures.h"

enum { CALLERS_WIDTH = 70 };

/* The pen's words are the figure. What is put next is the note under it. */
static void
begin_tile(struct rp_markup *pen, const char *name)
{
	rp_put(pen, "<div><dt>%s</dt>", name);
	rp_put_between(pen, "<dd>", "</dd>");
}

static void
end_tile(struct rp_markup *pen)
{
	rp_put_between(pen, "<dd class=\"note\">", "</dd></div>\n");
}

static void
draw_ranks(struct rp_markup *pen)
{
	const struct rp_plot_data *survey = pen->survey;
	struct rp_rankset all = {0};

	rp_rankset_add_set(&all, &survey->forest.ranks);
	rp_rankset_add_set(&all, &survey->state.status.ranks);
	rp_label_count(pen, survey->has_cost ? survey->breakdown.ranks
	                                     : rp_rankset_count(rp_rankset_tidy(&all)));
	if (survey->has_cost || all.n) {
		begin_tile(pen, "Ranks");
		if (survey->has_timeline)
			rp_label_counted(
			    pen, survey->timeline.lines.threads + survey->timeline.lines.idle,
			    "thread");
		end_tile(pen);
	}
	pen->text.n = 0;
	rp_rankset_free(&all);
}

static void
draw_memory(struct rp_markup *pen)
{
	struct rp_space **spaces = rp_peaks_order(pen->survey->profile->peaks);

	for (struct rp_space **space = spaces; *space; space++)
		if (rp_str_is((*space)->mark.space, RP_PROCESS_SPACE)) {
			rp_words(pen, "%.0f MiB", (double)(*space)->mark.bytes / (1 << 20));
			begin_tile(pen, "Peak memory");
			rp_words(pen, "on rank %d", (*space)->mark.rank);
			end_tile(pen);
		}
	free(spaces);
}

static void
draw_cost(struct rp_markup *pen)
{
	const struct rp_plot_data *survey = pen->survey;
	const struct rp_breakdown *breakdown = &survey->breakdown;
	const struct rp_heatmap *map = &survey->heatmap;
	double whole = survey->flame.boxes.v->amount;

	rp_label_amount(pen, &survey->flame, breakdown->total);
	begin_tile(pen, rp_str_is(breakdown->metric, "time") ? "Run time" : "Most on a rank");
	if (!rp_str_is(breakdown->metric, "time"))
		rp_label_name(pen, breakdown->metric);
	end_tile(pen);
	if (map->ranks == breakdown->ranks && map->rows.v->kind == RP_OUTSIDE_MPI && whole > 0) {
		rp_words(pen, "%.0f%%", fmax(100 * (1 - map->rows.v->average / whole), 0));
		begin_tile(pen, "In MPI");
		rp_words(pen, "on average");
		end_tile(pen);
	}
	if (breakdown->imbalanced_count) {
		const struct rp_row *row = breakdown->imbalanced[0];

		rp_label_amount(pen, &survey->flame, row->max - row->average);
		begin_tile(pen, "Largest imbalance");
		if (row->maxrank >= 0)
			rp_words(pen, "rank %d ", row->maxrank);
		rp_words(pen, "in ");
		rp_label_name(pen, row->frame.name);
		end_tile(pen);
	}
	draw_memory(pen);
}

static void
draw_change(struct rp_markup *pen)
{
	const struct rp_flame *flame = &pen->survey->change_flame;

	rp_label_amount(pen, flame, flame->boxes.v->amount);
	begin_tile(pen, "Now");
	rp_words(pen, "was ");
	rp_label_amount(pen, flame, flame->boxes.v->was);
	end_tile(pen);
	if (pen->survey->changes.result.n) {
		rp_label_name(pen, pen->survey->changes.result);
		begin_tile(pen, "Result");
		end_tile(pen);
	}
}

void
rp_draw_summary(struct rp_markup *pen)
{
	draw_ranks(pen);
	if (pen->survey->has_cost)
		draw_cost(pen);
	if (pen->survey->has_changes)
		draw_change(pen);
}

static void
draw_amount(struct rp_markup *pen, double amount)
{
	rp_label_amount(pen, &pen->survey->flame, amount);
	rp_put_between(pen, "<td>", "</td>");
}

/* The button shows the path's box, or the whole run if it has none. */
static void
draw_path(struct rp_markup *pen, const struct rp_row *row)
{
	const struct rp_flame *flame = &pen->survey->flame;
	const struct rp_tree *tree = pen->survey->breakdown.paths;
	size_t box = flame->boxes.n - 1;

	while (box > 0 && flame->boxes.v[box].node != row->node)
		box--;
	rp_put(pen, "<th scope=\"row\"><button class=\"name\" data-box=\"%zu\">", box);
	rp_label_frame(pen, row->frame);
	rp_put_between(pen, "", "</button>");
	rp_label_path(pen, tree, rp_tree_parent(tree, row->node));
	rp_keep_end(pen, CALLERS_WIDTH);
	rp_put_between(pen, pen->text.n ? "<small>in " : "<small>", "</small></th>");
}

/* A callee that takes all of its caller's time on every rank says nothing new. */
static bool
repeats_caller(const struct rp_breakdown *breakdown, const struct rp_row *row)
{
	const struct rp_row *caller =
	    row->parent ? &breakdown->rows[RP_DOWN].v[row->parent - 1] : NULL;

	return caller && caller->average == row->average && caller->max == row->max;
}

void
rp_draw_imbalance(struct rp_markup *pen)
{
	const struct rp_breakdown *breakdown = &pen->survey->breakdown;
	double longest = 0;

	for (size_t i = 0; i < breakdown->imbalanced_count; i++)
		longest = fmax(longest, breakdown->imbalanced[i]->max);
	for (size_t i = 0; i < breakdown->imbalanced_count; i++) {
		const struct rp_row *row = breakdown->imbalanced[i];

		if (repeats_caller(breakdown, row))
			continue;
		rp_put(pen, "<tr>");
		draw_path(pen, row);
		rp_put(pen,
		       "<td class=\"bar\"><i class=\"region0\" style=\"width:%.1f%%\"></i>"
		       "<i class=\"region1\" style=\"width:%.1f%%\"></i></td>",
		       100 * row->average / longest, 100 * (row->max - row->average) / longest);
		draw_amount(pen, row->average);
		draw_amount(pen, row->max - row->average);
		draw_amount(pen, row->max);
		if (row->maxrank < 0)
			rp_put(pen, "<td>?</td>");
		else
			rp_put(pen, "<td>%d</td>", row->maxrank);
		rp_label_count(pen, row->ranks);
		rp_put_between(pen, "<td>", "</td></tr>\n");
	}
}
