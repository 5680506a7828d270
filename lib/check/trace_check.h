/* What a stream holds, and what is wrong with it. See trace-stat(1). */
#ifndef CHECK_TRACE_CHECK_H
#define CHECK_TRACE_CHECK_H

#include <rankpipe/reader.h>

#include "base/hashtable.h"

enum rp_fault_kind {
	RP_TRUNCATED,
	RP_MISSING_RANKS,
	RP_TWO_NODES,
	RP_TWO_RUNS,
	RP_TWO_COPIES,
	RP_TWO_KINDS,
	RP_DISORDER,
	RP_OVERLAP,
	RP_OPEN_SPANS,
	RP_EARLY_RECEIVES,
	RP_EARLY_LEAVES,
	RP_FAULT_KINDS
};

struct rp_fault {
	uint64_t count; /* 0 if there is no such fault */
	struct rp_rankset ranks;
	struct rp_place first; /* its file is NULL if no one line is to blame */
	int64_t worst;         /* nanoseconds, or 0 */
};

struct rp_trace_check {
	struct rp_table *kinds, *metrics; /* from escaped text to a uint64_t of records */
	struct rp_table *hosts;           /* from escaped text to a struct rp_rankset */
	struct rp_rankset ranks;
	int64_t size; /* of the job, or 0 */
	uint64_t records, threads, nodes;

	bool timed;
	int64_t first, last; /* of the spans and samples; without any, of the other records */
	bool by_id, by_time; /* whether it is sorted so */

	uint64_t messages, lone_sends, lone_receives, collectives;
	int64_t clock_error;         /* the largest clockerr, or -1 */
	struct rp_rankset unaligned; /* ranks whose clockerr is unknown */

	struct rp_fault faults[RP_FAULT_KINDS];
};

/* Reads all of IN. NULL on failure. The places in the result last as long as the reader. */
struct rp_trace_check *rp_trace_check_read(struct rp_reader *in, const struct rp_intake *intake);
void rp_trace_check_destroy(struct rp_trace_check *check);

bool rp_trace_check_has_faults(const struct rp_trace_check *check);

#endif
