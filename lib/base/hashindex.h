/*
 * A hash index into the caller's array, whose elements start with a key of fixed size. For many
 * small keys, it takes a fraction of the memory of an rp_table. Not thread-safe.
 */
#ifndef BASE_HASHINDEX_H
#define BASE_HASHINDEX_H

#include "base/hash.h"

struct rp_index_slot {
	uint32_t hash;
	uint32_t number; /* 1 + the position of the element, or 0 if the slot is free */
};

struct rp_index {
	struct rp_index_slot *slots;
	size_t mask, count;
};

struct rp_index rp_index_create(void);
void rp_index_free(struct rp_index *index);

/* Where the search for a key with this HASH starts. */
static inline struct rp_index_slot *
rp_index_home(const struct rp_index *index, uint32_t hash)
{
	return &index->slots[hash & index->mask];
}

/* The slot of KEY among the ELEMENTS of SIZE bytes, or else the free one where it belongs. */
static inline struct rp_index_slot *
rp_index_seek(const struct rp_index *index, const void *elements, size_t size, struct rp_str key,
              uint32_t hash)
{
	for (uint32_t at = hash;; at++) {
		struct rp_index_slot *slot = rp_index_home(index, at);

		if (!slot->number ||
		    (slot->hash == hash &&
		     memcmp((const char *)elements + (slot->number - 1) * size, key.p, key.n) == 0))
			return slot;
	}
}

/* Points SLOT, from rp_index_seek, at the element at POSITION. This may move all slots. */
void rp_index_fill(struct rp_index *index, struct rp_index_slot *slot, uint32_t hash,
                   size_t position);

#endif
