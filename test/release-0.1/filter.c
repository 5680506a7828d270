/* Counts records by kind and by call path, and lists the ranks that have spans above a length. */
#include <inttypes.h>
#include <stdio.h>

#include <rankpipe/cli.h>
#include <rankpipe/tree.h>

static int64_t least;

static const struct rp_option options[] = {
    {"min-time", 'm', "TIME", rp_set_duration, &least, "ignore shorter spans"},
    {0},
};

static const struct rp_command command = {
    .name = "filter",
    .operands = "[FILE...]",
    .summary = "Count records.",
    .example = "filter run",
    .options = options,
};

int
main(int argc, char **argv)
{
	struct rp_tree *tree = rp_tree_create();
	struct rp_rankset ranks = {0};
	struct rp_buf text = {0};
	struct rp_record rec;
	struct rp_cli cli;
	int64_t bytes = 0, costs = 0;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	rp_cli_output(&cli, RP_TEXT);
	for (struct rp_reader *in = rp_cli_input(&cli); rp_read(in, &rec);) {
		int64_t more = 0;

		costs += rec.kind <= RP_STAT;
		if (rec.kind != RP_SPAN || rp_record_duration(&rec) < least ||
		    !rp_attr_number(&rec, "bytes", INT64_MAX, &more))
			continue;
		bytes += more;
		rp_tree_add(tree, rec.path);
		rp_id_add_ranks(rec.id, &ranks);
	}
	for (int kind = 0; kind < RP_UNKNOWN; kind++)
		if (cli.intake.seen[kind])
			rp_printf(cli.out, "%s %" PRIu64 "\n", rp_kind_names[kind],
			          cli.intake.seen[kind]);
	rp_rankset_phrase(&text, rp_rankset_tidy(&ranks), RP_USUAL_RANGES);
	rp_printf(cli.out, "%" PRId64 " costs, %" PRId64 " bytes, %" PRIu32 " paths, %s\n", costs,
	          bytes, rp_tree_size(tree), rp_buf_cstr(&text));
	rp_buf_free(&text);
	rp_rankset_free(&ranks);
	rp_tree_destroy(tree);
	return rp_cli_finish(&cli, RP_EXIT_FINE);
}
