/*
 * A hash table that interns keys of any bytes. Each key has a value of one fixed size that starts
 * zeroed and never moves, and an index that counts from 0 in order of arrival. Not thread-safe.
 */
#ifndef BASE_HASHTABLE_H
#define BASE_HASHTABLE_H

#include <stdint.h>

#include <rankpipe/str.h>

struct rp_table;

/* An object as a key. It must have no padding. */
#define RP_KEY(object) ((struct rp_str){(const char *)&(object), sizeof(object)})

struct rp_table *rp_table_create(size_t value_size);
void rp_table_destroy(struct rp_table *table);
void rp_table_clear(struct rp_table *table);

/* The value of KEY, added if need be. Sets *FRESH, unless that is NULL, to whether it was. */
void *rp_table_put(struct rp_table *table, struct rp_str key, bool *fresh)
    __attribute__((returns_nonnull));

/* The value of KEY, or NULL. */
void *rp_table_get(const struct rp_table *table, struct rp_str key);

/* rp_table_get for up to RP_TABLE_MANY keys. It is quicker, since their cache misses overlap. */
enum { RP_TABLE_MANY = 32 };
void rp_table_get_many(const struct rp_table *table, const struct rp_str *keys, void **values,
                       size_t count);

size_t rp_table_count(const struct rp_table *table);
void *rp_table_at(const struct rp_table *table, size_t index) __attribute__((returns_nonnull));

/* The table's own, NUL-terminated copy of the key of VALUE, and its index. */
struct rp_str rp_table_key(const void *value);
uint32_t rp_table_index(const void *value);

/* All values, ordered by COMPARE or, if that is NULL, by key. The caller frees the array. */
void **rp_table_sorted(const struct rp_table *table, int (*compare)(const void *, const void *));

/* The memory that the table takes. */
size_t rp_table_bytes(const struct rp_table *table);

#endif
