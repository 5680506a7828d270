/* What diff records say: each path's cost now and before. */
#ifndef DIFF_READ_RECORDS_H
#define DIFF_READ_RECORDS_H

#include <rankpipe/reader.h>
#include <rankpipe/tree.h>

#include "base/alloc.h"

/* Text is escaped. */
struct rp_path_change {
	rp_sum now, was;
	int32_t rank; /* that has the maximum, or -1 */
	struct rp_str verdict;
	bool recorded;
	bool is_own; /* the verdict is on the cost without the path's children, which follows */
	rp_sum own_now, own_was;
	int32_t own_rank; /* that the verdict is about */
};

/* Zeroed, it is empty. */
struct rp_changes {
	struct rp_tree *paths; /* NULL until there is a record */
	RP_ARRAY(struct rp_path_change) by_node;
	struct rp_str metric, unit, result, by;
	int64_t runs_now, runs_before; /* or 0 if the records do not tell */
	bool has_gaps;                 /* the probe could not record all of some run */
	bool is_tested;                /* there were enough runs for the rank test */
	struct rp_arena text;
};

/* Whether a path with this verdict got worse, or is why others did. */
static inline bool
rp_verdict_is_regression(struct rp_str verdict)
{
	return verdict.n && rp_str_among(verdict, "cause worse waiting");
}

/* Adds a diff record. Returns NULL, or what is wrong with it. Not thread-safe. */
const char *rp_changes_add(struct rp_changes *changes, const struct rp_record *rec);
void rp_changes_free(struct rp_changes *changes);

#endif
