/* Printing why a job is stuck. RANGES is how many ranges of a rank set to show, or 0 for all. */
#ifndef DEADLOCK_PRINT_VERDICT_H
#define DEADLOCK_PRINT_VERDICT_H

#include "deadlock/verdict.h"

/* With RANGES 0, long lists are not cut either. */
void rp_print_verdict(struct rp_writer *out, const struct rp_verdict *verdict,
                      const struct rp_mpi_state *state, int ranges);
void rp_print_verdict_json(struct rp_writer *out, const struct rp_verdict *verdict);
void rp_print_wait_graph(struct rp_writer *out, const struct rp_verdict *verdict, int ranges);

#endif
