/* Printing a comparison of runs. */
#ifndef DIFF_PRINT_DIFF_H
#define DIFF_PRINT_DIFF_H

#include "diff/compare.h"

/* For people. Unless ALL is set, a long list of rows is cut short. */
void rp_print_changes(struct rp_writer *out, const struct rp_comparison *comparison, bool markdown,
                      bool all);

/* The same rows, never cut short. */
void rp_print_changes_json(struct rp_writer *out, const struct rp_comparison *comparison);

/* A diff record for every path. */
void rp_write_changes(struct rp_writer *out, const struct rp_comparison *comparison);

#endif
