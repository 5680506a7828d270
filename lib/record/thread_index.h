/* Dense numbers for the threads of a stream, which workers may ask for at once. */
#ifndef RECORD_THREAD_INDEX_H
#define RECORD_THREAD_INDEX_H

#include <rankpipe/record.h>

struct rp_thread_index;

struct rp_thread_index *rp_thread_index_create(void);
void rp_thread_index_destroy(struct rp_thread_index *threads);

/* Counts from 0 in no fixed order, and is equal for all spellings of one thread. Takes a lock. */
uint32_t rp_thread_index_number(struct rp_thread_index *threads, const struct rp_id *id);

/* The identity that has NUMBER. It lasts as long as THREADS. */
struct rp_id rp_thread_index_id(struct rp_thread_index *threads, uint32_t number);

#endif
