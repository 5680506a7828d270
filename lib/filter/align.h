/* Moving records to a common clock. */
#ifndef FILTER_ALIGN_H
#define FILTER_ALIGN_H

#include <rankpipe/reader.h>

#include "record/timing.h"

/* Each rank's proc records get its clockerr, and a rank without any gets one. False on failure. */
bool rp_align(struct rp_reader *in, struct rp_writer *out, const rp_timings *timings);

#endif
