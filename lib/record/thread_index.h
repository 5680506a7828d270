/*
 * The threads of a stream, each with a value of the caller's. Ids that differ only in how they
 * write one thread (see rp_id_identity) share it.
 */
#ifndef RECORD_THREAD_INDEX_H
#define RECORD_THREAD_INDEX_H

#include <rankpipe/record.h>

#include "base/hashtable.h"

struct rp_thread_index;

/* Values start zeroed and never move. rp_table_index numbers them, and rp_table_key is the id. */
struct rp_thread_index *rp_thread_index_create(size_t value_size);
void rp_thread_index_destroy(struct rp_thread_index *index);

/* Workers may call these three at once. They work like rp_table_put, _get and _at. */
void *rp_thread_index_put(struct rp_thread_index *index, const struct rp_id *id, bool *fresh)
    __attribute__((returns_nonnull));
void *rp_thread_index_get(struct rp_thread_index *index, const struct rp_id *id);
void *rp_thread_index_at(struct rp_thread_index *index, size_t number);

/* The number of the thread of REC, which is added if need be, and remembered in the memo. */
static inline uint32_t
rp_thread_index_of(struct rp_thread_index *index, const struct rp_record *rec)
{
	if (!*rec->memo)
		*rec->memo = (size_t)rp_table_index(rp_thread_index_put(index, rec->id, NULL)) + 1;
	return (uint32_t)*rec->memo - 1;
}

/* All values, for when no other worker adds any. */
const struct rp_table *rp_thread_index_table(const struct rp_thread_index *index);

/* The identity of the thread that has this VALUE. */
struct rp_id rp_thread_id(const void *value);

#endif
