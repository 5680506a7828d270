/*
 * random-runs SEED RANKS RUNS: writes base-N.rp, same-N.rp and slow-N.rp, each RUNS times. They
 * have 200 paths with 5% of Gaussian noise on each rank. In slow-N.rp one path takes 20% longer on
 * one rank; prints that rank and path. It is one of the first few, which hold 10% of the run each,
 * so that the slowdown is above trace-diff's floor.
 */
#include <math.h>

#include <rankpipe/writer.h>

#include "../unit/check.h"

enum { PATHS = 200, HEAVY = 6, PHASES = 10 };

struct job {
	int ranks, slow_rank, slow_path;
	double costs[PATHS];
};

static double
uniform(void)
{
	return ((double)(draw(0) >> 11) + 0.5) * 0x1p-53;
}

static double
noise(void)
{
	double radius = sqrt(-2 * log(uniform()));

	return 1 + 0.05 * radius * cos(2 * M_PI * uniform());
}

static void
write_run(const struct job *job, const char *side, int run, double slowdown)
{
	struct rp_buf text = {0};
	struct rp_writer *out;

	rp_buf_printf(&text, "%s-%d.rp", side, run);
	CHECK((out = rp_writer_open(rp_buf_cstr(&text), RP_RECORDS)));
	text.n = 0;
	for (int rank = 0; rank < job->ranks; rank++)
		for (int path = 0; path < PATHS; path++) {
			bool is_slow = rank == job->slow_rank && path == job->slow_path;

			rp_buf_adds(&text, "prof\trank=");
			rp_buf_add_number(&text, rank);
			rp_buf_adds(&text, "\t-\t");
			rp_buf_add_number(
			    &text, llround(job->costs[path] * noise() * (is_slow ? slowdown : 1)));
			rp_buf_adds(&text, "\tphase");
			rp_buf_add_number(&text, path % PHASES);
			rp_buf_adds(&text, ";kernel");
			rp_buf_add_number(&text, path);
			rp_buf_adds(&text, "\t-\n");
			rp_write_buf(out, &text);
		}
	CHECK(rp_writer_close(out, RP_WHOLE));
	rp_buf_free(&text);
}

int
main(int argc, char **argv)
{
	struct job job;

	CHECK(argc == 4);
	*random_state() = (uint64_t)argument(argv, 1);
	job.ranks = argument(argv, 2);
	job.slow_rank = pick(job.ranks);
	job.slow_path = pick(HEAVY);
	for (int path = 0; path < PATHS; path++)
		job.costs[path] = path < HEAVY ? 1e9 : 2 * uniform() * 4e9 / (PATHS - HEAVY);
	for (int run = 0; run < argument(argv, 3); run++) {
		write_run(&job, "base", run, 1);
		write_run(&job, "same", run, 1);
		write_run(&job, "slow", run, 1.2);
	}
	printf("%d phase%d/kernel%d\n", job.slow_rank, job.slow_path % PHASES, job.slow_path);
	return 0;
}
