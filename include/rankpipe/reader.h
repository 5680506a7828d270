/*
 * Reads records from files, directories, pipes and gzip, one by one or on all cores. The reader
 * checks syntax and the begin and end lines, and reports errors in input order. A bad line stops
 * the reading. An input whose producer died is only counted in the rp_intake.
 */
#ifndef RANKPIPE_READER_H
#define RANKPIPE_READER_H

#include <rankpipe/writer.h>

/* The options for reading, and counts of what was read. All readers of a program share one. */
struct rp_intake {
	int threads; /* at least 1 */
	bool skip_bad, accept_partial;

	bool failed;
	uint64_t incomplete;     /* inputs whose producer died */
	uint64_t skipped;        /* bad lines */
	char first_skipped[256]; /* the message for the first of those */
	uint64_t seen[RP_KINDS]; /* records */
	uint64_t repeated;       /* processes that were read more than once */
};

struct rp_place {
	const char *file; /* lives as long as the reader */
	uint64_t line;
};

struct rp_reader;
struct rp_block;

/*
 * Reads the COUNT operands in order: files, directories for their .rp and .rp.gz files, and "-"
 * or none for stdin. Never NULL: a reader that failed to open has no records.
 */
struct rp_reader *rp_reader_open(struct rp_intake *intake, char *const *operands, int count);
void rp_reader_close(struct rp_reader *in);

/* The next record. Returns false at the end or on failure; the intake tells which. */
bool rp_read(struct rp_reader *in, struct rp_record *rec);

/* Makes rp_read flush OUT before it waits for input. */
void rp_reader_tie(struct rp_reader *in, struct rp_writer *out);

/*
 * For reading the input twice. Call rp_reader_expect_rewind before reading, so that pipes are
 * copied to a temporary file. The second pass gives the same records, without repeating warnings.
 */
void rp_reader_expect_rewind(struct rp_reader *in);
void rp_reader_rewind(struct rp_reader *in);

/*
 * Reading on all cores. The input is cut into blocks of lines. WORK takes the records of a block
 * with rp_next, while other workers do the same with theirs. Then COMMIT, if given, is called on
 * the same worker for one block at a time in input order; it returns false to fail the run.
 * WORKER is below the intake's threads. Returns false on failure.
 */
struct rp_pass {
	void (*work)(void *context, int worker, struct rp_block *block);
	bool (*commit)(void *context, int worker, struct rp_block *block);
	void *context;
};

bool rp_read_blocks(struct rp_reader *in, const struct rp_pass *pass);
bool rp_next(struct rp_block *block, struct rp_record *rec);

/* The file and line number of a line of BLOCK. During WORK, this waits for all earlier blocks. */
struct rp_place rp_block_place(struct rp_block *block, uint32_t line_in_block);

/* Runs EDIT on every record, on all cores, and writes what it adds to LINES in input order. */
typedef void rp_editor(void *context, const struct rp_record *rec, struct rp_buf *lines);
bool rp_filter(struct rp_reader *in, struct rp_writer *out, rp_editor *edit, void *context);

/*
 * Reports the record just read as a bad line. That ends the run, or with --skip-bad is only
 * counted. Returns false.
 */
bool rp_reject(const struct rp_record *rec, const char *format, ...) RP_PRINTF(2);

/* Ends the run at the record just read, even with --skip-bad. */
void rp_block_fail(struct rp_block *block, const char *why);

/* Like rp_reject, for a line of any other text. Returns whether reading goes on. */
bool rp_intake_bad_line(struct rp_intake *intake, struct rp_place place, const char *why);

/* Reports an input that was cut short; only the first few are named unless -vv is given. */
enum { RP_INPUTS_NAMED = 5 };
void rp_intake_cut_short(struct rp_intake *intake, struct rp_place place, const char *why);

/* Reports that there were no records of the kinds in WANTED, and what there was. Fails the run. */
bool rp_intake_lacks(struct rp_intake *intake, const char *wanted, const char *advice);

#endif
