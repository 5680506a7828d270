/* thresh-report: shows where the time goes. */
#include <bsd/stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rankpipe/cli.h>

#include "profile/print_profile.h"
#include "profile/read_costs.h"

static struct rp_profile_options folding = {
    .places = RP_PLACES_MPI, .metric = rp_default_metric, .over_ranks = true};
static struct rp_breakdown_options rule = {.threshold = -1, .by = RP_BY_MAX};
static struct rp_table_layout layout = {.width = -1};
static bool flat, json, table;

static const struct rp_option options[] = {
    {"table", 0, NULL, rp_set_flag, &table, "print aligned tables, the hottest functions first"},
    {"width", 0, "N", rp_set_number, &layout.width,
     "fit --table to N columns; 0 keeps names whole"},
    {"threshold", 't', "PCT", rp_set_percent, &rule.threshold,
     "drop rows below PCT of the run (default: 0.1; --table: 1)"},
    {"by", 0, RP_BY_CHOICES, rp_set_choice, &rule.by,
     "apply the threshold to the slowest rank (default) or to the average"},
    {"depth", 0, "N", rp_set_count, &rule.depth, "show N levels of each tree"},
    {"flat", 0, NULL, rp_set_flag, &flat, "list each name once, with its cost excluding callees"},
    {"metric", 0, "NAME", rp_set_text, &folding.metric,
     "report this metric, or calls or bytes (default: time)"},
    {"places", 0, RP_PLACES_CHOICES, rp_set_choice, &folding.places,
     "which calls to tell apart by source location (default: mpi)"},
    {"json", 0, NULL, rp_set_flag, &json, "write JSON with space-time-stack's keys"},
    {0},
};

static const struct rp_command command = {
    .name = "thresh-report",
    .operands = "[FILE...]",
    .summary = "Show where the time goes, keeping every row that matters on any rank.",
    .example = "thresh-report --table run",
    .options = options,
};

static int
output_width(const struct rp_cli *cli)
{
	const char *variable = getenv("COLUMNS");
	int width = variable ? (int)strtonum(variable, 1, 10000, NULL) : 0;
	struct winsize terminal;

	if (!width && !cli->output && ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0)
		width = terminal.ws_col;
	return width ? width : 120;
}

static void
complete_options(const struct rp_cli *cli)
{
	if (table && json)
		rp_usage_error("choose one of --table and --json");
	if (!table && layout.width >= 0)
		rp_usage_error("--width needs --table");
	if (rule.threshold < 0)
		rule.threshold = table ? 1 : 0.1;
	if (!table)
		return;
	layout = (struct rp_table_layout){layout.width < 0 ? output_width(cli) : layout.width,
	                                  rule.depth, rule.threshold, flat,
	                                  folding.places == RP_PLACES_ALL};
	rule.depth = 0; /* The hottest functions need their callers at any depth. */
}

static bool
report(struct rp_profile *profile, uint32_t metric, struct rp_writer *out)
{
	struct rp_breakdown breakdown;
	bool ok = true;

	rp_profile_free_cells(profile);
	rp_breakdown_build(&breakdown, profile, metric, &rule);
	if (flat && !breakdown.has_callers)
		ok = rp_error(
		    "--flat needs the stat records that have tree=up, and some of them were filtered out");
	else if (table)
		rp_print_times_table(out, &breakdown, &layout);
	else if (json)
		rp_print_times_json(out, &breakdown, flat);
	else
		rp_print_times(out, &breakdown, profile->peaks, flat);
	rp_breakdown_free(&breakdown);
	return ok;
}

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_profile *profile;
	struct rp_writer *out;
	uint32_t metric = RP_TIME;
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	complete_options(&cli);
	out = rp_cli_output(&cli, RP_TEXT);
	profile = rp_profile_read(rp_cli_input(&cli), &folding);
	ok = profile && rp_profile_reduce_above(profile, rule.threshold) &&
	     rp_profile_find_metric(profile, &cli.intake, folding.metric, &metric) &&
	     report(profile, metric, out);
	rp_profile_destroy(profile);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
