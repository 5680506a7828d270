/* trace-diff: compares runs, or tabulates how they scale. */
#include <sys/stat.h>

#include <rankpipe/cli.h>

#include "diff/compare.h"
#include "diff/print_diff.h"
#include "diff/read_runs.h"
#include "profile/read_costs.h"

static struct rp_runs_options reading = {
    .metric = rp_default_metric, .by = RP_BY_MAX, .places = RP_PLACES_NONE};
static struct rp_comparison comparison = {.usual = {.threshold = -1, .floor = -1}, .alpha = 0.05};
static rp_run_names names[RP_SIDES];
static bool markdown, json, records, all;
static int scaling_kind = -1;

static const char *
add_run(const struct rp_option *option, const char *text)
{
	*RP_PUSH(*(rp_run_names *)option->target) = (char *)text;
	return *text ? NULL : "a file or a directory";
}

/* Unlike a share of the run, a change may be above 100%. */
static const char *
set_threshold(const struct rp_option *option, const char *text)
{
	return rp_limit_parse(rp_str(text), option->target) ? NULL : "a percentage from 0";
}

static const char *
set_alpha(const struct rp_option *option, const char *text)
{
	double *alpha = option->target;
	bool is_number = !rp_set_percent(option, text);

	*alpha /= strchr(text, '%') ? 100 : 1;
	return is_number && *alpha >= 1e-12 && *alpha < 1 ? NULL : "a chance like 0.01 or 1%";
}

static const struct rp_option options[] = {
    {"base", 0, "RUN...", add_run, &names[RP_BASE], "repeated runs from before the change"},
    {"new", 0, "RUN...", add_run, &names[RP_NEW], "repeated runs from after the change"},
    {"scaling", 0, RP_SCALING_CHOICES, rp_set_choice, &scaling_kind,
     "tabulate how the runs scale with their number of ranks"},
    {"threshold", 't', "PCT", set_threshold, &comparison.usual.threshold,
     "ignore changes below PCT of the path's cost (default: 10; counts: 0)"},
    {"floor", 0, "PCT", rp_set_percent, &comparison.usual.floor,
     "ignore changes below PCT of the run (default: 1; counts: 0)"},
    {"limits", 0, "FILE", rp_set_text, &comparison.limits_file,
     "limits for single paths (default: BASE.limits)"},
    {"alpha", 0, "P", set_alpha, &comparison.alpha,
     "accepted chance of a false alarm in repeated runs (default: 0.05)"},
    {"by", 0, RP_BY_CHOICES, rp_set_choice, &reading.by,
     "judge a path by its slowest rank (default) or its average"},
    {"metric", 0, "NAME", rp_set_text, &reading.metric,
     "compare this metric, or calls or bytes (default: time)"},
    {"places", 0, RP_PLACES_CHOICES, rp_set_choice, &reading.places,
     "which calls to tell apart by source location (default: none)"},
    {"all", 0, NULL, rp_set_flag, &all, "show all rows"},
    {"markdown", 0, NULL, rp_set_flag, &markdown, "write Markdown, for a pull request"},
    {"json", 0, NULL, rp_set_flag, &json, "write JSON"},
    {"records", 'r', NULL, rp_set_flag, &records, "write a diff record for every path"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-diff",
    .operands = "BASE NEW",
    .summary = "Say whether a run got worse, in which call path, and on which rank.",
    .example = "trace-diff baseline.rp run || echo regression\n"
               "  trace-diff --base old-* --new new-*\n  trace-diff --scaling strong np1 np2 np4",
    .options = options,
};

static bool
ends_with_one_of(const char *word, const rp_run_names *runs)
{
	for (size_t i = 0; i < runs->n; i++)
		if (runs->v[i] + strlen(runs->v[i]) == word + strlen(word))
			return true;
	return false;
}

/* Gives each operand to the --base or --new before it in WORDS, the command line as typed. */
static void
assign_operands(char *const *words, char *const *operands)
{
	rp_run_names *side = NULL;

	for (; *operands; words++)
		if (*words == *operands && side)
			*RP_PUSH(*side) = *operands++;
		else if (*words == *operands)
			rp_usage_error("put --base or --new before %s", *operands);
		else if (ends_with_one_of(*words, &names[RP_BASE]))
			side = &names[RP_BASE];
		else if (ends_with_one_of(*words, &names[RP_NEW]))
			side = &names[RP_NEW];
}

static bool
is_same_file(const char *a, const char *b)
{
	struct stat x, y;

	return strcmp(a, b) == 0 || (stat(a, &x) == 0 && stat(b, &y) == 0 && !S_ISFIFO(x.st_mode) &&
	                             x.st_dev == y.st_dev && x.st_ino == y.st_ino);
}

static void
check_sides(void)
{
	int from_stdin = 0;

	for (const rp_run_names *side = names; side < names + RP_SIDES; side++) {
		if (!side->n && scaling_kind < 0)
			rp_usage_error("give two runs, or some after each of --base and --new");
		for (size_t i = 0; i < side->n; i++) {
			from_stdin += strcmp(side->v[i], "-") == 0;
			for (size_t j = 0; j < i; j++)
				if (is_same_file(side->v[i], side->v[j]))
					rp_usage_error(
					    "%s is given twice, and would count as two runs",
					    side->v[i]);
		}
	}
	if (from_stdin > 1)
		rp_usage_error("only one run can come from standard input");
}

static void
take_scaling_runs(const struct rp_operands *operands)
{
	if (names[RP_BASE].n || names[RP_NEW].n || records || comparison.limits_file ||
	    strcmp(reading.metric, "time") != 0)
		rp_usage_error(
		    "--scaling does not go with --base, --new, --limits, --metric or --records");
	if (operands->count < 2)
		rp_usage_error("--scaling needs at least two runs");
	for (int i = 0; i < operands->count; i++)
		*RP_PUSH(names[RP_BASE]) = operands->names[i];
	reading.any_ranks = true;
}

static void
parse_options(struct rp_cli *cli, int argc, char **argv)
{
	char **words;
	struct rp_limit *usual = &comparison.usual;

	words = memcpy(rp_alloc((size_t)argc, sizeof(*words)), argv, (size_t)argc * sizeof(*words));
	rp_cli_start(cli, &command, RP_CLI_FILTER, argc, argv);
	if (scaling_kind >= 0)
		take_scaling_runs(&cli->operands);
	else if (names[RP_BASE].n || names[RP_NEW].n)
		assign_operands(words, cli->operands.names);
	else if (cli->operands.count == RP_SIDES)
		for (int side = 0; side < RP_SIDES; side++)
			*RP_PUSH(names[side]) = cli->operands.names[side];
	free(words);
	check_sides();
	if (markdown + json + records > 1)
		rp_usage_error("choose one of --markdown, --json and --records");
	if (usual->threshold < 0)
		usual->threshold = rp_metric_is_count(reading.metric) ? 0 : 10;
	if (usual->floor < 0)
		usual->floor = rp_metric_is_count(reading.metric) ? 0 : 1;
}

static enum rp_exit
report(const struct rp_runs *runs, struct rp_limits *limits, struct rp_writer *out)
{
	comparison.runs = runs;
	rp_compare(&comparison, limits);
	if (records)
		rp_write_changes(out, &comparison);
	else if (json)
		rp_print_changes_json(out, &comparison);
	else
		rp_print_changes(out, &comparison, markdown, all);
	if ((records || json) && !comparison.tested && runs->all.n > RP_SIDES && !runs->is_count)
		rp_warn(
		    "too few runs to tell a change from noise; give at least %zu each for --base and --new",
		    comparison.runs_needed);
	rp_comparison_free(&comparison);
	return comparison.regressions ? RP_EXIT_FINDING : RP_EXIT_FINE;
}

static enum rp_exit
report_scaling(const struct rp_runs *runs, struct rp_writer *out)
{
	struct rp_scaling scaling;
	bool ok = rp_scaling_compute(&scaling, runs, scaling_kind, all || json ? SIZE_MAX : 12);

	if (ok && json)
		rp_print_scaling_json(out, &scaling);
	else if (ok)
		rp_print_scaling(out, &scaling, markdown);
	rp_scaling_free(&scaling);
	return ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE;
}

int
main(int argc, char **argv)
{
	enum rp_exit status = RP_EXIT_TROUBLE;
	struct rp_runs runs = {0};
	struct rp_limits *limits;
	struct rp_writer *out;
	struct rp_cli cli;
	char *beside = NULL;
	bool ok;

	parse_options(&cli, argc, argv);
	out = rp_cli_output(&cli, records ? RP_RECORDS : RP_TEXT);
	if (!comparison.limits_file && scaling_kind < 0)
		comparison.limits_file = beside = rp_limits_beside(names[RP_BASE].v[0]);
	limits = rp_limits_read(comparison.limits_file, reading.metric, comparison.usual);
	ok = limits && rp_runs_read(&runs, names, &reading, &cli.intake);
	if (ok && strcmp(runs.options.metric, reading.metric) != 0) {
		rp_limits_destroy(limits);
		limits =
		    rp_limits_read(comparison.limits_file, runs.options.metric, comparison.usual);
	}
	if (ok && limits && rp_limits_check_metrics(limits, runs.metrics))
		status = scaling_kind < 0 ? report(&runs, limits, out) : report_scaling(&runs, out);
	/* --partial gets the comparison, but a gate must not pass on it. */
	cli.intake.accept_partial = false;
	cli.intake.incomplete = RP_MAX(cli.intake.incomplete, runs.incomplete);
	rp_limits_destroy(limits);
	rp_runs_free(&runs);
	free(beside);
	return rp_cli_finish(&cli, status);
}
