/* wait-report: shows who makes the others wait. */
#include <rankpipe/cli.h>

#include "waits/print_waits.h"
#include "waits/wait_sentences.h"

static struct rp_waits_options analysis = RP_USUAL_WAITS_OPTIONS;
static int rows = RP_USUAL_WAIT_ROWS;
static bool json, records;

static const struct rp_option options[] = {
    {"threshold", 't', "PCT", rp_set_percent, &analysis.threshold,
     "list causes that cost at least PCT of all ranks' time (default: 2 to 5)"},
    {"top", 0, "N", rp_set_count, &rows, "show N rows in each list (default: 5)"},
    {"places", 0, RP_PLACES_CHOICES, rp_set_choice, &analysis.places,
     "which calls to tell apart by source location (default: mpi)"},
    {"json", 0, NULL, rp_set_flag, &json, "write the report as JSON"},
    {"records", 'r', NULL, rp_set_flag, &records,
     "write prof records with the metrics wait, caused and critical"},
    {"matrix", 0, NULL, rp_set_flag, &analysis.traffic_only,
     "write the traffic between all pairs of ranks as CSV"},
    {0},
};

static const struct rp_command command = {
    .name = "wait-report",
    .operands = "[FILE...]",
    .summary = "Show who makes the others wait: efficiency, causes, critical path and traffic.",
    .example = "mpirun -n 64 trace-run --trace --sample -o run -- ./app; wait-report run",
    .options = options,
};

/* For the outputs that have no room for notes. */
static void
warn_of_gaps(const struct rp_waits *waits)
{
	struct rp_buf text = {0};

	for (int gap = 0; gap < RP_WAITS_GAPS; gap++, text.n = 0) {
		rp_add_gap_sentence(&text, waits, gap);
		if (text.n)
			rp_warn("%s", rp_buf_cstr(&text));
	}
	rp_buf_free(&text);
}

static bool
refuse(const struct rp_waits *waits)
{
	struct rp_buf text = {0};

	rp_add_problem_sentence(&text, waits);
	if (waits->problem != RP_WAITS_FAILED)
		rp_error("%s", rp_buf_cstr(&text));
	rp_buf_free(&text);
	return false;
}

static bool
report(struct rp_writer *out, const struct rp_waits *waits)
{
	if (waits->problem)
		return refuse(waits);
	if (records && !waits->traced)
		return rp_error(
		    "--records needs a trace of the MPI calls; use trace-run --trace --sample");
	if (records || analysis.traffic_only)
		warn_of_gaps(waits);
	if (records)
		rp_write_waits(out, waits);
	else if (analysis.traffic_only)
		rp_write_traffic_matrix(out, &waits->traffic);
	else if (json)
		rp_print_waits_json(out, waits);
	else
		rp_print_waits(out, waits, (size_t)rows);
	return true;
}

int
main(int argc, char **argv)
{
	struct rp_waits *waits;
	struct rp_cli cli;
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	if (json + records + analysis.traffic_only > 1)
		rp_usage_error("choose one of --json, --records and --matrix");
	rp_cli_output(&cli, records ? RP_RECORDS : RP_TEXT);
	rp_reader_expect_rewind(rp_cli_input(&cli));
	waits = rp_waits_analyse(cli.in, &cli.intake, &analysis);
	ok = report(cli.out, waits);
	rp_waits_destroy(waits);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
