/*
 * The data that is sent up the tree. A chunk is a buffer of segments, and a segment holds complete,
 * checked lines of one input. Inputs are numbered across all ranks, in the order in which one
 * process would read them. An empty segment only announces that its input is next.
 */
#ifndef GATHER_CHUNK_H
#define GATHER_CHUNK_H

#include <stdint.h>

#include <rankpipe/buf.h>

enum { RP_FULL_CHUNK = 1 << 20 };

struct rp_segment {
	int32_t input;
	struct rp_str lines;
};

/* A consumer of chunks. TAKE may block, and leaves CHUNK empty. */
struct rp_sink {
	void (*take)(void *context, struct rp_buf *chunk);
	void *context;
};

/* A producer of chunks. NEXT may block, refills CHUNK, and returns false at the end. */
struct rp_stream {
	bool (*next)(void *context, struct rp_buf *chunk);
	void *context;
};

struct rp_segment_head {
	int32_t input;
	uint32_t size;
};

/* Starts a segment. Add its lines to CHUNK, then pass the result to rp_segment_end. */
static inline size_t
rp_segment_begin(struct rp_buf *chunk)
{
	rp_buf_room(chunk, sizeof(struct rp_segment_head));
	return chunk->n += sizeof(struct rp_segment_head);
}

static inline void
rp_segment_end(struct rp_buf *chunk, size_t start, int32_t input)
{
	struct rp_segment_head head = {input, (uint32_t)(chunk->n - start)};

	memcpy(chunk->p + start - sizeof(head), &head, sizeof(head));
}

static inline void
rp_chunk_add(struct rp_buf *chunk, struct rp_segment segment)
{
	size_t start = rp_segment_begin(chunk);

	rp_buf_add(chunk, segment.lines);
	rp_segment_end(chunk, start, segment.input);
}

/* Takes the first segment off *CHUNK. Returns false when none is left. */
static inline bool
rp_chunk_next(struct rp_str *chunk, struct rp_segment *segment)
{
	struct rp_segment_head head;

	if (!chunk->n)
		return false;
	memcpy(&head, chunk->p, sizeof(head));
	*segment = (struct rp_segment){head.input, {chunk->p + sizeof(head), head.size}};
	*chunk = rp_str_from(*chunk, sizeof(head) + head.size);
	return true;
}

#endif
