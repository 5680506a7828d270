#include "probe/mpiargs.h"
#include "base/alloc.h"
#include "probe/comms.h"
#include "probe/spans.h"

_Static_assert(sizeof(MPI_Status) <= sizeof(struct rp_status_room), "a status fits its room");

/* The number of ranks that a call on COMM can address. */
static int
count_peers(MPI_Comm comm, bool local)
{
	int size = 0, inter = 0;

	rp_mpi.Comm_test_inter(comm, &inter);
	(inter && !local ? rp_mpi.Comm_remote_size : rp_mpi.Comm_size)(comm, &size);
	return size;
}

static int32_t
window_rank(MPI_Win window, int rank)
{
	int world = MPI_UNDEFINED;
	MPI_Group group;

	if (rank < 0 || rp_mpi.Win_get_group(window, &group) != MPI_SUCCESS)
		return RP_MAP_NO_PEER;
	rp_mpi.Group_translate_ranks(group, 1, &rank, rp_mpi.everyone, &world);
	rp_mpi.Group_free(&group);
	return world < 0 ? RP_MAP_NO_PEER : world;
}

/* A bad type is for the call itself to complain of. */
static int64_t
size_of(int64_t count, MPI_Datatype type)
{
	MPI_Count size = 0;

	if (count > 0 && type && type != rp_mpi.no_type)
		rp_mpi.Type_size_x(type, &size);
	return count * RP_MAX(size, 0);
}

static int64_t
bytes_by_array(const struct rp_mpi_call *shape, const rp_word *args, int at)
{
	MPI_Comm comm = (MPI_Comm)args[shape->comm];
	const int *counts = (const int *)args[at];
	rp_word type = args[at + 1 + shape->type_gap];
	int64_t sum = 0;
	int own = 0;

	if (shape->spread == RP_OWN_ENTRY) {
		rp_mpi.Comm_rank(comm, &own);
		return size_of(counts[own], (MPI_Datatype)type);
	}
	for (int i = count_peers(comm, shape->local); i-- > 0;)
		sum += shape->spread == RP_BY_ARRAY
		           ? counts[i]
		           : size_of(counts[i], ((const MPI_Datatype *)type)[i]);
	return shape->spread == RP_BY_ARRAY ? size_of(sum, (MPI_Datatype)type) : sum;
}

static int64_t
bytes_of(const struct rp_mpi_call *shape, const rp_word *args)
{
	bool in_place = shape->buffer && (void *)args[shape->buffer] == MPI_IN_PLACE;
	int at = in_place ? shape->in_place : shape->count;

	if (shape->single)
		return size_of(1, (MPI_Datatype)args[shape->single]);
	if (!shape->count)
		return RP_MAP_NO_BYTES;
	/* In the root's group of an intercommunicator, these arguments mean nothing. */
	if (!at || (shape->root && (int)args[shape->root] < 0) ||
	    (shape->peer && (int)args[shape->peer] == MPI_PROC_NULL))
		return 0;
	if (shape->spread == RP_TO_EACH)
		return size_of((int)args[at], (MPI_Datatype)args[at + 1]) *
		       count_peers((MPI_Comm)args[shape->comm], shape->local);
	if (shape->spread == RP_ONCE || (shape->spread == RP_OWN_ENTRY && !in_place))
		return size_of((int)args[at], (MPI_Datatype)args[at + 1]);
	return bytes_by_array(shape, args, at);
}

struct rp_map_message
rp_mpi_received(const void *mpi_status, const struct rp_map_comm *comm)
{
	const MPI_Status *status = mpi_status;
	MPI_Count bytes = 0;

	rp_mpi.Get_elements_x(status, rp_mpi.byte, &bytes);
	return (struct rp_map_message){bytes, rp_comm_peer(comm, status->MPI_SOURCE),
	                               rp_mpi_tag(status->MPI_TAG)};
}

struct rp_map_message
rp_mpi_message(const struct rp_mpi_call *shape, const rp_word *args, const struct rp_map_comm *comm)
{
	struct rp_map_message message = RP_NO_MESSAGE;

	if (comm || shape->spread == RP_ONCE)
		message.bytes = bytes_of(shape, args);
	if (shape->window && rp_mpi.traces)
		message.peer = window_rank((MPI_Win)args[shape->window], (int)args[shape->peer]);
	else if (shape->peer)
		message.peer = rp_comm_peer(comm, (int)args[shape->peer]);
	if (shape->tag)
		message.tag = rp_mpi_tag((int)args[shape->tag]);
	return message;
}
