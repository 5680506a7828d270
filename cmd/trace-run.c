#include <rankpipe/cli.h>

#include "run/child.h"
#include "run/run.h"
#include "sample/sampler.h"
#include "shm/rundir.h"

static struct rp_run_options running = {.directory = RP_USUAL_RUN};

static const char *
set_rate(const struct rp_option *option, const char *text)
{
	running.sample_rate = RP_USUAL_SAMPLE_RATE;
	return text && (rp_set_count(option, text) || running.sample_rate > RP_HIGHEST_SAMPLE_RATE)
	           ? "a number of samples a second, from 1 to 10000"
	           : NULL;
}

static const struct rp_option options[] = {
    {"output", 'o', "DIR", rp_set_text, &running.directory,
     "write DIR/rank-N.rp (default: " RP_USUAL_RUN ")"},
    {"trace", 0, NULL, rp_set_flag, &running.trace, "write every span instead of a profile"},
    {"sample", 0, "[=RATE]", set_rate, &running.sample_rate,
     "also find functions and lines, with RATE samples a second (default: 200)"},
    {"gzip", 'z', NULL, rp_set_flag, &running.gzip, "compress the records"},
    {"hang-timeout", 0, "TIME", rp_set_duration, &running.hang_timeout,
     "write a rank's state and stacks after TIME without progress"},
    {"kill-on-hang", 0, NULL, rp_set_flag, &running.kill_on_hang,
     "end the job with status 124 when all ranks hang"},
    {"sync-sends", 0, NULL, rp_set_flag, &running.sync_sends, "make standard sends synchronous"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-run",
    .operands = "[--] PROGRAM [ARG...]",
    .summary = "Measure a program's MPI calls, Kokkos kernels and regions, with no rebuild.",
    .example = "mpirun -n 4 trace-run -o run -- ./app && thresh-report run",
    .options = options,
    .runs_command = true,
};

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	int status;

	rp_cli_start(&cli, &command, 0, argc, argv);
	if (!cli.operands.count)
		rp_usage_error("name a program to run");
	if (running.kill_on_hang && !running.hang_timeout)
		rp_usage_error("--kill-on-hang needs --hang-timeout");
	if ((status = rp_run(cli.operands.names, &running)) < 0)
		return RP_EXIT_TROUBLE;
	rp_end_like(status);
}
