/*
 * --hang-timeout, --kill-on-hang and --kill-on-deadlock. A rank that times out saves its state and
 * leaves the set of busy ranks. The rank that finds the set empty decides whether the job is to
 * end.
 */
#ifndef RUN_HANG_H
#define RUN_HANG_H

#include "run/recorder_state.h"

/* Call this several times a second, with the rank's progress and the job's marks up to date. */
void rp_hang_watch(struct rp_recorder *self);

#endif
