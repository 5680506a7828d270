/* What the files share that write MPI's state. */
#ifndef SHM_DECODE_STATE_H
#define SHM_DECODE_STATE_H

#include "base/hashtable.h"
#include "shm/decode_private.h"

struct state_writer {
	struct rp_shm_decoder *decoder;
	const struct rp_map *map;
	bool old; /* a mapping of release 0.1 */
	struct rp_snapshot snapshot;
	struct rp_buf *attrs; /* of the next record */
	struct rp_buf id, scratch;
};

/* The INDEXth thread, or NULL. */
static inline const struct rp_map_thread *
rp_shm_thread_at(const struct rp_shm_decoder *decoder, size_t index)
{
	return index < rp_table_count(decoder->threads)
	           ? ((const struct thread *)rp_table_at(decoder->threads, index))->mapped
	           : NULL;
}

static inline const struct node *
rp_shm_node_at(const struct rp_shm_decoder *decoder, rp_ref ref)
{
	return rp_table_get(decoder->nodes, RP_KEY(ref));
}

/* "Barrier" for the node of an MPI_Barrier. NODE may be NULL. */
struct rp_str rp_shm_call_name(const struct rp_shm_decoder *decoder, const struct node *node);

/* Writes a record with the collected attrs and the snapshot's number. THREAD may be -1. */
void rp_state_write(struct state_writer *self, struct rp_fields fields, int32_t thread);

/* Adds the attrs comm and site. NODE may be NULL. */
void rp_state_add_origin(struct state_writer *self, uint64_t comm, const struct node *node);

/* Adds the attr KEY for the ranks of GROUP. */
void rp_state_add_group(struct state_writer *self, const char *key, rp_ref group);

/* Writes the comm, coll and past records, and the epochs that were left open. */
void rp_state_write_comms(struct state_writer *self);

/* Writes the counts records, and the type signatures of --strict. */
void rp_state_write_counts(struct state_writer *self);

#endif
