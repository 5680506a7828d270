/* Draws the page's table of the paths that trace-diff gave a verdict. */
#include <math.h>

#include "calltree/frame_names.h"
#include "plot/pictures.h"

enum { MOST_ROWS = 50 };

/* In the order of the rows. */
static const struct verdict {
	const char *name, *meaning;
} verdicts[] = {
    {"cause", "within its limits, but others now wait for it"},
    {"worse", "a regression"},
    {"waiting", "an MPI call that waits for slower work"},
    {"uncertain", "past the limits, but may be noise"},
    {"better", "an improvement"},
};

/* Amounts are in seconds for time. */
struct row {
	const struct verdict *verdict;
	uint32_t node;
	double was, now;
	bool is_mpi; /* Work comes first, since MPI calls may only wait for it. */
};

typedef RP_ARRAY(struct row) row_list;

static int
compare_rows(const void *a, const void *b, void *unused)
{
	const struct row *x = a, *y = b;
	double first = fabs(x->now - x->was), second = fabs(y->now - y->was);

	(void)unused;
	if (x->verdict != y->verdict)
		return RP_COMPARE(x->verdict, y->verdict);
	if (x->is_mpi != y->is_mpi)
		return RP_COMPARE(x->is_mpi, y->is_mpi);
	return first != second ? RP_COMPARE(second, first) : RP_COMPARE(x->node, y->node);
}

static row_list
find_rows(const struct rp_changes *changes, double scale)
{
	row_list rows = {0};

	for (uint32_t node = 0; node < changes->by_node.n; node++) {
		const struct rp_path_change *change = &changes->by_node.v[node];

		for (size_t i = 0; change->verdict.n && i < RP_COUNT(verdicts); i++)
			if (rp_str_is(change->verdict, verdicts[i].name))
				*RP_PUSH(rows) = (struct row){
				    &verdicts[i], node,
				    scale *
				        (double)(change->is_own ? change->own_was : change->was),
				    scale *
				        (double)(change->is_own ? change->own_now : change->now),
				    rp_frame_is_mpi(
				        rp_frame_split(rp_tree_frame(changes->paths, node)))};
	}
	rp_sort(rows.v, rows.n, sizeof(*rows.v), compare_rows, NULL);
	return rows;
}

static void
draw_row(struct rp_markup *doc, const struct row *row)
{
	const struct rp_flame *flame = &doc->data->change_flame;
	const struct rp_path_change *change = &doc->data->changes.by_node.v[row->node];

	rp_put(doc, "<tr>");
	rp_draw_path_cell(doc, flame, row->node, change->is_own);
	rp_put(doc, "<td><span class=\"%s\" title=\"%s\">%s</span></td>",
	       rp_verdict_is_regression(change->verdict) ? "badge" : "", row->verdict->meaning,
	       row->verdict->name);
	rp_draw_amount_cell(doc, flame, row->was);
	rp_draw_amount_cell(doc, flame, row->now);
	rp_label_change(doc, row->was, row->now);
	rp_put_between(doc, "<td>", "</td>");
	rp_draw_rank_cell(doc, change->own_rank);
	rp_put(doc, "</tr>\n");
}

void
rp_draw_changes(struct rp_markup *doc)
{
	row_list rows = find_rows(&doc->data->changes, doc->data->change_flame.is_time ? 1e-9 : 1);

	if (rows.n)
		rp_put(doc, "<table>\n<thead><tr><th>Path</th><th>Verdict</th><th>Before</th>"
		            "<th>After</th><th>Change</th><th>Rank</th></tr></thead>\n<tbody>\n");
	for (size_t i = 0; i < RP_MIN(rows.n, MOST_ROWS); i++)
		draw_row(doc, &rows.v[i]);
	if (rows.n)
		rp_put(doc, "</tbody>\n</table>\n");
	if (rows.n > MOST_ROWS)
		rp_put(doc, "<p class=\"note\">And %zu more; trace-diff --all lists them.</p>\n",
		       rows.n - MOST_ROWS);
	free(rows.v);
}
