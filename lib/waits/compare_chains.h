/*
 * Finds the causes of one wait. The chain of the thread that was late and that of the thread that
 * waited go back to a common step, so the first is longer by exactly the wait. The call paths that
 * take more time in it are the causes. A chain passes from rank to rank wherever one waited for
 * another, so this finds the start of a series of waits.
 */
#ifndef WAITS_COMPARE_CHAINS_H
#define WAITS_COMPARE_CHAINS_H

#include "waits/replay.h"

struct rp_wait {
	struct rp_moment_in_chain early, late;
};

struct rp_comparer;

/* Reads the history of REPLAYED, and adds to its costs and its sampled causes. */
struct rp_comparer *rp_comparer_create(const struct rp_trace_events *trace,
                                       struct rp_replayed *replayed);
void rp_comparer_destroy(struct rp_comparer *self);

/*
 * Walks both chains of WAIT back to their common step, and adds the number of steps to *COST.
 * Returns false if it had to stop after BUDGET steps.
 */
bool rp_comparer_walk(struct rp_comparer *self, struct rp_wait wait, uint64_t budget,
                      uint64_t *cost);

/* Charges AMOUNT to the causes that the last walk shows. What it does not show has no known cause.
 */
void rp_comparer_charge(struct rp_comparer *self, double amount);

#endif
