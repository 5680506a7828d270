/* trace-fold: sums a trace into a profile. */
#include <rankpipe/cli.h>

#include "profile/over_ranks.h"
#include "profile/read_costs.h"
#include "profile/write_records.h"

static struct rp_profile_options folding = {.places = RP_PLACES_MPI};

static const struct rp_option options[] = {
    {"ranks", 0, NULL, rp_set_flag, &folding.over_ranks,
     "combine all ranks, and write stat records"},
    {"places", 0, RP_PLACES_CHOICES, rp_set_choice, &folding.places,
     "which calls to tell apart by source location (default: mpi)"},
    {"metric", 0, "NAME", rp_set_text, &folding.metric,
     "add up only this metric, or calls, bytes or sent"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-fold",
    .operands = "[FILE...]",
    .summary = "Sum spans, samples and profs by thread and call path.",
    .example = "trace-fold --ranks --places none run > baseline.rp",
    .options = options,
};

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_profile *profile;
	struct rp_writer *out;
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	out = rp_cli_output(&cli, RP_RECORDS);
	folding.keep_others = folding.over_ranks;
	folding.pass_others = folding.over_ranks ? NULL : out;
	profile = rp_profile_read(rp_cli_input(&cli), &folding);
	ok = profile &&
	     (folding.over_ranks ? rp_profile_reduce(profile) : rp_write_profs(out, profile));
	if (ok && folding.over_ranks)
		rp_write_stats(out, profile);
	rp_profile_destroy(profile);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
