/* Printing stack trees. */
#ifndef STACKS_PRINT_STACK_TREE_H
#define STACKS_PRINT_STACK_TREE_H

#include "stacks/print_stack_parts.h"

/* In padb's form, followed by what the proc records add. */
void rp_print_stack_trees(struct rp_writer *out, const struct rp_forest *forest,
                          const struct rp_stack_options *options);

/*
 * The same under a heading, as one update of --follow. TERMINAL is a terminal's descriptor, or -1.
 * On a terminal, the text replaces the previous update and is shortened to fit.
 */
void rp_print_followed_trees(struct rp_writer *out, int terminal, const struct rp_forest *forest,
                             const struct rp_stack_options *options, int32_t snapshot);

/* For Graphviz. */
void rp_print_stack_graph(struct rp_writer *out, const struct rp_forest *forest,
                          const struct rp_stack_options *options);

#endif
