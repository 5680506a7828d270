/* The paragraph "Values that differ between ranks" of stack-merge --vars. */
#include "stacks/print_differing.h"
#include "stacks/differing_values.h"
#include "stacks/print_stack_parts.h"

enum { MOST_LINES = 4, VALUES_IN_SUMMARY = 3 };

static void
add_value(struct rp_buf *out, const struct rp_distinct_value *value, int ranges)
{
	rp_show(out, value->text);
	rp_buf_adds(out, " [");
	rp_rankset_format(out, &value->ranks, ranges);
	rp_buf_addc(out, ']');
}

static void
add_variable(struct rp_buf *out, const struct rp_differing *variable, int ranges)
{
	size_t count = variable->values.n;

	for (size_t i = 0; i < (count > MOST_LINES ? VALUES_IN_SUMMARY : count); i++) {
		if (!i || count <= MOST_LINES) {
			rp_buf_adds(out, "    ");
			rp_show(out, variable->name);
			rp_buf_adds(out, " = ");
		}
		add_value(out, &variable->values.v[i], ranges);
		rp_buf_adds(out, count > MOST_LINES ? ", " : "\n");
	}
	if (count > MOST_LINES)
		rp_buf_printf(out, "and %zu more values\n", count - VALUES_IN_SUMMARY);
}

static void
add_function(struct rp_buf *out, const struct rp_branch *branches, size_t index)
{
	rp_buf_adds(out, "  in ");
	rp_show(out, branches[index].frame.name);
	if (branches[index].depth > 1) {
		rp_buf_adds(out, ", called from ");
		rp_show(out, branches[branches[index].parent].frame.name);
	}
	rp_buf_adds(out, ":\n");
}

static void
add_tree(struct rp_buf *out, const struct rp_stack_tree *tree, bool names_thread, int ranges)
{
	struct rp_differences found;

	rp_find_differences(&found, tree);
	for (size_t i = 0; i < found.variables.n; i++) {
		const struct rp_differing *variable = &found.variables.v[i];

		if (!i) {
			rp_buf_adds(out, "Values that differ between ranks");
			rp_buf_adds(out, names_thread ? ", in thread " : "");
			if (names_thread)
				rp_show_thread(out, &tree->thread);
			rp_buf_adds(out, ":\n");
		}
		if (!i || variable[-1].branch != variable->branch)
			add_function(out, tree->branches.v, variable->branch);
		add_variable(out, variable, ranges);
	}
	rp_buf_adds(out, found.variables.n ? "\n" : "");
	rp_differences_free(&found);
}

void
rp_show_differing_values(struct rp_buf *out, const struct rp_forest *forest, int ranges)
{
	for (size_t i = 0; i < forest->trees.n; i++)
		if (forest->trees.v[i].values.n)
			add_tree(out, &forest->trees.v[i], forest->trees.n > 1, ranges);
}
