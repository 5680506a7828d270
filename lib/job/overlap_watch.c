/* The warning about spans that overlap. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "job/overlap_watch.h"

void
rp_warn_of_overlap(struct rp_place place)
{
	rp_warn("%s:%" PRIu64 ": spans of one thread overlap without nesting, so that time counts "
	        "twice; trace-stat tells how many",
	        place.file, place.line);
}
