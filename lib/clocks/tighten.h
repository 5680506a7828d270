/*
 * If one rank always waits for another, their messages allow a wide range of clock offsets. The
 * middle of that range has the smallest error, but makes half of each wait look like a slow
 * transfer. This picks the more likely end of the range, where the waiting rank continues as soon
 * as it can.
 */
#ifndef CLOCKS_TIGHTEN_H
#define CLOCKS_TIGHTEN_H

#include "clocks/clock_map.h"
#include "job/message_ends.h"

/*
 * Keeps the clock of the rank that waits least, and sets the others back as far as the messages
 * allow. MAPS must put no effect before its cause; that stays true. Returns false if the matcher
 * fails.
 */
bool rp_tighten_clocks(rp_clock_maps *maps, struct rp_matcher *matcher);

#endif
