/* The conventions of every tool: shared options, input, output and the exit status. */
#ifndef RANKPIPE_CLI_H
#define RANKPIPE_CLI_H

#include <rankpipe/diag.h>
#include <rankpipe/options.h>
#include <rankpipe/reader.h>

/* The groups of shared options that a command takes. */
enum {
	RP_CLI_WRITES = 1,  /* -o */
	RP_CLI_READS = 2,   /* --skip-bad, --partial */
	RP_CLI_THREADS = 4, /* --threads */
	RP_CLI_FILTER = RP_CLI_WRITES | RP_CLI_READS | RP_CLI_THREADS,
};

struct rp_cli {
	struct rp_operands operands;
	struct rp_intake intake;
	const char *output;
	struct rp_reader *in;
	struct rp_writer *out;
};

/* Fills CLI from the command line. Exits after --help or a usage error. */
void rp_cli_start(struct rp_cli *cli, const struct rp_command *command, int groups, int argc,
                  char **argv);

/* Opens the operands as one stream of records. */
struct rp_reader *rp_cli_input(struct rp_cli *cli);

/*
 * Opens the output, or exits. Call it before reading, so that the next tool in a pipeline sees an
 * unfinished stream if this one fails.
 */
struct rp_writer *rp_cli_output(struct rp_cli *cli, enum rp_content content);

/* Closes input and output. Returns STATUS, or the error status if reading or writing failed. */
int rp_cli_finish(struct rp_cli *cli, enum rp_exit status);

#endif
