/* Makes, finds and reuses the records of communicators, windows and files. */
#include "wrappers/comms.h"
#include "base/alloc.h"
#include "base/hash.h"
#include "wrappers/word_table.h"

enum { FREED_KEPT = 256 };

struct rp_map_comm *rp_world;

static struct {
	struct rp_word_table by_handle;
	struct rp_word_table
	    made; /* how many have been made without a parent, by members and tag */
	rp_ref oldest_freed, newest_freed;
	size_t freed;
	atomic_flag has_self;
} comms;

/* What the thread looked up last. It holds until any handle is bound anew. */
static RP_THREAD_LOCAL struct {
	rp_word handle;
	struct rp_map_comm *comm;
	uint64_t bindings;
} last;
static _Atomic uint64_t bindings;

static struct rp_map_comm *
comm_at(rp_ref ref)
{
	return rp_probe_at(ref);
}

RP_RARE void
rp_comm_retire(struct rp_map_comm *comm)
{
	comm->freed = true;
	if (comm->open_epoch) /* That is to be reported. */
		return;
	*(comms.freed++ ? &comm_at(comms.newest_freed)->next_freed : &comms.oldest_freed) =
	    rp_probe_ref(comm);
	comms.newest_freed = rp_probe_ref(comm);
}

/* The record that was freed longest ago, if enough others are kept and no request needs it. */
static struct rp_map_comm *
take_freed(void)
{
	const struct rp_map *map = rp_probe_at(0);
	struct rp_map_comm *comm = comm_at(comms.oldest_freed);

	if (comms.freed <= RP_MIN(FREED_KEPT, map->limit / 8 / sizeof(*comm)))
		return NULL;
	comms.oldest_freed = comm->next_freed;
	comms.freed--;
	if (comm->requests) {
		rp_comm_retire(comm);
		return NULL;
	}
	rp_group_release(comm->local);
	rp_group_release(comm->remote);
	return comm;
}

static struct rp_map_comm *
add_record(uint64_t key, struct rp_members_of members, const char *name)
{
	struct rp_map *map = rp_probe_at(0);
	struct rp_map_comm *reused = take_freed(), *comm;
	rp_ref ref = reused ? rp_probe_ref(reused) : rp_probe_take(RP_PART_COMMS, sizeof(*comm));
	rp_ref addressed = members.remote ? members.remote : members.local;

	if (!ref)
		return NULL;
	comm = comm_at(ref);
	*comm =
	    (struct rp_map_comm){.key = key,
	                         .older = reused ? reused->older : map->comms,
	                         .local = members.local,
	                         .remote = members.remote,
	                         .peers = addressed ? rp_group_at(addressed)->size : map->mpi_size};
	rp_comm_name(comm, name);
	if (!reused)
		map->comms = ref;
	return comm;
}

static void
release(struct rp_members_of members)
{
	rp_mpi_lock();
	rp_group_release(members.local);
	rp_group_release(members.remote);
	rp_mpi_unlock();
}

RP_RARE struct rp_map_comm *
rp_comm_create(uint64_t key, struct rp_members_of members, const char *name)
{
	struct rp_map_comm *comm;

	rp_mpi_lock();
	comm = add_record(key, members, name);
	rp_mpi_unlock();
	if (!comm)
		release(members);
	return comm;
}

/* Of a long file name, the end says most. */
void
rp_comm_name(struct rp_map_comm *comm, const char *name)
{
	size_t length = strlen(name), room = sizeof(comm->name) - 1;

	strncpy(comm->name,
	        comm->object == RP_OBJECT_FILE && length > room ? name + length - room : name,
	        room);
}

void
rp_comms_start(void)
{
	if (!rp_world)
		rp_world = rp_comm_create(0, (struct rp_members_of){0}, "MPI_COMM_WORLD");
}

RP_RARE void
rp_comm_bind(rp_word handle, struct rp_map_comm *comm)
{
	struct rp_word_slot *slot;

	rp_mpi_lock();
	bindings++;
	if (!comm)
		rp_word_delete(&comms.by_handle, rp_word_get(&comms.by_handle, handle));
	else if ((slot = rp_word_put(&comms.by_handle, handle)))
		slot->value = rp_probe_ref(comm);
	else
		rp_probe_drop(RP_PART_COMMS);
	rp_mpi_unlock();
}

static rp_ref
store_group(int (*get)(rp_word, rp_word *), rp_word handle)
{
	rp_word group = 0;
	rp_ref ref;

	if (get(handle, &group))
		return 0;
	ref = rp_group_store(rp_handle_at(&group, 0));
	rp_mpi.Group_free(&group);
	return ref;
}

RP_RARE bool
rp_comm_members(rp_word handle, struct rp_members_of *members)
{
	int inter = 0;

	if (!rp_handle_is_valid(handle, rp_mpi.abi.no_comm) ||
	    rp_mpi.Comm_test_inter(handle, &inter))
		return false;
	members->local = store_group(rp_mpi.Comm_group, handle);
	members->remote = inter ? store_group(rp_mpi.Comm_remote_group, handle) : 0;
	if (members->local && (members->remote || !inter))
		return true;
	release(*members);
	return false;
}

RP_RARE struct rp_members_of
rp_comm_same_members(const struct rp_map_comm *comm)
{
	rp_mpi_lock();
	rp_group_retain(comm->local);
	rp_group_retain(comm->remote);
	rp_mpi_unlock();
	return (struct rp_members_of){comm->local, comm->remote};
}

/* A sum, since the two sides of an intercommunicator see its groups the other way round. */
static uint64_t
hash_of(struct rp_members_of members)
{
	return rp_group_hash(members.local) + rp_group_hash(members.remote);
}

uint64_t
rp_comm_child_key(const struct rp_map_comm *parent, uint64_t number, struct rp_members_of members)
{
	return rp_mix(rp_mix(parent->key, number), hash_of(members));
}

RP_RARE uint64_t
rp_comm_next_key(struct rp_members_of members, uint64_t tag)
{
	uint64_t family = rp_mix(hash_of(members), tag) | 1, number = 0;
	struct rp_word_slot *slot;

	rp_mpi_lock();
	if ((slot = rp_word_put(&comms.made, family)))
		number = ++slot->value;
	else
		rp_probe_drop(RP_PART_COMMS);
	rp_mpi_unlock();
	return rp_mix(family, number);
}

/* MPI is not asked for its group, since that can fail for lack of memory. */
static RP_RARE struct rp_map_comm *
add_self(void)
{
	const struct rp_map *map = rp_probe_at(0);
	struct rp_members_of members = {0};
	struct rp_map_comm *comm;

	if (!rp_mpi.has_world || atomic_flag_test_and_set(&comms.has_self) ||
	    !(members.local = rp_group_store_ranks(&map->mpi_rank, 1)))
		return NULL;
	comm = rp_comm_create(hash_of(members), members, "MPI_COMM_SELF");
	rp_comm_bind(rp_mpi.abi.self, comm);
	return comm;
}

static __attribute__((noinline)) struct rp_map_comm *
search(rp_word handle)
{
	const struct rp_word_slot *slot;

	rp_mpi_lock();
	slot = rp_word_get(&comms.by_handle, handle);
	last.handle = handle;
	last.comm = slot ? comm_at(slot->value) : NULL;
	last.bindings = bindings;
	rp_mpi_unlock();
	return !last.comm && handle == rp_mpi.abi.self ? add_self() : last.comm;
}

struct rp_map_comm *
rp_comm_look_up(rp_word handle)
{
	return RP_USUALLY(last.handle == handle && last.bindings == bindings) ? last.comm
	                                                                      : search(handle);
}

/* A file's handle is a pointer in every family. */
rp_word
rp_call_object(const struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	int at = row->comm ? row->comm : row->window ? row->window : row->file;
	rp_word argument = call->args[at];

	if (!at || !argument)
		return 0;
	if (row->file)
		return row->frees ? *(const rp_word *)argument : argument;
	return row->frees ? rp_handle_at((const void *)argument, 0) : rp_handle(argument);
}
