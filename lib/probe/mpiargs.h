/* What an MPI call moved, read from its arguments. Only local calls of MPI are made. */
#ifndef PROBE_MPIARGS_H
#define PROBE_MPIARGS_H

#include "probe/probe.h"
#include "record/mpi_calls.h"

/* MPI's arguments are all integers and pointers, so any call can be passed on as machine words. */
typedef intptr_t rp_word;

/* Room for an MPI_Status. The wrappers cannot see mpi.h, which declares their names otherwise. */
struct rp_status_room {
	_Alignas(8) char bytes[32];
};

/* What the arguments say that the call moves, on the communicator COMM, which may be NULL. */
struct rp_map_message rp_mpi_message(const struct rp_mpi_call *shape, const rp_word *args,
                                     const struct rp_map_comm *comm);

/* What a receive that has succeeded got. */
struct rp_map_message rp_mpi_received(const void *mpi_status, const struct rp_map_comm *comm);

#endif
