/* The page's stack trees. A run of frames that the same ranks share is one group. */
#include "plot/pictures.h"
#include "stacks/print_stack_parts.h"

enum {
	MOST_GROUPS = 120,
	MOST_TREES = 16,
	OUTER_FRAMES = 6, /* a longer group shows only its ends */
	INNER_FRAMES = 14,
	FRAME_BYTES = 280,
	ABSENTEES_BYTES = 8000
};

struct mark {
	bool is_odd, is_culprit; /* of the ranks whose stack ends here */
	bool stands_out;         /* here or below */
	bool shown;
};

struct drawing {
	struct rp_markup *doc;
	const struct rp_stack_tree *tree;
	struct mark *marks;
};

static bool
starts_group(const struct rp_stack_tree *tree, size_t index)
{
	const struct rp_branch *branch = &tree->branches.v[index];

	return branch->depth == 1 || branch->count != tree->branches.v[branch->parent].count ||
	       branch->siblings > 1;
}

/* Culprits and odd ranks, and then the largest. A parent always comes before its children. */
static int
by_interest(const void *a, const void *b, void *context)
{
	const struct drawing *self = context;
	const struct rp_branch *branches = self->tree->branches.v;
	size_t x = *(const size_t *)a, y = *(const size_t *)b;

	if (self->marks[x].stands_out != self->marks[y].stands_out)
		return self->marks[x].stands_out ? -1 : 1;
	return branches[x].count != branches[y].count
	           ? RP_COMPARE(branches[y].count, branches[x].count)
	           : RP_COMPARE(x, y);
}

/* Returns how many groups are left out. */
static size_t
choose_groups(struct drawing *self, size_t most)
{
	const struct rp_stack_tree *tree = self->tree;
	RP_ARRAY(size_t) starts = {0};

	for (size_t i = 0; i < tree->odd_count; i++)
		self->marks[tree->odd[i]].is_odd = true;
	for (size_t i = tree->branches.n; i-- > 1;) {
		struct mark *mark = &self->marks[i];

		mark->is_culprit =
		    rp_rankset_meets(&tree->branches.v[i].here, &self->doc->data->verdict.culprits);
		mark->stands_out |= mark->is_odd || mark->is_culprit;
		self->marks[tree->branches.v[i].parent].stands_out |= mark->stands_out;
		if (starts_group(tree, i))
			*RP_PUSH(starts) = i;
	}
	rp_sort(starts.v, starts.n, sizeof(*starts.v), by_interest, self);
	for (size_t i = 0; i < RP_MIN(starts.n, most); i++)
		self->marks[starts.v[i]].shown = true;
	free(starts.v);
	return starts.n - RP_MIN(starts.n, most);
}

/* It names its ranks unless they are all of the group's. */
static void
draw_badge(struct rp_markup *doc, const struct rp_branch *end, bool is_culprit)
{
	struct rp_rankset ranks = {0};

	rp_rankset_add_set(&ranks, &end->here);
	if (is_culprit)
		rp_rankset_intersect(rp_rankset_tidy(&ranks), &doc->data->verdict.culprits);
	rp_buf_adds(&doc->text, is_culprit ? "culprit" : "odd group");
	if (rp_rankset_count(rp_rankset_tidy(&ranks)) < end->count) {
		rp_words(doc, ": ");
		rp_rankset_phrase(&doc->text, &ranks, RP_USUAL_RANGES);
	}
	rp_put_between(doc, " <span class=\"badge\">", "</span>");
	rp_rankset_free(&ranks);
}

static void
draw_header(struct drawing *self, size_t first, size_t last)
{
	struct rp_markup *doc = self->doc;
	const struct rp_branch *branch = &self->tree->branches.v[first];
	struct mark mark = self->marks[last];

	rp_put(
	    doc,
	    "<details open%s><summary><span class=\"share\"><i style=\"width:%.1f%%\"></i></span> ",
	    mark.is_culprit ? " class=\"culprit\"" : "",
	    100.0 * (double)branch->count / (double)self->tree->branches.v->count);
	rp_rankset_phrase(&doc->text, &branch->ranks, RP_USUAL_RANGES);
	rp_put_between(doc, "<b>", "</b>");
	if (branch->count > 1) {
		rp_label_counted(doc, branch->count, "rank");
		rp_put_between(doc, " <span class=\"note\">", "</span>");
	}
	if (mark.is_culprit || mark.is_odd)
		draw_badge(doc, &self->tree->branches.v[last], mark.is_culprit);
	rp_put(doc, "</summary>\n");
}

static void
draw_motion(struct rp_markup *doc, const char *what, const struct rp_rankset *ranks)
{
	if (!ranks->n)
		return;
	rp_words(doc, "%s over %zu samples: ", what, doc->data->forest.snapshots);
	rp_rankset_phrase(&doc->text, ranks, RP_USUAL_RANGES);
	rp_put_between(doc, "<li class=\"note\">", "</li>\n");
}

static void
draw_frames(struct drawing *self, size_t first, size_t last)
{
	struct rp_markup *doc = self->doc;
	const struct rp_branch *branches = self->tree->branches.v;
	struct rp_stack_options style = {.places = RP_PLACES_NONE};

	rp_put(doc, "<ol>\n");
	for (size_t i = first; i <= last; i++) {
		if (i == first + OUTER_FRAMES && last - i > INNER_FRAMES) {
			rp_put(doc, "<li class=\"note\">%zu more frames</li>\n",
			       last + 1 - INNER_FRAMES - i);
			i = last + 1 - INNER_FRAMES;
		}
		rp_show_stack_frame(&doc->text, branches[i].frame, &style);
		rp_limit_text(doc, 0, FRAME_BYTES);
		rp_put_between(doc, "<li class=\"name\">", "</li>\n");
	}
	draw_motion(doc, "stuck", &branches[last].stuck);
	draw_motion(doc, "moving", &branches[last].moving);
	rp_put(doc, "</ol>\n");
}

static void
draw_tree(struct rp_markup *doc, const struct rp_stack_tree *tree, size_t most)
{
	struct drawing self = {doc, tree, rp_alloc(tree->branches.n, sizeof(struct mark))};
	size_t left_out = choose_groups(&self, most), open = 0;
	uint32_t open_depths[MOST_GROUPS];

	for (size_t first = 1, last; first < tree->branches.n; first = last + 1) {
		for (last = first; last + 1 < tree->branches.n && !starts_group(tree, last + 1);)
			last++;
		if (!self.marks[first].shown)
			continue;
		for (; open && open_depths[open - 1] >= tree->branches.v[first].depth; open--)
			rp_put(doc, "</details>\n");
		open_depths[open++] = tree->branches.v[first].depth;
		draw_header(&self, first, last);
		draw_frames(&self, first, last);
	}
	while (open-- > 0)
		rp_put(doc, "</details>\n");
	if (left_out)
		rp_put(doc,
		       "<p class=\"note\">And %zu smaller branches; stack-merge shows all.</p>\n",
		       left_out);
	free(self.marks);
}

void
rp_draw_stacks(struct rp_markup *doc)
{
	const struct rp_forest *forest = &doc->data->forest;
	size_t count = RP_MIN(forest->trees.n, MOST_TREES);

	for (size_t i = 0; i < count; i++) {
		if (forest->trees.n > 1) {
			rp_show_thread(&doc->text, &forest->trees.v[i].thread);
			rp_put_between(doc, "<h3>Thread ", "</h3>\n");
		}
		draw_tree(doc, &forest->trees.v[i],
		          count == 1 ? MOST_GROUPS
		          : i == 0   ? MOST_GROUPS / 2
		                     : MOST_GROUPS / 2 / (count - 1));
	}
	if (forest->trees.n > count)
		rp_words(doc, "And %zu more threads; stack-merge shows all.\n",
		         forest->trees.n - count);
	if (forest->idle_threads) {
		rp_words(doc, "Hidden: ");
		rp_label_counted(doc, forest->idle_threads, "idle thread");
		rp_words(doc, "; stack-merge --full shows all.\n");
	}
	rp_show_absent_ranks(&doc->text, forest, RP_USUAL_RANGES);
	rp_limit_text(doc, 0, ABSENTEES_BYTES);
	if (doc->text.n)
		rp_put_between(doc, "<p class=\"note lines\">", "</p>\n");
}
