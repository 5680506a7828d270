/*
 * Items are distributed into bins, first by id or by the top bits of their time and then, each bin
 * on its own core, by ever lower bits, until insertion finishes the job. Times in traces are spread
 * evenly enough that this takes two or three passes.
 */
#include "sort/item_sort.h"
#include "base/alloc.h"
#include "base/parallel.h"

enum { BIN_BITS = 11, INSERT_UP_TO = 24, ITEMS_PER_TASK = 1 << 14 };

struct bins {
	struct rp_item *items, *spare;
	size_t *ends, count;
	RP_ARRAY(size_t) tasks; /* the first bin of each, and one past the last */
};

/* Which of COUNT bins a time falls in. */
struct scale {
	uint64_t lowest;
	int shift;
	size_t count;
};

static inline bool
precedes(const struct rp_item *a, const struct rp_item *b)
{
	int times = rp_when_compare_times(a->when, b->when);

	if (times)
		return times < 0;
	return a->id != b->id ? a->id < b->id : a->when.shortness < b->when.shortness;
}

/* Gives up, leaving a stable permutation, once items have moved more than BUDGET places. */
static bool
insertion_sort(struct rp_item *items, size_t n, size_t budget)
{
	for (size_t i = 1, moved = 0; i < n; i++) {
		struct rp_item item;
		size_t to = i;

		if (!precedes(&items[i], &items[i - 1]))
			continue;
		item = items[i];
		do
			items[to] = items[to - 1];
		while (--to > 0 && precedes(&item, &items[to - 1]));
		items[to] = item;
		if ((moved += i - to) > budget)
			return false;
	}
	return true;
}

/* For items that all have one time. */
static void
merge_sort(struct rp_item *items, struct rp_item *spare, size_t n)
{
	for (size_t width = 1; width < n; width *= 2)
		for (size_t start = 0; start + width < n; start += 2 * width) {
			struct rp_item *to = items + start, *right = to + width;
			const struct rp_item *left = spare,
			                     *end = items + RP_MIN(start + 2 * width, n);

			if (!precedes(right, right - 1))
				continue;
			memcpy(spare, to, width * sizeof(*to));
			while (left < spare + width)
				*to++ = right < end && precedes(right, left) ? *right++ : *left++;
		}
}

static struct scale
scale_of(const struct rp_item *items, size_t n)
{
	uint64_t lowest = UINT64_MAX, highest = 0;
	int bits = RP_MIN(63 - __builtin_clzll(n | 2), BIN_BITS), shift = 0;

	for (size_t i = 0; i < n; i++) {
		lowest = RP_MIN(lowest, items[i].when.time);
		highest = RP_MAX(highest, items[i].when.time);
	}
	while ((highest - lowest) >> shift >> bits)
		shift++;
	return (struct scale){lowest, shift, (size_t)((highest - lowest) >> shift) + 1};
}

/* Each thread distributes one slice of the items. */
struct distribution {
	const struct rp_item *from;
	struct rp_item *to;
	size_t n, slices;
	struct scale scale;
	bool by_id;
	size_t *next; /* for each slice and bin: first a count, then where the next item goes */
};

static inline size_t
bin_of(const struct distribution *distribution, const struct rp_item *item)
{
	return distribution->by_id ? item->id
	                           : (size_t)((item->when.time - distribution->scale.lowest) >>
	                                      distribution->scale.shift);
}

/* Only counts, as long as there is no place to distribute to. */
static void
distribute_slice(void *context, size_t slice, int worker)
{
	const struct distribution self = *(struct distribution *)context;
	size_t *next = self.next + slice * self.scale.count;
	size_t end = self.n * (slice + 1) / self.slices;

	(void)worker;
	for (size_t i = self.n * slice / self.slices; i < end; i++) {
		size_t place = next[bin_of(&self, &self.from[i])]++;

		if (self.to)
			self.to[place] = self.from[i];
	}
}

/* Distributes by time, or BY_ID into as many bins as SCALE has. Returns where each bin ends. */
static size_t *
distribute(const struct rp_item *from, struct rp_item *to, size_t n, struct scale scale, bool by_id,
           int threads)
{
	size_t slices = RP_MIN((size_t)threads, n / (ITEMS_PER_TASK + 8 * scale.count) + 1);
	size_t *next = rp_alloc(slices * scale.count, sizeof(*next));
	struct distribution distribution = {from, NULL, n, slices, scale, by_id, next};

	rp_parallel_for(threads, slices, distribute_slice, &distribution);
	for (size_t bin = 0, place = 0; bin < scale.count; bin++)
		for (size_t at = bin; at < slices * scale.count; at += scale.count) {
			place += next[at];
			next[at] = place - next[at];
		}
	distribution.to = to;
	rp_parallel_for(threads, slices, distribute_slice, &distribution);
	return memmove(next, next + (slices - 1) * scale.count, scale.count * sizeof(*next));
}

/* Each level of recursion uses up at least four of the time's 64 bits. */
static void
sort_by_time(struct rp_item *items, struct rp_item *spare, size_t n) /* NOLINT(misc-no-recursion) */
{
	struct scale scale;
	size_t *ends;

	if (n <= INSERT_UP_TO) {
		insertion_sort(items, n, SIZE_MAX);
		return;
	}
	scale = scale_of(items, n);
	if (scale.count == 1) {
		merge_sort(items, spare, n);
		return;
	}
	ends = distribute(items, spare, n, scale, false, 1);
	memcpy(items, spare, n * sizeof(*items));
	for (size_t bin = 0, start = 0; bin < scale.count; start = ends[bin++])
		sort_by_time(items + start, spare + start, ends[bin] - start);
	free(ends);
}

/*
 * Spans usually come almost in order, apart from a few ancestors. Insertion sort is best for that.
 */
static bool
looks_nearly_sorted(struct rp_item *items, size_t n)
{
	size_t probe = RP_MIN(n, 256);

	return insertion_sort(items, probe, 6 * probe) && insertion_sort(items, n, 6 * n);
}

static void
sort_bins(void *context, size_t task, int worker)
{
	const struct bins *bins = context;

	(void)worker;
	for (size_t bin = bins->tasks.v[task]; bin < bins->tasks.v[task + 1]; bin++) {
		size_t start = bin ? bins->ends[bin - 1] : 0, n = bins->ends[bin] - start;

		if (!looks_nearly_sorted(bins->items + start, n))
			sort_by_time(bins->items + start, bins->spare + start, n);
	}
}

/* Where each of the COUNT ids ends if they ascend, as they do in files read by rank; else NULL. */
static size_t *
ends_of_ids(const struct rp_item *items, size_t n, size_t count)
{
	size_t *ends = rp_alloc(count, sizeof(*ends)), at = 0;

	for (size_t id = 0; id < count; ends[id++] = at)
		while (at < n && items[at].id == id)
			at++;
	if (at == n)
		return ends;
	free(ends);
	return NULL;
}

struct rp_item *
rp_items_sort(struct rp_item *items, struct rp_item *spare, size_t n, uint32_t ids,
              enum rp_sort_by by, int threads)
{
	struct bins bins = {.items = spare, .spare = items, .count = ids};
	bool by_id = by == RP_BY_ID && ids > 1;

	if (n < 2)
		return items;
	if (by_id && (bins.ends = ends_of_ids(items, n, ids))) {
		bins.items = items;
		bins.spare = spare;
	} else {
		struct scale scale = by_id ? (struct scale){.count = ids} : scale_of(items, n);

		bins.count = scale.count;
		bins.ends = distribute(items, spare, n, scale, by_id, threads);
	}
	*RP_PUSH(bins.tasks) = 0;
	for (size_t bin = 0, start = 0; bin < bins.count; bin++)
		if (bins.ends[bin] - start >= ITEMS_PER_TASK || bin + 1 == bins.count) {
			*RP_PUSH(bins.tasks) = bin + 1;
			start = bins.ends[bin];
		}
	rp_parallel_for(threads, bins.tasks.n - 1, sort_bins, &bins);
	free(bins.tasks.v);
	free(bins.ends);
	return bins.items;
}
