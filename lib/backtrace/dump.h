/* What the readers of backtraces build: a dump is the stacks of one process at one time. */
#ifndef BACKTRACE_DUMP_H
#define BACKTRACE_DUMP_H

#include "base/alloc.h"
#include "import/common.h"

/* A frame in raw text. Its place is the file and line, or else the module and where in it. */
struct rp_raw_frame {
	struct rp_str name, source, module;
	const char *type; /* or NULL */
	int32_t line;     /* 0 if there is none, or it is a part of the source */
	uint64_t address, offset;
};

struct rp_dump_var {
	struct rp_str name, attrs;
	struct rp_dump_var *next;
};

struct rp_dump_frame {
	struct rp_str text; /* escaped */
	uint64_t address;
	int32_t number;    /* 0 is the innermost */
	uint64_t gap_line; /* its line, if the line before had a frame that is not the next one */
	struct rp_dump_var *vars;
};

/* Stands for frames of a stack that the text does not show. */
#define RP_MISSING_FRAMES "<missing frames>"

/* The thread of a stack that the text prints without naming one. */
enum { RP_SOME_THREAD = -1 };

struct rp_dump_stack {
	int32_t thread, tid;                   /* tid 0 is unknown */
	RP_ARRAY(struct rp_dump_frame) frames; /* by ascending number, maybe with gaps */
	bool lacks_callers;
	bool is_fault; /* this is the thread that failed, if any did */
	uint64_t line;
};

struct rp_dump {
	int32_t rank, pid; /* -1 and 0 if unknown */
	struct rp_str host;
	struct rp_death death;
	RP_ARRAY(struct rp_dump_stack *) stacks;
	struct rp_dump
	    *first; /* the first dump that is known to be of this process; maybe itself */
	int form;   /* dumps of one form follow each other in time; others show one moment */
	bool is_launcher_report; /* only what the launcher or a library says about a rank */
	uint64_t line;
};

/* The dumps of one file. All text that they point to lies in the arena. */
struct rp_dumps {
	struct rp_import *import;
	struct rp_arena arena;
	RP_ARRAY(struct rp_dump *) all;
	struct rp_table *stacks; /* by dump and thread */
	struct rp_buf text, place;
	bool is_log;      /* a rank may be several processes, and a file need not be one */
	bool lacks_procs; /* write no proc records */
};

void rp_dumps_open(struct rp_dumps *dumps, struct rp_import *import);
void rp_dumps_close(struct rp_dumps *dumps);

/* Gives the dumps ranks and snapshot numbers, and writes them. On failure, prints an error. */
bool rp_dumps_write(struct rp_dumps *dumps);

struct rp_dump *rp_dump_create(struct rp_dumps *dumps, int32_t rank, uint64_t line);

/* A dump of the same process as EARLIER. */
struct rp_dump *rp_dump_create_later(struct rp_dumps *dumps, const struct rp_dump *earlier,
                                     uint64_t line);

struct rp_dump_frame rp_dump_frame(struct rp_dumps *dumps, const struct rp_raw_frame *raw);

/* Adds a variable in raw text, unless FRAME has one of this name. */
void rp_frame_add_var(struct rp_dumps *dumps, struct rp_dump_frame *frame, struct rp_str name,
                      struct rp_str value, bool is_param);

/* The stack of THREAD, or NULL. */
struct rp_dump_stack *rp_dump_stack(const struct rp_dumps *dumps, const struct rp_dump *dump,
                                    int32_t thread);

/*
 * Adds the frames of STACK to those that its thread has, since a debugger may print parts of a
 * stack many times. If the two disagree, changes nothing and returns false.
 */
bool rp_dump_add_stack(struct rp_dumps *dumps, struct rp_dump *dump,
                       const struct rp_dump_stack *stack);

/* Finds the thread of a stack of RP_SOME_THREAD, or makes it a thread of its own. */
void rp_dump_settle_threads(struct rp_dumps *dumps, struct rp_dump *dump);

#endif
