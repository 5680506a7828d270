/*
 * Communicators, each with a key that is equal on all its members although no message is sent:
 * it follows from its parent's key, its members in order, and how many such there have been.
 */
#ifndef PROBE_COMMS_H
#define PROBE_COMMS_H

#include "probe/mpi_abi.h"

void rp_comms_start(void);

/* NULL for one that reaches outside the job, or is no communicator. */
struct rp_map_comm *rp_comm_find(MPI_Comm handle);

/*
 * A record for a new communicator with the members of MODEL, made from PARENT, or NULL. It is
 * found by its handle only once it is attached, which MPI_Comm_idup must put off until it is done.
 */
struct rp_map_comm *rp_comm_create(const struct rp_map_comm *parent, MPI_Comm model,
                                   const char *name);
void rp_comm_attach(struct rp_map_comm *comm, MPI_Comm handle);

/* The world rank of RANK as a call on COMM means it, RP_MAP_ANY, or RP_MAP_NO_PEER. */
int32_t rp_comm_peer(const struct rp_map_comm *comm, int rank);

/* Notes the entry into a collective. CALL tells its kind from others. */
void rp_comm_enter(struct rp_map_comm *comm, uint32_t call, struct rp_map_past past);

#endif
