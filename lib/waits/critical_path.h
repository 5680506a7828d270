/* The critical path: the chain of the rank that ends last. */
#ifndef WAITS_CRITICAL_PATH_H
#define WAITS_CRITICAL_PATH_H

#include "waits/replay.h"

/* Adds the critical time to the costs of REPLAYED, and fills the segments of WAITS. */
void rp_follow_critical_path(struct rp_replayed *replayed, const struct rp_trace_events *trace,
                             struct rp_waits *waits);

#endif
