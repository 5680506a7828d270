/* A batch: as many records as fit in memory, to be sorted together. */
#ifndef SORT_BATCH_H
#define SORT_BATCH_H

#include <rankpipe/writer.h>

#include "base/alloc.h"
#include "sort/disorder.h"
#include "sort/item_sort.h"

/* One memory region has the items at its bottom, space to sort them above, and lines at its top. */
struct rp_batch {
	struct rp_item *items;
	size_t count, size;
	size_t borrowed; /* the size of the text elsewhere that items point into */
	size_t text;     /* the size of all lines */
	char *lines;

	/* What the last batch used at the bottom and the top. Those pages are kept for this one. */
	size_t kept_for_items, kept_for_lines;
	struct rp_table
	    *ids; /* of struct rp_batch_id; an item's id is an index here until sorted */
};

struct rp_batch_id {
	struct rp_id id;
	struct rp_thread_disorder *disorder[2]; /* the second is of samples */
};

/* Makes room for up to SIZE bytes and one more line. Returns how much of SIZE it got, or 0. */
size_t rp_batch_open(struct rp_batch *batch, size_t size);
void rp_batch_close(struct rp_batch *batch);

/* The entry of a well-formed id. It lasts until the batch is written. */
struct rp_batch_id *rp_batch_id(struct rp_batch *batch, struct rp_str text);

/* The memory taken by ids, and by everything else. */
size_t rp_batch_id_bytes(const struct rp_batch *batch);

static inline size_t
rp_batch_item_bytes(const struct rp_batch *batch)
{
	return 2 * batch->count * sizeof(struct rp_item);
}

static inline size_t
rp_batch_line_bytes(const struct rp_batch *batch)
{
	return (size_t)((char *)batch->items + batch->size - batch->lines);
}

static inline size_t
rp_batch_bytes(const struct rp_batch *batch)
{
	return RP_MAX(rp_batch_item_bytes(batch), batch->kept_for_items) +
	       RP_MAX(rp_batch_line_bytes(batch), batch->kept_for_lines) + batch->borrowed;
}

/* Adds ITEM, with a copy of its line unless that LASTS until the batch is written. */
static inline void
rp_batch_add(struct rp_batch *batch, struct rp_item item, bool lasts)
{
	if (!lasts) {
		batch->lines -= item.size;
		item.line = memcpy(batch->lines, item.line, item.size);
	}
	batch->text += item.size;
	batch->items[batch->count++] = item;
}

/* Writes the records in order, then empties the batch. */
bool rp_batch_write(struct rp_batch *batch, struct rp_writer *out, enum rp_sort_by by, int threads);

#endif
