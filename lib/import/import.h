/* Reads records and other tools' files into one stream of records. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include <rankpipe/options.h>
#include <rankpipe/reader.h>

#include "base/alloc.h"
#include "io/repeated_processes.h"
#include "io/source.h"

struct rp_import_options {
	int format;   /* an index into rp_format_choices */
	int rank;     /* for input that names no rank, or -1 */
	int size;     /* the number of ranks, or 0 */
	int64_t unit; /* the nanoseconds in a count or a timestamp of 1, or 0 */
	bool profile, loops, inside_mpi, vars;
};

/* "auto|rp|...": the names in io/formats.def. */
extern const char rp_format_choices[];

/* Imports each operand in turn. One with "%r" in it stands for a file for each rank. */
bool rp_import(struct rp_intake *intake, struct rp_operands operands, struct rp_writer *out,
               const struct rp_import_options *options);

/* What an importer is given. */
struct rp_import {
	const struct rp_import_options *options;
	struct rp_intake *intake;
	struct rp_writer *out;
	const char *path;
	struct rp_source *source; /* NULL for a directory, or once an importer owns it */
	int32_t rank;             /* from the options or the file's name, or -1 */
	size_t file;              /* the file's index among the operands */
	bool is_guess;            /* nothing in the file's start tells its format */
	bool is_one_of_many;      /* its name matched a pattern with "%r" */

	/* Kept from one file to the next. */
	struct rp_buf perf_clock; /* the perf event that counts as time */
	int32_t next_rank;        /* for the next process of unknown rank */
	const char *unknown; /* a rank's file of no known format; fine if other ranks have stacks */
	void *cores;         /* the reader of core files, which may still have records to write */
	void (*finish_cores)(void *cores);
	struct rp_arena arena;
	struct rp_table *late_warnings; /* NULL until it is needed, like the next */
	struct rp_table *stack_ranks;   /* see backtrace/dump_records.c */
	struct rp_rankset numbered;     /* given to processes that have stacks and no rank */
	struct rp_rankset
	    named_dead; /* a launcher says that they died, but their stacks have no rank */
	struct rp_rankset from_pids;  /* ranks that were the pids of a Chrome trace */
	struct rp_rankset renumbered; /* ranks given to processes whose pid an earlier file had */
	struct rp_rankset stackless;  /* ranks whose file was a backtrace without any stack */
	struct rp_rankset recovered;  /* ranks whose records came from a mapping */
	struct rp_seen_processes processes;
};

/* On failure, prints an error and returns false. */
typedef bool rp_importer(struct rp_import *import);

#define FORMAT(name, importer, ...) rp_importer importer;
#define OTHER(...)
#include "io/formats.def"

/* Copies records. Unlike rp_import_rank_file, it does not look for the probe's mapping. */
rp_importer rp_import_records;

#endif
