/* Collecting stacks: those that were taken, or those at a moment of a trace. */
#ifndef STACKS_COLLECT_H
#define STACKS_COLLECT_H

#include "job/merged_records.h"
#include "job/moment.h"

/* Adds the stack, var and proc records of IN. */
bool rp_collect_stacks(struct rp_merged_records *stacks, struct rp_reader *in);

/* Adds the proc records, and for each thread with spans or samples a stack, empty if idle. */
bool rp_collect_moment(struct rp_merged_records *stacks, struct rp_reader *in,
                       struct rp_intake *intake, struct rp_moment moment);

#endif
