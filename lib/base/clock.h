/* Reads the system's clocks in nanoseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#include "base/number.h"

static inline int64_t
rp_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * RP_SECOND + now.tv_nsec;
}

/* Nanoseconds on the monotonic clock. */
static inline int64_t
rp_now(void)
{
	return rp_clock(CLOCK_MONOTONIC);
}

static inline struct timespec
rp_timespec(int64_t ns)
{
	return (struct timespec){ns / RP_SECOND, ns % RP_SECOND};
}

/* A signal cuts the sleep short. */
static inline void
rp_sleep(int64_t ns)
{
	struct timespec pause = rp_timespec(ns > 0 ? ns : 0);

	nanosleep(&pause, NULL);
}

#endif
