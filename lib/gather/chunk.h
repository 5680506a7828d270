/*
 * What flows up the tree. A parcel is a buffer of segments, and a segment is whole, checked lines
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

/* Where parcels go. TAKE may wait, and leaves PARCEL empty. */
struct rp_sink {
	void (*take)(void *context, struct rp_buf *parcel);
	void *context;
};

/* Where they come from. NEXT may wait, replaces the contents of PARCEL, and is false at the end. */
struct rp_stream {
	bool (*next)(void *context, struct rp_buf *parcel);
	void *context;
};

struct rp_segment_head {
	int32_t input;
	uint32_t size;
};

/* Starts a segment, whose lines are what is added to PARCEL until the result is used to end it. */
static inline size_t
rp_segment_begin(struct rp_buf *parcel)
{
	rp_buf_room(parcel, sizeof(struct rp_segment_head));
	return parcel->n += sizeof(struct rp_segment_head);
}

static inline void
rp_segment_end(struct rp_buf *parcel, size_t start, int32_t input)
{
	struct rp_segment_head head = {input, (uint32_t)(parcel->n - start)};

	memcpy(parcel->p + start - sizeof(head), &head, sizeof(head));
}

static inline void
rp_chunk_add(struct rp_buf *parcel, struct rp_segment segment)
{
	size_t start = rp_segment_begin(parcel);

	rp_buf_add(parcel, segment.lines);
	rp_segment_end(parcel, start, segment.input);
}

/* Takes the first segment off *PARCEL. Returns false when none is left. */
static inline bool
rp_chunk_next(struct rp_str *parcel, struct rp_segment *segment)
{
	struct rp_segment_head head;

	if (!parcel->n)
		return false;
	memcpy(&head, parcel->p, sizeof(head));
	*segment = (struct rp_segment){head.input, {parcel->p + sizeof(head), head.size}};
	*parcel = rp_str_from(*parcel, sizeof(head) + head.size);
	return true;
}

#endif
