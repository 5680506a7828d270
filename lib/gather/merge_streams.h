/* Merges streams of chunks into one, in an order that does not depend on the tree. */
#ifndef GATHER_MERGE_STREAMS_H
#define GATHER_MERGE_STREAMS_H

#include "gather/chunk.h"

/* One input after another, or else an enum rp_sort_by, whose ties go to the earlier input. */
enum { RP_BY_INPUT = -1 };

struct rp_stream_merge;

/* Waits for the first chunk of each of the COUNT streams, which must be in ORDER themselves. */
struct rp_stream_merge *rp_stream_merge_create(const struct rp_stream *streams, size_t count,
                                               int order);
void rp_stream_merge_destroy(struct rp_stream_merge *merge);

/* The input whose lines come next, or -1 if all streams have ended. */
int32_t rp_stream_merge_next_input(const struct rp_stream_merge *merge);

/* Hands everything to SINK. */
void rp_stream_merge_run(struct rp_stream_merge *merge, struct rp_sink sink);

#endif
