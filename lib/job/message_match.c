/*
 * Contacts that belong together have one hash, so an external sort by that brings them together.
 * Only the few with an equal hash are then compared in full.
 */
#include <errno.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/file.h"
#include "base/hash.h"
#include "job/message_ends.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, WRITTEN_AT_ONCE = 1024, LEAST_ROOM = 16 };

/* A sorted stretch of the scratch file, while it is merged. */
struct run {
	struct rp_message_end *buffer, *next, *end;
	uint64_t at, stop; /* in contacts */
};

struct rp_matcher {
	size_t room;
	rp_message_ends held, group;
	uint64_t *order; /* of those held, once sorted: the hash above the index */
	int file;
	uint64_t spilled; /* in runs of `room` contacts, but for the last */
	bool failed;
};

struct rp_matcher *
rp_matcher_create(size_t memory)
{
	struct rp_matcher *matcher = rp_alloc(1, sizeof(*matcher));

	matcher->room = RP_MAX(memory / (sizeof(struct rp_message_end) + 2 * sizeof(uint64_t)), 1);
	matcher->file = -1;
	return matcher;
}

void
rp_matcher_destroy(struct rp_matcher *matcher)
{
	if (!matcher)
		return;
	if (matcher->file >= 0)
		close(matcher->file);
	free(matcher->held.v);
	free(matcher->group.v);
	free(matcher->order);
	free(matcher);
}

static bool
fail(struct rp_matcher *matcher)
{
	matcher->failed = true;
	rp_error("cannot keep messages in %s: %s (set TMPDIR)", rp_scratch_directory(),
	         strerror(errno));
	return false;
}

/* The sender above the receiver; the same for all calls of a collective. */
static inline uint64_t
route_of(const struct rp_message_end *contact)
{
	uint64_t rank = (uint32_t)contact->rank, peer = (uint32_t)contact->peer;

	return contact->peer < 0 ? UINT64_MAX
	       : contact->gives  ? rank << 32 | peer
	                         : peer << 32 | rank;
}

static void
sort_held(struct rp_matcher *matcher)
{
	size_t n = matcher->held.n;
	uint64_t *from = rp_resize(NULL, n + 1, sizeof(*from));
	uint64_t *to = rp_resize(matcher->order, n + 1, sizeof(*to)), *swap;

	for (size_t i = 0; i < n; i++)
		from[i] = (uint64_t)matcher->held.v[i].hash << 32 | i;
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
	matcher->order = from;
	free(to);
}

static bool
spill(struct rp_matcher *matcher)
{
	struct rp_message_end sorted[WRITTEN_AT_ONCE];

	if (matcher->file < 0 && (matcher->file = rp_scratch_file()) < 0) {
		matcher->failed = true;
		return false;
	}
	sort_held(matcher);
	for (size_t at = 0; at < matcher->held.n; at += WRITTEN_AT_ONCE) {
		size_t n = RP_MIN(matcher->held.n - at, WRITTEN_AT_ONCE);

		for (size_t i = 0; i < n; i++)
			sorted[i] = matcher->held.v[(uint32_t)matcher->order[at + i]];
		if (!rp_write_all(matcher->file,
		                  (struct rp_str){(const char *)sorted, n * sizeof(*sorted)}))
			return fail(matcher);
	}
	matcher->spilled += matcher->held.n;
	matcher->held.n = 0;
	return true;
}

bool
rp_matcher_add(struct rp_matcher *matcher, rp_message_ends *contacts)
{
	for (size_t i = 0; i < contacts->n && !matcher->failed; i++) {
		struct rp_message_end *contact = RP_PUSH(matcher->held);

		*contact = contacts->v[i];
		contact->hash = (uint32_t)rp_mix(
		    rp_mix(contact->comm + (uint32_t)contact->tag, route_of(contact)),
		    (uint64_t)contact->number);
		if (matcher->held.n == matcher->room)
			spill(matcher);
	}
	contacts->n = 0;
	return !matcher->failed;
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
compare_contacts(const void *left, const void *right, void *unused)
{
	const struct rp_message_end *a = left, *b = right;
	int order = compare_keys(a, b);

	(void)unused;
	return order                                  ? order
	       : a->peer >= 0 && a->gives != b->gives ? b->gives - a->gives
	       : a->rank != b->rank                   ? RP_COMPARE(a->rank, b->rank)
	       : a->start != b->start                 ? RP_COMPARE(a->start, b->start)
	                                              : RP_COMPARE(a->end, b->end);
}

/* Should a number be there twice, as when two runs are joined, they pair up in order of time. */
static void
visit_message(const struct rp_message_end *ends, size_t count,
              const struct rp_match_visitor *visitor)
{
	size_t sends = 0;

	while (sends < count && ends[sends].gives)
		sends++;
	for (size_t i = 0; i < sends || sends + i < count; i++)
		visitor->message(visitor->context, i < sends ? &ends[i] : NULL,
		                 sends + i < count ? &ends[sends + i] : NULL);
}

/* Visits and empties a GROUP of contacts with one hash. */
static void
visit_group(rp_message_ends *group, const struct rp_match_visitor *visitor)
{
	struct rp_message_end *v = group->v;

	if (group->n > 2) {
		rp_sort(v, group->n, sizeof(*v), compare_contacts, NULL);
	} else if (group->n == 2 && compare_contacts(&v[0], &v[1], NULL) > 0) {
		struct rp_message_end first = v[1];

		v[1] = v[0];
		v[0] = first;
	}
	for (size_t first = 0, end; first < group->n; first = end) {
		for (end = first + 1; end < group->n && compare_keys(&v[first], &v[end]) == 0;)
			end++;
		if (v[first].peer >= 0 && visitor->message)
			visit_message(&v[first], end - first, visitor);
		else if (v[first].peer < 0 && visitor->collective)
			visitor->collective(visitor->context, &v[first], end - first);
	}
	group->n = 0;
}

static inline void
take(struct rp_matcher *matcher, const struct rp_message_end *contact,
     const struct rp_match_visitor *visitor)
{
	if (matcher->group.n && matcher->group.v->hash != contact->hash)
		visit_group(&matcher->group, visitor);
	*RP_PUSH(matcher->group) = *contact;
}

/* Returns false at the run's end, or on failure. */
static bool
refill(struct rp_matcher *matcher, struct run *run, size_t room)
{
	size_t n = RP_MIN(room, run->stop - run->at), bytes = n * sizeof(*run->buffer);

	if (!n || matcher->failed)
		return false;
	errno = EIO;
	if (pread(matcher->file, run->buffer, bytes, (off_t)(run->at * sizeof(*run->buffer))) !=
	    (ssize_t)bytes)
		return fail(matcher);
	run->at += n;
	run->next = run->buffer;
	run->end = run->buffer + n;
	return true;
}

/* Puts ENTRY where the top of the HEAP was. */
static inline void
replace_top(uint64_t *heap, size_t n, uint64_t entry)
{
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < n; at = child) {
		child += child + 1 < n && heap[child + 1] < heap[child];
		if (heap[child] >= entry)
			break;
		heap[at] = heap[child];
	}
	heap[at] = entry;
}

static int
compare_entries(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void
merge(struct rp_matcher *matcher, const struct rp_match_visitor *visitor)
{
	size_t count = (matcher->spilled + matcher->room - 1) / matcher->room, live = 0;
	size_t room = RP_MIN(RP_MAX(matcher->room / count, LEAST_ROOM), WRITTEN_AT_ONCE);
	struct rp_message_end *buffers = rp_alloc(count * room, sizeof(*buffers));
	struct run *runs = rp_alloc(count, sizeof(*runs));
	uint64_t *heap = rp_alloc(count, sizeof(*heap)); /* a run's next hash above its index */

	for (size_t i = 0; i < count; i++) {
		runs[i] = (struct run){.buffer = buffers + i * room,
		                       .at = i * matcher->room,
		                       .stop = RP_MIN((i + 1) * matcher->room, matcher->spilled)};
		if (refill(matcher, &runs[i], room))
			heap[live++] = (uint64_t)runs[i].next->hash << 32 | i;
	}
	rp_sort(heap, live, sizeof(*heap), compare_entries, NULL);
	while (live && !matcher->failed) {
		uint32_t index = (uint32_t)heap[0];
		struct run *run = &runs[index];

		take(matcher, run->next++, visitor);
		if (run->next < run->end || refill(matcher, run, room))
			replace_top(heap, live, (uint64_t)run->next->hash << 32 | index);
		else if (--live)
			replace_top(heap, live, heap[live]);
	}
	free(buffers);
	free(runs);
	free(heap);
}

bool
rp_matcher_visit(struct rp_matcher *matcher, const struct rp_match_visitor *visitor)
{
	if (matcher->failed || (matcher->spilled && matcher->held.n && !spill(matcher)))
		return false;
	if (matcher->spilled) {
		free(matcher->held.v);
		matcher->held = (rp_message_ends){0};
		merge(matcher, visitor);
	} else if (!matcher->order) {
		sort_held(matcher);
	}
	for (size_t i = 0; i < matcher->held.n; i++)
		take(matcher, &matcher->held.v[(uint32_t)matcher->order[i]], visitor);
	visit_group(&matcher->group, visitor);
	return !matcher->failed;
}
