/* A short queue of parcels from one thread to another. Buffers change hands instead of bytes. */
#ifndef GATHER_QUEUE_H
#define GATHER_QUEUE_H

#include "gather/chunk.h"

struct rp_queue;

/* Holds up to DEPTH parcels. Unless BELL is -1, that eventfd is told of every change. */
struct rp_queue *rp_queue_create(size_t depth, int bell);
void rp_queue_destroy(struct rp_queue *channel);

/* The two ends, which wait. */
struct rp_sink rp_queue_sink(struct rp_queue *channel);
struct rp_stream rp_queue_stream(struct rp_queue *channel);

/* Whether that end would return at once. */
bool rp_queue_has_room(struct rp_queue *channel);
bool rp_queue_has_news(struct rp_queue *channel);

/* Says that no more parcels will come. */
void rp_queue_end(struct rp_queue *channel);

#endif
