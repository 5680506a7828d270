/*
 * Reads one source of records, perhaps through a filter, until it ends, fails or times out. This
 * returns whatever the commands and files do; only the sink or the merge can block it.
 */
#ifndef GATHER_SUPERVISE_INPUT_H
#define GATHER_SUPERVISE_INPUT_H

#include "gather/gather_options.h"
#include "gather/reader_thread.h"

/* Returns whether all records arrived. Adds counts to SUBTREE, and diagnostics to MESSAGES. */
bool rp_supervise_input(const struct rp_input_spec *spec, struct rp_gather_task *task,
                        struct rp_subtree_status *subtree, struct rp_buf *messages);

#endif
