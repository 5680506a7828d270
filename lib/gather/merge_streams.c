/* Merges streams of chunks through a heap, copying lines only where streams interleave. */
#include "gather/merge_streams.h"
#include "base/heap.h"
#include "base/number.h"
#include "sort/key.h"

/* A line's sort key. The id is parsed again only when it changes. */
struct place {
	struct rp_id id;
	struct rp_buf id_text;
	struct rp_when when;
	int32_t input;
};

struct cursor {
	struct rp_stream stream;
	struct rp_buf chunk;
	struct rp_str later;       /* segments */
	struct rp_segment segment; /* what is left of the current one */
	struct place place;        /* of its first line */
};

struct rp_stream_merge {
	struct cursor *cursors;
	size_t count;
	rp_heap heap; /* of the cursors whose streams have not ended */
	int order;
	struct place last; /* of a segment's last line */
	struct rp_buf chunk;
	struct rp_sink sink;
};

/* Fills PLACE from the first of LINES, which have already been checked. */
static void
locate(struct place *place, struct rp_str lines)
{
	struct rp_record rec = {.kind = rp_str_is(rp_str_cut(&lines, '\t'), "span") ? RP_SPAN
	                                                                            : RP_UNKNOWN};
	struct rp_str id = rp_str_cut(&lines, '\t');

	if (!rp_str_equal(id, rp_buf_str(&place->id_text))) {
		place->id_text.n = 0;
		rp_buf_add(&place->id_text, id);
		rp_id_parse(&place->id, rp_buf_str(&place->id_text));
	}
	rec.timed = rp_parse_int64(rp_str_cut(&lines, '\t'), &rec.time);
	rp_parse_int64(rp_str_cut(&lines, '\t'), &rec.value);
	place->when = rp_when_of(&rec);
}

static bool
precedes(const struct rp_stream_merge *merge, const struct place *a, const struct place *b)
{
	int order = 0;

	if (merge->order != RP_BY_INPUT)
		order = rp_key_compare(&(struct rp_key){&a->id, rp_buf_str(&a->id_text), a->when},
		                       &(struct rp_key){&b->id, rp_buf_str(&b->id_text), b->when},
		                       merge->order);
	return order ? order < 0 : a->input < b->input;
}

static void
flush(struct rp_stream_merge *merge)
{
	if (merge->chunk.n)
		merge->sink.take(merge->sink.context, &merge->chunk);
}

/* Flushes the output before asking a stream for more, since that may take long. */
static bool
next_segment(struct rp_stream_merge *merge, struct cursor *cursor)
{
	while (!rp_chunk_next(&cursor->later, &cursor->segment)) {
		flush(merge);
		if (!cursor->stream.next(cursor->stream.context, &cursor->chunk))
			return false;
		cursor->later = rp_buf_str(&cursor->chunk);
	}
	cursor->place.input = cursor->segment.input;
	if (merge->order != RP_BY_INPUT)
		locate(&cursor->place, cursor->segment.lines);
	return true;
}

static inline bool
cursor_precedes(const void *a, const void *b, const void *merge)
{
	return precedes(merge, &((const struct cursor *)a)->place,
	                &((const struct cursor *)b)->place);
}

static inline struct rp_heap_entry
entry_of(const struct rp_stream_merge *merge, struct cursor *cursor)
{
	return (struct rp_heap_entry){merge->order == RP_BY_TIME ? cursor->place.when.time : 0,
	                              cursor};
}

/* Of the heap's entry AT, or NULL. */
static inline const struct place *
place_at(const struct rp_stream_merge *merge, size_t at)
{
	return at < merge->heap.n ? &((const struct cursor *)merge->heap.v[at].item)->place : NULL;
}

struct rp_stream_merge *
rp_stream_merge_create(const struct rp_stream *streams, size_t count, int order)
{
	struct rp_stream_merge *merge = rp_alloc(1, sizeof(*merge));

	merge->cursors = rp_alloc(count, sizeof(*merge->cursors));
	merge->count = count;
	merge->order = order;
	for (size_t i = 0; i < count; i++) {
		merge->cursors[i].stream = streams[i];
		if (next_segment(merge, &merge->cursors[i]))
			rp_heap_push(&merge->heap, entry_of(merge, &merge->cursors[i]),
			             cursor_precedes, merge);
	}
	return merge;
}

void
rp_stream_merge_destroy(struct rp_stream_merge *merge)
{
	for (size_t i = 0; i < merge->count; i++) {
		rp_buf_free(&merge->cursors[i].chunk);
		rp_buf_free(&merge->cursors[i].place.id_text);
	}
	rp_buf_free(&merge->last.id_text);
	rp_buf_free(&merge->chunk);
	free(merge->cursors);
	free(merge->heap.v);
	free(merge);
}

int32_t
rp_stream_merge_next_input(const struct rp_stream_merge *merge)
{
	return merge->heap.n ? place_at(merge, 0)->input : -1;
}

static bool
all_precede(struct rp_stream_merge *merge, struct rp_segment segment, const struct place *next)
{
	const char *newline = memrchr(segment.lines.p, '\n', segment.lines.n - 1);

	if (!newline)
		return true;
	locate(&merge->last, rp_str_between(newline + 1, segment.lines.p + segment.lines.n));
	merge->last.input = segment.input;
	return precedes(merge, &merge->last, next);
}

/* Takes the lines of the cursor's segment that come before RIVAL; at least one. */
static struct rp_segment
take_lines(struct rp_stream_merge *merge, struct cursor *cursor, const struct place *next)
{
	struct rp_segment taken = cursor->segment;
	struct rp_str *left = &cursor->segment.lines;

	/* In time order the streams alternate constantly, so looking ahead would not pay. */
	if (!next || merge->order == RP_BY_INPUT ||
	    (merge->order == RP_BY_ID && all_precede(merge, taken, next))) {
		left->n = 0;
		return taken;
	}
	for (rp_str_cut(left, '\n'); left->n; rp_str_cut(left, '\n')) {
		locate(&cursor->place, *left);
		if (!precedes(merge, &cursor->place, next))
			break;
	}
	taken.lines.n -= left->n;
	return taken;
}

void
rp_stream_merge_run(struct rp_stream_merge *merge, struct rp_sink sink)
{
	merge->sink = sink;
	while (merge->heap.n) {
		struct cursor *first = merge->heap.v->item;
		struct rp_segment taken = take_lines(merge, first, place_at(merge, 1));

		if (taken.lines.n + sizeof(struct rp_segment_head) == first->chunk.n) {
			flush(merge);
			sink.take(sink.context, &first->chunk);
		} else {
			rp_chunk_add(&merge->chunk, taken);
		}
		if (merge->chunk.n >= RP_FULL_CHUNK)
			flush(merge);
		if (first->segment.lines.n || next_segment(merge, first))
			rp_heap_replace(&merge->heap, entry_of(merge, first), cursor_precedes,
			                merge);
		else
			rp_heap_pop(&merge->heap, cursor_precedes, merge);
	}
}
