/* Runs the history again with other lengths of its steps, to see how long the run would take. */
#ifndef WAITS_WHAT_IF_H
#define WAITS_WHAT_IF_H

#include "waits/replay.h"

/*
 * Sets the savings of the largest causes in WAITS, to which the costs of REPLAYED must refer.
 * Returns the run time on an ideal network, where MPI calls take no time but still wait.
 */
double rp_predict_run_times(struct rp_replayed *replayed, const struct rp_trace_events *trace,
                            struct rp_waits *waits);

#endif
