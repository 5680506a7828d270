/* Collecting stacks into groups: those that were taken, or those at a moment of a trace. */
#ifndef STACKS_COLLECT_H
#define STACKS_COLLECT_H

#include <rankpipe/options.h>
#include <rankpipe/reader.h>

#include "job/merged_records.h"

struct rp_moment {
	enum { RP_NO_MOMENT, RP_AT_TIME, RP_AFTER_START, RP_AT_SHARE } kind;
	int64_t amount; /* nanoseconds, or billionths of a percent */
};

rp_option_setter rp_set_moment; /* struct rp_moment, from "1.5s", "+2s" or "50%" */

/* Adds the stack, var and proc records of IN. */
bool rp_collect_stacks(struct rp_merged_records *groups, struct rp_reader *in);

/* Adds the proc records, and for each thread with spans or samples a stack, empty if idle. */
bool rp_collect_moment(struct rp_merged_records *groups, struct rp_reader *in,
                       struct rp_intake *intake, struct rp_moment moment);

#endif
