/* A hash table from byte strings to values that never move. */
#include "base/hashtable.h"
#include "base/alloc.h"
#include "base/hash.h"

enum { FIRST_SLOTS = 16 };

/* Stored right before the value; the key follows the value. */
struct header {
	uint32_t index, key_offset;
	size_t key_size;
};

struct slot {
	uint64_t hash;
	void *value;
};

struct rp_table {
	struct slot *slots;
	size_t mask, value_size;
	RP_ARRAY(void *) values;
	struct rp_arena arena;
};

struct rp_table *
rp_table_create(size_t value_size)
{
	struct rp_table *table = rp_alloc(1, sizeof(*table));

	table->slots = rp_alloc(FIRST_SLOTS, sizeof(*table->slots));
	table->mask = FIRST_SLOTS - 1;
	table->value_size = value_size;
	return table;
}

void
rp_table_destroy(struct rp_table *table)
{
	if (!table)
		return;
	rp_arena_free(&table->arena);
	free(table->values.v);
	free(table->slots);
	free(table);
}

void
rp_table_clear(struct rp_table *table)
{
	/* Keeping more slots than were used would make each later clearing slow. */
	while (table->mask >= FIRST_SLOTS && table->mask > 8 * table->values.n)
		table->mask /= 2;
	memset(table->slots, 0, (table->mask + 1) * sizeof(*table->slots));
	rp_arena_free(&table->arena);
	table->values.n = 0;
}

struct rp_str
rp_table_key(const void *value)
{
	const struct header *header = (const struct header *)value - 1;

	return (struct rp_str){(const char *)value + header->key_offset, header->key_size};
}

uint32_t
rp_table_index(const void *value)
{
	return ((const struct header *)value - 1)->index;
}

static inline struct slot *
find_slot(const struct rp_table *table, struct rp_str key, uint64_t hash)
{
	for (size_t i = hash;; i++) {
		struct slot *slot = &table->slots[i & table->mask];

		if (!slot->value ||
		    (slot->hash == hash && rp_same_bytes(rp_table_key(slot->value), key)))
			return slot;
	}
}

static void
grow(struct rp_table *table)
{
	size_t mask = 2 * table->mask + 1;
	struct slot *slots = rp_alloc(mask + 1, sizeof(*slots));

	for (size_t from = 0; from <= table->mask; from++) {
		size_t to = table->slots[from].hash;

		if (!table->slots[from].value)
			continue;
		while (slots[to & mask].value)
			to++;
		slots[to & mask] = table->slots[from];
	}
	free(table->slots);
	table->slots = slots;
	table->mask = mask;
}

static void *
add(struct rp_table *table, struct slot *slot, struct rp_str key, uint64_t hash)
{
	struct header *header =
	    rp_arena_alloc(&table->arena, sizeof(*header) + table->value_size + key.n + 1);
	char *value = (char *)(header + 1);

	*header = (struct header){(uint32_t)table->values.n, (uint32_t)table->value_size, key.n};
	if (key.n)
		memcpy(value + table->value_size, key.p, key.n);
	*slot = (struct slot){hash, value};
	*RP_PUSH(table->values) = value;
	if (2 * table->values.n > table->mask)
		grow(table);
	return value;
}

void *
rp_table_put(struct rp_table *table, struct rp_str key, bool *fresh)
{
	uint64_t hash = rp_hash(key);
	struct slot *slot = find_slot(table, key, hash);

	if (fresh)
		*fresh = !slot->value;
	return slot->value ? slot->value : add(table, slot, key, hash);
}

void *
rp_table_get(const struct rp_table *table, struct rp_str key)
{
	return find_slot(table, key, rp_hash(key))->value;
}

void
rp_table_get_many(const struct rp_table *table, const struct rp_str *keys, void **values,
                  size_t count)
{
	uint64_t hashes[RP_TABLE_MANY];

	for (size_t i = 0; i < count; i++) {
		hashes[i] = rp_hash(keys[i]);
		__builtin_prefetch(&table->slots[hashes[i] & table->mask]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct slot *slot = &table->slots[hashes[i] & table->mask];
		const char *likely =
		    table->slots[(hashes[i] + (slot->hash != hashes[i])) & table->mask].value;

		if (likely) {
			__builtin_prefetch(likely - sizeof(struct header));
			__builtin_prefetch(likely + 48);
			__builtin_prefetch(likely + table->value_size + keys[i].n);
		}
	}
	for (size_t i = 0; i < count; i++)
		values[i] = find_slot(table, keys[i], hashes[i])->value;
}

size_t
rp_table_count(const struct rp_table *table)
{
	return table->values.n;
}

void *
rp_table_at(const struct rp_table *table, size_t index)
{
	return table->values.v[index];
}

static int
compare_values(const void *a, const void *b, void *context)
{
	int (*const *compare)(const void *, const void *) = context;
	const void *x = *(void *const *)a, *y = *(void *const *)b;

	return *compare ? (*compare)(x, y) : rp_str_compare(rp_table_key(x), rp_table_key(y));
}

void **
rp_table_sorted(const struct rp_table *table, int (*compare)(const void *, const void *))
{
	void **values = rp_alloc(table->values.n, sizeof(*values));

	for (size_t i = 0; i < table->values.n; i++)
		values[i] = table->values.v[i];
	rp_sort(values, table->values.n, sizeof(*values), compare_values, &compare);
	return values;
}

size_t
rp_table_bytes(const struct rp_table *table)
{
	return table->arena.bytes + (table->mask + 1) * sizeof(struct slot) +
	       table->values.capacity * sizeof(void *);
}
