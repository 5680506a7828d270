/* The operations behind request handles. Callers hold rp_mpi_lock. */
#ifndef PROBE_REQUESTS_H
#define PROBE_REQUESTS_H

#include "probe/mpi_abi.h"

/* Keeps a copy of OP for REQUEST, if there is room. */
void rp_request_add(MPI_Request request, const struct rp_map_op *op);

/* The newest with this handle, or NULL. */
struct rp_map_op *rp_request_find(MPI_Request request);

/* Does nothing to one that has been removed already. */
void rp_request_remove(struct rp_map_op *op);

#endif
