/* Reads the directory of a job whose trace-run has not finished. */
#ifndef DEADLOCK_RUNNING_JOB_H
#define DEADLOCK_RUNNING_JOB_H

#include <rankpipe/options.h>

#include "deadlock/mpi_state.h"

/* Whether an operand is a run's directory with a rank whose mapping is on this host. */
bool rp_has_unfinished_run(struct rp_operands operands);

/* Like rp_mpi_state_read. WITH_STACKS, the ranks that run on this host are also looked at. */
bool rp_mpi_state_read_unfinished(struct rp_mpi_state *state, struct rp_operands operands,
                                  struct rp_intake *intake, bool with_stacks);

#endif
