/* Each thread has a hash table of its nodes, for when the probe's guess at the next is wrong. */
#include <errno.h>

#include "base/hash.h"
#include "probe/call_path.h"
#include "probe/nodes.h"

enum { FIRST_SLOTS = 64 };

static uint64_t
hash_of(const struct rp_node_key *key)
{
	return rp_mix(
	    key->site ? key->site
	              : rp_hash((struct rp_str){key->name, strnlen(key->name, RP_LONGEST_NAME)}),
	    (uint64_t)key->callers << 32 | key->parent);
}

static void
insert(rp_ref ref)
{
	const struct rp_map_node *node = rp_node_at(ref);
	uint64_t slot = hash_of(
	    &(struct rp_node_key){node->parent, node->type, node->name, node->site, node->callers});

	while (rp_log.slots[slot & rp_log.mask])
		slot++;
	rp_log.slots[slot & rp_log.mask] = ref;
}

/* With room for as many again. */
bool
rp_nodes_index(const struct rp_map_thread *thread)
{
	size_t size = FIRST_SLOTS, count = 0;
	rp_ref *slots;

	for (rp_ref ref = thread->nodes; ref; ref = rp_node_at(ref)->older)
		count++;
	while (size < 4 * count)
		size *= 2;
	if (!(slots = calloc(size, sizeof(*slots)))) {
		rp_probe_drop(RP_PART_PATHS);
		return false;
	}
	free(rp_log.slots);
	rp_log.slots = slots;
	rp_log.mask = size - 1;
	rp_log.count = count;
	for (rp_ref ref = thread->nodes; ref; ref = rp_node_at(ref)->older)
		insert(ref);
	return true;
}

/* The caller holds the lock. MODULE says where the site lies, if anywhere. */
static rp_ref
add_node(struct rp_map_thread *thread, const struct rp_node_key *key, rp_ref module,
         uint64_t offset)
{
	size_t length = strnlen(key->name, RP_LONGEST_NAME);
	bool is_for_state =
	    key->type == RP_MAP_ROOT ||
	    (key->type == RP_MAP_MPI && key->parent == thread->root && !key->callers);
	rp_ref ref = rp_probe_alloc_for(is_for_state ? RP_PART_COMMS : RP_PART_PATHS,
	                                sizeof(struct rp_map_node) + length + 1);

	if (!ref)
		return 0;
	*rp_node_at(ref) =
	    (struct rp_map_node){.site = key->site,
	                         .offset = offset,
	                         .callers = key->callers,
	                         .parent = key->parent,
	                         .older = thread->nodes,
	                         .module = module,
	                         .depth = key->parent ? rp_node_at(key->parent)->depth + 1 : 0,
	                         .type = key->type};
	memcpy(rp_node_at(ref)->name, key->name, length);
	thread->nodes = ref;
	return ref;
}

rp_ref
rp_node_add_root(struct rp_map_thread *thread)
{
	return add_node(thread, &(struct rp_node_key){.type = RP_MAP_ROOT, .name = ""}, 0, 0);
}

static RP_RARE rp_ref
make_node(const struct rp_node_key *key, const void *site)
{
	int saved = errno;
	rp_ref ref = 0, module;
	uint32_t offset;

	if (2 * rp_log.count <= rp_log.mask || rp_nodes_index(rp_log.thread)) {
		module = rp_module_at((uint64_t)site, &offset);
		rp_probe_lock();
		ref = add_node(rp_log.thread, key, module, offset);
		rp_probe_unlock();
	}
	if (ref) {
		insert(ref);
		rp_log.count++;
	}
	errno = saved;
	return ref;
}

__attribute__((noinline)) rp_ref
rp_node_find(struct rp_node_key key, const void *site)
{
	const struct rp_map *map = rp_probe_at(0);
	rp_ref ref;

	for (uint64_t slot = hash_of(&key); (ref = rp_log.slots[slot & rp_log.mask]); slot++)
		if (rp_node_at(ref)->parent == key.parent && rp_node_has_key(rp_node_at(ref), &key))
			return ref;
	if (key.type != RP_MAP_LABEL && rp_node_at(key.parent)->depth >= RP_MAP_DEEPEST) {
		rp_probe_warning(RP_MAP_TOO_DEEP);
		return 0;
	}
	if (map->dropped[RP_PART_PATHS] && (key.parent != rp_log.thread->root || key.callers))
		return 0;
	return make_node(&key, site);
}
