/* What every tool does at its start and end: common options, input, output, exit status. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include <rankpipe/cli.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/parallel.h"

/* If descriptor 0, 1 or 2 were closed, a file that we open would get it, and with it our output. */
static void
fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

/* An empty handler. Unlike SIG_IGN, it is not inherited by the commands that we start. */
static void
let_write_fail(int signal)
{
	(void)signal;
}

void
rp_cli_start(struct rp_cli *cli, const struct rp_command *command, int groups, int argc,
             char **argv)
{
	const struct rp_option writes[] = {
	    {"output", 'o', "FILE", rp_set_text, &cli->output,
	     "write to FILE, compressed if it ends in .gz"},
	    {0},
	};
	const struct rp_option reads[] = {
	    {"skip-bad", 0, NULL, rp_set_flag, &cli->intake.skip_bad, "count bad lines and go on"},
	    {"partial", 0, NULL, rp_set_flag, &cli->intake.accept_partial,
	     "accept input whose producer died"},
	    {0},
	};
	const struct rp_option threads[] = {
	    {"threads", 0, "N", rp_set_count, &cli->intake.threads,
	     "use N cores (default: those available to this process)"},
	    {0},
	};
	const struct rp_option *shared[4] = {0}, **next = shared;

	if (groups & RP_CLI_WRITES)
		*next++ = writes;
	if (groups & RP_CLI_READS)
		*next++ = reads;
	if (groups & RP_CLI_THREADS)
		*next = threads;
	*cli =
	    (struct rp_cli){.intake.threads = groups & RP_CLI_THREADS ? rp_default_threads() : 1};
	fill_standard_descriptors();
	rp_may_catch_sigbus = true;
	if (signal(SIGXFSZ, let_write_fail) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
	cli->operands = rp_parse_options(command, shared, argc, argv);
	cli->intake.threads = RP_MIN(cli->intake.threads, RP_MAX_THREADS);
}

struct rp_reader *
rp_cli_input(struct rp_cli *cli)
{
	cli->in = rp_reader_open(&cli->intake, cli->operands.names, cli->operands.count);
	if (cli->out)
		rp_reader_tie(cli->in, cli->out);
	return cli->in;
}

struct rp_writer *
rp_cli_output(struct rp_cli *cli, enum rp_content content)
{
	if (!(cli->out = rp_writer_open(cli->output, content))) {
		rp_reader_close(cli->in);
		exit(RP_EXIT_TROUBLE);
	}
	rp_writer_use_threads(cli->out, cli->intake.threads);
	if (cli->in)
		rp_reader_tie(cli->in, cli->out);
	return cli->out;
}

int
rp_cli_finish(struct rp_cli *cli, enum rp_exit status)
{
	const struct rp_intake *intake = &cli->intake;
	enum rp_outcome outcome = intake->failed || status == RP_EXIT_TROUBLE     ? RP_FAILED
	                          : intake->incomplete && !intake->accept_partial ? RP_INCOMPLETE
	                                                                          : RP_WHOLE;

	rp_reader_close(cli->in);
	if (intake->skipped)
		rp_warn("skipped %" PRIu64 " bad line%s; the first: %s", intake->skipped,
		        intake->skipped == 1 ? "" : "s", intake->first_skipped);
	if (intake->incomplete > RP_INPUTS_NAMED)
		rp_info(intake->accept_partial ? RP_NORMAL : RP_QUIET,
		        "%" PRIu64 " inputs in all are incomplete; -vv lists them",
		        intake->incomplete);
	if (cli->out && !rp_writer_close(cli->out, outcome))
		return RP_EXIT_TROUBLE;
	return outcome == RP_WHOLE ? (int)status : RP_EXIT_TROUBLE;
}
