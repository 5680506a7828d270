/* trace-plot: draws a run as a picture or as a page. */
#include <unistd.h>

#include <rankpipe/cli.h>

#include "plot/plot.h"
#include "profile/read_costs.h"

static struct rp_plot_data_options wishes = {.places = RP_PLACES_MPI,
                                             .metric = rp_default_metric,
                                             .rule = {.threshold = 0.1, .by = RP_BY_MAX}};

static const struct rp_option options[] = {
    {"depth", 0, "N", rp_set_count, &wishes.rule.depth,
     "show N levels of paths; a timeline is coloured by the last"},
    {"idle", 0, NULL, rp_set_flag, &wishes.with_idle, "also draw idle threads"},
    {"threshold", 't', "PCT", rp_set_percent, &wishes.rule.threshold,
     "drop paths below this share of the run (default: 0.1)"},
    {"metric", 0, "NAME", rp_set_text, &wishes.metric,
     "draw this metric, or calls or bytes (default: time)"},
    {"places", 0, RP_PLACES_CHOICES, rp_set_choice, &wishes.places,
     "which calls to tell apart by source location (default: mpi)"},
    {"title", 0, "TEXT", rp_set_text, &wishes.title, "the heading (default: the program's name)"},
    {0},
};

static const struct rp_command command = {
    .name = "trace-plot",
    .operands = RP_PICTURE_CHOICES " [FILE...]",
    .summary = "Draw a run: one picture as SVG, or all as a page that needs no network.",
    .example = "trace-plot page run -o run.html\n  trace-plot timeline --depth 2 run -o run.svg",
    .options = options,
};

static void
take_picture(struct rp_cli *cli)
{
	const struct rp_option picture = {.argument = RP_PICTURE_CHOICES,
	                                  .target = &wishes.picture};

	if (!cli->operands.count || rp_set_choice(&picture, cli->operands.names[0]))
		rp_usage_error("first say what to draw: flame, timeline, heatmap, matrix or page");
	if (wishes.picture == RP_TIMELINE && strcmp(wishes.metric, "time") != 0)
		rp_usage_error("a timeline can only show the metric time");
	if (!cli->output && isatty(STDOUT_FILENO))
		rp_usage_error("a terminal cannot show this; name a file with -o");
	cli->operands.names++;
	cli->operands.count--;
	if (cli->operands.count == 1)
		wishes.input = cli->operands.names[0];
}

int
main(int argc, char **argv)
{
	struct rp_cli cli;
	struct rp_plot_data survey;
	struct rp_writer *out;
	bool ok;

	rp_cli_start(&cli, &command, RP_CLI_FILTER, argc, argv);
	take_picture(&cli);
	rp_plot_prepare(&wishes);
	out = rp_cli_output(&cli, RP_TEXT);
	if ((ok = rp_plot_data_read(&survey, rp_cli_input(&cli), &cli.intake, &wishes)))
		rp_plot(out, &survey);
	rp_plot_data_free(&survey);
	return rp_cli_finish(&cli, ok ? RP_EXIT_FINE : RP_EXIT_TROUBLE);
}
