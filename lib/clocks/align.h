/* Finds the ranks' clock offsets from their messages and collectives. See trace-align(1). */
#ifndef CLOCKS_ALIGN_H
#define CLOCKS_ALIGN_H

#include <rankpipe/diag.h>
#include <rankpipe/reader.h>

#include "clocks/clock_map.h"

/* Which of the offsets that the messages allow a clock gets. For the second, see tighten.h. */
enum rp_offset_choice { RP_SMALLEST_ERROR, RP_FASTEST_TRANSFERS };

/*
 * Reads all of IN, and fills MAPS for each rank that has a timed record. The common
 * clock starts at 0. Warns of ranks that cannot be aligned. It is a finding if some spans still end
 * too early, and trouble if nothing has a time.
 */
enum rp_exit rp_find_clocks(struct rp_reader *in, struct rp_intake *intake, rp_clock_maps *maps,
                            enum rp_offset_choice choice);

#endif
