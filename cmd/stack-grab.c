/* stack-grab: takes the stacks of a running job, which needs no preparation. */
#include <rankpipe/cli.h>

#include "base/number.h"
#include "grab/grab.h"

static volatile sig_atomic_t interrupted;
static struct rp_grab_options grabbing = {.count = 1,
                                          .interrupted = &interrupted,
                                          .interval = 100 * RP_MILLISECOND,
                                          .timeout = RP_SECOND};
static const char *job;

static const struct rp_option options[] = {
    {"job", 'j', "ID", rp_set_text, &job, "take the ranks of this launcher pid or Slurm job id"},
    {"count", 'n', "N", rp_set_number, &grabbing.count,
     "take N snapshots (default: 1; 0: until interrupted)"},
    {"vars", 0, NULL, rp_set_flag, &grabbing.vars,
     "also read the arguments and locals of your functions"},
    {"interval", 0, "TIME", rp_set_duration, &grabbing.interval,
     "time between snapshots (default: 100ms)"},
    {"timeout", 0, "TIME", rp_set_duration, &grabbing.timeout,
     "give up on a thread that does not stop (default: 1s)"},
    {0},
};

static const struct rp_command command = {
    .name = "stack-grab",
    .operands = "[PID...]",
    .summary = "Take the stacks of live processes; by default, of your one MPI job on this host.",
    .example = "stack-grab --job $(pgrep -n mpirun) | stack-merge",
    .options = options,
};

static pid_t
parse_pid(const char *text)
{
	int32_t pid;

	if (!rp_parse_index(rp_str(text), &pid) || pid == 0)
		rp_usage_error("'%s' is not a process id", text);
	return pid;
}

static void
note_interrupt(int signal)
{
	interrupted = signal;
}

/* Lets the current snapshot and the output end properly. */
static void
finish_on_interrupt(void)
{
	const struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_writer *out;
	rp_members members = {0};
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_WRITES, argc, argv);
	if (job && cli.operands.count)
		rp_usage_error("give either --job or process ids");
	for (int i = 0; i < cli.operands.count; i++)
		rp_members_add_pid(&members, parse_pid(cli.operands.names[i]));
	out = rp_cli_output(&cli, RP_RECORDS);
	if (grabbing.count == 0)
		finish_on_interrupt();
	ok = (members.n || rp_members_add_job(&members, job)) && rp_grab(&members, out, &grabbing);
	free(members.v);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
