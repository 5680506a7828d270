/* Corrects clock maps that are nearly right until no effect comes before its cause. */
#ifndef CLOCKS_FIX_CAUSALITY_H
#define CLOCKS_FIX_CAUSALITY_H

#include "clocks/clock_map.h"
#include "clocks/pair_bounds.h"
#include "job/message_ends.h"

/*
 * Keeps the maps linear if it can, and otherwise makes them piecewise linear with more and more
 * knots. REFERENCE does not move. If there is no solution, the maps are unchanged and *LEFT is the
 * number of spans that still end too early. Each correction overshoots by MARGIN nanoseconds.
 * Returns false if the matcher fails.
 */
bool rp_fix_causality(rp_clock_maps *maps, const struct rp_clock_map *reference, double margin,
                      const struct rp_clock_pairs *pairs, struct rp_matcher *matcher,
                      uint64_t *left);

#endif
