/*
 * Charges waiting to its causes. The chain of the thread that was late and that of the thread that
 * waited go back to a common step, so the first is longer by exactly the wait. The call paths that
 * take more time in it are the causes. A chain passes from rank to rank wherever one waited for
 * another, so this finds the start of a series of waits.
 */
#ifndef WAITS_BLAME_H
#define WAITS_BLAME_H

#include "waits/replay.h"

struct rp_blame;

/* Reads the history of REPLAYED, and adds to its costs and its sampled causes. */
struct rp_blame *rp_blame_create(const struct rp_trace_events *trace, struct rp_replayed *replayed);
void rp_blame_destroy(struct rp_blame *blame);

/* The thread of EARLY waited for LATE, and spent AMOUNT of that time in MPI calls. */
void rp_blame_wait(struct rp_blame *blame, struct rp_moment_in_chain early,
                   struct rp_moment_in_chain late, int64_t amount);

#endif
