/*
 * One source of records, perhaps through a filter, watched until it ends, fails or is out of time.
 * Whatever its commands and files do, this returns, unless the sink or the merge keep it waiting.
 */
#ifndef GATHER_SUPERVISE_INPUT_H
#define GATHER_SUPERVISE_INPUT_H

#include "gather/gather_options.h"
#include "gather/reader_thread.h"

/* Returns whether all records arrived. Adds counts to SUBTREE, and diagnostics to MESSAGES. */
bool rp_supervise_input(const struct rp_input_spec *spec, struct rp_gather_task *task,
                        struct rp_subtree_status *subtree, struct rp_buf *messages);

#endif
