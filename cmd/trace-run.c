/* trace-run: runs a program with the probe, and writes its records. */
#include <wordexp.h>

#include <rankpipe/cli.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/launcher.h"
#include "cli/default_options.h"
#include "run/child.h"
#include "run/run.h"
#include "run/torchrun.h"
#include "sample/sampler.h"
#include "select/select.h"
#include "shm/rundir.h"

#define DEFAULTS "RANKPIPE_RUN_OPTIONS"

static wordexp_t words = {.we_offs = 1}; /* the options point into these */

static struct rp_run_options running = {
    .directory = RP_USUAL_RUN, .hang_timeout = -1, .io_timeout = 30 * RP_SECOND};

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
     "after that time, end a job that is proven deadlocked (status 124)"},
    {"kill-on-hang", 0, NULL, rp_set_flag, &running.kill_on_hang,
     "end the job once all ranks have timed out, for any reason"},
    {"strict", 0, NULL, rp_set_flag, &running.strict,
     "find latent deadlocks and type errors; for test suites"},
    {"sync-sends", 0, NULL, rp_set_flag, &running.sync_sends, "make standard sends synchronous"},
    {"no-kokkos-fences", 0, NULL, rp_set_flag, &running.no_fences,
     "do not let Kokkos wait for each kernel to end"},
    {"io-timeout", 0, "TIME", rp_set_duration, &running.io_timeout,
     "let the directory hold up the job's start or end this long (default: 30s)"},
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

/* If the variable has a MISTAKE, none of it counts. */
static void
read_defaults(char *name, struct rp_buf *mistake)
{
	const char *text = getenv(DEFAULTS);
	struct rp_run_options before = running;

	if (!text)
		return;
	if (wordexp(text, &words, WRDE_DOOFFS | WRDE_NOCMD) != 0 || !words.we_wordv) {
		rp_buf_adds(mistake, "unmatched quote, or one of |&;<>(){}` outside quotes");
		return;
	}
	words.we_wordv[0] = name;
	if (rp_parse_default_options(&command, (int)words.we_wordc + 1, words.we_wordv, mistake))
		return;
	rp_rankset_free(&running.traced_ranks);
	running = before;
	rp_verbosity = RP_NORMAL;
}

/* The variable may be a site's, so the job must run, and one rank speaks for all. */
static void
warn_of_defaults(struct rp_buf *mistake, const char *outcome)
{
	struct rp_buf environment = {0};

	if (rp_launch_own(&environment).rank <= 0)
		rp_warn(DEFAULTS "=%s: %s; %s", getenv(DEFAULTS), rp_buf_cstr(mistake), outcome);
	rp_buf_free(&environment);
	rp_buf_free(mistake);
}

static void
require_hang_timeout(const struct rp_run_options *defaults)
{
	struct rp_buf mistake = {0};

	if (running.hang_timeout >= 0 || !(running.kill_on_hang || running.kill_on_deadlock))
		return;
	rp_buf_printf(&mistake, "--kill-on-%s needs --hang-timeout",
	              running.kill_on_hang ? "hang" : "deadlock");
	if (running.kill_on_hang != defaults->kill_on_hang ||
	    running.kill_on_deadlock != defaults->kill_on_deadlock)
		rp_usage_error("%s", rp_buf_cstr(&mistake));
	warn_of_defaults(&mistake, "the job will not be ended");
	running.kill_on_hang = running.kill_on_deadlock = false;
}

int
main(int argc, char **argv)
{
	struct rp_run_options defaults;
	struct rp_buf mistake = {0};
	struct rp_cli cli;

	rp_torchrun_take_worker(&argc, &argv);
	read_defaults(argv[0], &mistake);
	defaults = running;
	rp_cli_start(&cli, &command, 0, argc, argv);
	if (!cli.operands.count)
		rp_usage_error("name a program to run");
	if (mistake.n && argc - cli.operands.count - cli.operands.after_dashes == 1) {
		warn_of_defaults(&mistake, "running the program without measuring it");
		rp_child_exec(cli.operands.names);
	}
	if (mistake.n)
		warn_of_defaults(&mistake, "only the options on the command line are used");
	require_hang_timeout(&defaults);
	if (rp_is_torchrun(cli.operands.names))
		rp_torchrun_exec(cli.operands.names, argv + 1, argc - 1 - cli.operands.count);
	running.hang_timeout = RP_MAX(running.hang_timeout, 0);
	running.needs_directory = running.directory != defaults.directory;
	rp_end_like(rp_run(cli.operands.names, &running));
}
