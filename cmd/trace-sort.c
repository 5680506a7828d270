/* trace-sort: sorts records within a memory limit. */
#include <rankpipe/cli.h>

#include "sort/sort.h"

static struct rp_sort_options sorting = {.by = RP_BY_ID, .memory = 1 << 30};
static bool merge, check;

static const struct rp_option options[] = {
    {"by", 0, RP_SORT_CHOICES, rp_set_choice, &sorting.by,
     "sort by id and then time, or by time and then id (default: id)"},
    {"memory", 0, "SIZE", rp_set_size, &sorting.memory,
     "use at most SIZE of memory, and TMPDIR beyond it (default: 1G)"},
    {"merge", 'm', NULL, rp_set_flag, &merge, "merge files that are each sorted"},
    {"check", 'c', NULL, rp_set_flag, &check,
     "only check the order; name the first unsorted line and exit 1"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-sort",
    .operands = "[FILE...]",
    .summary = "Sort records by id and time, longer spans first.",
    .example = "trace-sort --memory 512M -o run.rp.gz run",
    .options = options,
};

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_writer *out;
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	if (check && (merge || cli.output))
		rp_usage_error("--check writes nothing, so it goes with neither --merge nor -o");
	if (check) {
		ok = rp_is_sorted(rp_cli_input(&cli), sorting.by);
		return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_FINDING);
	}
	out = rp_cli_output(&cli, RP_RECORDS);
	ok = (merge ? rp_merge_files : rp_sort_files)(&cli.intake, cli.operands, out, sorting);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
