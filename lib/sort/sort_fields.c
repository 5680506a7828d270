/*
 * Nobody else reads these records, so they stay packed rather than being written as text and parsed
 * again, which would cost more than the sorting.
 */
#include <errno.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/hashtable.h"
#include "sort/item_sort.h"
#include "sort/sort_fields.h"

enum { MEMORY = 16 << 20, LEAST_READ = 4 << 10, MOST_AT_ONCE = 128 << 10 };

/* The path and the attrs follow it. */
struct packed {
	int64_t time, value;
	uint32_t id, path_size, attrs_size;
	uint8_t kind, timed, valued, reserved;
};

struct known_id {
	struct rp_id id;
	uint32_t order;
};

/* A sorted stretch of the scratch file, and while it is merged, its first record. */
struct run {
	uint64_t at, end;
	struct rp_buf buffer;
	size_t taken;
	struct packed head;
	struct rp_when when;
	uint32_t order;
};

struct rp_staging {
	struct rp_table *ids;
	size_t ordered_ids;
	struct rp_buf records;
	RP_ARRAY(struct rp_item) items;
	struct rp_item *spare;
	RP_ARRAY(struct run) runs;
	int file;

	/* The records being gathered for the visitor. Their text lies end to end. */
	RP_ARRAY(struct rp_fields) ties;
	struct rp_buf text;
	struct packed last;
	rp_staging_visitor *visit;
	void *context;
};

struct rp_staging *
rp_staging_create(void)
{
	struct rp_staging *stage = rp_alloc(1, sizeof(*stage));

	stage->ids = rp_table_create(sizeof(struct known_id));
	stage->file = -1;
	return stage;
}

static void
free_batch(struct rp_staging *stage)
{
	rp_buf_free(&stage->records);
	free(stage->items.v);
	free(stage->spare);
	stage->items.v = stage->spare = NULL;
	stage->items.n = stage->items.capacity = 0;
}

static void
empty(struct rp_staging *stage)
{
	free_batch(stage);
	for (; stage->runs.n; stage->runs.n--)
		rp_buf_free(&stage->runs.v[stage->runs.n - 1].buffer);
	if (stage->file >= 0)
		close(stage->file);
	stage->file = -1;
}

void
rp_staging_destroy(struct rp_staging *stage)
{
	empty(stage);
	rp_table_destroy(stage->ids);
	rp_buf_free(&stage->text);
	free(stage->runs.v);
	free(stage->ties.v);
	free(stage);
}

static bool
fail(void)
{
	return rp_error("cannot sort in %s: %s (set TMPDIR)", rp_scratch_directory(),
	                strerror(errno));
}

static inline struct rp_when
when_of(const struct packed *record)
{
	return rp_when_of(&(struct rp_record){.kind = record->kind,
	                                      .timed = record->timed,
	                                      .time = record->time,
	                                      .value = record->value});
}

static int
compare_ids(const void *a, const void *b)
{
	int order =
	    rp_id_compare(&((const struct known_id *)a)->id, &((const struct known_id *)b)->id);

	return order ? order : rp_str_compare(rp_table_key(a), rp_table_key(b));
}

static uint32_t
order_of(const struct rp_staging *stage, uint32_t id)
{
	return ((const struct known_id *)rp_table_at(stage->ids, id))->order;
}

/* New ids leave the order among the old as it was, so earlier runs stay sorted. */
static const struct rp_item *
sort_batch(struct rp_staging *stage)
{
	size_t count = rp_table_count(stage->ids);
	const char *record = stage->records.p;

	if (stage->ordered_ids < count) {
		struct known_id **sorted =
		    (struct known_id **)rp_table_sorted(stage->ids, compare_ids);

		for (uint32_t i = 0; i < count; i++)
			sorted[i]->order = i;
		free(sorted);
		stage->ordered_ids = count;
	}
	for (struct rp_item *item = stage->items.v; item < stage->items.v + stage->items.n;
	     item++) {
		item->id = order_of(stage, item->id);
		item->line = record;
		record += item->size;
	}
	stage->spare = rp_resize(stage->spare, stage->items.n, sizeof(*stage->spare));
	return rp_items_sort(stage->items.v, stage->spare, stage->items.n, (uint32_t)count,
	                     RP_BY_ID, 1);
}

static bool
spill(struct rp_staging *stage)
{
	const struct rp_item *items = sort_batch(stage);
	uint64_t start = stage->runs.n ? stage->runs.v[stage->runs.n - 1].end : 0;

	if (stage->file < 0 && (stage->file = rp_scratch_file()) < 0)
		return false;
	for (size_t i = 0; i < stage->items.n; stage->text.n = 0) {
		for (; i < stage->items.n && stage->text.n < MOST_AT_ONCE; i++)
			rp_buf_add(&stage->text, (struct rp_str){items[i].line, items[i].size});
		if (!rp_write_all(stage->file, rp_buf_str(&stage->text)))
			return fail();
	}
	*RP_PUSH(stage->runs) = (struct run){.at = start, .end = start + stage->records.n};
	stage->items.n = stage->records.n = 0;
	return true;
}

bool
rp_staging_add(struct rp_staging *stage, const struct rp_fields *fields)
{
	size_t size = sizeof(struct packed) + fields->path.n + fields->attrs.n;
	bool fresh;
	struct known_id *id = rp_table_put(stage->ids, fields->id, &fresh);
	struct packed record = {fields->time,
	                        (int64_t)fields->value,
	                        rp_table_index(id),
	                        (uint32_t)fields->path.n,
	                        (uint32_t)fields->attrs.n,
	                        (uint8_t)fields->kind,
	                        fields->timed,
	                        fields->valued,
	                        0};

	if (fresh)
		rp_id_parse(&id->id, rp_table_key(id));
	if (size > RP_MAX_LINE)
		return rp_error("a record would be longer than the limit of 16 MiB");
	if (stage->records.n + 2 * sizeof(struct rp_item) * stage->items.n > MEMORY &&
	    !spill(stage))
		return false;
	rp_buf_add(&stage->records, RP_KEY(record));
	rp_buf_add(&stage->records, fields->path);
	rp_buf_add(&stage->records, fields->attrs);
	*RP_PUSH(stage->items) =
	    (struct rp_item){when_of(&record), NULL, (uint32_t)size, record.id};
	return true;
}

static bool
hand_over(struct rp_staging *stage)
{
	struct rp_str id = rp_table_key(rp_table_at(stage->ids, stage->last.id));
	const char *text = rp_buf_str(&stage->text).p;
	size_t count = stage->ties.n;

	for (struct rp_fields *tie = stage->ties.v; tie < stage->ties.v + count; tie++) {
		tie->id = id;
		tie->path.p = text;
		tie->attrs.p = text + tie->path.n;
		text += tie->path.n + tie->attrs.n;
	}
	stage->ties.n = stage->text.n = 0;
	return stage->visit(stage->context, stage->ties.v, count);
}

static bool
gather(struct rp_staging *stage, const char *bytes)
{
	struct rp_when when, last = when_of(&stage->last);
	struct packed record;

	memcpy(&record, bytes, sizeof(record));
	when = when_of(&record);
	if (stage->ties.n &&
	    (record.id != stage->last.id || when.time != last.time ||
	     when.shortness != last.shortness || stage->ties.n > RP_MAX_DEPTH ||
	     stage->text.n > MEMORY) &&
	    !hand_over(stage))
		return false;
	stage->last = record;
	*RP_PUSH(stage->ties) = (struct rp_fields){record.kind,
	                                           record.timed,
	                                           record.valued,
	                                           record.time,
	                                           record.value,
	                                           .path.n = record.path_size,
	                                           .attrs.n = record.attrs_size};
	rp_buf_add(&stage->text, (struct rp_str){bytes + sizeof(record),
	                                         (size_t)record.path_size + record.attrs_size});
	return true;
}

/* Makes sure that the run's buffer has SIZE bytes that are not taken. */
static bool
fill(const struct rp_staging *stage, struct run *run, size_t size)
{
	struct rp_buf *buffer = &run->buffer;

	while (buffer->n - run->taken < size) {
		size_t share =
		    RP_MAX(RP_MIN(MEMORY / 2 / (stage->runs.n + 1), MOST_AT_ONCE), LEAST_READ);
		size_t wanted = RP_MIN(RP_MAX(share, size), run->end - run->at);
		ssize_t n;

		buffer->n -= run->taken;
		if (buffer->n)
			memmove(buffer->p, buffer->p + run->taken, buffer->n);
		run->taken = 0;
		if ((n = pread(stage->file, rp_buf_room(buffer, wanted), wanted, (off_t)run->at)) <=
		    0)
			return fail();
		buffer->n += (size_t)n;
		run->at += (size_t)n;
	}
	return true;
}

static size_t
head_size(const struct run *run)
{
	return sizeof(run->head) + run->head.path_size + run->head.attrs_size;
}

/* A run that has ended comes after all ids. */
static bool
load_head(const struct rp_staging *stage, struct run *run)
{
	run->order = UINT32_MAX;
	if (run->at == run->end && run->taken == run->buffer.n)
		return true;
	if (!fill(stage, run, sizeof(run->head)))
		return false;
	memcpy(&run->head, rp_buf_str(&run->buffer).p + run->taken, sizeof(run->head));
	run->when = when_of(&run->head);
	run->order = order_of(stage, run->head.id);
	return fill(stage, run, head_size(run));
}

static inline bool
precedes(const struct run *a, const struct run *b)
{
	if (a->order != b->order)
		return a->order < b->order;
	if (a->when.time != b->when.time)
		return a->when.time < b->when.time;
	return a->when.shortness != b->when.shortness ? a->when.shortness < b->when.shortness
	                                              : a->end < b->end;
}

static void
sift_down(struct run *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct run moved;

		child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &heap[at]))
			break;
		moved = heap[at];
		heap[at] = heap[child];
		heap[child] = moved;
	}
}

static bool
merge_runs(struct rp_staging *stage)
{
	struct run *heap = stage->runs.v;

	free_batch(stage);
	for (size_t i = stage->runs.n; i-- > 0;) {
		if (!load_head(stage, &heap[i]))
			return false;
		sift_down(heap, stage->runs.n, i);
	}
	while (heap->order != UINT32_MAX) {
		if (!gather(stage, rp_buf_str(&heap->buffer).p + heap->taken))
			return false;
		heap->taken += head_size(heap);
		if (!load_head(stage, heap))
			return false;
		sift_down(heap, stage->runs.n, 0);
	}
	return true;
}

static bool
gather_batch(struct rp_staging *stage)
{
	const struct rp_item *items = sort_batch(stage);

	for (size_t i = 0; i < stage->items.n; i++)
		if (!gather(stage, items[i].line))
			return false;
	return true;
}

bool
rp_staging_visit(struct rp_staging *stage, rp_staging_visitor *visit, void *context)
{
	bool ok;

	if (!stage->items.n)
		return true;
	stage->visit = visit;
	stage->context = context;
	ok = (stage->runs.n ? spill(stage) && merge_runs(stage) : gather_batch(stage)) &&
	     hand_over(stage);
	empty(stage);
	return ok;
}
