/* trace-export: writes records in the formats of other tools. */
#include <rankpipe/cli.h>

#include "export/export.h"

static rp_exporter *const exporters[] = {
    [RP_TO_CHROME] = rp_export_chrome,
    [RP_TO_FOLDED] = rp_export_folded,
    [RP_TO_CSV] = rp_export_csv,
};

static struct rp_export_options exporting = {.format = -1, .places = -1};

static const struct rp_option options[] = {
    {"to", 0, RP_EXPORT_CHOICES, rp_set_choice, &exporting.format,
     "the format (default: from the file name after -o)"},
    {"places", 0, RP_PLACES_CHOICES, rp_set_choice, &exporting.places,
     "which calls to tell apart by source location (default: depends on --to)"},
    {"columns", 0, "LIST", rp_set_text, &exporting.columns,
     "csv: add a column for each of these attrs, like peer,tag,bytes"},
    {"metric", 0, "NAME", rp_set_text, &exporting.metric,
     "folded: this metric, or calls or bytes (default: time)"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-export",
    .operands = "[FILE...]",
    .summary = "Write records for trace viewers, flame graphs, spreadsheets and databases.",
    .example = "trace-export --to chrome -o run.json run",
    .options = options,
};

static int
format_named_by(const char *output)
{
	struct rp_str name = rp_str(output ? output : "");

	rp_str_chop(&name, ".gz");
	if (rp_str_ends(name, ".json"))
		return RP_TO_CHROME;
	if (rp_str_ends(name, ".folded"))
		return RP_TO_FOLDED;
	if (!rp_str_ends(name, ".csv"))
		rp_usage_error("name a format: --to " RP_EXPORT_CHOICES);
	return RP_TO_CSV;
}

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_export export = {.options = &exporting, .intake = &cli.intake};

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	if (exporting.format < 0)
		exporting.format = format_named_by(cli.output);
	if (exporting.metric && exporting.format != RP_TO_FOLDED)
		rp_usage_error("--metric goes only with --to folded");
	if (exporting.columns && exporting.format != RP_TO_CSV)
		rp_usage_error("--columns goes only with --to csv");
	if (exporting.columns && !rp_csv_columns_are_valid(exporting.columns))
		rp_usage_error("--columns takes attr names without repeats, like peer,tag,bytes");
	if (exporting.places >= 0 && exporting.format == RP_TO_CSV)
		rp_usage_error(
		    "--places does not go with --to csv, which keeps each record as it is");
	export.out = rp_cli_output(&cli, RP_TEXT);
	export.in = rp_cli_input(&cli);
	return rp_cli_finish(&cli,
	                     exporters[exporting.format](&export) ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
