/* A short queue of parcels from one thread to another. Buffers change hands instead of bytes. */
#ifndef GATHER_QUEUE_H
#define GATHER_QUEUE_H

#include "gather/chunk.h"

struct rp_channel;

/* Holds up to DEPTH parcels. Unless BELL is -1, that eventfd is told of every change. */
struct rp_channel *rp_channel_create(size_t depth, int bell);
void rp_channel_destroy(struct rp_channel *channel);

/* The two ends, which wait. */
struct rp_sink rp_channel_sink(struct rp_channel *channel);
struct rp_stream rp_channel_stream(struct rp_channel *channel);

/* Whether that end would return at once. */
bool rp_channel_has_room(struct rp_channel *channel);
bool rp_channel_has_news(struct rp_channel *channel);

/* Says that no more parcels will come. */
void rp_channel_end(struct rp_channel *channel);

#endif
