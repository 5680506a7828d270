/* The efficiencies of the POP centre, from each rank's time outside MPI. */
#ifndef WAITS_EFFICIENCY_H
#define WAITS_EFFICIENCY_H

#include "waits/waits.h"

/* Counts COUNT ranks, the lowest of which is FIRST, that each spent USEFUL outside MPI. */
void rp_waits_add_useful(struct rp_waits *waits, int32_t first, int64_t count, double useful);

/* Sets the ranks, the run time and the useful time from all of IN, as a profile. Or the problem. */
void rp_waits_read_profile(struct rp_waits *waits, struct rp_reader *in);

/* IDEAL is the run time on an ideal network, or NAN. */
void rp_waits_set_efficiencies(struct rp_waits *waits, double ideal);

#endif
