/* Picking records and reshaping their paths, so that totals stay right. See trace-select(1). */
#ifndef SELECT_SELECT_H
#define SELECT_SELECT_H

#include <rankpipe/diag.h>
#include <rankpipe/reader.h>

#include "job/time_range.h"
#include "select/path_rewrite.h"

/* Members that are empty or 0 have no effect. */
struct rp_selection {
	struct rp_rankset ranks, threads;
	struct rp_buf kinds; /* words, each followed by a space */
	int64_t min_time;
	bool windowed;
	struct rp_time_range times; /* INT64_MIN and INT64_MAX mean no limit */
	bool invert;
	struct rp_path_rules paths;
};

/* These add to their target. */
rp_option_setter rp_add_numbers; /* struct rp_rankset, from "0-3,8" */
rp_option_setter rp_add_kinds;   /* struct rp_buf, from "span,proc" */

void rp_selection_free(struct rp_selection *selection);

/* Whether the selection has any test. Only tests can be inverted. */
bool rp_selection_picks(const struct rp_selection *selection);

/* Writes what is selected, in input order. Returns RP_EXIT_FINDING if nothing matches. */
enum rp_exit rp_select(struct rp_reader *in, struct rp_writer *out,
                       const struct rp_selection *selection);

#endif
