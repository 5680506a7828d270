/* A hash table keyed by words. Unlike base/hashtable.h it can delete, and survives lack of memory.
 */
#ifndef WRAPPERS_WORD_TABLE_H
#define WRAPPERS_WORD_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A key is never 0. A pointer to a slot is valid until the table is next changed. */
struct rp_word_slot {
	uint64_t key, value;
	uint32_t first, last; /* more room for the user */
};

/* Zeroed, it is empty. */
struct rp_word_table {
	struct rp_word_slot *slots;
	size_t mask, count;
	bool has_unlocked_readers; /* so old slots are never freed */
};

static inline size_t
rp_word_home(const struct rp_word_table *table, uint64_t key)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> 32 & table->mask;
}

/* The slot of KEY, or NULL. */
static inline struct rp_word_slot *
rp_word_get(const struct rp_word_table *table, uint64_t key)
{
	if (!table->slots)
		return NULL;
	for (size_t at = rp_word_home(table, key); table->slots[at].key;
	     at = (at + 1) & table->mask)
		if (table->slots[at].key == key)
			return &table->slots[at];
	return NULL;
}

/* The value of KEY, or 0. While another thread changes the table, it may be 0 or another key's. */
static inline uint64_t
rp_word_peek(const struct rp_word_table *table, uint64_t key)
{
	struct rp_word_table seen = {.mask = __atomic_load_n(&table->mask, __ATOMIC_ACQUIRE)};
	const struct rp_word_slot *slot;

	seen.slots = __atomic_load_n(&table->slots, __ATOMIC_ACQUIRE);
	if (!seen.slots)
		return 0;
	slot = &seen.slots[rp_word_home(&seen, key)];
	for (size_t left = seen.mask; left && slot->key != key && slot->key; left--)
		slot = slot == &seen.slots[seen.mask] ? seen.slots : slot + 1;
	return slot->key == key ? slot->value : 0;
}

/* A zeroed slot for a KEY that is not in the table, or NULL if there is no memory. */
struct rp_word_slot *rp_word_add(struct rp_word_table *table, uint64_t key);

static inline struct rp_word_slot *
rp_word_put(struct rp_word_table *table, uint64_t key)
{
	struct rp_word_slot *slot = rp_word_get(table, key);

	return slot ? slot : rp_word_add(table, key);
}

/* SLOT may be NULL. Another key may move into it. */
void rp_word_delete(struct rp_word_table *table, struct rp_word_slot *slot);

#endif
