/* Writes a job's state as merged records, which give the same verdict when merged with others. */
#ifndef DEADLOCK_WRITE_STATE_H
#define DEADLOCK_WRITE_STATE_H

#include "deadlock/mpi_state.h"

void rp_write_state(struct rp_writer *out, const struct rp_mpi_state *state);

#endif
