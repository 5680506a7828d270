/* Has variables of many types, and waits for ever: in pause(), or with an argument in a loop. */
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum colour { RED, GREEN = 5, DARK = -3 };

struct cell {
	int id;
	double mass;
	unsigned low : 3;
	int high : 9;
};

struct pair {
	int first, second;
};

static volatile int forever = 1, seed = 7;
static volatile double sink;
static int table[4];

__attribute__((noinline)) static void
wait_here(double weight, int spins)
{
	double half = weight / 2;

	puts("ready");
	fflush(stdout);
	if (spins)
		for (double twice = sink + 2 * weight; forever;)
			sink = twice;
	while (forever)
		pause();
	sink = half;
}

static inline __attribute__((always_inline)) void
inlined(int depth, struct pair pair, int spins)
{
	int deeper = depth + 1;

	wait_here(1.25 * seed, spins);
	sink = deeper + pair.first + pair.second;
}

/* NOLINTBEGIN(clang-diagnostic-*,clang-analyzer-deadcode.*): only a debugger reads these. */

/* Optimised, it keeps `tag` nowhere, but its caller does. */
__attribute__((noinline)) void
exchange(int tag, const char *label, enum colour colour, int spins)
{
	static long calls = 41;
	const int constant = -12;
	int unused = seed * 3;

	calls += tag;
	inlined(seed, (struct pair){seed, 2 * seed}, spins);
	sink = (double)calls + label[0] + colour;
}

int
main(int argc, char **argv)
{
	signed char tiny = -5;
	char letter = 'x', name[16] = "a\tb\"c", *nothing = NULL, *wild = (char *)8;
	unsigned short small = 65535;
	int64_t large = INT64_MIN;
	uint64_t huge = UINT64_MAX;
	bool yes = true;
	float third = 1.0f / 3;
	double tenth = 0.1;
	long double wide = 2.5L;
	double complex z = 1 + 2 * I;
	enum colour odd = 4;
	struct cell cell = {3, 4.5, 5, -100};
	int row[3] = {1, 2, 3}, many[100] = {9}, *inside = &table[2], shadowed = 1;
	void *heap = malloc(8);

	for (int shadowed = 2, tag = seed; forever; sink = tag + shadowed)
		exchange(tag, "halo", DARK, argc > 1);
	int later = seed;

	free(heap);
	return later + !argv;
}
/* NOLINTEND(clang-diagnostic-*,clang-analyzer-deadcode.*) */
