/* Draws the page's title, its figures at a glance, and its table of imbalance. */
#include <math.h>

#include "calltree/function_frames.h"
#include "plot/pictures.h"
#include "profile/print_profile.h"

enum { CALLERS_WIDTH = 70 };

static int64_t
count_ranks(const struct rp_plot_data *data)
{
	struct rp_rankset all = {0};
	int64_t count;

	if (data->has_cost)
		return data->breakdown.ranks;
	rp_rankset_add_set(&all, &data->forest.ranks);
	rp_rankset_add_set(&all, &data->state.status.ranks);
	count = rp_rankset_count(rp_rankset_tidy(&all));
	rp_rankset_free(&all);
	return count;
}

/* Such as "step on 64 ranks". */
static void
label_contents(struct rp_markup *doc)
{
	const struct rp_plot_data *data = doc->data;
	const struct rp_flame *flame = data->has_changes ? &data->change_flame : &data->flame;
	int64_t ranks = count_ranks(data);

	rp_buf_adds(&doc->text, data->has_changes ? "Comparison of " : "");
	if (flame->boxes.n > 1 && rp_unnamed_function_module(flame->boxes.v[1].frame).n)
		rp_label_name(doc, rp_unnamed_function_module(flame->boxes.v[1].frame));
	else if (flame->boxes.n > 1)
		rp_label_name(doc, flame->boxes.v[1].frame.name);
	else
		rp_buf_adds(&doc->text, data->has_changes ? "two runs"
		                        : data->has_cost  ? "Profile"
		                                          : "Snapshot");
	if (ranks) {
		rp_words(doc, " on ");
		rp_label_counted(doc, ranks, "rank");
	}
}

void
rp_label_page_title(struct rp_markup *doc)
{
	struct rp_str input = rp_str(doc->data->options->input ? doc->data->options->input : "");

	rp_label_title(doc, "");
	if (doc->text.n)
		return;
	while (rp_str_ends(input, "/"))
		input.n--;
	if (input.n && !rp_str_among(input, "- . ..") && !rp_str_starts(input, "/dev/")) {
		rp_buf_add_visible(&doc->text, rp_str_basename(input));
		rp_words(doc, ": ");
	}
	label_contents(doc);
}

void
rp_begin_tile(struct rp_markup *doc, const char *name)
{
	rp_put(doc, "<div><dt>%s</dt>", name);
	rp_put_between(doc, "<dd>", "</dd>");
}

void
rp_end_tile(struct rp_markup *doc)
{
	rp_put_between(doc, "<dd class=\"note\">", "</dd></div>\n");
}

static void
draw_ranks(struct rp_markup *doc)
{
	const struct rp_plot_data *data = doc->data;
	int64_t ranks = count_ranks(data);

	if (!ranks)
		return;
	rp_label_count(doc, ranks);
	rp_begin_tile(doc, "Ranks");
	if (data->has_timeline)
		rp_label_counted(doc, data->timeline.lines.threads + data->timeline.lines.idle,
		                 "thread");
	rp_end_tile(doc);
}

static void
draw_total(struct rp_markup *doc)
{
	const struct rp_breakdown *breakdown = &doc->data->breakdown;

	rp_label_amount(doc, &doc->data->flame, breakdown->total);
	rp_begin_tile(doc, breakdown->has_summary ? "Run time" : "Most on a rank");
	if (!breakdown->has_summary)
		rp_label_name(doc, breakdown->metric);
	else if (breakdown->rank_status.in_state[RP_FINALIZED].n)
		rp_words(doc, "of the longest rank, without MPI_Init and MPI_Finalize");
	else if (breakdown->rank_status.procs.n)
		rp_words(doc, "of the longest process or thread");
	else
		rp_words(doc, "measured on the busiest thread, without its gaps");
	rp_end_tile(doc);
}

static void
label_least_and_most(struct rp_markup *doc, const struct rp_time_summary *summary)
{
	rp_words(doc, "\nleast ");
	rp_label_seconds(doc, summary->least);
	rp_words(doc, " on rank %d\nmost ", summary->least_rank);
	rp_label_seconds(doc, summary->most);
	rp_words(doc, " on rank %d", summary->most_rank);
}

/* A run that is all outside MPI, as far as is known, has no split to show. */
static void
draw_activities(struct rp_markup *doc)
{
	static const char *const names[] = {"Computing", "In MPI", "File I/O", "Other waiting"};
	const struct rp_breakdown *breakdown = &doc->data->breakdown;
	const struct rp_time_summary *summary = &breakdown->summary;

	for (int i = 0; i < RP_ACTIVITIES && summary->share[RP_COMPUTING] < 100; i++) {
		if (!rp_activity_name(summary, i) || (i > RP_IN_MPI && summary->share[i] < 0.5))
			continue;
		rp_words(doc, "%.0f%%", summary->share[i]);
		rp_begin_tile(doc, i == RP_COMPUTING && !summary->sample_rate ? "Outside MPI"
		                                                              : names[i]);
		rp_label_seconds(doc, summary->average[i]);
		rp_words(doc, " on average");
		if (i == RP_COMPUTING && summary->most > 0 && breakdown->ranks > 1)
			label_least_and_most(doc, summary);
		rp_end_tile(doc);
	}
}

/* The last frame of the path that is not in a system library, without its place. */
static struct rp_frame
user_frame(const struct rp_tree *paths, uint32_t node)
{
	struct rp_frame frame = rp_frame_split(rp_tree_frame(paths, node));

	while (rp_frame_class_of(frame) >= RP_FRAME_SYSTEM &&
	       (node = rp_tree_parent(paths, node)) != RP_ROOT)
		frame = rp_frame_split(rp_tree_frame(paths, node));
	frame.place.n = 0;
	return frame;
}

/* Only work outside MPI is named: an MPI call with imbalance is where the others wait for it. */
static void
draw_largest_imbalance(struct rp_markup *doc)
{
	const struct rp_breakdown *breakdown = &doc->data->breakdown;
	const struct rp_row *row = breakdown->imbalances.n ? &breakdown->imbalances.v->row : NULL;

	if (!row || breakdown->imbalances.v->in_mpi || doc->data->has_causes ||
	    row->max - row->average < 0.01 * breakdown->total)
		return;
	rp_label_amount(doc, &doc->data->flame, row->max - row->average);
	rp_begin_tile(doc, "Most uneven work");
	if (row->node == RP_ROOT)
		rp_buf_adds(&doc->text, rp_root_name(breakdown->imbalances.v->is_own));
	else
		rp_label_frame(doc, user_frame(breakdown->paths, row->node));
	if (row->maxrank >= 0)
		rp_words(doc, " on rank %d", row->maxrank);
	rp_words(doc, ", above the average");
	rp_end_tile(doc);
}

static void
draw_memory(struct rp_markup *doc)
{
	struct rp_space **spaces = rp_peaks_order(doc->data->profile->peaks);

	for (struct rp_space **space = spaces; *space; space++)
		if (rp_str_is((*space)->mark.space, RP_PROCESS_SPACE)) {
			rp_words(doc, "%.0f MiB", (double)(*space)->mark.bytes / (1 << 20));
			rp_begin_tile(doc, "Peak memory");
			rp_words(doc, "on rank %d", (*space)->mark.rank);
			rp_end_tile(doc);
		}
	free(spaces);
}

static void
draw_change(struct rp_markup *doc)
{
	const struct rp_flame *flame = &doc->data->change_flame;

	if (doc->data->changes.result.n) {
		rp_label_name(doc, doc->data->changes.result);
		rp_begin_tile(doc, "Result");
		rp_end_tile(doc);
	}
	rp_label_amount(doc, flame, flame->boxes.v->amount);
	rp_begin_tile(doc, "Now");
	rp_words(doc, "was ");
	rp_label_amount(doc, flame, flame->boxes.v->was);
	rp_end_tile(doc);
	rp_label_change(doc, flame->boxes.v->was, flame->boxes.v->amount);
	rp_begin_tile(doc, "Change");
	rp_label_name(doc, flame->metric);
	rp_end_tile(doc);
}

void
rp_draw_summary(struct rp_markup *doc)
{
	draw_ranks(doc);
	if (doc->data->has_cost) {
		draw_total(doc);
		if (doc->data->breakdown.has_summary)
			draw_activities(doc);
		draw_largest_imbalance(doc);
		draw_memory(doc);
	}
	if (doc->data->has_changes)
		draw_change(doc);
}

void
rp_draw_amount_cell(struct rp_markup *doc, const struct rp_flame *flame, double amount)
{
	rp_label_amount(doc, flame, amount);
	rp_put_between(doc, "<td>", "</td>");
}

void
rp_draw_rank_cell(struct rp_markup *doc, int32_t rank)
{
	rp_put(doc, rank < 0 ? "<td>?</td>" : "<td>%d</td>", rank);
}

void
rp_draw_path_cell(struct rp_markup *doc, const struct rp_flame *flame, uint32_t node, bool is_own)
{
	rp_put(doc, "<th scope=\"row\"><button class=\"name\" data-box=\"%zu\">",
	       rp_flame_find_box(flame, node));
	if (node == RP_ROOT) {
		rp_buf_adds(&doc->text, rp_root_name(is_own));
		rp_put_between(doc, "", "</button></th>");
		return;
	}
	rp_label_frame(doc, rp_frame_split(rp_tree_frame(flame->paths, node)));
	rp_put_between(doc, "", is_own ? " (own)</button>" : "</button>");
	rp_label_path(doc, flame->paths, rp_tree_parent(flame->paths, node));
	rp_keep_end(doc, CALLERS_WIDTH);
	rp_put_between(doc, doc->text.n ? "<small>in " : "<small>", "</small></th>");
}

void
rp_draw_imbalance(struct rp_markup *doc)
{
	const struct rp_breakdown *breakdown = &doc->data->breakdown;
	const struct rp_flame *flame = &doc->data->flame;
	double longest = 0;

	for (size_t i = 0; i < breakdown->imbalances.n; i++)
		longest = fmax(longest, breakdown->imbalances.v[i].row.max);
	for (size_t i = 0; i < breakdown->imbalances.n; i++) {
		const struct rp_imbalance *loss = &breakdown->imbalances.v[i];
		const struct rp_row *row = &loss->row;

		if (loss->in_mpi && (!i || !loss[-1].in_mpi))
			rp_put(doc, "<tr class=\"group\"><th colspan=\"7\">MPI calls, where ranks "
			            "mostly wait for work elsewhere</th></tr>\n");
		rp_put(doc, "<tr>");
		rp_draw_path_cell(doc, flame, row->node, loss->is_own);
		rp_put(doc,
		       "<td class=\"bar\"><i class=\"region0\" style=\"width:%.1f%%\"></i>"
		       "<i class=\"region1\" style=\"width:%.1f%%\"></i></td>",
		       floor(1000 * row->average / longest) / 10,
		       floor(1000 * (row->max - row->average) / longest) / 10);
		rp_draw_amount_cell(doc, flame, row->average);
		rp_draw_amount_cell(doc, flame, row->max - row->average);
		rp_draw_amount_cell(doc, flame, row->max);
		rp_draw_rank_cell(doc, row->maxrank);
		rp_label_count(doc, row->ranks);
		rp_put_between(doc, "<td>", "</td></tr>\n");
	}
}
