#include <stdio.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/hashtable.h"
#include "probe/comms.h"

enum { FREED_KEPT = 256 };

static struct {
	struct rp_map_comm *world;
	int attribute; /* leads from a handle to its record, and goes with the handle */
	struct rp_table *groups, *births;
	rp_ref oldest_freed, newest_freed;
	size_t freed;
} comms;

static int
copy_nothing(MPI_Comm handle, int key, void *state, void *from, void *to, int *copied)
{
	(void)handle, (void)key, (void)state, (void)from, (void)to;
	*copied = 0;
	return MPI_SUCCESS;
}

static int
on_free(MPI_Comm handle, int key, void *record, void *state)
{
	(void)handle, (void)key, (void)state;
	pthread_mutex_lock(&rp_probe_lock);
	if (comms.freed++)
		((struct rp_map_comm *)rp_probe_at(comms.newest_freed))->next_freed =
		    rp_probe_ref(record);
	else
		comms.oldest_freed = rp_probe_ref(record);
	comms.newest_freed = rp_probe_ref(record);
	pthread_mutex_unlock(&rp_probe_lock);
	return MPI_SUCCESS;
}

/* The caller holds the lock. */
static struct rp_map_comm *
add_record(uint64_t key, rp_ref local, rp_ref remote, const char *name)
{
	struct rp_map *map = rp_probe_at(0);
	bool reuse = comms.freed > FREED_KEPT;
	rp_ref ref = reuse ? comms.oldest_freed : rp_probe_alloc(sizeof(struct rp_map_comm));
	struct rp_map_comm *comm = rp_probe_at(ref);

	if (!ref)
		return NULL;
	if (reuse) {
		comms.oldest_freed = comm->next_freed;
		comms.freed--;
	}
	*comm = (struct rp_map_comm){.key = key,
	                             .older = reuse ? comm->older : map->comms,
	                             .local = local,
	                             .remote = remote};
	snprintf(comm->name, sizeof(comm->name), "%s", name);
	if (!reuse)
		map->comms = ref;
	return comm;
}

void
rp_comms_start(void)
{
	comms.groups = rp_table_create(sizeof(rp_ref));
	comms.births = rp_table_create(sizeof(uint64_t));
	rp_mpi.Comm_create_keyval(copy_nothing, on_free, &comms.attribute, NULL);
	pthread_mutex_lock(&rp_probe_lock);
	comms.world = add_record(0, 0, 0, "MPI_COMM_WORLD");
	pthread_mutex_unlock(&rp_probe_lock);
}

struct rp_map_comm *
rp_comm_find(MPI_Comm handle)
{
	struct rp_map_comm *comm = NULL;
	int found = 0;

	if (handle == rp_mpi.world)
		return comms.world;
	if (!handle || handle == rp_mpi.no_comm)
		return NULL;
	rp_mpi.Comm_get_attr(handle, comms.attribute, &comm, &found);
	if (!found && handle == rp_mpi.self)
		rp_comm_attach(comm = rp_comm_create(NULL, handle, "MPI_COMM_SELF"), handle);
	return comm;
}

/* The same on every rank: it mixes world ranks only. */
static uint64_t
hash_of(rp_ref group)
{
	return group ? ((const struct rp_map_group *)rp_probe_at(group))->hash : 0;
}

static rp_ref
store_group(const int *ranks, int size)
{
	struct rp_str bytes = {(const char *)ranks, (size_t)size * sizeof(*ranks)};
	uint64_t hash = rp_hash(bytes);
	rp_ref *known, ref;

	pthread_mutex_lock(&rp_probe_lock);
	known = rp_table_put(comms.groups, RP_KEY(hash), NULL);
	if (!*known && (*known = rp_probe_alloc(sizeof(struct rp_map_group) + bytes.n))) {
		struct rp_map_group *group = rp_probe_at(*known);

		*group = (struct rp_map_group){hash, size};
		memcpy(group->ranks, ranks, bytes.n);
	}
	ref = *known;
	pthread_mutex_unlock(&rp_probe_lock);
	return ref;
}

/* 0 if a member is outside the job. */
static rp_ref
group_of(MPI_Comm handle, bool remote)
{
	MPI_Group group;
	int size = 0, *ranks;
	bool inside;
	rp_ref ref;

	if ((remote ? rp_mpi.Comm_remote_group : rp_mpi.Comm_group)(handle, &group) != MPI_SUCCESS)
		return 0;
	rp_mpi.Group_size(group, &size);
	ranks = rp_alloc(2 * (size_t)size, sizeof(*ranks));
	for (int i = 0; i < size; i++)
		ranks[size + i] = i;
	inside = rp_mpi.Group_translate_ranks(group, size, ranks + size, rp_mpi.everyone, ranks) ==
	         MPI_SUCCESS;
	for (int i = 0; i < size; i++)
		inside &= ranks[i] >= 0;
	ref = inside ? store_group(ranks, size) : 0;
	rp_mpi.Group_free(&group);
	free(ranks);
	return ref;
}

struct rp_map_comm *
rp_comm_create(const struct rp_map_comm *parent, MPI_Comm model, const char *name)
{
	struct rp_map_comm *comm;
	rp_ref local, remote;
	uint64_t family, *births;
	int inter = 0;

	if (model == rp_mpi.no_comm || rp_mpi.Comm_test_inter(model, &inter) != MPI_SUCCESS)
		return NULL;
	local = group_of(model, false);
	remote = inter ? group_of(model, true) : 0;
	if (!local || (inter && !remote))
		return NULL;
	/* A sum, since the two sides of an intercommunicator see its groups the other way round. */
	family = rp_mix(parent ? parent->key : 1, hash_of(local) + hash_of(remote));
	pthread_mutex_lock(&rp_probe_lock);
	births = rp_table_put(comms.births, RP_KEY(family), NULL);
	comm = add_record(rp_mix(family, ++*births), local, remote, name);
	pthread_mutex_unlock(&rp_probe_lock);
	return comm;
}

void
rp_comm_attach(struct rp_map_comm *comm, MPI_Comm handle)
{
	if (comm)
		rp_mpi.Comm_set_attr(handle, comms.attribute, comm);
}

int32_t
rp_comm_peer(const struct rp_map_comm *comm, int rank)
{
	const struct rp_map_group *group;

	if (!comm || rank < 0)
		return comm && rank == MPI_ANY_SOURCE ? RP_MAP_ANY : RP_MAP_NO_PEER;
	if (!comm->local)
		return rank;
	group = rp_probe_at(comm->remote ? comm->remote : comm->local);
	return rank < group->size ? group->ranks[rank] : RP_MAP_NO_PEER;
}

void
rp_comm_enter(struct rp_map_comm *comm, uint32_t call, struct rp_map_past past)
{
	struct rp_map_kind *kind = comm->kinds;

	while (kind->count && kind->call != call && kind + 1 < comm->kinds + RP_MAP_KINDS)
		kind++;
	comm->past[comm->collectives % RP_MAP_PAST] = past;
	*kind = (struct rp_map_kind){kind->count + 1, past.entered, past.node, call};
	comm->collectives++;
}
