/* Holds a batch of records in one mapping, sorts it and writes it on all cores. */
#include <stdatomic.h>
#include <sys/mman.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/workers.h"
#include "sort/batch.h"

enum {
	SLACK = RP_MAX_LINE + (2 << 20),
	HEADROOM = 64 << 20,
	HUGE_PAGES_FROM = 32 << 20,
	SMALL_INPUT = 1 << 20,
	PIECE_ITEMS = 4096,
	PIECE_BYTES = 512 << 10,
	PREFETCH_AHEAD = 24,
};

struct output {
	const struct rp_item *items;
	size_t count;
	struct rp_writer *out;
	struct rp_turns turns;
	atomic_bool failed;
	RP_WORKERS(struct rp_buf) pieces;
};

/* For so many BYTES at either end. */
static void
use_small_pages(struct rp_batch *batch, size_t bytes)
{
	size_t top = (batch->size - bytes) / SMALL_INPUT * SMALL_INPUT; /* It must start a page. */

	madvise(batch->items, bytes, MADV_NOHUGEPAGE);
	madvise((char *)batch->items + top, batch->size - top, MADV_NOHUGEPAGE);
}

size_t
rp_batch_open(struct rp_batch *batch, size_t size)
{
	*batch = (struct rp_batch){.ids = rp_table_create(sizeof(struct rp_batch_id))};
	/* Under a limit on address space, take less rather than fail, and leave some. */
	for (; size && !batch->items; size /= 2) {
		void *headroom = rp_pages_alloc(size > HEADROOM / 4 ? HEADROOM : 1);

		batch->size = size + SLACK;
		batch->items = headroom ? rp_pages_alloc(batch->size) : NULL;
		rp_pages_free(headroom, size > HEADROOM / 4 ? HEADROOM : 1);
	}
	if (!batch->items)
		return 0;
	batch->lines = (char *)batch->items + batch->size;
	if (batch->size - SLACK < HUGE_PAGES_FROM)
		use_small_pages(batch, batch->size);
	else /* Clearing one huge page takes longer than sorting a small input. */
		use_small_pages(batch, SMALL_INPUT);
	return batch->size - SLACK;
}

void
rp_batch_close(struct rp_batch *batch)
{
	rp_pages_free(batch->items, batch->size);
	rp_table_destroy(batch->ids);
	*batch = (struct rp_batch){0};
}

struct rp_batch_id *
rp_batch_id(struct rp_batch *batch, struct rp_str text)
{
	bool fresh;
	struct rp_batch_id *entry = rp_table_put(batch->ids, text, &fresh);

	if (fresh)
		rp_id_parse(&entry->id, rp_table_key(entry));
	return entry;
}

size_t
rp_batch_id_bytes(const struct rp_batch *batch)
{
	/* Ordering them and distributing items by them takes four more words each. */
	return rp_table_bytes(batch->ids) + 4 * sizeof(size_t) * rp_table_count(batch->ids);
}

static int
compare_ids(const void *a, const void *b)
{
	return rp_id_compare(&((const struct rp_batch_id *)a)->id,
	                     &((const struct rp_batch_id *)b)->id);
}

/* Gives items numbers that follow id order. Returns how many different ones there are. */
static uint32_t
number_ids(struct rp_batch *batch)
{
	size_t count = rp_table_count(batch->ids);
	void **sorted = rp_table_sorted(batch->ids, compare_ids);
	uint32_t *numbers = rp_alloc(count, sizeof(*numbers)), number = 0;

	for (size_t i = 0; i < count; i++) {
		number += i > 0 && compare_ids(sorted[i - 1], sorted[i]) != 0;
		numbers[rp_table_index(sorted[i])] = number;
	}
	for (size_t i = 0; i < batch->count; i++)
		batch->items[i].id = numbers[batch->items[i].id];
	free(numbers);
	free(sorted);
	return number + 1;
}

/*
 * The lines are scattered in memory. Each core collects a piece while another's is being written.
 */
static void
write_piece(void *context, size_t task, int worker)
{
	struct output *output = context;
	struct rp_buf piece = *RP_WORKER(output->pieces, worker);
	const struct rp_item *item = output->items + task * PIECE_ITEMS;
	const struct rp_item *end = output->items + RP_MIN((task + 1) * PIECE_ITEMS, output->count);
	bool whole = true; /* A borrowed line changes with its file. */

	do {
		for (piece.n = 0; item < end && piece.n < PIECE_BYTES && !output->failed; item++) {
			if (end - item > PREFETCH_AHEAD) {
				const struct rp_item *soon = item + PREFETCH_AHEAD;

				__builtin_prefetch(soon->line);
				__builtin_prefetch(soon->line + soon->size / 2);
				__builtin_prefetch(soon->line + soon->size - 1);
			}
			rp_buf_add(&piece, (struct rp_str){item->line, item->size});
			whole &= item->line[item->size - 1] == '\n';
		}
		rp_turn_await(&output->turns, task);
		if (!output->failed)
			output->failed =
			    !(whole ? rp_write_text(output->out, rp_buf_str(&piece))
			            : rp_error("an input file changed while it was sorted"));
	} while (item < end && !output->failed);
	rp_turn_end(&output->turns);
	*RP_WORKER(output->pieces, worker) = piece;
}

/* Clearing fresh pages takes longer than sorting. A little less is kept, so that a batch can grow.
 */
static void
empty(struct rp_batch *batch)
{
	size_t bottom = rp_batch_item_bytes(batch) / 16 * 15 / SMALL_INPUT * SMALL_INPUT;
	size_t top = rp_batch_line_bytes(batch) / 16 * 15 / SMALL_INPUT * SMALL_INPUT;

	madvise((char *)batch->items + bottom, batch->size - top - bottom, MADV_DONTNEED);
	rp_table_clear(batch->ids);
	batch->kept_for_items = bottom;
	batch->kept_for_lines = top;
	batch->count = batch->borrowed = batch->text = 0;
	batch->lines = (char *)batch->items + batch->size;
}

bool
rp_batch_write(struct rp_batch *batch, struct rp_writer *out, enum rp_sort_by by, int threads)
{
	struct output output = {.count = batch->count, .out = out, .turns = RP_TURNS_INIT};
	uint32_t ids = number_ids(batch);

	output.items = rp_items_sort(batch->items, batch->items + batch->count, batch->count, ids,
	                             by, threads);
	rp_writer_expect(out, batch->text);
	rp_parallel_for(threads, (batch->count + PIECE_ITEMS - 1) / PIECE_ITEMS, write_piece,
	                &output);
	RP_EACH_WORKER (piece, output.pieces)
		rp_buf_free(piece);
	RP_WORKERS_FREE(output.pieces);
	empty(batch);
	return !output.failed;
}
