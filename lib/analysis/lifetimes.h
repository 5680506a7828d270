/* trace-align's first pass over the input. */
#ifndef ANALYSIS_LIFETIMES_H
#define ANALYSIS_LIFETIMES_H

#include <rankpipe/reader.h>

#include "analysis/messages.h"
#include "record/timing.h"

/*
 * Gives MATCHER the contacts of IN, and TIMINGS one that changes nothing for each rank with a timed
 * record. False on failure.
 */
bool rp_read_lifetimes(struct rp_reader *in, rp_timings *timings, struct rp_matcher *matcher);

#endif
