/* trace-stat: says what a stream holds and what is wrong with it. */
#include <rankpipe/cli.h>

#include "check/print_check.h"

static bool check;

static const struct rp_option options[] = {
    {"check", 'c', NULL, rp_set_flag, &check, "exit 1 if there is any fault"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-stat",
    .operands = "[FILE...]",
    .summary = "Summarize the input's records, list their faults, and say which tool fixes each.",
    .example = "trace-stat --check run",
    .options = options,
};

int
main(int argc, char **argv)
{
	enum rp_exit status = RP_EXIT_TROUBLE;
	struct rp_trace_check *result;
	struct rp_cli cli;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	cli.intake.accept_partial |= check; /* Truncation is then a finding like the others. */
	rp_cli_output(&cli, RP_TEXT);
	result = rp_trace_check_read(rp_cli_input(&cli), &cli.intake);
	if (result && !result->records && !rp_trace_check_has_faults(result)) {
		rp_error("the input has no records");
	} else if (result) {
		rp_print_trace_check(cli.out, result);
		status =
		    check && rp_trace_check_has_faults(result) ? RP_EXIT_FINDING : RP_EXIT_FINE;
	}
	rp_trace_check_destroy(result);
	return rp_cli_finish(&cli, status);
}
