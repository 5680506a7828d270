/* Dense numbers for the threads of a stream, which workers may ask for at once. */
#ifndef RECORD_THREAD_INDEX_H
#define RECORD_THREAD_INDEX_H

#include <rankpipe/record.h>

struct rp_threads;

struct rp_threads *rp_threads_create(void);
void rp_threads_destroy(struct rp_threads *threads);

/* Counts from 0 in no fixed order, and is equal for all spellings of one thread. Takes a lock. */
uint32_t rp_threads_number(struct rp_threads *threads, const struct rp_id *id);

/* The identity that has NUMBER. It lasts as long as THREADS. */
struct rp_id rp_threads_id(struct rp_threads *threads, uint32_t number);

#endif
