/* trace-sort: reads batches on all cores, sorts each, and merges them if there are several. */
#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "base/workers.h"
#include "io/fastpath.h"
#include "io/operands.h"
#include "io/reader_private.h"
#include "sort/batch.h"
#include "sort/merge.h"
#include "sort/sort.h"

/* What the program and each worker take besides the batch. */
enum {
	BASE_BYTES = 6 << 20,
	WORKER_BYTES = 3 << 20,
	READER_BYTES = 1 << 20,
	MIN_BATCH = 4 << 10,
	REMEMBERED_IDS = 4096,
	BORROW_FROM = 16 << 20, /* mappings come and go in steps of megabytes */
};

/* An id that a worker has met lately. */
struct block_id {
	const size_t *memo;
	struct rp_str text; /* where it last stood */

	/* Its entry in the batch that was filled after so many spills. */
	struct rp_batch_id *entry;
	uint32_t index, spills;
};

/* One block, parsed. Its items' ids are indices into ids. */
struct worker {
	RP_ARRAY(struct rp_item) items;
	RP_ARRAY(struct block_id) ids;
	struct rp_arena copies;
};

struct sorter {
	struct rp_sort_options options;
	int threads;
	uint32_t spills;
	size_t budget, room; /* for ids, disorder and the batch together; for the batch */
	struct rp_batch batch;
	struct rp_disorder *disorder;
	struct rp_spills *runs;
	RP_WORKERS(struct worker) workers;
};

static RP_ALWAYS_INLINE uint32_t
index_of_id(struct worker *self, const struct rp_record *rec, const char *line)
{
	size_t index = *rec->memo - 1;
	struct rp_str text = rec->column[RP_COLUMN_ID];

	if (index >= self->ids.n || self->ids.v[index].memo != rec->memo) {
		index = self->ids.n;
		*RP_PUSH(self->ids) = (struct block_id){.memo = rec->memo};
		*rec->memo = index + 1;
	}
	self->ids.v[index].text = (struct rp_str){line + (text.p - rec->line.p), text.n};
	return (uint32_t)index;
}

static RP_ALWAYS_INLINE void
list_record(struct worker *self, const struct rp_record *rec, const char *line)
{
	uint32_t id = index_of_id(self, rec, line);

	*RP_PUSH(self->items) = (struct rp_item){rp_when_of(rec), line, (uint32_t)rec->line.n, id};
}

static void
list_fast_path(struct worker *self, struct rp_block *block)
{
	for (struct rp_record rec; rp_fastpath_peek(block, &rec); rp_fastpath_take(block, &rec))
		list_record(self, &rec, rec.line.p);
}

static void
parse_block(void *context, int worker, struct rp_block *block)
{
	struct worker *self = RP_WORKER(((struct sorter *)context)->workers, worker);
	struct rp_record rec;

	self->items.n = 0;
	if (self->ids.n > REMEMBERED_IDS)
		self->ids.n = 0;
	rp_arena_free(&self->copies);
	while (rp_next(block, &rec)) {
		list_record(self, &rec,
		            rec.mended ? rp_arena_copy(&self->copies, rec.line).p : rec.line.p);
		list_fast_path(self, block);
	}
}

/* Ids and disorder take their share first, but a quarter always stays for records. */
static void
update_room(struct sorter *sorter)
{
	size_t lasting = RP_MIN(rp_disorder_bytes(sorter->disorder), sorter->budget / 4 * 3);
	size_t taken = lasting + rp_batch_id_bytes(&sorter->batch);

	sorter->room = RP_MAX(sorter->budget - RP_MIN(taken, sorter->budget), MIN_BATCH);
}

static bool
spill(struct sorter *sorter)
{
	struct rp_writer *run;
	bool ok;

	if (!sorter->runs)
		sorter->runs = rp_spills_create(sorter->options.by, sorter->options.memory);
	if (!(run = rp_spills_begin(sorter->runs)))
		return false;
	rp_info(RP_VERBOSE, "spilling %zu records", sorter->batch.count);
	ok = rp_batch_write(&sorter->batch, run, sorter->options.by, sorter->threads);
	sorter->spills++;
	ok &= rp_spills_end(sorter->runs, run);
	return ok && rp_spills_compact(sorter->runs);
}

static void
add_item(struct sorter *sorter, struct rp_item item, struct block_id *id, bool lasts)
{
	if (!id->entry || id->spills != sorter->spills) {
		id->spills = sorter->spills;
		id->entry = rp_batch_id(&sorter->batch, id->text);
		id->index = rp_table_index(id->entry);
		update_room(sorter);
	}
	if (item.when.shortness) {
		struct rp_batch_id *entry = id->entry;
		int64_t start = (int64_t)(item.when.time ^ RP_TIME_BIAS);
		bool is_sample = memcmp(item.line, "sample\t", 7) == 0;

		if (!entry->disorder[is_sample])
			entry->disorder[is_sample] =
			    rp_disorder_thread(sorter->disorder, &entry->id, is_sample);
		rp_disorder_see(sorter->disorder, entry->disorder[is_sample], &entry->id, start,
		                rp_end_of(start, (int64_t)(RP_TIME_BIAS - item.when.shortness)));
	}
	item.id = id->index;
	rp_batch_add(&sorter->batch, item, lasts);
}

static inline bool
make_room(struct sorter *sorter, struct rp_block *block)
{
	if (rp_batch_bytes(&sorter->batch) <= sorter->room)
		return true;
	if (!spill(sorter))
		return false;
	rp_block_reclaim(block);
	return true;
}

static bool
add_block(void *context, int worker, struct rp_block *block)
{
	struct sorter *sorter = context;
	struct worker *self = RP_WORKER(sorter->workers, worker);
	size_t lent = rp_block_lent(block);
	bool lasts = lent && !self->copies.bytes, ok = make_room(sorter, block);

	for (size_t i = 0; ok && i < self->items.n; i++) {
		add_item(sorter, self->items.v[i], &self->ids.v[self->items.v[i].id], lasts);
		ok = make_room(sorter, block);
	}
	sorter->batch.borrowed += lent;
	return ok;
}

/* Into OUT if all fits in memory, and else into runs. */
static bool
sort_input(struct sorter *sorter, struct rp_reader *in, struct rp_writer *out)
{
	if (!rp_read_blocks(in, &(struct rp_pass){parse_block, add_block, sorter}))
		return false;
	rp_disorder_report(sorter->disorder);
	if (!sorter->runs)
		return rp_batch_write(&sorter->batch, out, sorter->options.by, sorter->threads);
	return spill(sorter);
}

bool
rp_sort_files(struct rp_intake *intake, struct rp_operands operands, struct rp_writer *out,
              struct rp_sort_options options)
{
	int threads = (int)RP_MIN((size_t)intake->threads, options.memory / 4 / WORKER_BYTES + 1);
	size_t overhead =
	    RP_MIN(BASE_BYTES + (size_t)threads * WORKER_BYTES, options.memory / 4 * 3);
	struct sorter sorter = {.options = options, .threads = threads};
	struct rp_reader *in;
	bool ok;

	intake->threads = threads;
	in = rp_reader_open(intake, operands.names, operands.count);
	rp_reader_economize(in, READER_BYTES);
	sorter.disorder = rp_disorder_create();
	sorter.room = sorter.budget = rp_batch_open(&sorter.batch, options.memory - overhead);
	if (sorter.budget >= BORROW_FROM && sorter.budget == options.memory - overhead)
		rp_reader_lend(in);
	ok = sorter.budget ? sort_input(&sorter, in, out) : rp_error("out of memory");
	rp_reader_close(in);
	rp_batch_close(&sorter.batch);
	ok = ok && (!sorter.runs || rp_spills_write(sorter.runs, out));
	RP_EACH_WORKER (worker, sorter.workers) {
		free(worker->items.v);
		free(worker->ids.v);
		rp_arena_free(&worker->copies);
	}
	RP_WORKERS_FREE(sorter.workers);
	rp_spills_destroy(sorter.runs);
	rp_disorder_destroy(sorter.disorder);
	return ok;
}

static bool
merge_group(struct rp_intake *intake, struct rp_file *files, size_t count, struct rp_writer *out,
            enum rp_sort_by by, size_t reader_bytes)
{
	struct rp_reader **readers = rp_alloc(count, sizeof(struct rp_reader *));
	bool ok;

	for (size_t i = 0; i < count; i++) {
		readers[i] = rp_reader_open(intake, &files[i].path, 1);
		rp_reader_economize(readers[i], reader_bytes);
		rp_reader_tie(readers[i], out);
	}
	ok = rp_merge(readers, count, intake, out, by, true);
	for (size_t i = 0; i < count; i++)
		rp_reader_close(readers[i]);
	free(readers);
	return ok;
}

bool
rp_merge_files(struct rp_intake *intake, struct rp_operands operands, struct rp_writer *out,
               struct rp_sort_options options)
{
	struct rp_spills *runs = rp_spills_create(options.by, options.memory);
	size_t fan_in = rp_spills_fan_in(runs), bytes = rp_spills_reader_bytes(runs);
	rp_files files = {0};
	bool ok = rp_files_add_operands(&files, operands.names, operands.count);

	if (files.n <= fan_in) {
		ok = ok && merge_group(intake, files.v, files.n, out, options.by, bytes);
	} else {
		for (size_t at = 0; ok && at < files.n; at += fan_in) {
			struct rp_writer *run = rp_spills_begin(runs);

			ok = run && merge_group(intake, files.v + at, RP_MIN(fan_in, files.n - at),
			                        run, options.by, bytes);
			ok = run && rp_spills_end(runs, run) && ok && rp_spills_compact(runs);
		}
		ok = ok && rp_spills_write(runs, out);
	}
	rp_files_free(&files);
	rp_spills_destroy(runs);
	return ok;
}

bool
rp_is_sorted(struct rp_reader *in, enum rp_sort_by by)
{
	struct rp_order_watch watch = {0};
	struct rp_record rec;
	bool sorted = true;

	while (sorted && rp_read(in, &rec))
		sorted = rp_order_holds(&watch, &rec, by);
	rp_order_watch_free(&watch);
	return sorted;
}
