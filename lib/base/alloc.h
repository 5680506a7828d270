/* Memory allocation. Running out of memory exits the program, even from inside the library. */
#ifndef BASE_ALLOC_H
#define BASE_ALLOC_H

#include <stdlib.h>

#include <rankpipe/str.h>

#define RP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define RP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* COUNT zeroed elements; never NULL. */
void *rp_alloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *rp_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *rp_strdup(struct rp_str s) __attribute__((returns_nonnull));
char *rp_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Zeroed memory, in huge pages where the system has them, or NULL. Only touched pages count. */
void *rp_pages_alloc(size_t size);
void rp_pages_free(void *pages, size_t size);

/* A growing array. A zeroed one is empty; release it with free(array.v). */
#define RP_ARRAY(type)                                                                             \
	struct {                                                                                   \
		type *v;                                                                           \
		size_t n, capacity;                                                                \
	}

/* Appends an element, not initialised, and gives its address. */
#define RP_PUSH(array)                                                                             \
	((array).v = rp_array_room((array).v, (array).n, &(array).capacity,                        \
	                           sizeof(__typeof__(*(array).v))),                                \
	 &(array).v[(array).n++])

static inline void *
rp_array_room(void *v, size_t n, size_t *capacity, size_t size)
{
	if (v && n < *capacity)
		return v;
	*capacity = n ? 2 * n : 4;
	return rp_resize(v, *capacity, size);
}

/* qsort_r that also takes an empty array that is NULL. */
void rp_sort(void *v, size_t n, size_t size, int (*compare)(const void *, const void *, void *),
             void *context);

/* Many small allocations that are freed together. A zeroed arena is empty. */
struct rp_arena {
	struct rp_arena_chunk *chunks;
	char *next;
	size_t left, bytes;
};

/* Zeroed, and aligned for any type. */
void *rp_arena_alloc(struct rp_arena *arena, size_t size) __attribute__((returns_nonnull));

/* A NUL-terminated copy. */
struct rp_str rp_arena_copy(struct rp_arena *arena, struct rp_str s);
void rp_arena_free(struct rp_arena *arena);

#endif
