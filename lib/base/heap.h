/*
 * A min-heap for merging sorted streams, with one entry for each stream. Entry 0 is the least, and
 * has entry 1 as its only child, so a stream that stays in front costs one comparison a record.
 */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stdint.h>

#include "base/alloc.h"

struct rp_heap_entry {
	uint64_t key;
	void *item;
};

/* A zeroed heap is empty; release it with free(heap.v). */
typedef RP_ARRAY(struct rp_heap_entry) rp_heap;

/* Whether item A comes before item B. Called only if their keys are equal. */
typedef bool rp_heap_tiebreak(const void *a, const void *b, const void *context);

#define RP_HEAP_INLINE static inline __attribute__((always_inline))

RP_HEAP_INLINE bool
rp_heap_precedes(struct rp_heap_entry a, struct rp_heap_entry b, rp_heap_tiebreak *tiebreak,
                 const void *context)
{
	return a.key != b.key ? a.key < b.key : tiebreak(a.item, b.item, context);
}

/* Stores ENTRY in the free place AT or above it, but not above TOP. */
RP_HEAP_INLINE void
rp_heap_sift_up(struct rp_heap_entry *v, size_t top, size_t at, struct rp_heap_entry entry,
                rp_heap_tiebreak *tiebreak, const void *context)
{
	for (; at > top && rp_heap_precedes(entry, v[at / 2], tiebreak, context); at /= 2)
		v[at] = v[at / 2];
	v[at] = entry;
}

RP_HEAP_INLINE void
rp_heap_push(rp_heap *heap, struct rp_heap_entry entry, rp_heap_tiebreak *tiebreak,
             const void *context)
{
	(void)RP_PUSH(*heap);
	rp_heap_sift_up(heap->v, 0, heap->n - 1, entry, tiebreak, context);
}

/* Replaces the least entry. Going down to a leaf and back up takes the fewest comparisons. */
RP_HEAP_INLINE void
rp_heap_replace(rp_heap *heap, struct rp_heap_entry entry, rp_heap_tiebreak *tiebreak,
                const void *context)
{
	struct rp_heap_entry *v = heap->v;
	size_t at = 1, n = heap->n;

	if (n < 2 || rp_heap_precedes(entry, v[1], tiebreak, context)) {
		v[0] = entry;
		return;
	}
	v[0] = v[1];
	for (size_t child; (child = 2 * at) < n; at = child) {
		child +=
		    child + 1 < n && rp_heap_precedes(v[child + 1], v[child], tiebreak, context);
		v[at] = v[child];
	}
	rp_heap_sift_up(v, 1, at, entry, tiebreak, context);
}

/* Removes the least entry. */
RP_HEAP_INLINE void
rp_heap_pop(rp_heap *heap, rp_heap_tiebreak *tiebreak, const void *context)
{
	if (--heap->n)
		rp_heap_replace(heap, heap->v[heap->n], tiebreak, context);
}

#endif
