/* Prints why a job hung or died. RANGES is how many ranges of a rank set to show, or 0 for all. */
#ifndef DEADLOCK_PRINT_VERDICT_H
#define DEADLOCK_PRINT_VERDICT_H

#include "deadlock/verdict.h"

/* With RANGES 0, long lists are not cut either. BRIEF prints only the summary. */
void rp_print_verdict(struct rp_writer *out, const struct rp_verdict *verdict, int ranges,
                      bool brief);

void rp_print_verdict_json(struct rp_writer *out, const struct rp_verdict *verdict);
void rp_print_wait_graph(struct rp_writer *out, const struct rp_verdict *verdict, int ranges);

/* Prints each communicator's recent collectives, with a column for each group of like ranks. */
void rp_print_history(struct rp_writer *out, const struct rp_mpi_state *state, int ranges);

#endif
