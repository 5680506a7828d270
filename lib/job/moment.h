/* When a trace starts and ends, for moments like +2s and 50%. */
#ifndef JOB_MOMENT_H
#define JOB_MOMENT_H

#include "stacks/collect.h"

/*
 * Turns the edges of a window into times. An edge that is absent, or at the very start or end of
 * the trace, becomes INT64_MIN or INT64_MAX. Reads and rewinds IN if it must. False on failure.
 */
bool rp_resolve_window(struct rp_reader *in, struct rp_intake *intake, struct rp_moment from,
                       struct rp_moment to, int64_t *start, int64_t *end);

#endif
