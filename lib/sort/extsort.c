/* Sorts each memory-full of records by radix; if there are several, a run file merges them. */
#include "sort/extsort.h"
#include "base/alloc.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

struct rp_extsort {
	struct rp_run_format format;
	size_t memory, limit, count, next; /* the last three count records in memory */
	struct rp_buf records;
	uint64_t *order; /* once sorted: the top 32 bits of each key above its record's index */
	struct rp_run_file *file;
};

struct rp_extsort *
rp_extsort_create(struct rp_run_format format, size_t memory)
{
	struct rp_extsort *sorter = rp_alloc(1, sizeof(*sorter));
	size_t fit = memory / (format.header_size + 2 * sizeof(*sorter->order));

	*sorter = (struct rp_extsort){format, memory, .limit = RP_MIN(RP_MAX(fit, 1), INT32_MAX)};
	return sorter;
}

void
rp_extsort_destroy(struct rp_extsort *sorter)
{
	rp_run_file_destroy(sorter->file);
	rp_buf_free(&sorter->records);
	free(sorter->order);
	free(sorter);
}

static inline const char *
record_at(const struct rp_extsort *sorter, uint64_t entry)
{
	return sorter->records.p + (uint32_t)entry * sorter->format.header_size;
}

static int
compare_entries(const void *left, const void *right, void *context)
{
	const struct rp_extsort *sorter = context;
	const struct rp_run_format *format = &sorter->format;
	const char *a = record_at(sorter, *(const uint64_t *)left);
	const char *b = record_at(sorter, *(const uint64_t *)right);
	uint64_t x = format->key(a, format->context), y = format->key(b, format->context);
	int order =
	    x == y && format->compare ? format->compare(a, b, format->context) : RP_COMPARE(x, y);

	return order ? order : RP_COMPARE(a, b);
}

/* Sorts the N entries of FROM by their upper halves. Takes FROM over, and returns the result. */
static uint64_t *
radix_sort(uint64_t *from, size_t n)
{
	uint64_t *to = rp_resize(NULL, n + 1, sizeof(*to)), *swap;

	for (int shift = 32; shift < 64; shift += DIGIT_BITS) {
		uint32_t starts[DIGITS + 1] = {0};

		for (size_t i = 0; i < n; i++)
			starts[(from[i] >> shift) % DIGITS + 1]++;
		for (size_t i = 1; i < DIGITS; i++)
			starts[i] += starts[i - 1];
		for (size_t i = 0; i < n; i++)
			to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
		swap = from, from = to, to = swap;
	}
	free(to);
	return from;
}

/* The radix sort sees the top 32 of the bits that vary. Comparisons settle what that leaves. */
static void
sort_in_memory(struct rp_extsort *sorter)
{
	uint64_t *order = rp_resize(sorter->order, sorter->count + 1, sizeof(*order)), varying = 0;
	size_t n = sorter->count;
	int shift = 0;

	for (size_t i = 0; i < n; i++) {
		order[i] = sorter->format.key(record_at(sorter, i), sorter->format.context);
		varying |= order[i] ^ order[0];
	}
	while (varying >> shift >> 32)
		shift++;
	for (size_t i = 0; i < n; i++)
		order[i] = order[i] >> shift << 32 | i;
	sorter->order = order = radix_sort(order, n);
	for (size_t first = 0, end; (shift || sorter->format.compare) && first < n; first = end) {
		for (end = first + 1; end < n && order[end] >> 32 == order[first] >> 32;)
			end++;
		if (end - first > 1)
			rp_sort(order + first, end - first, sizeof(*order), compare_entries,
			        sorter);
	}
}

static void
spill(struct rp_extsort *sorter)
{
	if (!sorter->file)
		sorter->file = rp_run_file_create();
	sort_in_memory(sorter);
	rp_run_file_start_run(sorter->file);
	for (size_t i = 0; i < sorter->count; i++)
		rp_run_file_append(sorter->file,
		                   (struct rp_str){record_at(sorter, sorter->order[i]),
		                                   sorter->format.header_size});
	sorter->count = sorter->records.n = 0;
}

void
rp_extsort_add(struct rp_extsort *sorter, const void *records, size_t count)
{
	for (const char *next = records; count;) {
		size_t n = RP_MIN(count, sorter->limit - sorter->count);

		rp_buf_add(&sorter->records, (struct rp_str){next, n * sorter->format.header_size});
		next += n * sorter->format.header_size;
		count -= n;
		if ((sorter->count += n) == sorter->limit)
			spill(sorter);
	}
}

void
rp_extsort_rewind(struct rp_extsort *sorter)
{
	sorter->next = 0;
	if (sorter->file) {
		if (sorter->count)
			spill(sorter);
		rp_buf_free(&sorter->records);
		rp_run_file_rewind(sorter->file, sorter->format, sorter->memory / 2);
	} else if (!sorter->order) {
		sort_in_memory(sorter);
	}
}

const void *
rp_extsort_next(struct rp_extsort *sorter)
{
	if (sorter->next < sorter->count)
		return record_at(sorter, sorter->order[sorter->next++]);
	return sorter->file ? rp_run_file_next(sorter->file) : NULL;
}

bool
rp_extsort_check(struct rp_extsort *sorter, const char *what)
{
	return !sorter->file || rp_run_file_check(sorter->file, what);
}
