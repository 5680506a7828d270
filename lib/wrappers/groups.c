/* Stores groups by the hash of their members, and reuses the room of those that are released. */
#include <stdlib.h>

#include "base/hash.h"
#include "wrappers/groups.h"
#include "wrappers/word_table.h"

static struct rp_word_table groups; /* a slot has the reference, and in FIRST its users */
static rp_ref unused[64];           /* by the logarithm of their room; linked through HASH */

static int
size_class(int members)
{
	return 64 - __builtin_clzll(sizeof(struct rp_map_group) + members * sizeof(int32_t) - 1);
}

static rp_ref
add_group(uint64_t hash, const int *ranks, int size)
{
	rp_ref *list = &unused[size_class(size)];
	rp_ref ref = *list ? *list : rp_probe_take(RP_PART_COMMS, (size_t)1 << size_class(size));
	struct rp_map_group *group = rp_probe_at(ref);

	if (!ref)
		return 0;
	*list = (rp_ref)group->hash;
	*group = (struct rp_map_group){hash, size};
	memcpy(group->ranks, ranks, size * sizeof(*ranks));
	return ref;
}

rp_ref
rp_group_store_ranks(const int *ranks, int size)
{
	uint64_t hash = rp_hash((struct rp_str){(const char *)ranks, size * sizeof(*ranks)}) | 1;
	struct rp_word_slot *slot;
	rp_ref ref = 0;

	rp_mpi_lock();
	if (!(slot = rp_word_put(&groups, hash)))
		rp_probe_drop(RP_PART_COMMS);
	else if ((ref = slot->value = slot->value ? slot->value : add_group(hash, ranks, size)))
		slot->first++;
	else
		rp_word_delete(&groups, slot);
	rp_mpi_unlock();
	return ref;
}

rp_ref
rp_group_store(rp_word handle)
{
	int size = 0, *ranks;
	bool inside;
	rp_ref ref;

	if (!rp_handle_is_valid(handle, rp_mpi.abi.no_group) || rp_mpi.Group_size(handle, &size) ||
	    size <= 0)
		return 0;
	if (!(ranks = calloc(2 * (size_t)size, sizeof(*ranks)))) {
		rp_probe_drop(RP_PART_COMMS);
		return 0;
	}
	for (int i = 0; i < size; i++)
		ranks[size + i] = i;
	inside =
	    rp_mpi.Group_translate_ranks(handle, size, ranks + size, rp_mpi.everyone, ranks) == 0;
	for (int i = 0; i < size; i++)
		inside &= ranks[i] >= 0;
	ref = inside ? rp_group_store_ranks(ranks, size) : 0;
	free(ranks);
	return ref;
}

void
rp_group_retain(rp_ref group)
{
	struct rp_word_slot *slot = rp_word_get(&groups, rp_group_hash(group));

	if (slot)
		slot->first++;
}

void
rp_group_release(rp_ref group)
{
	struct rp_word_slot *slot = rp_word_get(&groups, rp_group_hash(group));
	struct rp_map_group *record = rp_probe_at(group);

	if (!slot || --slot->first)
		return;
	rp_word_delete(&groups, slot);
	record->hash = unused[size_class(record->size)];
	unused[size_class(record->size)] = group;
}
