/* Finds and adds the nodes of the calling thread's tree of frames. */
#ifndef PROBE_NODES_H
#define PROBE_NODES_H

#include "probe/thread_log.h"

enum { RP_LONGEST_NAME = 4000 };

/* What tells a node from its siblings. */
struct rp_node_key {
	rp_ref parent;
	enum rp_map_type type;
	const char *name;
	uint64_t site; /* of an MPI call: its return address, with its row in the top bits */
	rp_ref callers;
};

/* For a node that is known to have the key's parent. */
static inline bool
rp_node_has_key(const struct rp_map_node *node, const struct rp_node_key *key)
{
	if (node->callers != key->callers)
		return false;
	if (key->type == RP_MAP_MPI)
		return node->site == key->site;
	return node->type == key->type && strncmp(node->name, key->name, RP_LONGEST_NAME) == 0;
}

/* The node, which is added if need be; or 0. SITE is an MPI call's return address, or NULL. */
rp_ref rp_node_find(struct rp_node_key key, const void *site);

/* Adds the root of a new THREAD, or returns 0. The caller holds the lock. */
rp_ref rp_node_add_root(struct rp_map_thread *thread);

/* Makes the calling thread's hash table anew from the nodes of THREAD. False without memory. */
bool rp_nodes_index(const struct rp_map_thread *thread);

#endif
