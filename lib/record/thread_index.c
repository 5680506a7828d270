/* A hash table from a thread's identity, as text, to a value. */
#include <pthread.h>

#include "base/alloc.h"
#include "record/thread_index.h"

struct rp_thread_index {
	pthread_mutex_t lock;
	struct rp_table *table;
	struct rp_buf key;
};

struct rp_thread_index *
rp_thread_index_create(size_t value_size)
{
	struct rp_thread_index *index = rp_alloc(1, sizeof(*index));

	index->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	index->table = rp_table_create(value_size);
	return index;
}

void
rp_thread_index_destroy(struct rp_thread_index *index)
{
	rp_table_destroy(index->table);
	rp_buf_free(&index->key);
	free(index);
}

static void *
look_up(struct rp_thread_index *index, const struct rp_id *id, bool adds, bool *fresh)
{
	struct rp_id identity = rp_id_identity(id);
	void *value;

	pthread_mutex_lock(&index->lock);
	index->key.n = 0;
	rp_id_format(&index->key, &identity);
	value = adds ? rp_table_put(index->table, rp_buf_str(&index->key), fresh)
	             : rp_table_get(index->table, rp_buf_str(&index->key));
	pthread_mutex_unlock(&index->lock);
	return value;
}

void *
rp_thread_index_put(struct rp_thread_index *index, const struct rp_id *id, bool *fresh)
{
	return look_up(index, id, true, fresh);
}

void *
rp_thread_index_get(struct rp_thread_index *index, const struct rp_id *id)
{
	return look_up(index, id, false, NULL);
}

void *
rp_thread_index_at(struct rp_thread_index *index, size_t number)
{
	void *value;

	pthread_mutex_lock(&index->lock);
	value = rp_table_at(index->table, number);
	pthread_mutex_unlock(&index->lock);
	return value;
}

const struct rp_table *
rp_thread_index_table(const struct rp_thread_index *index)
{
	return index->table;
}

struct rp_id
rp_thread_id(const void *value)
{
	struct rp_id id;

	rp_id_parse(&id, rp_table_key(value));
	return id;
}
