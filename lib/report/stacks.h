/* Printing stack trees. */
#ifndef REPORT_STACKS_H
#define REPORT_STACKS_H

#include "analysis/stacks.h"

/* In padb's form, followed by what the proc records add. */
void rp_print_stack_trees(struct rp_writer *out, const struct rp_forest *forest,
                          const struct rp_stack_options *options);

/* For Graphviz. */
void rp_print_stack_graph(struct rp_writer *out, const struct rp_forest *forest,
                          const struct rp_stack_options *options);

/* The wording that both share. */
void rp_show_thread(struct rp_buf *out, const struct rp_id *thread);
void rp_show_stack_frame(struct rp_buf *out, struct rp_frame frame,
                         const struct rp_stack_options *options);

/* Adds a line each for ranks that are stopped, gave no stack or are missing, and for idle threads.
 */
void rp_show_absentees(struct rp_buf *out, const struct rp_forest *forest, int ranges);

#endif
