/*
 * Matches message ends. Those that belong together have one hash, so an external sort by that
 * brings them together. Only the few with an equal hash are then compared in full.
 */
#include "base/hash.h"
#include "job/message_ends.h"
#include "sort/extsort.h"

#define FAILURE "cannot keep messages"

struct rp_matcher {
	struct rp_extsort *sorter;
	rp_message_ends same_hash;
};

static uint64_t
hash_of(const void *end, void *unused)
{
	(void)unused;
	return ((const struct rp_message_end *)end)->hash;
}

struct rp_matcher *
rp_matcher_create(size_t memory)
{
	struct rp_matcher *matcher = rp_alloc(1, sizeof(*matcher));

	matcher->sorter = rp_extsort_create(
	    (struct rp_run_format){sizeof(struct rp_message_end), .key = hash_of}, memory);
	return matcher;
}

void
rp_matcher_destroy(struct rp_matcher *matcher)
{
	if (!matcher)
		return;
	rp_extsort_destroy(matcher->sorter);
	free(matcher->same_hash.v);
	free(matcher);
}

/* The sender in the upper half, the receiver in the lower. All collectives have one route. */
static inline uint64_t
route_of(const struct rp_message_end *end)
{
	uint64_t rank = (uint32_t)end->rank, peer = (uint32_t)end->peer;

	return end->peer < 0 ? UINT64_MAX : end->is_source ? rank << 32 | peer : peer << 32 | rank;
}

bool
rp_matcher_add(struct rp_matcher *matcher, rp_message_ends *ends)
{
	for (size_t i = 0; i < ends->n; i++) {
		struct rp_message_end *end = &ends->v[i];

		end->hash = (uint32_t)rp_mix(rp_mix(end->comm + (uint32_t)end->tag, route_of(end)),
		                             (uint64_t)end->number);
	}
	rp_extsort_add(matcher->sorter, ends->v, ends->n);
	ends->n = 0;
	return rp_extsort_check(matcher->sorter, FAILURE);
}

static inline int
compare_keys(const struct rp_message_end *a, const struct rp_message_end *b)
{
	return a->number != b->number ? RP_COMPARE(a->number, b->number)
	       : a->comm != b->comm   ? RP_COMPARE(a->comm, b->comm)
	       : a->tag != b->tag     ? RP_COMPARE(a->tag, b->tag)
	                              : RP_COMPARE(route_of(a), route_of(b));
}

/* Of one message the sends come first; of one collective the lower ranks. */
static int
compare_ends(const void *left, const void *right, void *unused)
{
	const struct rp_message_end *a = left, *b = right;
	int order = compare_keys(a, b);

	(void)unused;
	return order                                          ? order
	       : a->peer >= 0 && a->is_source != b->is_source ? b->is_source - a->is_source
	       : a->rank != b->rank                           ? RP_COMPARE(a->rank, b->rank)
	       : a->start != b->start                         ? RP_COMPARE(a->start, b->start)
	                                                      : RP_COMPARE(a->end, b->end);
}

/* If a number occurs twice, as when two runs are concatenated, ends pair up in order of time. */
static void
visit_message(const struct rp_message_end *ends, size_t count,
              const struct rp_match_visitor *visitor)
{
	size_t sends = 0;

	while (sends < count && ends[sends].is_source)
		sends++;
	for (size_t i = 0; i < sends || sends + i < count; i++)
		visitor->message(visitor->context, i < sends ? &ends[i] : NULL,
		                 sends + i < count ? &ends[sends + i] : NULL);
}

/* Visits ENDS, which have one hash, and empties the array. */
static void
visit_same_hash(rp_message_ends *ends, const struct rp_match_visitor *visitor)
{
	struct rp_message_end *v = ends->v;

	if (ends->n > 2) {
		rp_sort(v, ends->n, sizeof(*v), compare_ends, NULL);
	} else if (ends->n == 2 && compare_ends(&v[0], &v[1], NULL) > 0) {
		struct rp_message_end first = v[1];

		v[1] = v[0];
		v[0] = first;
	}
	for (size_t first = 0, end; first < ends->n; first = end) {
		for (end = first + 1; end < ends->n && compare_keys(&v[first], &v[end]) == 0;)
			end++;
		if (v[first].peer >= 0 && visitor->message)
			visit_message(&v[first], end - first, visitor);
		else if (v[first].peer < 0 && visitor->collective)
			visitor->collective(visitor->context, &v[first], end - first);
	}
	ends->n = 0;
}

bool
rp_matcher_visit(struct rp_matcher *matcher, const struct rp_match_visitor *visitor)
{
	rp_message_ends *ends = &matcher->same_hash;

	rp_extsort_rewind(matcher->sorter);
	for (const struct rp_message_end *end; (end = rp_extsort_next(matcher->sorter));) {
		if (ends->n && ends->v->hash != end->hash)
			visit_same_hash(ends, visitor);
		*RP_PUSH(*ends) = *end;
	}
	visit_same_hash(ends, visitor);
	return rp_extsort_check(matcher->sorter, FAILURE);
}
