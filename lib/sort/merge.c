/* Merges sorted streams of records, in several levels if there are too many to open at once. */
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/heap.h"
#include "io/reader_private.h"
#include "sort/merge.h"

enum { MAX_FAN_IN = 128, MIN_FAN_IN = 16, MIN_READER = 32 << 10, USUAL_READER = 256 << 10 };

struct cursor {
	struct rp_reader *in;
	struct rp_record rec;
	struct rp_key key;
	struct rp_order_watch watch;
};

struct run {
	int fd;
	unsigned level; /* how many merges its records have been through */
};

struct rp_spills {
	RP_ARRAY(struct run) runs;
	enum rp_sort_by by;
	size_t fan_in, reader_bytes;
	char *name;
};

static bool
advance(struct cursor *cursor)
{
	if (!rp_read(cursor->in, &cursor->rec))
		return false;
	cursor->key = rp_key_of(&cursor->rec);
	return true;
}

static inline struct rp_heap_entry
entry_of(struct cursor *cursor, enum rp_sort_by by)
{
	return (struct rp_heap_entry){by == RP_BY_TIME ? cursor->key.when.time : 0, cursor};
}

static inline bool
precedes(const void *left, const void *right, const void *by)
{
	const struct cursor *a = left, *b = right;
	int order = rp_key_compare(&a->key, &b->key, *(const enum rp_sort_by *)by);

	return order ? order < 0 : a < b;
}

bool
rp_merge(struct rp_reader *const *readers, size_t count, const struct rp_intake *intake,
         struct rp_writer *out, enum rp_sort_by by, bool check)
{
	struct cursor *cursors = rp_alloc(count, sizeof(*cursors));
	rp_heap heap = {0};

	for (size_t i = 0; i < count && !intake->failed; i++) {
		cursors[i].in = readers[i];
		if (advance(&cursors[i]))
			rp_heap_push(&heap, entry_of(&cursors[i], by), precedes, &by);
	}
	while (heap.n && !intake->failed) {
		struct cursor *first = heap.v->item;

		if ((check && !rp_order_holds(&first->watch, &first->rec, by)) ||
		    !rp_write(out, &first->rec))
			break;
		if (advance(first))
			rp_heap_replace(&heap, entry_of(first, by), precedes, &by);
		else
			rp_heap_pop(&heap, precedes, &by);
	}
	for (size_t i = 0; i < count; i++)
		rp_order_watch_free(&cursors[i].watch);
	free(heap.v);
	free(cursors);
	return heap.n == 0 && !intake->failed;
}

struct rp_spills *
rp_spills_create(enum rp_sort_by by, size_t memory)
{
	struct rp_spills *runs = rp_alloc(1, sizeof(*runs));
	struct rlimit files = {.rlim_cur = 1024};
	size_t fan_in = RP_MIN(RP_MAX(memory / 2 / USUAL_READER, MIN_FAN_IN), MAX_FAN_IN);

	/* Each level of merging keeps up to fan_in files open. */
	getrlimit(RLIMIT_NOFILE, &files);
	runs->fan_in = RP_MAX(RP_MIN(fan_in, files.rlim_cur / 6), 2);
	runs->reader_bytes = RP_MIN(RP_MAX(memory / 4 / runs->fan_in, MIN_READER), USUAL_READER);
	runs->by = by;
	runs->name = rp_format("temporary file in %s (TMPDIR)", rp_scratch_directory());
	return runs;
}

void
rp_spills_destroy(struct rp_spills *runs)
{
	if (!runs)
		return;
	for (size_t i = 0; i < runs->runs.n; i++)
		close(runs->runs.v[i].fd);
	free(runs->runs.v);
	free(runs->name);
	free(runs);
}

size_t
rp_spills_fan_in(const struct rp_spills *runs)
{
	return runs->fan_in;
}

size_t
rp_spills_reader_bytes(const struct rp_spills *runs)
{
	return runs->reader_bytes;
}

struct rp_writer *
rp_spills_begin(struct rp_spills *runs)
{
	int fd = rp_scratch_file();

	if (fd < 0)
		return NULL;
	*RP_PUSH(runs->runs) = (struct run){fd, 0};
	return rp_writer_on(fd, runs->name, RP_RECORDS);
}

bool
rp_spills_end(struct rp_spills *runs, struct rp_writer *run)
{
	return rp_writer_close(run, RP_WHOLE) &&
	       lseek(runs->runs.v[runs->runs.n - 1].fd, 0, SEEK_SET) == 0;
}

/* Takes the last COUNT runs and merges them into OUT or, if that is NULL, into a new run. */
static bool
merge_last(struct rp_spills *runs, size_t count, struct rp_writer *out)
{
	struct rp_intake intake = {.threads = 1};
	struct rp_reader **readers = rp_alloc(count, sizeof(struct rp_reader *));
	unsigned level = 0;
	struct rp_writer *run = NULL;
	bool ok;

	runs->runs.n -= count;
	for (size_t i = 0; i < count; i++) {
		struct run taken = runs->runs.v[runs->runs.n + i];

		level = RP_MAX(level, taken.level + 1);
		readers[i] = rp_reader_on(&intake, rp_source_adopt(taken.fd, runs->name));
		rp_reader_economize(readers[i], runs->reader_bytes);
	}
	if (!out && (out = run = rp_spills_begin(runs)))
		runs->runs.v[runs->runs.n - 1].level = level;
	ok = out && rp_merge(readers, count, &intake, out, runs->by, false) && !intake.incomplete;
	if (run)
		ok &= rp_spills_end(runs, run);
	for (size_t i = 0; i < count; i++)
		rp_reader_close(readers[i]);
	free(readers);
	return ok;
}

static bool
has_full_level(const struct rp_spills *runs)
{
	size_t n = runs->runs.n;

	return n >= runs->fan_in &&
	       runs->runs.v[n - runs->fan_in].level == runs->runs.v[n - 1].level;
}

bool
rp_spills_compact(struct rp_spills *runs)
{
	while (has_full_level(runs))
		if (!merge_last(runs, runs->fan_in, NULL))
			return false;
	return true;
}

bool
rp_spills_write(struct rp_spills *runs, struct rp_writer *out)
{
	size_t bytes = 0;
	struct stat st;

	for (size_t i = 0; i < runs->runs.n; i++)
		if (fstat(runs->runs.v[i].fd, &st) == 0)
			bytes += (size_t)st.st_size - strlen(RP_BEGIN_LINE "\n" RP_END_LINE "\n");
	rp_writer_expect(out, bytes);
	return merge_last(runs, runs->runs.n, out);
}
