/* What an MPI call moves, read from its arguments and statuses. */
#ifndef WRAPPERS_ARGUMENTS_H
#define WRAPPERS_ARGUMENTS_H

#include "base/alloc.h"
#include "wrappers/comms.h"

static inline int64_t
rp_call_count(const struct rp_call *call, int at)
{
	return call->large ? call->args[at] : (int)call->args[at];
}

/* The bytes of COUNT elements. It is 0 if they are not valid: that is for the call to report. */
static inline int64_t
rp_bytes_of(int64_t count, rp_word type)
{
	int64_t size = 0, bytes;

	if (count > 0 && rp_handle_is_valid(rp_handle(type), rp_mpi.abi.no_type))
		rp_mpi.Type_size_x(rp_handle(type), &size);
	return __builtin_mul_overflow(count, RP_MAX(size, 0), &bytes) ? 0 : bytes;
}

/* The message that the arguments of a send or a receive describe. COMM may be NULL. */
static inline struct rp_map_message
rp_call_message(const struct rp_call *call, const struct rp_map_comm *comm)
{
	const struct rp_mpi_call *row = call->row;
	const rp_word *args = call->args;
	int rank = (int)args[row->peer];
	int64_t count = row->partitioned ? args[row->count] * (int)args[row->count - 1]
	                                 : rp_call_count(call, row->count);

	return (struct rp_map_message){
	    rank == rp_mpi.abi.proc_null ? 0 : rp_bytes_of(count, args[row->count + 1]),
	    rp_comm_peer(comm, rank), rp_mpi_tag((int)args[row->tag])};
}

/* The position of the count that holds for this rank, or 0 if it has no data in the call. */
int rp_call_count_at(const struct rp_call *call);

/* The bytes of any other call, or RP_MAP_NO_BYTES. COMM may be NULL. */
int64_t rp_call_bytes(const struct rp_call *call, const struct rp_map_comm *comm);

/* The message that a STATUS describes. Two families keep its size where it can be read. */
static inline struct rp_map_message
rp_status_message(const void *status, const struct rp_map_comm *comm)
{
	const int *fields = status;
	int64_t bytes = 0;

	if (rp_mpi.abi.family == RP_OPEN_MPI)
		memcpy(&bytes, fields + 4, sizeof(bytes));
	else if (rp_mpi.abi.family == RP_MPICH && fields[1] == 0)
		bytes = (uint32_t)fields[0];
	else
		rp_mpi.Get_elements_x(status, rp_mpi.abi.byte, &bytes);
	fields += rp_mpi.abi.source_at;
	return (struct rp_map_message){bytes, rp_comm_peer(comm, fields[0]), rp_mpi_tag(fields[1])};
}

/* Whether ERROR means that a message was received, but did not fit. */
bool rp_is_truncation(int error);

/* Whether ERROR means that MPI refused the arguments, and did nothing. */
bool rp_is_refusal(int error);

#endif
