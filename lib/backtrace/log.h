/* What the reader of a job's log collects, and how that becomes stacks. */
#ifndef BACKTRACE_LOG_H
#define BACKTRACE_LOG_H

#include "backtrace/tracebacks.h"

/*
 * Adds the stacks of all tracebacks in ALL, a table of struct rp_tracebacks, to their dumps. For
 * frames whose source was on a separate line, SOURCES maps the rp_frame_hash to a struct
 * rp_raw_frame.
 */
void rp_add_log_stacks(struct rp_dumps *dumps, const struct rp_table *all,
                       const struct rp_table *sources);

#endif
