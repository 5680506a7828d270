/* deadlock-report: says why a job hung or died. */
#include <rankpipe/cli.h>

#include "deadlock/print_verdict.h"
#include "deadlock/running_job.h"
#include "deadlock/write_state.h"

static int ranges = RP_USUAL_RANGES;
static bool json, dot, brief, history, records, proven;

static const struct rp_option options[] = {
    {"brief", 0, NULL, rp_set_flag, &brief, "print only the verdict and the ranks that caused it"},
    {"history", 0, NULL, rp_set_flag, &history,
     "also print the ranks' recent collectives side by side"},
    {"ranges", 0, "N", rp_set_number, &ranges,
     "show N ranges of a rank set (default: 5; 0 shows all ranges and lines)"},
    {"proven", 0, NULL, rp_set_flag, &proven, "exit 1 only if ranks are proven to wait for ever"},
    {"json", 0, NULL, rp_set_flag, &json, "write JSON"},
    {"dot", 0, NULL, rp_set_flag, &dot, "write the wait-for graph for Graphviz"},
    {"records", 'r', NULL, rp_set_flag, &records,
     "write merged records, for trace-gather --reduce"},
    {0},
};

static const struct rp_command command = {
    .name = "deadlock-report",
    .operands = "[FILE...]",
    .summary = "Say why a job hung or died, and name the ranks and source lines that caused it.",
    .example =
        "mpirun -n 64 trace-run -o run --hang-timeout 30s --kill-on-deadlock -- ./app\n  deadlock-report run",
    .options = options,
};

static enum rp_exit
status_of(const struct rp_verdict *verdict)
{
	if (proven)
		return verdict->is_stuck ? RP_EXIT_FINDING : RP_EXIT_FINE;
	if (verdict->kind == RP_UNKNOWN_CAUSE)
		return RP_EXIT_TROUBLE;
	return verdict->kind == RP_NO_FINDING ? RP_EXIT_FINE : RP_EXIT_FINDING;
}

static enum rp_exit
report(const struct rp_mpi_state *state, struct rp_writer *out)
{
	struct rp_verdict verdict;
	enum rp_exit status;

	rp_judge(&verdict, state);
	if (json)
		rp_print_verdict_json(out, &verdict);
	else if (dot)
		rp_print_wait_graph(out, &verdict, ranges);
	else
		rp_print_verdict(out, &verdict, ranges, brief || history);
	if (history)
		rp_print_history(out, state, ranges);
	status = status_of(&verdict);
	rp_verdict_free(&verdict);
	return status;
}

/* A lone stack has nothing to be compared with. */
static bool
can_judge(const struct rp_mpi_state *state, struct rp_intake *intake)
{
	return state->has_mpi_state || state->has_deaths || state->has_unseen ||
	       (state->has_stacks && (intake->seen[RP_STACK] > 1 || state->classes.n > 1 ||
	                              rp_rankset_count(&state->classes.v[0].ranks) > 1)) ||
	       rp_intake_lacks(intake, "current comm, coll or msg",
	                       "run the job under trace-run, or give the stacks of all its ranks");
}

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_mpi_state state;
	struct rp_writer *out;
	enum rp_exit status = RP_EXIT_FINE;
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	if (json + dot + records + (brief || history) > 1)
		rp_usage_error("choose one of --json, --dot, --records, and --brief or --history");
	out = rp_cli_output(&cli, records ? RP_RECORDS : RP_TEXT);
	ok = rp_has_unfinished_run(cli.operands)
	         ? rp_mpi_state_read_unfinished(&state, cli.operands, &cli.intake,
	                                        !records && !proven)
	         : rp_mpi_state_read(&state, rp_cli_input(&cli));
	if (ok && records)
		rp_write_state(out, &state);
	else if (ok && (ok = can_judge(&state, &cli.intake)))
		status = report(&state, out);
	rp_mpi_state_free(&state);
	/* A report that cannot tell is still a whole report, and -o keeps it. */
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE) ? RP_EXIT_TROUBLE
	                                                                : (int)status;
}
