/* trace-cat: concatenates records, and converts other tools' files to records. */
#include <rankpipe/cli.h>

#include "import/import.h"

static struct rp_import_options importing = {.rank = -1};

static const struct rp_option options[] = {
    {"format", 'f', rp_format_choices, rp_set_choice, &importing.format,
     "the input's format (default: auto, detected from its content)"},
    {"rank", 0, "N", rp_set_number, &importing.rank, "the rank to use if the input names none"},
    {"size", 0, "N", rp_set_count, &importing.size, "space-time-stack: the number of ranks"},
    {"unit", 0, "TIME", rp_set_duration, &importing.unit,
     "the time unit of folded stacks or Chrome JSON, like 1ms"},
    {"profile", 0, NULL, rp_set_flag, &importing.profile,
     "HPCToolkit: read profiles even if there are traces"},
    {"loops", 0, NULL, rp_set_flag, &importing.loops, "HPCToolkit: make a frame of each loop"},
    {"inside-mpi", 0, NULL, rp_set_flag, &importing.inside_mpi,
     "perf, HPCToolkit: keep the frames inside MPI calls"},
    {"vars", 0, NULL, rp_set_flag, &importing.vars,
     "core files: also read arguments and local variables"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-cat",
    .operands = "[FILE...]",
    .summary =
        "Turn logs, core files and other tools' output into records; join and check records.\n%r in a file name stands for a rank.",
    .example = "trace-cat slurm-4711.out | stack-merge",
    .options = options,
};

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	ok = rp_import(&cli.intake, cli.operands, rp_cli_output(&cli, RP_RECORDS), &importing);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
