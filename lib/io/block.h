/* A block of input lines: reader.c fills it, and parse.c takes records from it. */
#ifndef IO_BLOCK_H
#define IO_BLOCK_H

#include <stdatomic.h>

#include <rankpipe/reader.h>

#include "base/parallel.h"
#include "base/str64.h"
#include "io/repeated_processes.h"
#include "io/scan.h"
#include "io/source.h"

enum { RP_SCAN_WINDOW = 8 << 10, RP_HINT_BITS = 12 };

/* What all blocks of one reader share. */
struct rp_reading {
	struct rp_intake *intake;
	struct rp_turns turns;
	atomic_bool stopped;
	bool rewound;
	int cancel; /* if set, an eventfd that wakes the workers that wait for input */
};

/* Marks the run as failed. No more blocks are read. */
void rp_reading_stop(struct rp_reading *reading);

/* One file. All but its name and source change only during a block's turn. */
struct rp_input {
	char *path;
	const char *name;
	struct rp_source *source;
	uint64_t lines, begins, ends;
	bool has_records, cut;
	bool opened; /* changes under the reader's lock */

	/* For reading it again. */
	int64_t origin;
	uint64_t length;
	int spool;
};

struct rp_known_id {
	struct rp_str64 head; /* the kind and the id as a line last had them, if they fit */
	enum rp_kind kind;
	size_t memo;
	struct rp_id id;
	struct rp_str text;
};

/* A worker's current piece of an input, and what the worker keeps from one piece to the next. */
struct rp_block {
	struct rp_reader *reader;
	struct rp_reading *reading;
	struct rp_input *input;
	uint64_t turn;
	size_t stride;
	enum rp_chunk_status status;
	int open_error;
	struct rp_str text;
	struct rp_buf space;
	struct rp_buf packed; /* if not empty, the text is still to be unpacked from this */

	const char *next, *end; /* the lines that are left */
	uint32_t lines, begins, ends, seen[RP_KINDS];
	bool sniffed, failed;
	rp_proc_lines procs;

	/* Offsets from window of the bytes that scanning stopped at. */
	rp_scanner *scan;
	const char *window;
	const uint16_t *stop, *stops_end;
	uint16_t stops[RP_SCAN_WINDOW + RP_SCAN_SPARE];

	struct rp_table *ids;
	struct rp_known_id *last_id, lone_id;
	struct rp_known_id *hints[1 << RP_HINT_BITS]; /* by a hash of their heads */
	struct rp_buf lone_text;
	size_t id_limit, uncached;
	int64_t cached_lines; /* since the ids were last forgotten, less those of this block */
	struct rp_buf mended; /* the current line, if it was not in its plain form */
};

struct rp_table *rp_id_cache_create(void);

/* Prepares parsing once the text is there. */
void rp_block_start(struct rp_block *block);

/* Whether a begin or end line came before the current line. Waits for earlier blocks. */
bool rp_block_is_framed(struct rp_block *block);

/* Whether the input has had a record up to the current line. Only during the block's turn. */
bool rp_block_has_records(const struct rp_block *block);

/* Reports the current line as bad. Unless it is FATAL, --skip-bad goes on after it. */
void rp_block_bad_line(struct rp_block *block, bool fatal, const char *why);

/* Reports that the producer died in the current line. */
void rp_block_cut_short(struct rp_block *block, const char *why);

#endif
