#include <rankpipe/cli.h>

#include "analysis/costs.h"
#include "base/table.h"
#include "report/times.h"

static struct rp_profile_options folding = {
    .places = RP_PLACES_MPI, .metric = "time", .over_ranks = true};
static struct rp_breakdown_options rule = {.threshold = 0.1, .by = RP_BY_MAX};
static bool flat, json;

static const struct rp_option options[] = {
    {"threshold", 't', "PCT", rp_set_percent, &rule.threshold,
     "drop rows below this share of the run (default: 0.1)"},
    {"by", 0, RP_BY_CHOICES, rp_set_choice, &rule.by,
     "judge a row by its slowest rank (default) or its average"},
    {"depth", 0, "N", rp_set_count, &rule.depth, "show N levels of each tree"},
    {"flat", 0, NULL, rp_set_flag, &flat, "list each name once, with its own cost"},
    {"metric", 0, "NAME", rp_set_text, &folding.metric,
     "report this metric, or calls or bytes (default: time)"},
    {"places", 0, RP_PLACES_CHOICES, rp_set_choice, &folding.places,
     "where a place parts two calls (default: mpi)"},
    {"json", 0, NULL, rp_set_flag, &json, "write JSON with space-time-stack's keys"},
    {0},
};

static const struct rp_command command = {
    .name = "thresh-report",
    .operands = "[FILE...]",
    .summary = "Show where the time goes, keeping every row that matters on any rank.",
    .example = "thresh-report --threshold 1 run",
    .options = options,
};

/* The profile holds rows of the chosen metric only, but knows the names of all. */
static bool
find_metric(const struct rp_profile *profile, struct rp_intake *intake, uint32_t *metric)
{
	const uint64_t *seen = intake->seen;
	struct rp_buf others = {0};
	void **names;

	if (!seen[RP_SPAN] && !seen[RP_SAMPLE] && !seen[RP_PROF] && !seen[RP_STAT])
		return rp_intake_lacks(intake, "span, sample, prof or stat",
		                       seen[RP_STACK] ? "stack-merge shows stacks" : NULL);
	for (*metric = 0; *metric < rp_table_count(profile->metrics); ++*metric)
		if (rp_stats_have(profile->stats, *metric))
			return true;
	names = rp_table_sorted(profile->metrics, NULL);
	for (size_t i = 0; i < rp_table_count(profile->metrics); i++)
		if (!rp_str_is(rp_table_key(names[i]), folding.metric)) {
			rp_buf_adds(&others, others.n ? ", " : "; try --metric with one of: ");
			rp_show(&others, rp_table_key(names[i]));
		}
	rp_error("found no records of the metric %s%s", folding.metric, rp_buf_cstr(&others));
	rp_buf_free(&others);
	free(names);
	return false;
}

static bool
report(const struct rp_profile *profile, uint32_t metric, struct rp_writer *out)
{
	struct rp_breakdown breakdown;
	bool ok = true;

	rp_breakdown_build(&breakdown, profile, metric, &rule);
	if (flat && !breakdown.has_callers)
		ok = rp_error("--flat needs the stat records with tree=up, and some are missing");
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
	out = rp_cli_output(&cli, RP_TEXT);
	profile = rp_profile_read(rp_cli_input(&cli), &folding);
	ok = profile && rp_profile_reduce(profile) && find_metric(profile, &cli.intake, &metric) &&
	     report(profile, metric, out);
	rp_profile_destroy(profile);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
