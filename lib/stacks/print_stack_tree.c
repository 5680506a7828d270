/* Prints stack trees as text, in padb's form. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/number.h"
#include "calltree/frame_names.h"
#include "stacks/print_differing.h"
#include "stacks/print_stack_tree.h"
#include "stacks/screen.h"

enum { MOST_VALUES = 3, DETAIL_INDENT = 6, WIDEST_ALIGNED = 60, MOST_KEPT_FRAMES = 32 };

/* Deep recursion must not make the text grow with the square of its depth. */
enum { DEEPEST_INDENT = 256, LONGEST_WHOLE_BRANCH = 256, KEPT_AT_EACH_END = 64 };

struct printer {
	struct rp_writer *out; /* or NULL, and all the text is kept */
	const struct rp_forest *forest;
	const struct rp_stack_options *options;
	struct rp_buf text, scratch;
	int64_t total;
	size_t kept_frames; /* at the end of a branch, if the tree must be short; else 0 */
};

static void
add_margin(struct printer *self, const struct rp_branch *branch, int more)
{
	size_t indent = RP_MIN(branch->depth, DEEPEST_INDENT) + (size_t)more;

	rp_buf_printf(&self->text, "%3" PRIu32 ":", branch->depth);
	memset(rp_buf_room(&self->text, indent), ' ', indent);
	self->text.n += indent;
}

static void
end_with_ranks(struct printer *self, const struct rp_rankset *ranks)
{
	rp_buf_adds(&self->text, " [");
	rp_rankset_format(&self->text, ranks, self->options->ranges);
	rp_buf_adds(&self->text, "]\n");
}

static void
add_rule(struct printer *self, const struct rp_branch *branch)
{
	if (self->kept_frames)
		return;
	add_margin(self, branch, 0);
	rp_buf_adds(&self->text, "-----------------\n");
}

static void
add_header(struct printer *self, const struct rp_branch *branch)
{
	add_rule(self, branch);
	add_margin(self, branch, 0);
	rp_buf_printf(&self->text,
	              "Branch %" PRIu32 " of %" PRIu32 ", %" PRId64 " process%s, %.3g%% of total",
	              branch->index + 1, branch->siblings, branch->count,
	              branch->count == 1 ? "" : "es",
	              100.0 * (double)branch->count / (double)self->total);
	end_with_ranks(self, &branch->ranks);
	add_rule(self, branch);
}

/* The width of a variable's type and name. */
static size_t
width_of(struct printer *self, const struct rp_value *value)
{
	self->scratch.n = 0;
	rp_show(&self->scratch, value->type);
	rp_show(&self->scratch, value->name);
	return self->scratch.n + (value->type.n > 0);
}

static void
add_value(struct printer *self, const struct rp_value *value)
{
	rp_buf_addc(&self->text, '\'');
	rp_show(&self->text, value->value);
	rp_buf_addc(&self->text, '\'');
	end_with_ranks(self, &value->ranks);
}

static void
add_variable(struct printer *self, const struct rp_branch *branch, const struct rp_value *values,
             size_t count, size_t width)
{
	size_t own = width_of(self, values);

	add_margin(self, branch, DETAIL_INDENT + 2);
	rp_show(&self->text, values->type);
	rp_buf_printf(&self->text, "%*s", (int)(width - RP_MIN(own, width) + (values->type.n > 0)),
	              "");
	rp_show(&self->text, values->name);
	if (count == 1) {
		rp_buf_adds(&self->text, " = ");
		add_value(self, values);
	} else if (count > MOST_VALUES) {
		rp_buf_printf(&self->text, ": more than %d distinct values\n", MOST_VALUES);
	} else {
		rp_buf_adds(&self->text, ":\n");
		for (size_t i = 0; i < count; i++) {
			add_margin(self, branch, DETAIL_INDENT + 6);
			add_value(self, &values[i]);
		}
	}
}

static void
add_scope(struct printer *self, const struct rp_branch *branch, const struct rp_value *values,
          size_t count)
{
	size_t width = 0;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		size_t own = width_of(self, &values[i]);

		width = own > WIDEST_ALIGNED ? width : RP_MAX(width, own);
	}
	add_margin(self, branch, DETAIL_INDENT);
	rp_buf_adds(&self->text, values->is_param ? "params\n" : "locals\n");
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && rp_str_equal(values[end].name, values[first].name))
			end++;
		add_variable(self, branch, values + first, end - first, width);
	}
}

static void
add_motion(struct printer *self, const struct rp_branch *branch, const struct rp_rankset *ranks,
           const char *what)
{
	if (!ranks->n)
		return;
	add_margin(self, branch, DETAIL_INDENT);
	if (self->options->follow)
		rp_buf_printf(&self->text, "%s:", what);
	else
		rp_buf_printf(&self->text, "%s over %zu samples:", what, self->forest->snapshots);
	end_with_ranks(self, ranks);
}

static void
add_standstill(struct printer *self, const struct rp_branch *branch,
               const struct rp_standstill *still)
{
	int64_t tenths = (RP_MAX(still->duration, 0) / RP_MILLISECOND + 50) / 100,
	        seconds = tenths / 10;

	self->scratch.n = 0;
	rp_buf_adds(&self->scratch, "not moved for ");
	if (seconds < 60)
		rp_buf_printf(&self->scratch, "%" PRId64 ".%" PRId64 " s", seconds, tenths % 10);
	else
		rp_buf_printf(&self->scratch, "%" PRId64 " min %" PRId64 " s", seconds / 60,
		              seconds % 60);
	add_motion(self, branch, &still->ranks, rp_buf_cstr(&self->scratch));
}

static bool
starts_branch(const struct rp_branch *branch, const struct rp_branch *parent)
{
	return branch->depth == 1 || branch->siblings > 1 || branch->count != parent->count ||
	       parent->value_count;
}

static void
add_branch(struct printer *self, const struct rp_branch *branch, const struct rp_branch *parent)
{
	size_t params = 0;

	if (starts_branch(branch, parent))
		add_header(self, branch);
	add_margin(self, branch, 0);
	rp_show_stack_frame(&self->text, branch->frame, self->options);
	rp_buf_addc(&self->text, '\n');
	while (params < branch->value_count && branch->values[params].is_param)
		params++;
	if (branch->value_count) {
		add_scope(self, branch, branch->values, params);
		add_scope(self, branch, branch->values + params, branch->value_count - params);
	}
	for (size_t i = 0; i < branch->standstills.n; i++)
		add_standstill(self, branch, &branch->standstills.v[i]);
	add_motion(self, branch, &branch->stuck, "stuck");
	add_motion(self, branch, &branch->moving, "moving");
}

/*
 * Names the outermost MPI call and its caller, or else the innermost frame that has a name. In a
 * Python program, it names the last call that the user's code made.
 */
static void
add_odd_group(struct printer *self, const struct rp_branch *branches, size_t index)
{
	const struct rp_branch *end = &branches[index], *shown = NULL;

	for (const struct rp_branch *up = end; up->depth; up = &branches[up->parent])
		if (rp_frame_is_mpi(up->frame) ||
		    (!shown && !rp_str_is(up->frame.name, RP_UNNAMED)))
			shown = up;
	for (const struct rp_branch *up = end, *callee = end; up->depth;
	     callee = up, up = &branches[up->parent])
		if (rp_str_is(up->frame.type, "python")) {
			shown = callee;
			break;
		}
	shown = shown ? shown : end;
	rp_buf_adds(&self->text, "Odd group: ");
	rp_rank_status_phrase(&self->text, &self->forest->status, &end->here,
	                      self->options->ranges);
	rp_buf_adds(&self->text, ", in ");
	rp_show(&self->text, shown->frame.name);
	if (shown->depth > 1) {
		rp_buf_adds(&self->text, " from ");
		rp_show(&self->text, branches[shown->parent].frame.name);
	}
	rp_buf_addc(&self->text, '\n');
}

/* The frames from FIRST up to END are left out. */
struct gap {
	size_t first, end;
};

/* In the branch that starts at INDEX. */
static struct gap
find_gap(const struct printer *self, const struct rp_stack_tree *tree, size_t index)
{
	const struct rp_branch *branches = tree->branches.v;
	size_t end = index + 1;

	while (end < tree->branches.n &&
	       !starts_branch(&branches[end], &branches[branches[end].parent]))
		end++;
	if (self->kept_frames && end - index > self->kept_frames + 2)
		return (struct gap){index + 1, end - self->kept_frames};
	if (!self->options->full && end - index > LONGEST_WHOLE_BRANCH)
		return (struct gap){index + KEPT_AT_EACH_END, end - KEPT_AT_EACH_END};
	return (struct gap){0};
}

static void
print_tree(struct printer *self, const struct rp_stack_tree *tree)
{
	const struct rp_branch *branches = tree->branches.v;
	struct gap gap = {0};

	rp_buf_adds(&self->text, "Stack trace(s) for thread: ");
	rp_show_thread(&self->text, &tree->thread);
	rp_buf_addc(&self->text, '\n');
	for (size_t i = 1;
	     i < tree->branches.n && (!self->out || rp_write_buf(self->out, &self->text)); i++) {
		if (starts_branch(&branches[i], &branches[branches[i].parent]))
			gap = find_gap(self, tree, i);
		if (i == gap.first) {
			add_margin(self, &branches[i], 0);
			rp_buf_printf(&self->text, "... %zu frames%s\n", gap.end - gap.first,
			              self->kept_frames ? "" : " (--full shows all)");
			i = gap.end;
		}
		add_branch(self, &branches[i], &branches[branches[i].parent]);
	}
	for (size_t i = 0; self->forest->status.has_procs && i < tree->odd_count; i++)
		add_odd_group(self, branches, tree->odd[i]);
}

static void
print_forest(struct printer *self)
{
	const struct rp_forest *forest = self->forest;

	if (forest->status.has_procs)
		rp_show_differing_values(&self->text, forest, self->options->ranges);
	for (size_t i = 0; i < forest->trees.n; i++)
		print_tree(self, &forest->trees.v[i]);
}

void
rp_print_followed_trees(struct rp_writer *out, int terminal, const struct rp_forest *forest,
                        const struct rp_stack_options *options, int32_t snapshot)
{
	struct printer self = {NULL, forest, options, .total = rp_rankset_count(&forest->ranks)};

	do {
		self.text.n = 0;
		rp_buf_printf(&self.text, "Snapshot %" PRId32 "\n", RP_MAX(snapshot, 1));
		print_forest(&self);
		rp_show_absentees(&self.text, forest, options->ranges);
		self.kept_frames = self.kept_frames ? self.kept_frames / 2 : MOST_KEPT_FRAMES;
	} while (terminal >= 0 && self.kept_frames &&
	         !rp_screen_holds(terminal, rp_buf_str(&self.text)));
	if (terminal >= 0)
		rp_screen_redraw(out, terminal, rp_buf_str(&self.text));
	else
		rp_printf(out, "%s\n", rp_buf_cstr(&self.text));
	rp_buf_free(&self.text);
	rp_buf_free(&self.scratch);
}

void
rp_print_stack_trees(struct rp_writer *out, const struct rp_forest *forest,
                     const struct rp_stack_options *options)
{
	struct printer self = {out, forest, options, .total = rp_rankset_count(&forest->ranks)};

	print_forest(&self);
	rp_write_buf(out, &self.text);
	rp_show_absentees(&self.text, forest, options->ranges);
	if (forest->status.has_procs)
		rp_write_buf(out, &self.text);
	else if (self.text.n) /* Then the output is padb's and nothing else. */
		rp_info(RP_NORMAL, "%.*s", (int)self.text.n - 1, self.text.p);
	rp_buf_free(&self.text);
	rp_buf_free(&self.scratch);
}
