/*
 * The records of communicators, windows and files. Each has a key that is equal on all its members,
 * although no message is sent: it follows from its parent's key, its members in order, and how many
 * calls have made something from that parent.
 */
#ifndef WRAPPERS_COMMS_H
#define WRAPPERS_COMMS_H

#include "probe/current_call.h"
#include "wrappers/groups.h"

/* Groups. With neither, the members are those of the world. */
struct rp_members_of {
	rp_ref local, remote;
};

extern struct rp_map_comm *rp_world;

void rp_comms_start(void);

struct rp_map_comm *rp_comm_look_up(rp_word handle);

/* The record for HANDLE; NULL if it reaches outside the job, or is not valid. */
static inline struct rp_map_comm *
rp_comm_find(rp_word handle)
{
	return handle == rp_mpi.abi.world ? rp_world : rp_comm_look_up(handle);
}

/* The handle of the communicator, window or file that CALL is on, or 0. */
rp_word rp_call_object(const struct rp_call *call);

/* Stores the groups of a communicator, for rp_comm_create. Returns false if it cannot be followed.
 */
bool rp_comm_members(rp_word handle, struct rp_members_of *members);

/* The members of COMM once more, for rp_comm_create. */
struct rp_members_of rp_comm_same_members(const struct rp_map_comm *comm);

/* The key of what the NUMBERth call on PARENT made. */
uint64_t rp_comm_child_key(const struct rp_map_comm *parent, uint64_t number,
                           struct rp_members_of members);

/* The key of the next communicator without a common parent that has these MEMBERS and TAG. */
uint64_t rp_comm_next_key(struct rp_members_of members, uint64_t tag);

/* A new record, or NULL. It takes over the groups. */
struct rp_map_comm *rp_comm_create(uint64_t key, struct rp_members_of members, const char *name);
void rp_comm_name(struct rp_map_comm *comm, const char *name);

/* Has HANDLE lead to COMM, or with NULL to nothing. */
void rp_comm_bind(rp_word handle, struct rp_map_comm *comm);

/* Marks it as freed. Its room is reused after a while. The caller holds rp_mpi_lock. */
void rp_comm_retire(struct rp_map_comm *comm);

/* The world rank of RANK as a call on COMM means it, RP_MAP_ANY, or RP_MAP_NO_PEER. */
static inline int32_t
rp_comm_peer(const struct rp_map_comm *comm, int rank)
{
	if (!comm)
		return RP_MAP_NO_PEER;
	if ((unsigned)rank >= (unsigned)comm->peers)
		return rank == rp_mpi.abi.any_source ? RP_MAP_ANY : RP_MAP_NO_PEER;
	return !comm->local ? rank
	                    : rp_group_at(comm->remote ? comm->remote : comm->local)->ranks[rank];
}

#endif
