/*
 * What flows up the tree. A chunk is a buffer of segments, and a segment is whole, checked lines
 * of one input. Inputs are numbered across all ranks, in the order in which one process would read
 * them. A segment without lines only tells that its input is next.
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

/* Where chunks go. TAKE may wait, and leaves CHUNK empty. */
struct rp_sink {
	void (*take)(void *context, struct rp_buf *chunk);
	void *context;
};

/* Where they come from. NEXT may wait, replaces the contents of CHUNK, and is false at the end. */
struct rp_stream {
	bool (*next)(void *context, struct rp_buf *chunk);
	void *context;
};

struct rp_segment_head {
	int32_t input;
	uint32_t size;
};

/* Starts a segment, whose lines are what is added to CHUNK until the result is used to end it. */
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
