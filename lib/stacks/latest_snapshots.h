/* Follows a stream of snapshots, keeping only the latest of each process. */
#ifndef STACKS_LATEST_SNAPSHOTS_H
#define STACKS_LATEST_SNAPSHOTS_H

#include <rankpipe/reader.h>

#include "job/merged_records.h"

/*
 * In LATEST, the stack of a thread that was seen before has the attr `moved`, or else `since`, the
 * first snapshot that found it where it is, and `still`, the nanoseconds that have passed.
 * Returns false to stop.
 */
typedef bool rp_snapshot_shower(void *context, const struct rp_merged_records *latest,
                                int32_t number);

/* Calls SHOW whenever every process has a new snapshot, and at the end for what is left. */
bool rp_follow_stacks(struct rp_reader *in, rp_snapshot_shower *show, void *context);

#endif
