#include <pthread.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "record/thread_index.h"

struct rp_thread_index {
	pthread_mutex_t lock;
	struct rp_table *identities;
	struct rp_buf key;
};

struct rp_thread_index *
rp_thread_index_create(void)
{
	struct rp_thread_index *threads = rp_alloc(1, sizeof(*threads));

	threads->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	threads->identities = rp_table_create(1);
	return threads;
}

void
rp_thread_index_destroy(struct rp_thread_index *threads)
{
	rp_table_destroy(threads->identities);
	rp_buf_free(&threads->key);
	free(threads);
}

uint32_t
rp_thread_index_number(struct rp_thread_index *threads, const struct rp_id *id)
{
	struct rp_id identity = rp_id_identity(id);
	uint32_t number;

	pthread_mutex_lock(&threads->lock);
	threads->key.n = 0;
	rp_id_format(&threads->key, &identity);
	number = rp_table_index(rp_table_put(threads->identities, rp_buf_str(&threads->key), NULL));
	pthread_mutex_unlock(&threads->lock);
	return number;
}

struct rp_id
rp_thread_index_id(struct rp_thread_index *threads, uint32_t number)
{
	struct rp_id id;

	pthread_mutex_lock(&threads->lock);
	rp_id_parse(&id, rp_table_key(rp_table_at(threads->identities, number)));
	pthread_mutex_unlock(&threads->lock);
	return id;
}
