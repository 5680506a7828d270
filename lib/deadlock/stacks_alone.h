/* Judges a job of which there are only stacks. Those never prove a deadlock, nor health. */
#ifndef DEADLOCK_STACKS_ALONE_H
#define DEADLOCK_STACKS_ALONE_H

#include "deadlock/findings.h"

/* Gives `stalled` if some ranks stay outside MPI while the rest stay in it; else no verdict. */
void rp_judge_stacks(struct rp_verdict *verdict);

/* Of the tidy PLACES of main threads, the one with the fewest ranks, if it is alone in that. */
const struct rp_finding *rp_find_odd_place(const struct rp_table *places);

#endif
