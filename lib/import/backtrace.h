/* What the importers of backtraces share: a dump is the stacks of one process at one time. */
#ifndef IMPORT_BACKTRACE_H
#define IMPORT_BACKTRACE_H

#include "base/alloc.h"
#include "import/launcher_prefix.h"

struct rp_dump_var {
	size_t frame;
	struct rp_str name, attrs;
};

/* All text is escaped, and lies in the dump's arena. */
struct rp_dump_thread {
	int32_t number, tid;            /* tid 0 is unknown */
	RP_ARRAY(struct rp_str) frames; /* in the order of the text */
	RP_ARRAY(struct rp_dump_var) vars;
};

struct rp_dump {
	struct rp_dumps *all;
	int32_t rank, pid;
	struct rp_str host;
	RP_ARRAY(struct rp_dump_thread) threads;
	struct rp_arena arena;

	/* For the parser. */
	struct rp_place place; /* of the line being parsed */
	int32_t number, tid;   /* of the thread whose stack comes next */
	bool in_stack;         /* the last of the threads may get more frames */
	struct rp_buf pending; /* a frame that the next line may continue */
	uint64_t pending_line;
	int32_t others; /* how many threads besides the main one have been named */
};

struct rp_dump_format {
	const char *looks_like;
	bool outermost_first, writes_procs;

	/* Parses a line, and returns whether to go on. At the end of a dump it gets an empty one.
	 */
	bool (*parse)(struct rp_dump *dump, struct rp_str line);
};

/* Parts the text by rank, parses it, and writes the dumps as records. */
bool rp_import_dumps(struct rp_import *import, const struct rp_dump_format *format);

/* Starts a stack for the thread that the dump's number and tid name, in place of any that it had.
 */
void rp_dump_begin_stack(struct rp_dump *dump);

/* The number of frames in the open stack. */
size_t rp_dump_depth(const struct rp_dump *dump);

/* A frame, in raw text. Its place is the file and line, or else the module and address. */
struct rp_dump_frame {
	struct rp_str name, source, module;
	uint64_t address;
};

bool rp_dump_add_frame(struct rp_dump *dump, struct rp_dump_frame frame);

/* Adds a variable, in raw text, to the last frame, unless that has one of this name. */
void rp_dump_add_var(struct rp_dump *dump, struct rp_str name, struct rp_str value, bool is_param);

/* Writes the dump and starts the next one of its rank. */
bool rp_dump_end(struct rp_dump *dump);

/* Reports the current line, and returns whether to go on. */
bool rp_dump_bad_line(struct rp_dump *dump, const char *why);

/* Takes "#NUMBER" and the blanks after it off the front of *LINE. */
bool rp_take_frame_number(struct rp_str *line, int32_t *number);

#endif
