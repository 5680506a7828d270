/* Moving records to a common clock. */
#ifndef CLOCKS_REWRITE_H
#define CLOCKS_REWRITE_H

#include <rankpipe/reader.h>

#include "clocks/clock_map.h"

/*
 * Adds clockerr to each rank's proc records, and writes one for a rank that has none. Returns false
 * on failure.
 */
bool rp_align(struct rp_reader *in, struct rp_writer *out, const rp_clock_maps *maps);

#endif
