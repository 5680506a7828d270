/* Charges all waiting to its causes, in time proportional to the trace. */
#ifndef WAITS_BLAME_H
#define WAITS_BLAME_H

#include "waits/compare_chains.h"

struct rp_blame;

/* Reads the history of REPLAYED, and adds to its costs and its sampled causes. */
struct rp_blame *rp_blame_create(const struct rp_trace_events *trace, struct rp_replayed *replayed);

/* The early thread of WAIT spent AMOUNT of it in MPI calls. It may be charged later. */
void rp_blame_wait(struct rp_blame *self, struct rp_wait wait, int64_t amount);

/* Charges what is left, and frees SELF. */
void rp_blame_finish(struct rp_blame *self);

#endif
