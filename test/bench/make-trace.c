/*
 * make-trace SPANS [RANKS THREADS]: a trace as a gather delivers it. Each thread writes its spans
 * as they end, children first, and the threads' streams are interleaved in short bursts.
 */
#include <inttypes.h>

#include <rankpipe/record.h>

#include "../unit/check.h"
#include "base/alloc.h"

static const char *const phases[] = {"assemble", "solve", "halo", "smooth", "restrict", "output"};
static const char *const leaves[] = {"axpy||for", "dot||reduce", "spmv||for",
                                     "MPI_Allreduce|cg.c:88|mpi", "MPI_Wait|halo.c:41|mpi"};

static void
print_span(const char *id, int64_t start, int64_t end, const char *phase, const char *leaf)
{
	printf("span\t%s\t%" PRId64 "\t%" PRId64 "\tstep||region%s%s%s%s%s\t%s\n", id, start,
	       end - start, *phase ? ";" : "", phase, *phase ? "||region" : "", *leaf ? ";" : "",
	       leaf, *leaf == 'M' ? "bytes=8" : "-");
}

/* Returns the number of spans. */
static int
print_step(const char *id, int64_t *now)
{
	int64_t step = *now;
	int count = 1;

	for (int n = 1 + pick(2); n > 0; n--, count++) {
		const char *phase = phases[pick(RP_COUNT(phases))];
		int64_t start = *now += pick(500);

		for (int m = 1 + pick(4); m > 0; m--, count++) {
			int64_t leaf = *now += pick(500);

			print_span(id, leaf, *now += pick(100000), phase,
			           leaves[pick(RP_COUNT(leaves))]);
		}
		print_span(id, start, *now += pick(500), phase, "");
	}
	print_span(id, step, *now += pick(500), "", "");
	return count;
}

int
main(int argc, char **argv)
{
	int ranks = argc == 4 ? argument(argv, 2) : 64, threads = argc == 4 ? argument(argv, 3) : 4;
	int64_t *clocks = rp_alloc((size_t)ranks * (size_t)threads, sizeof(*clocks));

	CHECK(argc == 2 || argc == 4);
	puts(RP_BEGIN_LINE);
	for (int left = argument(argv, 1); left > 0;) {
		int rank = pick(ranks), thread = pick(threads);
		char id[80];

		snprintf(id, sizeof(id), "node=%d:%d/rank=%d/thread=%d", rank / 16,
		         716544 + rank / 16, rank, thread);
		left -= print_step(id, &clocks[rank * threads + thread]);
	}
	puts(RP_END_LINE);
	free(clocks);
	return 0;
}
