/* The wording that all forms of a stack tree share. It is safe for a terminal. */
#ifndef STACKS_PRINT_STACK_PARTS_H
#define STACKS_PRINT_STACK_PARTS_H

#include "stacks/stack_tree.h"

void rp_show_thread(struct rp_buf *out, const struct rp_id *thread);
void rp_show_stack_frame(struct rp_buf *out, struct rp_frame frame,
                         const struct rp_stack_options *options);

/* Adds a line each for ranks that are stopped, gave no stack or are missing. */
void rp_show_absent_ranks(struct rp_buf *out, const struct rp_forest *forest, int ranges);

/* The same, after lines for idle threads and for ranks that died. */
void rp_show_absentees(struct rp_buf *out, const struct rp_forest *forest, int ranges);

#endif
