/* trace-gather: collects records from many hosts over MPI. */
#include <rankpipe/cli.h>

#include "base/number.h"
#include "gather/gather.h"
#include "io/operands.h"
#include "sort/key.h"

static struct rp_gather_options gather = {
    .fanout = 16, .order = RP_BY_INPUT, .rank_timeout = 30 * RP_SECOND};

static const struct rp_option options[] = {
    {"each", 0, "CMD", rp_set_text, &gather.each,
     "run each input through CMD on the host that has it"},
    {"reduce", 0, "CMD", rp_set_text, &gather.reduce,
     "combine records with CMD on each rank that collects from others"},
    {"sorted", 0, "[=" RP_SORT_CHOICES "]", rp_set_choice, &gather.order,
     "merge inputs that are in this order (default: id)"},
    {"pipe", 0, "CMD", rp_set_text, &gather.pipe, "pipe the result to CMD on rank 0's host"},
    {"fanout", 0, "K", rp_set_count, &gather.fanout,
     "let each rank collect from up to K others (default: 16)"},
    {"timeout", 0, "TIME", rp_set_duration, &gather.timeout,
     "give up on an input or command after this time"},
    {"rank-timeout", 0, "TIME", rp_set_duration, &gather.rank_timeout,
     "give up on a gather rank that stops answering (default: 30s)"},
    {"progress", 0, NULL, rp_set_flag, &gather.shows_progress,
     "show progress even without a terminal"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-gather",
    .operands = "PATTERN... | -- COMMAND [ARG...]",
    .summary =
        "Bring every rank's records to rank 0, from files or from a command on each rank.\n%r stands for a rank.",
    .example = "mpirun -n 4 trace-gather --each trace-sort --sorted -o all.rp 'run/rank-%r.rp'",
    .options = options,
};

static void
check_usage(struct rp_operands operands)
{
	if (!operands.count)
		rp_usage_error("name the files, or a command after --");
	if (gather.pipe && gather.output)
		rp_usage_error("choose one of --pipe and --output");
	if (gather.rank_timeout < RP_SECOND / 10 || gather.rank_timeout > 86400 * RP_SECOND)
		rp_usage_error("--rank-timeout takes a time from 100ms to 24h");
	if (gather.each && rp_pattern_has_rank(gather.each) && !operands.after_dashes)
		for (int i = 0; i < operands.count; i++)
			if (!rp_pattern_has_rank(operands.names[i]))
				rp_usage_error("--each has %%r, but '%s' gives no rank",
				               operands.names[i]);
}

int
main(int argc, char **argv)
{
	struct rp_cli cli;

	rp_cli_start(&cli, &command, RP_CLI_WRITES | RP_CLI_READS, argc, argv);
	gather.operands = cli.operands;
	gather.output = cli.output;
	gather.skip_bad = cli.intake.skip_bad;
	gather.accept_partial = cli.intake.accept_partial;
	check_usage(cli.operands);
	rp_gather(&gather);
}
