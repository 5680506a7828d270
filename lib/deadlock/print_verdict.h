/* Prints why a job is stuck. RANGES is how many ranges of a rank set to show, or 0 for all. */
#ifndef DEADLOCK_PRINT_VERDICT_H
#define DEADLOCK_PRINT_VERDICT_H

#include "deadlock/verdict.h"

/* With RANGES 0, long lists are not cut either. */
void rp_print_verdict(struct rp_writer *out, const struct rp_verdict *verdict, int ranges);

/* Adds the first lines of that report: the verdict, the culprits and what they do, and who gave no
 * data. */
void rp_add_verdict_summary(struct rp_buf *out, const struct rp_verdict *verdict, int ranges);

void rp_print_verdict_json(struct rp_writer *out, const struct rp_verdict *verdict);
void rp_print_wait_graph(struct rp_writer *out, const struct rp_verdict *verdict, int ranges);

#endif
