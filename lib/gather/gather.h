/* The fan-in: every rank's records, through a tree, to one place. See trace-gather(1). */
#ifndef GATHER_GATHER_H
#define GATHER_GATHER_H

#include "gather/gather_options.h"

/* All ranks call this. It starts and ends MPI, and exits; the root's status tells how it went. */
_Noreturn void rp_gather(const struct rp_gather_options *options);

#endif
