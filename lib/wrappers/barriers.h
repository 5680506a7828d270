/* For --strict: the barriers that make non-blocking collectives synchronise. */
#ifndef WRAPPERS_BARRIERS_H
#define WRAPPERS_BARRIERS_H

#include "probe/mpi_abi.h"

/* Starts a barrier on the communicator COMM. Returns its request, or 0. */
uint64_t rp_barrier_start(rp_word comm);

/* Waits for that barrier. */
void rp_barrier_wait(uint64_t request);

/* Completes it some time later, for a program that has not waited. */
void rp_barrier_put_off(uint64_t request);

/* Waits for all that were put off. */
void rp_barriers_finish(void);

#endif
