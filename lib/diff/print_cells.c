/* Prints the tables and paths of trace-diff's reports. */
#include "diff/print_cells.h"
#include "calltree/function_frames.h"
#include "diff/thresholds.h"
#include "profile/print_profile.h"
#include "text/quote.h"

enum { SAMPLED_FRAMES = 3, RUNS_WITH_GAPS_SHOWN = 2 };

struct rp_buf *
rp_next_cell(struct rp_cell_table *table)
{
	struct rp_buf *cell = RP_PUSH(table->cells);

	*cell = (struct rp_buf){0};
	return cell;
}

void
rp_print_cell_table(struct rp_buf *out, struct rp_cell_table *table)
{
	size_t columns = strlen(table->align);
	int *widths = rp_alloc(columns, sizeof(*widths));

	for (size_t i = 0; i < table->cells.n; i++)
		if (i % columns < columns - 1)
			widths[i % columns] = RP_MAX(widths[i % columns], (int)table->cells.v[i].n);
	for (size_t i = 0; i < table->cells.n; i++) {
		const char *text = rp_buf_cstr(&table->cells.v[i]);
		size_t column = i % columns;
		bool is_last = column == columns - 1;

		if (table->markdown)
			rp_buf_printf(out, "| %s %s", text, is_last ? "|\n" : "");
		else
			rp_buf_printf(out, "%*s%s",
			              table->align[column] == 'l' ? -widths[column]
			                                          : widths[column],
			              text, is_last ? "\n" : "  ");
		for (size_t j = 0; table->markdown && i == columns - 1 && j <= columns; j++)
			rp_buf_adds(out, j == columns             ? "|\n"
			                 : table->align[j] == 'l' ? "|:--"
			                                          : "|--:");
		rp_buf_free(&table->cells.v[i]);
	}
	rp_buf_addc(out, '\n');
	free(table->cells.v);
	free(widths);
}

void
rp_add_users_text(struct rp_buf *out, struct rp_str text, bool markdown)
{
	(markdown ? rp_quote_markdown : rp_buf_add)(out, text);
}

/* A sampled path is too long for a row, so it starts a few of the user's frames from its end. */
static struct rp_str
end_of(struct rp_str path)
{
	struct rp_str rest = path, frame;
	size_t count = 0;

	while (rp_path_next(&rest, &frame))
		count += rp_frame_class_of(rp_frame_split(frame)) < RP_FRAME_SYSTEM;
	while (count > SAMPLED_FRAMES && rp_path_next(&path, &frame))
		count -= rp_frame_class_of(rp_frame_split(frame)) < RP_FRAME_SYSTEM;
	return path;
}

void
rp_add_path_cell(struct rp_buf *out, const struct rp_runs *runs, uint32_t node,
                 enum rp_measure part, bool markdown)
{
	static const char *const of_run[] = {"(the whole run)", "(outside all measured paths)",
	                                     "(outside MPI)"};
	static const char *const of_path[] = {"", " (own)", " (outside MPI)"};
	struct rp_buf path = {0}, shown = {0};
	struct rp_str end;

	if (node == RP_ROOT) {
		rp_buf_adds(out, of_run[part]);
		return;
	}
	end = rp_tree_path(runs->paths, node, &path);
	end = runs->sample_rate ? end_of(end) : end;
	rp_buf_adds(&shown, end.n < path.n ? ".../" : "");
	rp_path_show(&shown, end, '/');
	rp_add_users_text(out, rp_buf_str(&shown), markdown);
	rp_buf_adds(out, runs->is_count ? "" : of_path[part]);
	rp_buf_free(&path);
	rp_buf_free(&shown);
}

void
rp_add_rank_cell(struct rp_buf *out, int32_t rank)
{
	if (rank >= 0)
		rp_buf_add_number(out, rank);
	else
		rp_buf_addc(out, '-');
}

void
rp_json_path(struct rp_json *json, const char *key, const struct rp_tree *paths, uint32_t node)
{
	struct rp_buf text = {0}, name = {0};
	struct rp_str path = rp_tree_path(paths, node, &text), frame;

	rp_json_open(json, key, '[');
	while (rp_path_next(&path, &frame)) {
		struct rp_frame parts = rp_frame_split(frame);

		name.n = 0;
		rp_unescape(&name, parts.name);
		rp_buf_adds(&name, parts.place.n ? " at " : "");
		rp_unescape(&name, parts.place);
		rp_json_string(json, NULL, rp_buf_str(&name));
	}
	rp_json_close(json, ']');
	rp_buf_free(&text);
	rp_buf_free(&name);
}

void
rp_add_gaps_of_runs(struct rp_buf *out, const struct rp_runs *runs, bool markdown)
{
	struct rp_buf name = {0};
	size_t count = 0;

	for (const struct rp_run *run = runs->all.v; run < runs->all.v + runs->all.n; run++) {
		if (!rp_probe_gaps_any(&run->gaps) || count++ >= RUNS_WITH_GAPS_SHOWN)
			continue;
		name.n = 0;
		rp_buf_add_visible(&name, rp_str(run->name));
		rp_buf_adds(out, "Not all of ");
		rp_add_users_text(out, rp_buf_str(&name), markdown);
		rp_buf_adds(out, " was recorded, so a change may be hidden or misplaced:\n");
		rp_add_probe_gaps(out, &run->gaps, markdown ? "- " : "  ");
		rp_buf_addc(out, '\n');
	}
	if (count > RUNS_WITH_GAPS_SHOWN)
		rp_buf_printf(out, "%zu runs in all have such gaps.\n\n", count);
	rp_buf_free(&name);
}
