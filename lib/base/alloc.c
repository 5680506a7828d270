/* Allocation that exits when memory runs out, and arenas. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"

enum { ALIGNMENT = 16, FIRST_CHUNK = 1024, LARGEST_CHUNK = 8 << 20, HUGE_PAGE = 2 << 20 };

struct rp_arena_chunk {
	struct rp_arena_chunk *older;
	_Alignas(ALIGNMENT) char bytes[];
};

static _Noreturn void
out_of_memory(void)
{
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	exit(RP_EXIT_TROUBLE);
}

/* For a large block, page faults often cost more than the work that is done on it. */
static void *
checked(void *p, size_t size)
{
	size_t skip = -(uintptr_t)p % 4096;

	if (!p)
		out_of_memory();
	if (size >= 2 * (size_t)HUGE_PAGE)
		madvise((char *)p + skip, (size - skip) & ~(size_t)4095, MADV_HUGEPAGE);
	return p;
}

void *
rp_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1), count * size);
}

void *
rp_resize(void *old, size_t count, size_t size)
{
	void *p = reallocarray(old, count ? count : 1, size);

	/* madvise splits the block's mapping, which could then no longer grow in place. */
	return checked(p, old ? 0 : count * size);
}

char *
rp_strdup(struct rp_str s)
{
	char *copy = rp_alloc(s.n + 1, 1);

	return s.n ? memcpy(copy, s.p, s.n) : copy;
}

char *
rp_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	va_end(args);
	return text;
}

void *
rp_pages_alloc(size_t size)
{
	void *p = mmap(NULL, size, PROT_READ | PROT_WRITE,
	               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (p == MAP_FAILED)
		return NULL;
	madvise(p, size, MADV_HUGEPAGE);
	return p;
}

void
rp_pages_free(void *pages, size_t size)
{
	if (pages)
		munmap(pages, size);
}

void
rp_sort(void *v, size_t n, size_t size, int (*compare)(const void *, const void *, void *),
        void *context)
{
	if (n > 1)
		qsort_r(v, n, size, compare, context);
}

void *
rp_arena_alloc(struct rp_arena *arena, size_t size)
{
	size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if (!arena->next || size > arena->left) {
		size_t usual = RP_MIN(arena->bytes + FIRST_CHUNK, LARGEST_CHUNK);
		size_t bytes = RP_MAX(size, usual);
		struct rp_arena_chunk *chunk = rp_alloc(1, sizeof(*chunk) + bytes);

		chunk->older = arena->chunks;
		*arena = (struct rp_arena){chunk, chunk->bytes, bytes, arena->bytes + bytes};
	}
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

struct rp_str
rp_arena_copy(struct rp_arena *arena, struct rp_str s)
{
	char *copy = rp_arena_alloc(arena, s.n + 1);

	if (s.n)
		memcpy(copy, s.p, s.n);
	return (struct rp_str){copy, s.n};
}

void
rp_arena_free(struct rp_arena *arena)
{
	while (arena->chunks) {
		struct rp_arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->older;
		free(chunk);
	}
	*arena = (struct rp_arena){0};
}
