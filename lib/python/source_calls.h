/* Finds in Python source how a call is spelt, such as "comm.recv". */
#ifndef PYTHON_SOURCE_CALLS_H
#define PYTHON_SOURCE_CALLS_H

#include "python/line_table.h"

/* What is called by the expression at SPAN, as a slice of SOURCE. Empty if that is no call. */
struct rp_str rp_python_call_at(struct rp_str source, struct rp_python_span span);

/*
 * The same without columns: for the call that runs as number INDEX, from 0, of the COUNT on LINE.
 * Empty if the line does not show that many.
 */
struct rp_str rp_python_nth_call(struct rp_str source, int64_t line, size_t index, size_t count);

#endif
