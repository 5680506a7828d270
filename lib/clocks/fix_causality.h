/* Corrects clock maps that are nearly right until no effect comes before its cause. */
#ifndef CLOCKS_FIX_CAUSALITY_H
#define CLOCKS_FIX_CAUSALITY_H

#include "clocks/clock_map.h"
#include "clocks/pair_bounds.h"
#include "job/message_ends.h"

/*
 * Keeps the maps straight if it can, and else bends them at ever more knots. REFERENCE does not
 * move. If nothing helps they stay as they were, and *LEFT is how many spans still end too early.
 * MARGIN is the nanoseconds by which a correction overshoots. False if the matcher fails.
 */
bool rp_fix_causality(rp_clock_maps *maps, const struct rp_clock_map *reference, double margin,
                      const struct rp_clock_pairs *pairs, struct rp_matcher *matcher,
                      uint64_t *left);

#endif
