/* stack-merge: shows where every rank is, as one tree of stacks for each thread. */
#include <unistd.h>

#include <rankpipe/cli.h>

#include "stacks/collect.h"
#include "stacks/latest_snapshots.h"
#include "stacks/print_stack_tree.h"

static struct rp_stack_options style = {
    .places = RP_PLACES_ALL, .mpi_frames = -1, .ranges = RP_USUAL_RANGES};
static struct rp_moment moment;
static bool records, dot;

static const struct rp_option options[] = {
    {"at", 0, "MOMENT", rp_set_moment, &moment,
     "show the stacks at one moment of a trace, like 1.5s, +2s or 50%"},
    {"ranges", 0, "N", rp_set_number, &style.ranges,
     "show N ranges of a rank set (default: 5; 0: all)"},
    {"places", 0, RP_PLACES_CHOICES, rp_set_choice, &style.places,
     "which calls to tell apart by source location (default: all)"},
    {"mpi-frames", 0, RP_MPI_FRAMES_CHOICES, rp_set_choice, &style.mpi_frames,
     "which frames to show inside an MPI call (default: agreed)"},
    {"full", 0, NULL, rp_set_flag, &style.full,
     "show all frames and threads, with their names unchanged"},
    {"vars", 0, NULL, rp_set_flag, &style.vars,
     "show arguments and locals, those that differ first"},
    {"follow", 'f', NULL, rp_set_flag, &style.follow,
     "redraw as snapshots arrive, and mark what has not moved"},
    {"dot", 0, NULL, rp_set_flag, &dot, "write the tree for Graphviz"},
    {"records", 'r', NULL, rp_set_flag, &records,
     "write merged records, which stack-merge can read again"},
    {0},
};

static const struct rp_command command = {
    .name = "stack-merge",
    .operands = "[FILE...]",
    .summary = "Show where every rank is, as one tree of stacks for each thread.",
    .example = "stack-grab --job 4711 | stack-merge",
    .options = options,
};

static void
write_records(const struct rp_merged_records *groups, struct rp_writer *out)
{
	rp_merged_records_write(groups, RP_PROC, out);
	rp_merged_records_write(groups, RP_STACK, out);
	rp_merged_records_write(groups, RP_VAR, out);
}

static void
say_what_is_missing(struct rp_intake *intake, bool has_stacks)
{
	const uint64_t *seen = intake->seen;

	if (!has_stacks)
		rp_intake_lacks(
		    intake, seen[RP_STACK] ? "current stack" : "stack",
		    seen[RP_SPAN] || seen[RP_SAMPLE] ? "--at 50% shows a moment of a trace" : NULL);
	else if (style.vars && !seen[RP_VAR])
		rp_warn(
		    "the input has no variables; they come from stack-grab --vars, trace-cat --vars "
		    "or gdb's bt full, for code that was compiled with -g");
}

static void
print_trees(const struct rp_merged_records *groups, struct rp_cli *cli)
{
	struct rp_forest forest;

	rp_forest_build(&forest, groups, &style);
	if (forest.ranks.n || forest.status.has_procs)
		(dot ? rp_print_stack_graph : rp_print_stack_trees)(cli->out, &forest, &style);
	say_what_is_missing(&cli->intake, forest.ranks.n > 0);
	rp_forest_free(&forest);
}

static bool
show_snapshot(void *context, const struct rp_merged_records *latest, int32_t number)
{
	struct rp_cli *cli = context;
	struct rp_forest forest;

	rp_forest_build(&forest, latest, &style);
	rp_print_followed_trees(cli->out,
	                        !cli->output && isatty(STDOUT_FILENO) ? STDOUT_FILENO : -1, &forest,
	                        &style, number);
	rp_forest_free(&forest);
	return rp_writer_flush(cli->out);
}

static bool
follow(struct rp_cli *cli)
{
	if (!rp_follow_stacks(rp_cli_input(cli), show_snapshot, cli) || cli->intake.failed)
		return false;
	say_what_is_missing(&cli->intake, cli->intake.seen[RP_STACK] > 0);
	return true;
}

static bool
merge(struct rp_cli *cli)
{
	struct rp_reader *in = rp_cli_input(cli);
	struct rp_merged_records *groups = rp_merged_records_create();
	bool ok = moment.kind ? rp_collect_moment(groups, in, &cli->intake, moment)
	                      : rp_collect_stacks(groups, in);

	if (ok) {
		rp_merged_records_finish(groups);
		if (records)
			write_records(groups, cli->out);
		else
			print_trees(groups, cli);
	}
	rp_merged_records_destroy(groups);
	return ok;
}

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	if (records && dot)
		rp_usage_error("choose one of --records and --dot");
	if (style.follow && (records || dot || moment.kind))
		rp_usage_error("--follow does not go with --records, --dot or --at");
	if (style.mpi_frames < 0)
		style.mpi_frames = style.full     ? RP_MPI_ALL
		                   : style.follow ? RP_MPI_NONE
		                                  : RP_MPI_AGREED;
	rp_cli_output(&cli, records ? RP_RECORDS : RP_TEXT);
	ok = style.follow ? follow(&cli) : merge(&cli);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
