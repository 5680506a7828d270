/* trace-align's first pass over the input. */
#ifndef CLOCKS_FIRST_PASS_H
#define CLOCKS_FIRST_PASS_H

#include <rankpipe/reader.h>

#include "clocks/clock_map.h"
#include "job/message_ends.h"

/*
 * Passes the message ends of IN to MATCHER, and adds an identity map to MAPS for each rank with a
 * timed record. Returns false on failure.
 */
bool rp_clocks_first_pass(struct rp_reader *in, rp_clock_maps *maps, struct rp_matcher *matcher);

#endif
