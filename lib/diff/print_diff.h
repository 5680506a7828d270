/* Printing a comparison of runs. */
#ifndef DIFF_PRINT_DIFF_H
#define DIFF_PRINT_DIFF_H

#include "diff/comparison.h"
#include "diff/scaling.h"

/* The words that reports and records use. NULL for RP_UNBLAMED and RP_IN_BOTH. */
const char *rp_blame_name(enum rp_blame blame);
const char *rp_presence_name(enum rp_presence presence);

/* For people. Unless ALL is set, a long list of rows is cut short. */
void rp_print_changes(struct rp_writer *out, const struct rp_comparison *comparison, bool markdown,
                      bool all);

/* The same rows, never cut short. */
void rp_print_changes_json(struct rp_writer *out, const struct rp_comparison *comparison);

/* A diff record for every path. */
void rp_write_changes(struct rp_writer *out, const struct rp_comparison *comparison);

void rp_print_scaling(struct rp_writer *out, const struct rp_scaling *scaling, bool markdown);
void rp_print_scaling_json(struct rp_writer *out, const struct rp_scaling *scaling);

#endif
