/* Adds the counts for a new peer, in bounded room. */
#include "wrappers/peers.h"

RP_RARE struct rp_map_peer *
rp_peer_add(struct rp_map_thread *thread, int32_t rank)
{
	rp_ref *chain = &thread->peer_chains[(uint32_t)rank % RP_MAP_PEER_CHAINS];
	rp_ref ref = thread->peer_count < RP_MAP_PEERS
	                 ? rp_probe_take(RP_PART_PEERS, sizeof(struct rp_map_peer))
	                 : 0;
	struct rp_map_peer *peer = rp_probe_at(ref);

	if (!ref) {
		thread->peer_count = RP_MAP_PEERS;
		rp_probe_drop(RP_PART_PEERS);
		return &thread->other_peers;
	}
	*peer = (struct rp_map_peer){.rank = rank, .older = thread->peers, .next = *chain};
	thread->peer_count++;
	thread->peers = *chain = ref;
	return peer;
}
