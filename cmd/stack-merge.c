#include <rankpipe/cli.h>

#include "stacks/collect.h"
#include "stacks/print_stack_tree.h"

static struct rp_stack_options style = {
    .places = RP_PLACES_ALL, .mpi_frames = -1, .ranges = RP_USUAL_RANGES};
static struct rp_moment moment;
static bool records, dot;

static const struct rp_option options[] = {
    {"at", 0, "MOMENT", rp_set_moment, &moment, "the stacks at 1.5s, +2s or 50% of a trace"},
    {"ranges", 0, "N", rp_set_number, &style.ranges,
     "show N ranges of a rank set (default: 5; 0: all)"},
    {"places", 0, RP_PLACES_CHOICES, rp_set_choice, &style.places,
     "where a place parts two calls (default: all)"},
    {"mpi-frames", 0, RP_MPI_FRAMES_CHOICES, rp_set_choice, &style.mpi_frames,
     "frames inside an MPI call (default: agreed)"},
    {"full", 0, NULL, rp_set_flag, &style.full,
     "tidy nothing: all frames, threads and names as they are"},
    {"vars", 0, NULL, rp_set_flag, &style.vars, "show arguments and locals"},
    {"dot", 0, NULL, rp_set_flag, &dot, "write the tree for Graphviz"},
    {"records", 'r', NULL, rp_set_flag, &records, "write merged records, to be merged again"},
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
print_trees(const struct rp_merged_records *groups, struct rp_writer *out, struct rp_intake *intake)
{
	const uint64_t *seen = intake->seen;
	struct rp_forest forest;

	rp_forest_build(&forest, groups, &style);
	if (forest.ranks.n || forest.census.has_procs)
		(dot ? rp_print_stack_graph : rp_print_stack_trees)(out, &forest, &style);
	if (!forest.ranks.n)
		rp_intake_lacks(
		    intake, seen[RP_STACK] ? "current stack" : "stack",
		    seen[RP_SPAN] || seen[RP_SAMPLE] ? "--at 50% shows a moment of a trace" : NULL);
	else if (style.vars && !seen[RP_VAR])
		rp_warn("the input has no variables; they come from gdb's bt full");
	rp_forest_free(&forest);
}

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_merged_records *groups;
	struct rp_writer *out;
	struct rp_reader *in;
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	if (records && dot)
		rp_usage_error("choose one of --records and --dot");
	if (style.mpi_frames < 0)
		style.mpi_frames = style.full ? RP_MPI_ALL : RP_MPI_AGREED;
	out = rp_cli_output(&cli, records ? RP_RECORDS : RP_TEXT);
	in = rp_cli_input(&cli);
	groups = rp_merged_records_create();
	ok = moment.kind ? rp_collect_moment(groups, in, &cli.intake, moment)
	                 : rp_collect_stacks(groups, in);
	if (ok) {
		rp_merged_records_finish(groups);
		if (records)
			write_records(groups, out);
		else
			print_trees(groups, out, &cli.intake);
	}
	rp_merged_records_destroy(groups);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
