/* deadlock-report: says why a job is stuck. */
#include <rankpipe/cli.h>

#include "deadlock/print_verdict.h"

static int ranges = RP_USUAL_RANGES;
static bool json, dot;

static const struct rp_option options[] = {
    {"ranges", 0, "N", rp_set_number, &ranges,
     "show N ranges of a rank set (default: 5; 0: all, and all lines)"},
    {"json", 0, NULL, rp_set_flag, &json, "write JSON"},
    {"dot", 0, NULL, rp_set_flag, &dot, "write the wait-for graph for Graphviz"},
    {0},
};

static const struct rp_command command = {
    .name = "deadlock-report",
    .operands = "[FILE...]",
    .summary = "Say why a job is stuck, and name the ranks that caused it.",
    .example =
        "mpirun -n 64 trace-run -o run --hang-timeout 30s --kill-on-hang -- ./app\n  deadlock-report run",
    .options = options,
};

static enum rp_exit
report(const struct rp_mpi_state *state, struct rp_writer *out)
{
	struct rp_verdict verdict;

	rp_judge(&verdict, state);
	if (json)
		rp_print_verdict_json(out, &verdict);
	else if (dot)
		rp_print_wait_graph(out, &verdict, ranges);
	else
		rp_print_verdict(out, &verdict, ranges);
	rp_verdict_free(&verdict);
	return verdict.kind == RP_NO_FINDING ? RP_EXIT_FINE : RP_EXIT_FINDING;
}

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_mpi_state state;
	struct rp_writer *out;
	enum rp_exit status;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	if (json && dot)
		rp_usage_error("choose one of --json and --dot");
	out = rp_cli_output(&cli, RP_TEXT);
	status = rp_mpi_state_read(&state, rp_cli_input(&cli), &cli.intake) ? report(&state, out)
	                                                                    : RP_EXIT_TROUBLE;
	rp_mpi_state_free(&state);
	return rp_cli_finish(&cli, status);
}
