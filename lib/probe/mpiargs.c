/*
 * Everything of MPI's is looked up at run time: a direct reference to a function or a handle would
 * kill each program without MPI that inherits the probe.
 */
#include <dlfcn.h>
#include <mpi.h>

#include "base/alloc.h"
#include "base/table.h"
#include "probe/mpiargs.h"
#include "probe/spans.h"

_Static_assert(sizeof(MPI_Status) <= sizeof(struct rp_status_room), "a status fits its room");

#define FUNCTIONS(X)                                                                               \
	X(Type_size_x)                                                                             \
	X(Get_elements_x) X(Comm_size) X(Comm_rank) X(Comm_remote_size) X(Comm_test_inter)         \
	    X(Comm_group) X(Comm_remote_group) X(Win_get_group) X(Group_translate_ranks)           \
	        X(Group_free) X(Comm_create_keyval) X(Comm_get_attr) X(Comm_set_attr)

static struct {
#define MEMBER(name) __typeof__(PMPI_##name) *(name);
	FUNCTIONS(MEMBER)
#undef MEMBER
	MPI_Comm world;
	MPI_Datatype byte;
	MPI_Group everyone;
	int peers_key; /* of the attribute that remembers a communicator's world ranks */
	bool known, traces;
	struct rp_table
	    *persistent; /* messages by request; a handle's next use replaces its entry */
} mpi;

#ifdef OPEN_MPI
/* The program may hold the only copy that counts, so the default scope comes first. */
static void *
find_handle(const char *name)
{
	void *handle = dlsym(RTLD_DEFAULT, name);

	return handle ? handle : rp_next_symbol(name);
}

static bool
find_handles(void)
{
	mpi.world = find_handle("ompi_mpi_comm_world");
	mpi.byte = find_handle("ompi_mpi_byte");
	return mpi.world && mpi.byte;
}
#else
static bool
find_handles(void)
{
	mpi.world = MPI_COMM_WORLD;
	mpi.byte = MPI_BYTE;
	return !rp_next_symbol("ompi_mpi_comm_world");
}
#endif

static int
copy_nothing(MPI_Comm comm, int key, void *state, void *from, void *to, int *copied)
{
	(void)comm, (void)key, (void)state, (void)from, (void)to;
	*copied = 0;
	return MPI_SUCCESS;
}

static int
forget_peers(MPI_Comm comm, int key, void *peers, void *state)
{
	(void)comm, (void)key, (void)state;
	free(peers);
	return MPI_SUCCESS;
}

void
rp_mpi_learn(struct rp_map *map)
{
	bool found = find_handles();

#define FIND(name) found = found && (*(void **)&mpi.name = rp_next_symbol("PMPI_" #name));
	FUNCTIONS(FIND)
#undef FIND
	if (!found)
		return;
	mpi.Comm_size(mpi.world, &map->mpi_size);
	mpi.Comm_group(mpi.world, &mpi.everyone);
	mpi.Comm_create_keyval(copy_nothing, forget_peers, &mpi.peers_key, NULL);
	mpi.persistent = rp_table_create(sizeof(struct rp_map_message));
	mpi.traces = map->traces;
	mpi.known = true;
}

void
rp_mpi_prepare(const struct rp_shape *shape, rp_word *args, struct rp_status_room *room)
{
	if (mpi.known && (MPI_Status *)args[shape->status] == MPI_STATUS_IGNORE)
		args[shape->status] = (rp_word)room;
}

static bool
is_inter(MPI_Comm comm)
{
	int inter = 0;

	mpi.Comm_test_inter(comm, &inter);
	return inter;
}

/* The number of ranks that a call on COMM can address. */
static int
count_peers(MPI_Comm comm, bool local)
{
	int size = 0;

	(!local && is_inter(comm) ? mpi.Comm_remote_size : mpi.Comm_size)(comm, &size);
	return size;
}

/* Frees GROUP. */
static int32_t
translate(MPI_Group group, int rank)
{
	int world = MPI_UNDEFINED;

	mpi.Group_translate_ranks(group, 1, &rank, mpi.everyone, &world);
	mpi.Group_free(&group);
	return world < 0 ? RP_MAP_NO_PEER : world;
}

/* Holds each rank's world rank plus two, or 0 until it is needed. MPI frees it with COMM. */
static int32_t *
peers_of(MPI_Comm comm)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int32_t *peers = NULL;
	int found = 0;

	pthread_mutex_lock(&lock);
	mpi.Comm_get_attr(comm, mpi.peers_key, &peers, &found);
	if (!found && (peers = calloc((size_t)count_peers(comm, false) + 1, sizeof(*peers))))
		mpi.Comm_set_attr(comm, mpi.peers_key, peers);
	pthread_mutex_unlock(&lock);
	return peers;
}

static int32_t
world_rank(const struct rp_shape *shape, const rp_word *args, int rank)
{
	MPI_Comm comm = (MPI_Comm)args[shape->comm];
	MPI_Group group;
	int32_t *peers;

	if (rank < 0 || !mpi.traces || (!shape->comm && !shape->window))
		return RP_MAP_NO_PEER;
	if (shape->window)
		return mpi.Win_get_group((MPI_Win)args[shape->window], &group) == MPI_SUCCESS
		           ? translate(group, rank)
		           : RP_MAP_NO_PEER;
	if (comm == mpi.world)
		return rank;
	if (!(peers = peers_of(comm)))
		return RP_MAP_NO_PEER;
	if (!peers[rank] &&
	    (is_inter(comm) ? mpi.Comm_remote_group : mpi.Comm_group)(comm, &group) == MPI_SUCCESS)
		peers[rank] = translate(group, rank) + 2;
	return RP_MAX(peers[rank] - 2, RP_MAP_NO_PEER);
}

/* With a count of 0 the type may be no type at all. */
static int64_t
size_of(int64_t count, MPI_Datatype type)
{
	MPI_Count size = 0;

	if (count > 0)
		mpi.Type_size_x(type, &size);
	return count * RP_MAX(size, 0);
}

static int64_t
bytes_by_array(const struct rp_shape *shape, const rp_word *args, int at)
{
	MPI_Comm comm = (MPI_Comm)args[shape->comm];
	const int *counts = (const int *)args[at];
	rp_word type = args[at + 1 + shape->type_gap];
	int64_t sum = 0;
	int own = 0;

	if (shape->spread == RP_OWN_ENTRY) {
		mpi.Comm_rank(comm, &own);
		return size_of(counts[own], (MPI_Datatype)type);
	}
	for (int i = count_peers(comm, shape->local); i-- > 0;)
		sum += shape->spread == RP_BY_ARRAY
		           ? counts[i]
		           : size_of(counts[i], ((const MPI_Datatype *)type)[i]);
	return shape->spread == RP_BY_ARRAY ? size_of(sum, (MPI_Datatype)type) : sum;
}

static int64_t
bytes_of(const struct rp_shape *shape, const rp_word *args)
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

static struct rp_map_message
received(const struct rp_shape *shape, const rp_word *args)
{
	const MPI_Status *status = (const MPI_Status *)args[shape->status];
	MPI_Count bytes = 0;

	mpi.Get_elements_x(status, mpi.byte, &bytes);
	return (struct rp_map_message){bytes, world_rank(shape, args, status->MPI_SOURCE),
	                               status->MPI_TAG};
}

static void
remember(const MPI_Request *request, struct rp_map_message message)
{
	pthread_mutex_lock(&rp_probe_lock);
	*(struct rp_map_message *)rp_table_put(
	    mpi.persistent, (struct rp_str){(const char *)request, sizeof(MPI_Request)}, NULL) =
	    message;
	pthread_mutex_unlock(&rp_probe_lock);
}

static struct rp_map_message
started(const MPI_Request *requests, int count)
{
	struct rp_map_message sum = {0, RP_MAP_NO_PEER, RP_MAP_NO_TAG};

	pthread_mutex_lock(&rp_probe_lock);
	for (int i = 0; i < count; i++) {
		const struct rp_map_message *one =
		    rp_table_get(mpi.persistent,
		                 (struct rp_str){(const char *)&requests[i], sizeof(MPI_Request)});

		if (one && count == 1)
			sum = *one;
		else if (one)
			sum.bytes += one->bytes;
	}
	pthread_mutex_unlock(&rp_probe_lock);
	return sum;
}

struct rp_map_message
rp_mpi_message(const struct rp_shape *shape, const rp_word *args)
{
	struct rp_map_message message = RP_NO_MESSAGE;

	if (!mpi.known)
		return message;
	if (shape->role == RP_STARTS_ONE)
		return started((const MPI_Request *)args[1], 1);
	if (shape->role == RP_STARTS_ALL)
		return started((const MPI_Request *)args[2], (int)args[1]);
	if (shape->status)
		return received(shape, args);
	message.bytes = bytes_of(shape, args);
	if (shape->peer)
		message.peer = world_rank(shape, args, (int)args[shape->peer]);
	if (shape->tag)
		message.tag = (int)args[shape->tag];
	if (!shape->request)
		return message;
	remember((const MPI_Request *)args[shape->request], message);
	message.bytes = RP_MAP_NO_BYTES;
	return message;
}
