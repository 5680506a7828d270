/* Moving records to a common clock. */
#ifndef CLOCKS_REWRITE_H
#define CLOCKS_REWRITE_H

#include <rankpipe/reader.h>

#include "clocks/clock_map.h"

/* Each rank's proc records get its clockerr, and a rank without any gets one. False on failure. */
bool rp_align(struct rp_reader *in, struct rp_writer *out, const rp_clock_maps *maps);

#endif
