/* Merges the peak records of all ranks, by memory space. */
#include <rankpipe/reader.h>

#include "base/hashtable.h"
#include "profile/memory_peaks.h"

struct rp_peaks {
	struct rp_table *spaces, *paths;
};

struct rp_peaks *
rp_peaks_create(void)
{
	struct rp_peaks *peaks = rp_alloc(1, sizeof(*peaks));

	peaks->spaces = rp_table_create(sizeof(struct rp_space));
	peaks->paths = rp_table_create(0);
	return peaks;
}

void
rp_peaks_destroy(struct rp_peaks *peaks)
{
	for (size_t i = 0; i < rp_table_count(peaks->spaces); i++)
		free(((struct rp_space *)rp_table_at(peaks->spaces, i))->allocations.v);
	rp_table_destroy(peaks->spaces);
	rp_table_destroy(peaks->paths);
	free(peaks);
}

bool
rp_peak_parse(struct rp_peak *peak, const struct rp_record *rec)
{
	struct rp_rankset ranks = {0};
	struct rp_str space = rp_attr(rec->attrs, "space");

	rp_id_add_ranks(rec->id, &ranks);
	rp_rankset_tidy(&ranks);
	*peak = (struct rp_peak){space.n ? space : RP_STR("Host"),
	                         rec->path,
	                         ranks.v[0].first,
	                         rec->value,
	                         rec->value,
	                         0,
	                         rp_rankset_count(&ranks)};
	rp_rankset_free(&ranks);
	if (!rec->valued || rec->value < 0)
		return rp_reject(rec, "a peak needs a value of 0 or more");
	if (__builtin_mul_overflow(peak->bytes, peak->ranks, &peak->sum))
		peak->sum = INT64_MAX;
	return rp_attr_number(rec, "min", INT64_MAX, &peak->min) &&
	       rp_attr_number(rec, "sum", INT64_MAX, &peak->sum) &&
	       rp_attr_number(rec, "ranks", INT64_C(1) << 31, &peak->ranks);
}

void
rp_peaks_add(struct rp_peaks *peaks, const struct rp_peak *peak)
{
	struct rp_space *space = rp_table_put(peaks->spaces, peak->space, NULL);
	struct rp_peak *mark = &space->mark;

	if (peak->path.n) {
		struct rp_peak *allocation = RP_PUSH(space->allocations);

		*allocation = *peak;
		allocation->space = rp_table_key(space);
		allocation->path = rp_table_key(rp_table_put(peaks->paths, peak->path, NULL));
		return;
	}
	if (!mark->ranks || peak->bytes > mark->bytes ||
	    (peak->bytes == mark->bytes && peak->rank < mark->rank)) {
		mark->bytes = peak->bytes;
		mark->rank = peak->rank;
	}
	mark->space = rp_table_key(space);
	mark->min = mark->ranks ? RP_MIN(mark->min, peak->min) : peak->min;
	mark->sum = rp_end_of(mark->sum, peak->sum);
	mark->ranks += peak->ranks;
}

static int
compare_allocations(const void *a, const void *b, void *unused)
{
	const struct rp_peak *x = a, *y = b;

	(void)unused;
	return x->bytes != y->bytes ? RP_COMPARE(y->bytes, x->bytes)
	                            : rp_str_compare(x->path, y->path);
}

static int
compare_spaces(const void *a, const void *b)
{
	struct rp_str x = rp_table_key(a), y = rp_table_key(b);
	int order = RP_COMPARE(rp_str_is(y, "Host"), rp_str_is(x, "Host"));

	return order ? order : rp_str_compare(x, y);
}

struct rp_space **
rp_peaks_order(struct rp_peaks *peaks)
{
	size_t count = rp_table_count(peaks->spaces), kept = 0;
	struct rp_space **spaces = rp_resize(rp_table_sorted(peaks->spaces, compare_spaces),
	                                     count + 1, sizeof(struct rp_space *));

	for (size_t i = 0; i < count; i++) {
		struct rp_space *space = spaces[i];
		struct rp_peak *allocations = space->allocations.v;
		size_t n = 0;

		for (size_t j = 0; j < space->allocations.n; j++)
			if (allocations[j].rank == space->mark.rank)
				allocations[n++] = allocations[j];
		space->allocations.n = n;
		rp_sort(allocations, n, sizeof(*allocations), compare_allocations, NULL);
		if (space->mark.ranks)
			spaces[kept++] = space;
	}
	spaces[kept] = NULL;
	return spaces;
}
