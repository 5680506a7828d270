/* Open addressing with linear probing. The table is at most half full. */
#include <errno.h>
#include <stdlib.h>

#include "probe/probe.h"
#include "wrappers/word_table.h"

enum { FIRST_SLOTS = 256 };

static struct rp_word_slot *
free_slot(const struct rp_word_table *table, uint64_t key)
{
	size_t at = rp_word_home(table, key);

	while (table->slots[at].key)
		at = (at + 1) & table->mask;
	return &table->slots[at];
}

static bool
grow(struct rp_word_table *table)
{
	int saved = errno;
	size_t old_size = table->slots ? table->mask + 1 : 0;
	size_t size = old_size ? 2 * old_size : FIRST_SLOTS;
	struct rp_word_table larger = {.slots = calloc(size, sizeof(*larger.slots)),
	                               .mask = size - 1};

	errno = saved;
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < old_size; i++)
		if (table->slots[i].key)
			*free_slot(&larger, table->slots[i].key) = table->slots[i];
	if (!table->has_unlocked_readers)
		free(table->slots);
	__atomic_store_n(&table->slots, larger.slots, __ATOMIC_RELEASE);
	__atomic_store_n(&table->mask, larger.mask, __ATOMIC_RELEASE);
	return true;
}

RP_RARE struct rp_word_slot *
rp_word_add(struct rp_word_table *table, uint64_t key)
{
	struct rp_word_slot *slot;

	if (!key || ((!table->slots || 2 * table->count >= table->mask) && !grow(table)))
		return NULL;
	slot = free_slot(table, key);
	slot->key = key;
	table->count++;
	return slot;
}

/* Moves up the keys that could not be found past the hole. */
RP_RARE void
rp_word_delete(struct rp_word_table *table, struct rp_word_slot *slot)
{
	size_t mask = table->mask, hole;

	if (!slot)
		return;
	hole = (size_t)(slot - table->slots);
	for (size_t at = (hole + 1) & mask; table->slots[at].key; at = (at + 1) & mask)
		if (((at - rp_word_home(table, table->slots[at].key)) & mask) >=
		    ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	table->slots[hole] = (struct rp_word_slot){0};
	table->count--;
}
