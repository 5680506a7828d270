/*
 * make-trace SPANS [RANKS THREADS]: a trace as a gather delivers it. Each thread writes its spans
 * as they end, children first, and the threads' streams are interleaved in short bursts. A thread
 * has up to 2,380 call paths of up to four frames, and takes them at random.
 */
#include <inttypes.h>

#include <rankpipe/record.h>

#include "../unit/check.h"
#include "base/alloc.h"

static const char *const phases[] = {"assemble", "solve",  "halo",   "smooth",  "restrict",
                                     "output",   "refine", "forces", "balance", "chemistry",
                                     "advect",   "bounds", "project"};
static const char *const leaves[] = {"axpy||for",
                                     "dot||reduce",
                                     "spmv||for",
                                     "norm||reduce",
                                     "pack||for",
                                     "unpack||for",
                                     "prefix||scan",
                                     "flux||for",
                                     "MPI_Allreduce|cg.c:88|mpi",
                                     "MPI_Bcast|setup.c:130|mpi",
                                     "MPI_Isend|halo.c:33|mpi",
                                     "MPI_Irecv|halo.c:29|mpi",
                                     "MPI_Wait|halo.c:41|mpi"};

enum { LEVELS = 13 };

static void
print_span(const char *id, int64_t start, int64_t end, const char *path, const char *leaf)
{
	printf("span\t%s\t%" PRId64 "\t%" PRId64 "\t%s%s%s\t", id, start, end - start, path,
	       *leaf ? ";" : "", leaf);
	if (*leaf == 'M')
		printf("bytes=%d\n", 8 << pick(12));
	else
		puts("-");
}

/* These return the number of spans. */
static int
print_level(const char *id, int64_t *now, const char *phase)
{
	int64_t start = *now += pick(500);
	int count = 1 + pick(6);
	char path[100];

	snprintf(path, sizeof(path), "%s;level %d||region", phase, pick(LEVELS));
	for (int i = 0; i < count; i++) {
		int64_t leaf = *now += pick(500);

		print_span(id, leaf, *now += pick(100000), path, leaves[pick(RP_COUNT(leaves))]);
	}
	print_span(id, start, *now += pick(500), path, "");
	return count + 1;
}

static int
print_step(const char *id, int64_t *now)
{
	int64_t step = *now, start = *now += pick(500);
	int count = 2;
	char path[50];

	snprintf(path, sizeof(path), "step||region;%s||region", phases[pick(RP_COUNT(phases))]);
	for (int n = 1 + pick(3); n > 0; n--)
		count += print_level(id, now, path);
	print_span(id, start, *now += pick(500), path, "");
	print_span(id, step, *now += pick(500), "step||region", "");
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
