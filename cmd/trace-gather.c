#include <unistd.h>

#include <rankpipe/cli.h>

#include "fanin/gather.h"

static struct rp_gather gather = {.fanout = 16};

static const struct rp_option options[] = {
    {"fanout", 0, "K", rp_set_count, &gather.fanout,
     "children of each rank in the tree (default: 16)"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-gather",
    .operands = "PATTERN... | -- COMMAND [ARG...]",
    .summary =
        "Bring every rank's records to rank 0, from files or from a command on each rank.\n%r stands for a rank.",
    .example = "mpirun -n 4 trace-gather 'run/rank-%r.rp' | trace-sort > run.rp",
    .options = options,
};

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	bool delivered;
	int status;

	rp_cli_start(&cli, &command, RP_CLI_WRITES | RP_CLI_READS, argc, argv);
	if (!cli.operands.count)
		rp_usage_error("name the files, or a command after --");
	gather.world = rp_world_join(&argc, &argv);
	gather.operands = cli.operands;
	gather.intake = &cli.intake;
	if (gather.world.rank == 0)
		gather.out = rp_cli_output(&cli, RP_RECORDS);
	delivered = rp_gather(&gather);
	status = rp_cli_finish(&cli, delivered ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
	rp_world_leave(gather.world, !delivered, status);
	if (!delivered)
		_exit(status); /* A thread is still reading. */
	return status;
}
