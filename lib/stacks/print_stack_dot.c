/* Prints stack trees for Graphviz. */
#include <inttypes.h>

#include "stacks/print_stack_tree.h"
#include "text/quote.h"

struct graph {
	struct rp_writer *out;
	const struct rp_stack_options *options;
	struct rp_buf label, quoted;
};

/* Ends a statement with the label that has been collected, and MORE attributes. */
static void
end_with_label(struct graph *graph, const char *more)
{
	graph->quoted.n = 0;
	rp_quote_dot(&graph->quoted, rp_buf_str(&graph->label));
	rp_printf(graph->out, " [label=%s%s];\n", rp_buf_cstr(&graph->quoted), more);
	graph->label.n = 0;
}

static void
add_ranks(struct graph *graph, const char *before, const struct rp_rankset *ranks)
{
	if (!ranks->n)
		return;
	rp_buf_printf(&graph->label, "%s[", before);
	rp_rankset_format(&graph->label, ranks, graph->options->ranges);
	rp_buf_addc(&graph->label, ']');
}

static void
print_tree(struct graph *graph, const struct rp_stack_tree *tree, size_t number)
{
	rp_printf(graph->out, "\tt%zun0", number);
	rp_buf_adds(&graph->label, "thread ");
	rp_show_thread(&graph->label, &tree->thread);
	end_with_label(graph, ", shape=oval");
	for (size_t i = 1; i < tree->branches.n; i++) {
		const struct rp_branch *branch = &tree->branches.v[i];

		rp_printf(graph->out, "\tt%zun%zu", number, i);
		rp_show_stack_frame(&graph->label, branch->frame, graph->options);
		add_ranks(graph, "\nstuck: ", &branch->stuck);
		add_ranks(graph, "\nmoving: ", &branch->moving);
		end_with_label(graph, "");
		rp_printf(graph->out, "\tt%zun%" PRIu32 " -> t%zun%zu", number, branch->parent,
		          number, i);
		rp_buf_printf(&graph->label, " %" PRId64 ":", branch->count);
		add_ranks(graph, "", &branch->ranks);
		end_with_label(graph, "");
	}
}

void
rp_print_stack_graph(struct rp_writer *out, const struct rp_forest *forest,
                     const struct rp_stack_options *options)
{
	struct graph graph = {.out = out, .options = options};

	rp_printf(out, "digraph stacks {\n\tnode [shape=box];\n");
	for (size_t i = 0; i < forest->trees.n; i++)
		print_tree(&graph, &forest->trees.v[i], i);
	rp_show_absentees(&graph.label, forest, options->ranges);
	if (graph.label.n) {
		rp_printf(out, "\tgraph");
		end_with_label(&graph, "");
	}
	rp_printf(out, "}\n");
	rp_buf_free(&graph.label);
	rp_buf_free(&graph.quoted);
}
