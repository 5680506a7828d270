/* Sorts each memory-full of records by radix; if there are several, a run file merges them. */
#include "sort/extsort.h"
#include "base/alloc.h"
#include "base/parallel.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, PREFETCH_AHEAD = 16 };

/* Records in memory. */
struct batch {
	const struct rp_run_format *format;
	struct rp_buf records;
	RP_ARRAY(uint64_t)
	order; /* their keys; once sorted, the top 32 bits of each above its index */
	bool is_sorted;
};

struct rp_extsort {
	struct rp_run_format format;
	size_t memory, limit, next; /* the last two count the records of a batch */
	struct batch filling, full;
	struct rp_run_file *file;
	bool uses_thread,
	    is_spilling; /* While it is, the full batch and the file are the thread's. */
	pthread_t thread;
};

struct rp_extsort *
rp_extsort_create(struct rp_run_format format, size_t memory)
{
	struct rp_extsort *sorter = rp_alloc(1, sizeof(*sorter));
	size_t fit = memory / (format.header_size + 2 * sizeof(uint64_t));

	*sorter = (struct rp_extsort){format, memory, .limit = RP_MIN(RP_MAX(fit, 1), INT32_MAX)};
	sorter->filling.format = sorter->full.format = &sorter->format;
	return sorter;
}

void
rp_extsort_use_thread(struct rp_extsort *sorter)
{
	sorter->uses_thread = true;
	sorter->limit = (sorter->limit + 1) / 2;
}

static void
await_spill(struct rp_extsort *sorter)
{
	if (sorter->is_spilling)
		pthread_join(sorter->thread, NULL);
	sorter->is_spilling = false;
}

static void
free_batch(struct batch *batch)
{
	rp_buf_free(&batch->records);
	free(batch->order.v);
	*batch = (struct batch){.format = batch->format};
}

void
rp_extsort_destroy(struct rp_extsort *sorter)
{
	await_spill(sorter);
	rp_run_file_destroy(sorter->file);
	free_batch(&sorter->filling);
	free_batch(&sorter->full);
	free(sorter);
}

static inline const char *
record_at(const struct batch *batch, uint64_t entry)
{
	return batch->records.p + (uint32_t)entry * batch->format->header_size;
}

static int
compare_entries(const void *left, const void *right, void *context)
{
	const struct batch *batch = context;
	const struct rp_run_format *format = batch->format;
	const char *a = record_at(batch, *(const uint64_t *)left);
	const char *b = record_at(batch, *(const uint64_t *)right);
	uint64_t x = format->key(a, format->context), y = format->key(b, format->context);
	int order =
	    x == y && format->compare ? format->compare(a, b, format->context) : RP_COMPARE(x, y);

	return order ? order : RP_COMPARE(a, b);
}

/* Sorts the N ENTRIES by the low BITS of their upper halves. */
static void
radix_sort(uint64_t *entries, size_t n, int bits)
{
	uint64_t *spare = rp_resize(NULL, n + 1, sizeof(*spare)), *from = entries, *to = spare,
	         *swap;

	for (int shift = 32; shift < 32 + bits; shift += DIGIT_BITS) {
		uint32_t starts[DIGITS + 1] = {0};

		for (size_t i = 0; i < n; i++)
			starts[(from[i] >> shift) % DIGITS + 1]++;
		for (size_t i = 1; i < DIGITS; i++)
			starts[i] += starts[i - 1];
		for (size_t i = 0; i < n; i++)
			to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
		swap = from, from = to, to = swap;
	}
	if (from != entries)
		memcpy(entries, from, n * sizeof(*entries));
	free(spare);
}

/* The radix sort sees the top bits of the keys' range. Comparisons settle what that leaves. */
static void
sort_batch(struct batch *batch)
{
	uint64_t *order = batch->order.v, least = UINT64_MAX, most = 0;
	size_t n = batch->order.n;
	int shift = 0, bits = 0;

	for (size_t i = 0; i < n; i++) {
		least = RP_MIN(least, order[i]);
		most = RP_MAX(most, order[i]);
	}
	while (n && (most - least) >> shift >> bits)
		*(bits < 32 ? &bits : &shift) += 1;
	for (size_t i = 0; i < n; i++)
		order[i] = (order[i] - least) >> shift << 32 | i;
	radix_sort(order, n, bits);
	for (size_t first = 0, end; (shift || batch->format->compare) && first < n; first = end) {
		for (end = first + 1; end < n && order[end] >> 32 == order[first] >> 32;)
			end++;
		if (end - first > 1)
			rp_sort(order + first, end - first, sizeof(*order), compare_entries, batch);
	}
	batch->is_sorted = true;
}

static void
write_run(struct rp_run_file *file, struct batch *batch)
{
	const uint64_t *order = batch->order.v;

	sort_batch(batch);
	rp_run_file_start_run(file);
	for (size_t i = 0; i < batch->order.n; i++) {
		if (i + PREFETCH_AHEAD < batch->order.n)
			__builtin_prefetch(record_at(batch, order[i + PREFETCH_AHEAD]));
		rp_run_file_append(
		    file, (struct rp_str){record_at(batch, order[i]), batch->format->header_size});
	}
	batch->order.n = batch->records.n = 0;
}

static void *
write_full_batch(void *context)
{
	struct rp_extsort *sorter = context;

	write_run(sorter->file, &sorter->full);
	return NULL;
}

/* Once the file has failed, there is no thread, so that rp_extsort_check can tell. */
static void
spill(struct rp_extsort *sorter)
{
	struct batch filled = sorter->filling;

	await_spill(sorter);
	if (!sorter->file)
		sorter->file = rp_run_file_create();
	if (!sorter->uses_thread || rp_run_file_has_failed(sorter->file)) {
		write_run(sorter->file, &sorter->filling);
		return;
	}
	sorter->filling = sorter->full;
	sorter->full = filled;
	sorter->is_spilling = true;
	rp_thread_start(&sorter->thread, write_full_batch, sorter);
}

void
rp_extsort_add(struct rp_extsort *sorter, const void *records, size_t count)
{
	struct batch *batch = &sorter->filling;
	size_t size = sorter->format.header_size;

	for (const char *next = records; count;) {
		size_t n = RP_MIN(count, sorter->limit - batch->order.n);

		rp_buf_add(&batch->records, (struct rp_str){next, n * size});
		for (count -= n; n > 0; n--, next += size)
			*RP_PUSH(batch->order) = sorter->format.key(next, sorter->format.context);
		if (batch->order.n == sorter->limit)
			spill(sorter);
	}
}

void
rp_extsort_rewind(struct rp_extsort *sorter)
{
	sorter->next = 0;
	await_spill(sorter);
	if (sorter->file) {
		if (sorter->filling.order.n)
			write_run(sorter->file, &sorter->filling);
		free_batch(&sorter->filling);
		free_batch(&sorter->full);
		rp_run_file_rewind(sorter->file, sorter->format, sorter->memory / 2);
	} else if (!sorter->filling.is_sorted) {
		sort_batch(&sorter->filling);
	}
}

const void *
rp_extsort_next(struct rp_extsort *sorter)
{
	if (sorter->next < sorter->filling.order.n)
		return record_at(&sorter->filling, sorter->filling.order.v[sorter->next++]);
	return sorter->file ? rp_run_file_next(sorter->file) : NULL;
}

bool
rp_extsort_check(struct rp_extsort *sorter, const char *what)
{
	return !sorter->file || sorter->is_spilling || rp_run_file_check(sorter->file, what);
}
