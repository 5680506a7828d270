/* Gathers every rank's records to rank 0, through a tree of ranks. See trace-gather(1). */
#ifndef GATHER_GATHER_H
#define GATHER_GATHER_H

#include "gather/gather_options.h"

/* All ranks call this. It starts and ends MPI, and exits; the root's status tells how it went. */
_Noreturn void rp_gather(const struct rp_gather_options *options);

#endif
