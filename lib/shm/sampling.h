/* What the sampler needs to know of the probe's threads and nodes, through a decoder of its own. */
#ifndef SHM_SAMPLING_H
#define SHM_SAMPLING_H

#include "shm/decode.h"

/* The last frame of a path that stands for many rare ones. */
#define RP_OTHER_FUNCTIONS "<other functions>"

/* Either may be NULL. */
struct rp_shm_thread {
	const struct rp_map_thread *mapped;
	const struct rp_map_recent *recent;
};

/* The thread that knows itself as TID, if it has called the probe. */
struct rp_shm_thread rp_shm_decoder_thread(struct rp_shm_decoder *decoder, int32_t tid);

/* Outside all regions, kernels and MPI calls, it is all zero or empty. */
struct rp_shm_node {
	rp_ref ref, parent;
	bool is_mpi;
	struct rp_str path, functions; /* the second are all that led to it */
	struct rp_map_frame *callers;  /* the last of those, or NULL */
};

struct rp_shm_node rp_shm_decoder_node(struct rp_shm_decoder *decoder, rp_ref ref);

/* Goes through the nodes that the decoder has learnt. Returns false past the last. */
bool rp_shm_decoder_node_at(struct rp_shm_decoder *decoder, size_t index, struct rp_shm_node *node);

#endif
