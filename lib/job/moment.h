/* A moment of a trace as users give it: 1.5s, +2s from the start, or 50%. */
#ifndef JOB_MOMENT_H
#define JOB_MOMENT_H

#include <rankpipe/options.h>
#include <rankpipe/reader.h>

#include "job/time_range.h"

struct rp_moment {
	enum { RP_NO_MOMENT, RP_AT_TIME, RP_AFTER_START, RP_AT_SHARE } kind;
	int64_t amount; /* nanoseconds, or billionths of a percent */
	bool has_no_unit;
};

rp_option_setter rp_set_moment; /* struct rp_moment */

/*
 * Reads all of IN to find the trace's extent, and rewinds it. If IN is not a trace, the error
 * includes ADVICE.
 */
bool rp_read_extent(struct rp_reader *in, struct rp_intake *intake, const char *advice,
                    struct rp_time_range *extent);

int64_t rp_moment_time(struct rp_moment moment, struct rp_time_range extent);

/*
 * Turns FROM and TO into times. One that is absent, or at the very start or end of the trace,
 * becomes INT64_MIN or INT64_MAX. Reads and rewinds IN if it must. False on failure.
 */
bool rp_resolve_moments(struct rp_reader *in, struct rp_intake *intake, struct rp_moment from,
                        struct rp_moment to, struct rp_time_range *range);

#endif
