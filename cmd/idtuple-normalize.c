/* idtuple-normalize: gives nodes, ranks and threads consistent numbers. */
#include <rankpipe/cli.h>

#include "normalize/normalize.h"

static const struct rp_command command = {
    .name = "idtuple-normalize",
    .operands = "[FILE...]",
    .summary = "Put each rank on one node, and number the nodes by their lowest rank.",
    .example = "trace-cat hpctoolkit-app-database | idtuple-normalize | trace-sort > run.rp",
};

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_writer *out;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	out = rp_cli_output(&cli, RP_RECORDS);
	rp_normalize(rp_cli_input(&cli), out);
	return rp_cli_finish(&cli, RP_EXIT_FINE);
}
