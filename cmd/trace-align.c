/* trace-align: puts all ranks on one clock. */
#include <rankpipe/cli.h>

#include "clocks/align.h"
#include "clocks/rewrite.h"

static const struct rp_command command = {
    .name = "trace-align",
    .operands = "[FILE...]",
    .summary = "Put all ranks on one clock that starts at 0, using their messages and collectives.",
    .example = "trace-align -v run | trace-sort -o run.rp.gz",
};

int
main(int argc, char **argv)
{
	rp_clock_maps maps = {0};
	enum rp_exit status;
	struct rp_cli cli;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	rp_cli_output(&cli, RP_RECORDS);
	rp_reader_expect_rewind(rp_cli_input(&cli));
	status = rp_find_clocks(cli.in, &cli.intake, &maps, RP_SMALLEST_ERROR);
	if (status != RP_EXIT_TROUBLE) {
		rp_reader_rewind(cli.in);
		rp_align(cli.in, cli.out, &maps);
	}
	rp_clock_maps_free(&maps);
	return rp_cli_finish(&cli, status);
}
