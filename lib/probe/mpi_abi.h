/*
 * The MPI library's functions and handles, looked up at run time: a direct reference would kill
 * each program without MPI that inherits the probe. Only calls that send nothing are here.
 */
#ifndef PROBE_MPI_ABI_H
#define PROBE_MPI_ABI_H

#include <mpi.h>

#include "probe/probe.h"

/* clang-format off */
#define RP_MPI_FUNCTIONS(X) \
	X(Type_size_x) X(Get_elements_x) X(Comm_size) X(Comm_rank) X(Comm_remote_size) \
	X(Comm_test_inter) X(Comm_group) X(Comm_remote_group) X(Win_get_group) \
	X(Group_translate_ranks) X(Group_size) X(Group_free) X(Comm_create_keyval) \
	X(Comm_get_attr) X(Comm_set_attr) X(Query_thread) X(Request_get_status) \
	X(Test_cancelled)
/* clang-format on */

extern struct rp_mpi {
#define MEMBER(name) __typeof__(PMPI_##name) *(name);
	RP_MPI_FUNCTIONS(MEMBER)
#undef MEMBER
	MPI_Comm world, self, no_comm;
	MPI_Datatype byte, no_type;
	MPI_Request no_request;
	MPI_Group everyone;
	bool known, traces, multiple;
} rp_mpi;

/* Call after MPI has started. Fails with another MPI than the probe was built for. */
bool rp_mpi_learn(struct rp_map *map);

/* "SUM", "MAX", ..., or "user". */
const char *rp_mpi_op_name(MPI_Op op);

static inline int32_t
rp_mpi_tag(int tag)
{
	return tag == MPI_ANY_TAG ? RP_MAP_ANY : tag;
}

/* The probe's lock, where threads can meet in MPI. */
static inline void
rp_mpi_lock(void)
{
	if (rp_mpi.multiple)
		pthread_mutex_lock(&rp_probe_lock);
}

static inline void
rp_mpi_unlock(void)
{
	if (rp_mpi.multiple)
		pthread_mutex_unlock(&rp_probe_lock);
}

#endif
