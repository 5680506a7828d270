/* Reading records and other tools' files into one stream of records. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include <rankpipe/options.h>
#include <rankpipe/reader.h>

#include "io/source.h"

struct rp_import_options {
	int format;   /* an index into RP_FORMAT_CHOICES */
	int rank;     /* of input that does not say, or -1 */
	int size;     /* of a job whose report does not say, or 0 */
	int64_t unit; /* the nanoseconds in a count or a timestamp of 1, or 0 */
	bool profile, loops;
};

/* "auto", then the table of formats in its order. */
#define RP_FORMAT_CHOICES                                                                          \
	"auto|rp|hpctoolkit|hpcrun|otf2|chrome|perf|folded|space-time-stack|csv|gdb|eu-stack|padb|padb-queue|mapping"

/* Imports each operand in turn. One with "%r" in it stands for a file for each rank. */
bool rp_import(struct rp_intake *intake, struct rp_operands operands, struct rp_writer *out,
               const struct rp_import_options *options);

/* What an importer is given. */
struct rp_import {
	const struct rp_import_options *options;
	struct rp_intake *intake;
	struct rp_writer *out;
	const char *path;
	struct rp_source
	    *source;         /* NULL for a directory; an importer that keeps it sets this NULL */
	int32_t rank;        /* from the options or the file's name, or -1 */
	size_t file;         /* counts the files */
	bool is_one_of_many; /* its name matched a pattern with "%r" */

	/* Kept from one file to the next. */
	struct rp_buf perf_clock;    /* the event that is time */
	int32_t next_rank;           /* for a process whose rank nothing says */
	struct rp_table *claims;     /* by rank */
	struct rp_rankset stackless; /* ranks whose file was a backtrace without any stack */
	struct rp_rankset recovered; /* ranks whose records came from a mapping */
};

/* The process whose backtraces were last given a rank. */
struct rp_rank_claim {
	int32_t pid, snap;
	size_t file;
};

typedef bool rp_importer(struct rp_import *import);

rp_importer rp_import_records, rp_import_hpctoolkit, rp_import_gdb, rp_import_eu_stack,
    rp_import_padb, rp_import_padb_queue, rp_import_mapping, rp_import_hpcrun, rp_import_otf2,
    rp_import_chrome, rp_import_perf, rp_import_folded, rp_import_space_time_stack, rp_import_csv;

/* Records, with what is still in the mapping if trace-run did not finish them. */
rp_importer rp_import_rank_file;

#endif
