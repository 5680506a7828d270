/* The bytes of collective, one-sided and file calls, and the meaning of errors. */
#include "wrappers/arguments.h"

static int64_t
count_in(const struct rp_call *call, int at, int index)
{
	return call->large ? ((const int64_t *)call->args[at])[index]
	                   : ((const int *)call->args[at])[index];
}

static int
ranks_of(const struct rp_call *call, const struct rp_map_comm *comm)
{
	return call->row->local && comm->remote ? rp_group_at(comm->local)->size : comm->peers;
}

static int64_t
bytes_by_array(const struct rp_call *call, const struct rp_map_comm *comm, int at)
{
	const struct rp_mpi_call *row = call->row;
	rp_word type = call->args[at + 1 + row->type_gap];
	uint64_t sum = 0;
	int own = 0;

	if (!call->args[at] || !type)
		return 0;
	if (row->spread == RP_OWN_ENTRY)
		return comm->remote || rp_mpi.Comm_rank(rp_call_object(call), &own)
		           ? 0
		           : rp_bytes_of(count_in(call, at, own), type);
	for (int i = ranks_of(call, comm); i-- > 0;)
		sum +=
		    row->spread == RP_BY_ARRAY
		        ? count_in(call, at, i)
		        : rp_bytes_of(count_in(call, at, i), rp_handle_at((const void *)type, i));
	return row->spread == RP_BY_ARRAY ? rp_bytes_of((int64_t)sum, type) : (int64_t)sum;
}

int
rp_call_count_at(const struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	const rp_word *args = call->args;

	/* In the root's group of an intercommunicator, the arguments mean nothing. */
	if ((row->root && (int)args[row->root] < 0) ||
	    (row->peer && (int)args[row->peer] == rp_mpi.abi.proc_null))
		return 0;
	return row->buffer && args[row->buffer] == rp_mpi.abi.in_place ? row->in_place : row->count;
}

int64_t
rp_call_bytes(const struct rp_call *call, const struct rp_map_comm *comm)
{
	const struct rp_mpi_call *row = call->row;
	int at;

	if (row->single)
		return rp_bytes_of(1, call->args[row->single]);
	if (!row->count || (!comm && row->spread != RP_ONCE))
		return RP_MAP_NO_BYTES;
	if (!(at = rp_call_count_at(call)))
		return 0;
	if (row->spread == RP_ONCE || (row->spread == RP_OWN_ENTRY && at == row->count))
		return rp_bytes_of(rp_call_count(call, at), call->args[at + 1]);
	if (row->spread == RP_TO_EACH)
		return rp_bytes_of(rp_call_count(call, at), call->args[at + 1]) *
		       ranks_of(call, comm);
	return bytes_by_array(call, comm, at);
}

static int
class_of(int error)
{
	int class = 0;

	rp_mpi.Error_class(error, &class);
	return class;
}

RP_RARE bool
rp_is_truncation(int error)
{
	return class_of(error) == rp_mpi.abi.truncated;
}

/* In each family, the classes for bad arguments come before MPI_ERR_TRUNCATE. */
RP_RARE bool
rp_is_refusal(int error)
{
	return class_of(error) < rp_mpi.abi.truncated;
}
