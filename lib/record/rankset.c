/* Sets of ranks, kept as intervals. */
#include <rankpipe/diag.h>
#include <rankpipe/rankset.h>

#include "base/alloc.h"
#include "base/number.h"

enum { RADIX_BITS = 11, RADIX = 1 << RADIX_BITS, RADIX_FROM = 256, TIDY_FROM = 1 << 12 };

void
rp_rankset_free(struct rp_rankset *set)
{
	free(set->v);
	*set = (struct rp_rankset){0};
}

void
rp_rankset_clear(struct rp_rankset *set)
{
	*set = (struct rp_rankset){.v = set->v, .capacity = set->capacity};
}

static int
compare_first(const void *a, const void *b, void *unused)
{
	const struct rp_interval *x = a, *y = b;

	(void)unused;
	return RP_COMPARE(x->first, y->first);
}

static void
radix_sort(struct rp_rankset *set)
{
	struct rp_interval *spare = rp_resize(NULL, set->capacity, sizeof(*spare));
	int32_t bits = 0;

	for (uint32_t i = 0; i < set->n; i++)
		bits |= set->v[i].first;
	for (int shift = 0; shift < 31 && bits >> shift; shift += RADIX_BITS) {
		struct rp_interval *from = set->v;
		uint32_t start[RADIX + 1] = {0};

		for (uint32_t i = 0; i < set->n; i++)
			start[(from[i].first >> shift) % RADIX + 1]++;
		for (int digit = 1; digit < RADIX; digit++)
			start[digit] += start[digit - 1];
		for (uint32_t i = 0; i < set->n; i++)
			spare[start[(from[i].first >> shift) % RADIX]++] = from[i];
		set->v = spare;
		spare = from;
	}
	free(spare);
}

struct rp_rankset *
rp_rankset_tidy(struct rp_rankset *set)
{
	struct rp_interval *last;

	if (!set->untidy)
		return set;
	if (set->n < RADIX_FROM)
		rp_sort(set->v, set->n, sizeof(*set->v), compare_first, NULL);
	else
		radix_sort(set);
	last = set->v;
	for (uint32_t i = 1; i < set->n; i++) {
		struct rp_interval next = set->v[i];

		if (next.first <= last->last &&
		    (!set->has_repeated || next.first < set->repeated)) {
			set->repeated = next.first;
			set->has_repeated = true;
		}
		if (next.first - 1 <= last->last)
			last->last = RP_MAX(last->last, next.last);
		else
			*++last = next;
	}
	set->n = (uint32_t)(last - set->v) + 1;
	set->untidy = false;
	return set;
}

/*
 * Tidies first, so that memory grows with the size of the set and not with the number of additions.
 */
static void
make_room(struct rp_rankset *set)
{
	if (set->n >= TIDY_FROM && rp_rankset_tidy(set)->n <= set->capacity / 2)
		return;
	set->capacity = set->capacity ? 2 * set->capacity : 2;
	set->v = rp_resize(set->v, set->capacity, sizeof(*set->v));
}

void
rp_rankset_add(struct rp_rankset *set, int32_t first, int32_t last)
{
	if (set->n == set->capacity)
		make_room(set);
	if (set->n && first - 1 == set->v[set->n - 1].last) {
		set->v[set->n - 1].last = last;
		return;
	}
	if (set->n && first <= set->v[set->n - 1].last)
		set->untidy = true;
	set->v[set->n++] = (struct rp_interval){first, last};
}

void
rp_rankset_add_set(struct rp_rankset *set, const struct rp_rankset *more)
{
	for (uint32_t i = 0; i < more->n; i++)
		rp_rankset_add(set, more->v[i].first, more->v[i].last);
}

void
rp_rankset_take(struct rp_rankset *set, struct rp_rankset *more)
{
	if (more->n > set->n) {
		struct rp_rankset smaller = *set;

		*set = *more;
		*more = smaller;
	}
	if (more->has_repeated && (!set->has_repeated || more->repeated < set->repeated)) {
		set->repeated = more->repeated;
		set->has_repeated = true;
	}
	rp_rankset_add_set(set, more);
	rp_rankset_free(more);
}

static int32_t
parse(struct rp_rankset *set, struct rp_str text)
{
	int32_t lowest = INT32_MAX;

	do {
		int32_t first, last;

		if (!rp_take_index(&text, &first))
			return -1;
		last = first;
		if (rp_str_skip(&text, "-") && (!rp_take_index(&text, &last) || last < first))
			return -1;
		if (set)
			rp_rankset_add(set, first, last);
		lowest = RP_MIN(lowest, first);
	} while (rp_str_skip(&text, ","));
	return text.n ? -1 : lowest;
}

bool
rp_rankset_add_text(struct rp_rankset *set, struct rp_str text)
{
	return parse(set, text) >= 0;
}

int32_t
rp_rankset_text_lowest(struct rp_str text)
{
	return parse(NULL, text);
}

int64_t
rp_rankset_count(const struct rp_rankset *set)
{
	int64_t count = 0;

	for (uint32_t i = 0; i < set->n; i++)
		count += (int64_t)set->v[i].last - set->v[i].first + 1;
	return count;
}

/* The index of the first interval that does not end before RANK. */
static uint32_t
seek(const struct rp_rankset *set, int32_t rank)
{
	uint32_t low = 0, high = set->n;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (set->v[middle].last < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
touches(const struct rp_rankset *set, struct rp_interval interval)
{
	uint32_t i = seek(set, interval.first);

	return i < set->n && set->v[i].first <= interval.last;
}

bool
rp_rankset_has(const struct rp_rankset *set, int32_t rank)
{
	return touches(set, (struct rp_interval){rank, rank});
}

bool
rp_rankset_meets(const struct rp_rankset *a, const struct rp_rankset *b)
{
	const struct rp_rankset *small = a->n < b->n ? a : b, *large = a->n < b->n ? b : a;

	for (uint32_t i = 0; i < small->n; i++)
		if (touches(large, small->v[i]))
			return true;
	return false;
}

int
rp_rankset_compare(const struct rp_rankset *a, const struct rp_rankset *b)
{
	for (uint32_t i = 0; i < a->n && i < b->n; i++) {
		if (a->v[i].first != b->v[i].first)
			return RP_COMPARE(a->v[i].first, b->v[i].first);
		if (a->v[i].last != b->v[i].last)
			return RP_COMPARE(a->v[i].last, b->v[i].last);
	}
	return RP_COMPARE(a->n, b->n);
}

/* Keeps the parts of SET that are INSIDE, or else outside, OTHER. */
static void
clip(struct rp_rankset *set, const struct rp_rankset *other, bool inside)
{
	struct rp_rankset kept = {0};

	for (uint32_t i = 0; i < set->n; i++) {
		int64_t from = set->v[i].first;
		int32_t to = set->v[i].last;

		for (uint32_t j = seek(other, set->v[i].first);
		     j < other->n && other->v[j].first <= to; j++) {
			struct rp_interval cover = other->v[j];

			if (inside)
				rp_rankset_add(&kept, RP_MAX((int32_t)from, cover.first),
				               RP_MIN(to, cover.last));
			else if (from < cover.first)
				rp_rankset_add(&kept, (int32_t)from, cover.first - 1);
			from = (int64_t)cover.last + 1;
		}
		if (!inside && from <= to)
			rp_rankset_add(&kept, (int32_t)from, to);
	}
	rp_rankset_free(set);
	*set = kept;
}

void
rp_rankset_subtract(struct rp_rankset *set, const struct rp_rankset *other)
{
	if (other->n)
		clip(set, other, false);
}

void
rp_rankset_intersect(struct rp_rankset *set, const struct rp_rankset *other)
{
	clip(set, other, true);
}

void
rp_rankset_format(struct rp_buf *out, const struct rp_rankset *set, int ranges)
{
	for (uint32_t i = 0; i < set->n; i++) {
		if (ranges && i == (uint32_t)ranges) {
			rp_buf_adds(out, "...");
			return;
		}
		if (i)
			rp_buf_addc(out, ',');
		rp_buf_add_number(out, set->v[i].first);
		if (set->v[i].last != set->v[i].first) {
			rp_buf_addc(out, '-');
			rp_buf_add_number(out, set->v[i].last);
		}
	}
}

void
rp_rankset_phrase(struct rp_buf *out, const struct rp_rankset *set, int ranges)
{
	rp_buf_adds(out, rp_rankset_count(set) == 1 ? "rank [" : "ranks [");
	rp_rankset_format(out, set, ranges);
	rp_buf_addc(out, ']');
}

void
rp_warn_of_ranks(const char *before, struct rp_rankset *set, const char *after)
{
	struct rp_buf text = {0};

	rp_rankset_phrase(&text, rp_rankset_tidy(set),
	                  rp_verbosity >= RP_DETAILED ? 0 : RP_USUAL_RANGES);
	if (set->n)
		rp_warn("%s %s%s", before, rp_buf_cstr(&text), after);
	rp_buf_free(&text);
	rp_rankset_free(set);
}
