/* The root's list of all inputs and their ranks, used to name those that are missing. */
#ifndef GATHER_EXPECTED_INPUTS_H
#define GATHER_EXPECTED_INPUTS_H

#include "base/alloc.h"
#include "gather/subtree_status.h"

/* Consecutive inputs with consecutive ranks, or one file that has no rank. */
struct rp_expected_inputs_row {
	int32_t input;
	struct rp_interval ranks;
	char *name; /* of such a file */
};

/* Zeroed, it is empty. */
struct rp_expected_inputs {
	RP_ARRAY(struct rp_expected_inputs_row) rows;
	int32_t count;    /* of inputs */
	bool of_commands; /* input N is the command of gather rank N */

	struct rp_table *host_names;
	int *hosts; /* of each gather rank, as an index there */
};

/* Adds the next inputs: one for each of RANKS or, with a NAME, one that has no rank. */
void rp_expected_inputs_add(struct rp_expected_inputs *expected, struct rp_interval ranks,
                            const char *name);

/* Adds "ranks [0-3]", or the names of the files, for the tidy INPUTS. */
void rp_expected_inputs_phrase(struct rp_buf *out, const struct rp_expected_inputs *expected,
                               const struct rp_rankset *inputs);

/* Prints the messages of SUBTREE, which must be the whole tree, and reports missing inputs. */
enum rp_outcome rp_expected_inputs_conclude(const struct rp_expected_inputs *expected,
                                            struct rp_subtree_status *subtree, bool accept_partial);

#endif
