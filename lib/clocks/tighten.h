/*
 * Where one rank always waits for another, their messages allow a wide range of clock offsets. The
 * middle of that range is never far off, but it turns half of each wait into slow transfer. This
 * takes the likelier end instead: that at which the waiting rank goes on as soon as it can.
 */
#ifndef CLOCKS_TIGHTEN_H
#define CLOCKS_TIGHTEN_H

#include "clocks/clock_map.h"
#include "job/message_ends.h"

/*
 * Keeps the clock of the rank that waits least, and sets the others back as far as the messages
 * allow. MAPS must put no effect before its cause, and still do not. False if the matcher fails.
 */
bool rp_tighten_clocks(rp_clock_maps *maps, struct rp_matcher *matcher);

#endif
