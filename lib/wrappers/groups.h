/* The world ranks of MPI groups. Equal groups share one record, which counts its users. */
#ifndef WRAPPERS_GROUPS_H
#define WRAPPERS_GROUPS_H

#include "probe/mpi_abi.h"

/* A record that the caller must release; 0 if there is no room, or a member is outside the job. */
rp_ref rp_group_store(rp_word handle);
rp_ref rp_group_store_ranks(const int *ranks, int size);

/* The caller holds rp_mpi_lock. GROUP may be 0. */
void rp_group_retain(rp_ref group);
void rp_group_release(rp_ref group);

static inline const struct rp_map_group *
rp_group_at(rp_ref group)
{
	return rp_probe_at(group);
}

/* It is the same on every rank. */
static inline uint64_t
rp_group_hash(rp_ref group)
{
	return group ? rp_group_at(group)->hash : 0;
}

#endif
