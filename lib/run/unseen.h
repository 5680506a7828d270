/* Finds out whether the probe misses what the program does, and says so once in the job. */
#ifndef RUN_UNSEEN_H
#define RUN_UNSEEN_H

#include "run/recorder_state.h"

/* Call this while the program runs, and once more when it has ended. */
void rp_unseen_watch(struct rp_recorder *self);

/* The value of the attr "unseen", or NULL if the probe sees the program's MPI calls. */
const char *rp_unseen_reason(const struct rp_recorder *self);

/* Whether the program has loaded an MPI library. */
bool rp_unseen_has_mpi_library(const struct rp_recorder *self);

#endif
