/* trace-run: runs a program with the probe, and writes its records. */
#include <errno.h>
#include <getopt.h>
#include <wordexp.h>

#include <rankpipe/cli.h>

#include "base/alloc.h"
#include "run/child.h"
#include "run/run.h"
#include "run/torchrun.h"
#include "sample/sampler.h"
#include "select/select.h"
#include "shm/rundir.h"

#define DEFAULTS "RANKPIPE_RUN_OPTIONS"

static struct rp_run_options running = {.directory = RP_USUAL_RUN, .hang_timeout = -1};
static wordexp_t defaults = {.we_offs = 1};
static bool in_defaults;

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
     "write DIR/rank-N.rp; %j is the job's id (default: " RP_USUAL_RUN ")"},
    {"trace", 0, NULL, rp_set_flag, &running.trace, "record every call, not only the totals"},
    {"trace-ranks", 0, "RANKS", rp_add_numbers, &running.traced_ranks,
     "trace these ranks, like 0-3,64, and profile the rest"},
    {"sample", 0, "[=RATE]", set_rate, &running.sample_rate,
     "also find functions and lines, with RATE samples a second (default: 200)"},
    {"gzip", 'z', NULL, rp_set_flag, &running.gzip, "compress the records"},
    {"hang-timeout", 0, "TIME", rp_set_duration, &running.hang_timeout,
     "write a rank's state and stacks after TIME without progress"},
    {"kill-on-deadlock", 0, NULL, rp_set_flag, &running.kill_on_deadlock,
     "then end the job with status 124, if a deadlock is proven"},
    {"kill-on-hang", 0, NULL, rp_set_flag, &running.kill_on_hang,
     "end it once all ranks have timed out, whatever the reason"},
    {"strict", 0, NULL, rp_set_flag, &running.strict,
     "make sends and collectives synchronous, and record types"},
    {"sync-sends", 0, NULL, rp_set_flag, &running.sync_sends, "make standard sends synchronous"},
    {"no-kokkos-fences", 0, NULL, rp_set_flag, &running.no_fences,
     "do not let Kokkos wait for each kernel to end"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-run",
    .operands = "[--] PROGRAM [ARG...]",
    .summary = "Record where an MPI program spends its time, and why it hangs or dies.",
    .example = "mpirun -n 4 trace-run -o run -- ./app && thresh-report run",
    .options = options,
    .runs_command = true,
};

static void
name_variable(void)
{
	if (in_defaults)
		rp_error("that comes from " DEFAULTS "=%s", getenv(DEFAULTS));
}

static void
read_defaults(char *name)
{
	const char *text = getenv(DEFAULTS);
	struct rp_operands operands;

	if (!text)
		return;
	in_defaults = true;
	atexit(name_variable);
	program_invocation_short_name = (char *)command.name;
	if (wordexp(text, &defaults, WRDE_DOOFFS | WRDE_NOCMD) != 0)
		rp_usage_error("unmatched quote, or one of |&;<>(){}` outside quotes");
	defaults.we_wordv[0] = name;
	operands = rp_parse_options(&command, NULL, (int)defaults.we_wordc + 1, defaults.we_wordv);
	if (operands.count)
		rp_usage_error("'%s' is not an option", operands.names[0]);
	in_defaults = false;
	optind = 0;
}

int
main(int argc, char **argv)
{
	const char *default_directory;
	struct rp_cli cli;

	rp_torchrun_take_worker(&argc, &argv);
	read_defaults(argv[0]);
	default_directory = running.directory;
	rp_cli_start(&cli, &command, 0, argc, argv);
	if (!cli.operands.count)
		rp_usage_error("name a program to run");
	if ((running.kill_on_hang || running.kill_on_deadlock) && running.hang_timeout < 0)
		rp_usage_error("--kill-on-%s needs --hang-timeout",
		               running.kill_on_hang ? "hang" : "deadlock");
	if (rp_is_torchrun(cli.operands.names))
		rp_torchrun_exec(cli.operands.names, argv + 1, argc - 1 - cli.operands.count);
	running.hang_timeout = RP_MAX(running.hang_timeout, 0);
	running.needs_directory = running.directory != default_directory;
	rp_end_like(rp_run(cli.operands.names, &running));
}
