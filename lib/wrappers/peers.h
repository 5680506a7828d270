/* Counts a thread's messages for each peer and by size. Each thread has counts of its own. */
#ifndef WRAPPERS_PEERS_H
#define WRAPPERS_PEERS_H

#include "probe/probe.h"

struct rp_map_peer *rp_peer_add(struct rp_map_thread *thread, int32_t rank);

/* The counts for the world rank RANK, or those for all that have none of their own. */
static inline struct rp_map_peer *
rp_peer(struct rp_map_thread *thread, int32_t rank)
{
	struct rp_map_peer *peer;

	for (rp_ref ref = thread->peer_chains[(uint32_t)rank % RP_MAP_PEER_CHAINS]; ref;
	     ref = peer->next)
		if ((peer = rp_probe_at(ref))->rank == rank)
			return peer;
	return rp_peer_add(thread, rank);
}

/* SIGN is 1, or -1 to take a message back. */
static inline void
rp_count_token(uint64_t *words, const struct rp_map_comm *comm, int32_t tag, int sign)
{
	uint64_t token = rp_message_token(comm->key, tag);

	words[rp_token_word(token)] += token * (uint64_t)sign;
}

static inline void
rp_count_send(struct rp_map_thread *thread, const struct rp_map_comm *comm,
              struct rp_map_message message, int sign)
{
	struct rp_map_peer *peer = rp_peer(thread, message.peer);
	int class = message.bytes <= 1 ? (int)message.bytes
	                               : 65 - __builtin_clzll((uint64_t)message.bytes - 1);

	rp_count_token(peer->sent, comm, message.tag, sign);
	peer->messages += sign;
	peer->bytes += message.bytes * sign;
	thread->sizes[class % RP_MAP_SIZE_CLASSES].messages += sign;
	thread->sizes[class % RP_MAP_SIZE_CLASSES].bytes += message.bytes * sign;
}

static inline void
rp_count_receive(struct rp_map_thread *thread, const struct rp_map_comm *comm,
                 struct rp_map_message message)
{
	rp_count_token(rp_peer(thread, message.peer)->received, comm, message.tag, 1);
}

#endif
