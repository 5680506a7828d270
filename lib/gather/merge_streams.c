#include "gather/merge_streams.h"
#include "base/heap.h"
#include "base/number.h"
#include "sort/key.h"

/* Where a line stands in the order. Its id stays parsed for as long as it stays the same. */
struct place {
	struct rp_id id;
	struct rp_buf id_text;
	struct rp_when when;
	int32_t input;
};

struct cursor {
	struct rp_stream stream;
	struct rp_buf parcel;
	struct rp_str later;       /* segments */
	struct rp_segment segment; /* what is left of the current one */
	struct place place;        /* of its first line */
};

struct rp_join {
	struct cursor *cursors;
	size_t count;
	rp_heap heap; /* of the cursors whose streams have not ended */
	int order;
	struct place last; /* of a segment's last line */
	struct rp_buf parcel;
	struct rp_sink sink;
};

/* LINES have been checked, so this need not. */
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
precedes(const struct rp_join *join, const struct place *a, const struct place *b)
{
	int order = 0;

	if (join->order != RP_BY_INPUT)
		order = rp_key_compare(&(struct rp_key){&a->id, rp_buf_str(&a->id_text), a->when},
		                       &(struct rp_key){&b->id, rp_buf_str(&b->id_text), b->when},
		                       join->order);
	return order ? order < 0 : a->input < b->input;
}

static void
flush(struct rp_join *join)
{
	if (join->parcel.n)
		join->sink.take(join->sink.context, &join->parcel);
}

/* Whatever is ready goes out before a stream is asked for more, since that may take long. */
static bool
next_segment(struct rp_join *join, struct cursor *cursor)
{
	while (!rp_chunk_next(&cursor->later, &cursor->segment)) {
		flush(join);
		if (!cursor->stream.next(cursor->stream.context, &cursor->parcel))
			return false;
		cursor->later = rp_buf_str(&cursor->parcel);
	}
	cursor->place.input = cursor->segment.input;
	if (join->order != RP_BY_INPUT)
		locate(&cursor->place, cursor->segment.lines);
	return true;
}

static inline bool
cursor_precedes(const void *a, const void *b, const void *join)
{
	return precedes(join, &((const struct cursor *)a)->place, &((const struct cursor *)b)->place);
}

static inline struct rp_heap_entry
entry_of(const struct rp_join *join, struct cursor *cursor)
{
	return (struct rp_heap_entry){join->order == RP_BY_TIME ? cursor->place.when.time : 0, cursor};
}

/* Of the heap's entry AT, or NULL. */
static inline const struct place *
place_at(const struct rp_join *join, size_t at)
{
	return at < join->heap.n ? &((const struct cursor *)join->heap.v[at].item)->place : NULL;
}

struct rp_join *
rp_join_create(const struct rp_stream *streams, size_t count, int order)
{
	struct rp_join *join = rp_alloc(1, sizeof(*join));

	join->cursors = rp_alloc(count, sizeof(*join->cursors));
	join->count = count;
	join->order = order;
	for (size_t i = 0; i < count; i++) {
		join->cursors[i].stream = streams[i];
		if (next_segment(join, &join->cursors[i]))
			rp_heap_push(&join->heap, entry_of(join, &join->cursors[i]), cursor_precedes, join);
	}
	return join;
}

void
rp_join_destroy(struct rp_join *join)
{
	for (size_t i = 0; i < join->count; i++) {
		rp_buf_free(&join->cursors[i].parcel);
		rp_buf_free(&join->cursors[i].place.id_text);
	}
	rp_buf_free(&join->last.id_text);
	rp_buf_free(&join->parcel);
	free(join->cursors);
	free(join->heap.v);
	free(join);
}

int32_t
rp_join_next_input(const struct rp_join *join)
{
	return join->heap.n ? place_at(join, 0)->input : -1;
}

static bool
all_precede(struct rp_join *join, struct rp_segment segment, const struct place *rival)
{
	const char *newline = memrchr(segment.lines.p, '\n', segment.lines.n - 1);

	if (!newline)
		return true;
	locate(&join->last, rp_str_between(newline + 1, segment.lines.p + segment.lines.n));
	join->last.input = segment.input;
	return precedes(join, &join->last, rival);
}

/* Takes the lines of the cursor's segment that come before RIVAL; at least one. */
static struct rp_segment
take_lines(struct rp_join *join, struct cursor *cursor, const struct place *rival)
{
	struct rp_segment taken = cursor->segment;
	struct rp_str *left = &cursor->segment.lines;

	/* By time, streams take turns all the time, and looking ahead would be wasted. */
	if (!rival || join->order == RP_BY_INPUT ||
	    (join->order == RP_BY_ID && all_precede(join, taken, rival))) {
		left->n = 0;
		return taken;
	}
	for (rp_str_cut(left, '\n'); left->n; rp_str_cut(left, '\n')) {
		locate(&cursor->place, *left);
		if (!precedes(join, &cursor->place, rival))
			break;
	}
	taken.lines.n -= left->n;
	return taken;
}

void
rp_join_run(struct rp_join *join, struct rp_sink sink)
{
	join->sink = sink;
	while (join->heap.n) {
		struct cursor *first = join->heap.v->item;
		struct rp_segment taken = take_lines(join, first, place_at(join, 1));

		if (taken.lines.n + sizeof(struct rp_segment_head) == first->parcel.n) {
			flush(join);
			sink.take(sink.context, &first->parcel);
		} else {
			rp_chunk_add(&join->parcel, taken);
		}
		if (join->parcel.n >= RP_FULL_CHUNK)
			flush(join);
		if (first->segment.lines.n || next_segment(join, first))
			rp_heap_replace(&join->heap, entry_of(join, first), cursor_precedes, join);
		else
			rp_heap_pop(&join->heap, cursor_precedes, join);
	}
}
