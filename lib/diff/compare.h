/* Judges which paths got worse or better. See trace-diff(1). */
#ifndef DIFF_COMPARE_H
#define DIFF_COMPARE_H

#include "diff/comparison.h"

/* Fills in a COMPARISON that has its first four members. */
void rp_compare(struct rp_comparison *comparison, struct rp_limits *limits);
void rp_comparison_free(struct rp_comparison *comparison);

#endif
