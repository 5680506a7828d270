/* Notices a process that is read twice, as when a run's directory holds a copy of a rank's file. */
#ifndef IO_REPEATED_PROCESSES_H
#define IO_REPEATED_PROCESSES_H

#include <rankpipe/reader.h>

#include "base/alloc.h"
#include "base/hashindex.h"

/* A proc record. A filter may have renumbered its node, so the id counts only by its rank. */
struct rp_proc_line {
	uint64_t process, content; /* hashes */
	int32_t rank;
	uint32_t line_in_block;
};

typedef RP_ARRAY(struct rp_proc_line) rp_proc_lines;

/* Adds REC, a proc record, if it stands for one process at one moment. */
void rp_proc_lines_add(rp_proc_lines *lines, const struct rp_record *rec);

/* The first proc record of each process. Zeroed, it is empty. */
struct rp_seen_processes {
	RP_ARRAY(struct rp_seen_process) all;
	struct rp_index index;
	struct rp_arena file_names;
};

/* Takes the LINES of a block that follows BEFORE. Counts repeats in INTAKE, and warns of one. */
void rp_seen_processes_take(struct rp_seen_processes *seen, rp_proc_lines *lines,
                            struct rp_place before, struct rp_intake *intake);
void rp_seen_processes_free(struct rp_seen_processes *seen);

#endif
