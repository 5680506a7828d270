/* Checks for unit tests, and seeded randomness for them and for generators. */
#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <rankpipe/buf.h>

#define CHECK(condition) check((condition), __FILE__, __LINE__, #condition)

static inline void
check(bool holds, const char *file, int line, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	exit(1);
}

/* Checks the contents of BUF, and empties it. */
static inline void
check_text(struct rp_buf *buf, const char *expected)
{
	if (!rp_str_is(rp_buf_str(buf), expected)) {
		fprintf(stderr, "got '%s', expected '%s'\n", rp_buf_cstr(buf), expected);
		exit(1);
	}
	buf->n = 0;
}

static inline uint64_t *
random_state(void)
{
	static uint64_t state = 1;

	return &state;
}

/* A number below BOUND, or any if that is 0. */
static inline uint64_t
draw(uint64_t bound)
{
	uint64_t x = *random_state() += UINT64_C(0x9e3779b97f4a7c15);

	x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
	x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
	x ^= x >> 32;
	return bound ? x % bound : x;
}

static inline int
pick(int bound)
{
	return (int)draw((uint64_t)bound);
}

static inline int
argument(char **argv, int index)
{
	return (int)strtol(argv[index], NULL, 10);
}

#endif
