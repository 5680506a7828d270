/* Writes sorted runs to a temporary file, and merges them through a heap. */
#include <errno.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/file.h"
#include "base/heap.h"
#include "sort/run_file.h"

enum { MIN_READ = 1 << 10, MAX_TRANSFER = 60 << 10 };

struct run {
	uint64_t start, size; /* in the file */

	/* While merging: how much has been read, and the current record in the buffer. */
	uint64_t offset;
	struct rp_buf buffer;
	size_t at, record_size;
};

struct rp_run_file {
	int fd, error;
	bool reported;
	uint64_t size;
	struct rp_buf unwritten;
	RP_ARRAY(struct run) runs;

	struct rp_run_format format;
	size_t read_size;
	rp_heap heap;
	bool started; /* the least record has been returned */
};

struct rp_run_file *
rp_run_file_create(void)
{
	struct rp_run_file *file = rp_alloc(1, sizeof(*file));

	file->fd = rp_scratch_file();
	file->reported = file->fd < 0;
	return file;
}

void
rp_run_file_destroy(struct rp_run_file *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	for (size_t i = 0; i < file->runs.n; i++)
		rp_buf_free(&file->runs.v[i].buffer);
	rp_buf_free(&file->unwritten);
	free(file->runs.v);
	free(file->heap.v);
	free(file);
}

static void
write_bytes(struct rp_run_file *file, struct rp_str bytes)
{
	if (bytes.n && !file->error && !rp_write_all(file->fd, bytes))
		file->error = errno;
}

static void
flush(struct rp_run_file *file)
{
	write_bytes(file, rp_buf_str(&file->unwritten));
	file->unwritten.n = 0;
}

void
rp_run_file_start_run(struct rp_run_file *file)
{
	*RP_PUSH(file->runs) = (struct run){.start = file->size};
}

void
rp_run_file_append(struct rp_run_file *file, struct rp_str bytes)
{
	if (file->unwritten.n + bytes.n > MAX_TRANSFER)
		flush(file);
	if (bytes.n > MAX_TRANSFER / 4 && !file->unwritten.n)
		write_bytes(file, bytes);
	else
		rp_buf_add(&file->unwritten, bytes);
	file->runs.v[file->runs.n - 1].size += bytes.n;
	file->size += bytes.n;
}

bool
rp_run_file_read(struct rp_run_file *file, size_t run, uint64_t offset, size_t size,
                 struct rp_buf *out)
{
	ssize_t n;

	flush(file);
	size = RP_MIN(size, file->runs.v[run].size - offset);
	if (!size || file->error)
		return false;
	n = pread(file->fd, rp_buf_room(out, size), size,
	          (off_t)(file->runs.v[run].start + offset));
	if (n == (ssize_t)size)
		out->n += size;
	else
		file->error = n < 0 ? errno : EIO;
	return !file->error;
}

/* Reads on, so that the buffer holds the first SIZE bytes of the current record. */
static bool
refill(struct rp_run_file *file, struct run *run, size_t size)
{
	size_t kept = run->buffer.n -= run->at;

	if (kept)
		memmove(run->buffer.p, run->buffer.p + run->at, kept);
	run->at = 0;
	rp_run_file_read(file, (size_t)(run - file->runs.v), run->offset,
	                 RP_MAX(file->read_size, size) - kept, &run->buffer);
	run->offset += run->buffer.n - kept;
	return run->buffer.n >= size;
}

/* Moves to the next record of RUN and makes its heap ENTRY. False if there is none. */
static inline bool
advance(struct rp_run_file *file, struct run *run, struct rp_heap_entry *entry)
{
	const struct rp_run_format *format = &file->format;

	run->at += run->record_size;
	if (run->buffer.n - run->at < format->header_size &&
	    !refill(file, run, format->header_size))
		return false;
	run->record_size =
	    format->size ? format->size(run->buffer.p + run->at) : format->header_size;
	*entry = (struct rp_heap_entry){format->key(run->buffer.p + run->at, format->context), run};
	return run->buffer.n - run->at >= run->record_size || refill(file, run, run->record_size);
}

static inline bool
precedes(const void *left, const void *right, const void *context)
{
	const struct rp_run_format *format = context;
	const struct run *a = left, *b = right;
	int order = format->compare
	                ? format->compare(a->buffer.p + a->at, b->buffer.p + b->at, format->context)
	                : 0;

	return order ? order < 0 : a < b;
}

void
rp_run_file_rewind(struct rp_run_file *file, struct rp_run_format format, size_t memory)
{
	struct rp_heap_entry entry;

	file->format = format;
	file->read_size = RP_MIN(RP_MAX(memory / (file->runs.n + 1), MIN_READ), MAX_TRANSFER);
	file->heap.n = 0;
	file->started = false;
	for (struct run *run = file->runs.v; run < file->runs.v + file->runs.n; run++) {
		run->offset = run->buffer.n = run->at = run->record_size = 0;
		if (advance(file, run, &entry))
			rp_heap_push(&file->heap, entry, precedes, &file->format);
	}
}

const void *
rp_run_file_next(struct rp_run_file *file)
{
	struct rp_heap_entry entry;
	const struct run *first;

	if (file->started && advance(file, file->heap.v->item, &entry))
		rp_heap_replace(&file->heap, entry, precedes, &file->format);
	else if (file->started)
		rp_heap_pop(&file->heap, precedes, &file->format);
	if (!(file->started = file->heap.n && !file->error))
		return NULL;
	first = file->heap.v->item;
	return first->buffer.p + first->at;
}

bool
rp_run_file_has_failed(const struct rp_run_file *file)
{
	return file->error != 0;
}

bool
rp_run_file_check(struct rp_run_file *file, const char *what)
{
	flush(file);
	if (file->error && !file->reported) {
		rp_error("%s in %s: %s (set TMPDIR)", what, rp_scratch_directory(),
		         strerror(file->error));
		file->reported = true;
	}
	return !file->error;
}
