/* Finds the variables whose values differ between ranks that are in the same function. */
#ifndef STACKS_DIFFERING_VALUES_H
#define STACKS_DIFFERING_VALUES_H

#include "stacks/stack_tree.h"

struct rp_distinct_value {
	struct rp_str text; /* escaped; an address that varies is "0x..." */
	struct rp_rankset ranks;
};

struct rp_differing {
	size_t branch; /* the first in the tree of those of its function */
	struct rp_str name;
	bool is_param;
	RP_ARRAY(struct rp_distinct_value) values; /* by lowest rank */
};

struct rp_differences {
	RP_ARRAY(struct rp_differing) variables; /* inner functions first, then by fewest values */
	struct rp_arena text;
};

/*
 * Ranks are compared if they came through the same functions, at whatever lines. Addresses differ
 * anyway, so they count as equal; so does a value that could not be read.
 */
void rp_find_differences(struct rp_differences *found, const struct rp_stack_tree *tree);
void rp_differences_free(struct rp_differences *found);

#endif
