/*
 * make-job RANKS STEPS [SLOW_FIRST SLOW_LAST]: the trace of a job with six spans a step, whose
 * ranks meet at the end of each. Those from SLOW_FIRST to SLOW_LAST take half as long again to
 * solve. A host has 32 ranks.
 */
#include <rankpipe/record.h>

#include "../unit/check.h"
#include "base/alloc.h"

enum { PER_HOST = 32, STEP = 10000000 };

static const struct phase {
	const char *path;
	int length;
} phases[] = {
    {"step||region;assemble||region", 2000000},
    {"step||region;solve||region;MPI_Wait|halo.c:41|mpi", 600000},
    {"step||region;solve||region;spmv||for", 3600000},
};

static void
add_span(struct rp_buf *out, struct rp_str id, int64_t start, int64_t end, const char *path)
{
	rp_fields_format(out, &(struct rp_fields){
	                          RP_SPAN, true, true, start, end - start, id, rp_str(path), {0}});
}

static void
add_step(struct rp_buf *out, struct rp_str id, int64_t start, bool is_slow)
{
	int64_t ends[RP_COUNT(phases)], now = start;

	for (size_t i = 0; i < RP_COUNT(phases); i++) {
		int length = phases[i].length + pick(phases[i].length / 8);

		ends[i] = now + length + (is_slow && i > 0 ? length / 2 : 0);
		add_span(out, id, now, ends[i], phases[i].path);
		now = ends[i];
	}
	add_span(out, id, ends[0], now, "step||region;solve||region");
	add_span(out, id, now, start + STEP, "step||region;MPI_Allreduce|cg.c:88|mpi");
	add_span(out, id, start, start + STEP, "step||region");
}

int
main(int argc, char **argv)
{
	struct rp_buf out = {0};
	int ranks, steps, first, last;

	CHECK(argc == 3 || argc == 5);
	ranks = argument(argv, 1);
	steps = argument(argv, 2);
	first = argc == 5 ? argument(argv, 3) : -1;
	last = argc == 5 ? argument(argv, 4) : -1;
	puts(RP_BEGIN_LINE);
	for (int rank = 0; rank < ranks; rank++) {
		char id[40];

		printf("proc\trank=%d\t0\t%lld\t-\tsize=%d host=nid%04d exe=job\n", rank,
		       (long long)steps * STEP, ranks, rank / PER_HOST);
		snprintf(id, sizeof(id), "rank=%d/thread=0", rank);
		for (int64_t step = 0; step < steps; step++, out.n = 0) {
			add_step(&out, rp_str(id), step * STEP, rank >= first && rank <= last);
			fwrite(out.p, 1, out.n, stdout);
		}
	}
	puts(RP_END_LINE);
	rp_buf_free(&out);
	return 0;
}
