/* trace-select: picks records and rewrites their paths. */
#include <rankpipe/cli.h>

#include "base/number.h"
#include "job/moment.h"
#include "select/select.h"

static struct rp_selection selection;
static struct rp_moment from, to;
static bool min_time_has_no_unit;

static const char *
set_min_time(const struct rp_option *option, const char *text)
{
	min_time_has_no_unit = *text && rp_is_digit(text[strlen(text) - 1]);
	return rp_set_duration(option, text);
}

static const struct rp_option options[] = {
    {"rank", 0, "SET", rp_add_numbers, &selection.ranks, "pick these ranks, like 0-3,8"},
    {"thread", 0, "SET", rp_add_numbers, &selection.threads, "pick these threads"},
    {"kind", 0, "KINDS", rp_add_kinds, &selection.kinds, "pick these kinds, like span,proc"},
    {"match", 0, "REGEX", rp_add_pattern, &selection.paths.match,
     "pick paths with a frame whose name matches"},
    {"min-time", 0, "TIME", set_min_time, &selection.min_time,
     "pick spans that last at least TIME, like 1ms"},
    {"from", 0, "MOMENT", rp_set_moment, &from, "pick records after MOMENT, like 1.5s, +2s or 50%"},
    {"to", 0, "MOMENT", rp_set_moment, &to,
     "pick records before MOMENT; --from and --to clip spans"},
    {"invert", 0, NULL, rp_set_flag, &selection.invert,
     "pick the records that the options above do not"},
    {"under", 0, "FRAME", rp_set_text, &selection.paths.under,
     "keep only paths under FRAME, which becomes the root"},
    {"depth", 0, "N", rp_set_count, &selection.paths.depth, "keep the outermost N frames"},
    {"drop", 0, "REGEX", rp_add_pattern, &selection.paths.drop,
     "remove frames; their time goes to their callers"},
    {"rename", 0, "REGEX=NAME", rp_add_renaming, &selection.paths.rename,
     "replace text in frame names, like 'step [0-9]+=step'"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-select",
    .operands = "[FILE...]",
    .summary = "Pick records and reshape their paths, keeping totals right.",
    .example = "trace-select --rank 0-3 --from +2s --to +2.5s --min-time 10us run > small.rp",
    .options = options,
};

int
main(int argc, char **argv)
{
	enum rp_exit status = RP_EXIT_TROUBLE;
	struct rp_cli cli;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	selection.windowed = from.kind || to.kind;
	if (selection.invert && !rp_selection_picks(&selection))
		rp_usage_error(
		    "--invert needs one of --rank, --thread, --kind, --match, --min-time, "
		    "--from and --to");
	if (from.kind && from.kind == to.kind && from.amount > to.amount)
		rp_usage_error("--from is after --to");
	rp_cli_output(&cli, RP_RECORDS);
	if (rp_resolve_moments(rp_cli_input(&cli), &cli.intake, from, to, &selection.times))
		status = rp_select(cli.in, cli.out, &selection);
	if (status == RP_EXIT_FINDING && (from.has_no_unit || to.has_no_unit))
		rp_warn(
		    "a number without a unit means nanoseconds in --from and --to; write 2s for seconds");
	if (status == RP_EXIT_FINDING && min_time_has_no_unit && selection.min_time)
		rp_warn(
		    "a number without a unit means seconds in --min-time; write 2ms or 2ns for less");
	rp_selection_free(&selection);
	return rp_cli_finish(&cli, status);
}
