/* Prints the variables whose values differ between ranks. */
#ifndef STACKS_PRINT_DIFFERING_H
#define STACKS_PRINT_DIFFERING_H

#include "stacks/stack_tree.h"

/* Adds a paragraph for each thread that has such variables. */
void rp_show_differing_values(struct rp_buf *out, const struct rp_forest *forest, int ranges);

#endif
