/* Writing the records from inside the program, when Kokkos loaded the probe without trace-run. */
#ifndef PROBE_STANDALONE_H
#define PROBE_STANDALONE_H

#include "shm/map.h"

/* Starts the rank's file, so that a crash leaves it cut short rather than old. */
void rp_standalone_begin(const struct rp_mapping *mapping);
void rp_standalone_end(struct rp_mapping *mapping);

#endif
