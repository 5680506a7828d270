/* Writes a traced rank's spans and samples while it runs. */
#ifndef RUN_STREAM_SPANS_H
#define RUN_STREAM_SPANS_H

#include "base/clock.h"
#include "run/recorder_state.h"

/* The cycle counter's rate is measured for this long before the first span is written. */
#define RP_CALIBRATION (10 * RP_MILLISECOND)

/* Writes what is new. Takes the last pause between two calls, and returns the next. */
int64_t rp_stream_spans(struct rp_recorder *self, int64_t pause);

#endif
