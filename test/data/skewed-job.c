/*
 * skewed-job SEED RANKS STEPS PATTERN OFFSET PPM [WANDER]: the trace of a simulated job, each of
 * whose clocks is off by up to OFFSET microseconds, drifts by up to PPM, and wanders by up to
 * WANDER microseconds. Each span has its true start as the attr `true`. PATTERN has a letter for
 * each thing done in a step: `r` sends around a ring, `h` exchanges with both neighbours, `x` with
 * a random rank, `a` is an allreduce, and `t` a broadcast and a reduction.
 */
#include <inttypes.h>
#include <math.h>

#include <rankpipe/record.h>

#include "../unit/check.h"
#include "base/alloc.h"

struct rank {
	int64_t now, entered, offset;
	double drift, wander, phase;
};

static struct rank *ranks;
static int size;
static int64_t messages, collectives;
static double period;

static int64_t
reading(const struct rank *rank, int64_t time)
{
	return INT64_C(1700000000000000000) + rank->offset + time +
	       llround(rank->drift * (double)time +
	               rank->wander * sin(rank->phase + (double)time / period));
}

/* Prints all but the call's own attrs. It lasts until a little after CAUSE at least. */
static void
print_call(int index, const char *name, int64_t cause)
{
	struct rank *rank = &ranks[index];
	int64_t start = rank->now, arrival = cause + 1000 + pick(4000);

	rank->now = RP_MAX(start + 100, arrival);
	printf("span\trank=%d/thread=0\t%" PRId64 "\t%" PRId64 "\tMPI_%s||mpi\ttrue=%" PRId64 " ",
	       index, reading(rank, start), reading(rank, rank->now) - reading(rank, start), name,
	       start);
}

static void
compute(void)
{
	for (int i = 0; i < size; i++)
		ranks[i].entered = ranks[i].now += pick(1000000);
}

static void
shift(int distance)
{
	compute();
	messages++;
	for (int i = 0; i < size; i++) {
		print_call(i, "Send", 0);
		printf("peer=%d tag=0 bytes=8 comm=0 send=%" PRId64 "\n", (i + distance) % size,
		       messages);
	}
	for (int i = 0; i < size; i++) {
		int sender = (i + size - distance) % size;

		print_call(i, "Wait", ranks[sender].entered);
		printf("recv=%" PRId64 ":%d:0:0:8\n", messages, sender);
	}
}

static void
collective(const char *name)
{
	int root = pick(size);
	int64_t latest = 0;

	compute();
	collectives++;
	for (int i = 0; i < size; i++)
		latest = RP_MAX(latest, ranks[i].entered);
	for (int i = 0; i < size; i++) {
		print_call(i, name,
		           *name == 'B'                ? ranks[root].entered
		           : *name == 'A' || i == root ? latest
		                                       : 0);
		printf("bytes=8 comm=0 seq=%" PRId64, collectives);
		printf(*name == 'A' ? "\n" : " root=%d\n", root);
	}
}

static void
step(const char *pattern)
{
	if (strpbrk(pattern, "rh"))
		shift(1);
	if (strchr(pattern, 'h'))
		shift(size - 1);
	if (strchr(pattern, 'x'))
		shift(1 + pick(size - 1));
	if (strchr(pattern, 'a'))
		collective("Allreduce");
	if (strchr(pattern, 't')) {
		collective("Bcast");
		collective("Reduce");
	}
}

static double
up_to(double most)
{
	return most * (pick(2001) - 1000) / 1000;
}

int
main(int argc, char **argv)
{
	CHECK(argc >= 7 && argument(argv, 2) > 1);
	*random_state() = (uint64_t)argument(argv, 1);
	size = argument(argv, 2);
	period = 3e5 * argument(argv, 3);
	ranks = rp_alloc((size_t)size, sizeof(*ranks));
	for (int i = 0; i < size; i++) {
		ranks[i].offset = llround(up_to(1e3 * argument(argv, 5)));
		ranks[i].drift = up_to(1e-6 * argument(argv, 6));
		ranks[i].wander = up_to(argc > 7 ? 1e3 * argument(argv, 7) : 0);
		ranks[i].phase = up_to(3);
	}
	puts(RP_BEGIN_LINE);
	for (int left = argument(argv, 3); left > 0; left--)
		step(argv[4]);
	puts(RP_END_LINE);
	free(ranks);
	return 0;
}
