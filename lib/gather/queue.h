/* A short queue of chunks from one thread to another. Buffers are handed over, not copied. */
#ifndef GATHER_QUEUE_H
#define GATHER_QUEUE_H

#include "gather/chunk.h"

struct rp_queue;

/* Holds up to DEPTH chunks. Unless WAKE_FD is -1, that eventfd is told of every change. */
struct rp_queue *rp_queue_create(size_t depth, int wake_fd);
void rp_queue_destroy(struct rp_queue *queue);

/* The two ends of the queue. Both may block. */
struct rp_sink rp_queue_sink(struct rp_queue *queue);
struct rp_stream rp_queue_stream(struct rp_queue *queue);

/* Whether that end can be used without blocking. */
bool rp_queue_can_push(struct rp_queue *queue);
bool rp_queue_can_pop(struct rp_queue *queue);

/* Says that no more chunks will come. */
void rp_queue_end(struct rp_queue *queue);

#endif
