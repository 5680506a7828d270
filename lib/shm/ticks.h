/* The probe's clock: the cycle counter where that is safe, else the system's steady clock. */
#ifndef SHM_TICKS_H
#define SHM_TICKS_H

#include "base/clock.h"
#include "shm/layout.h"

static inline uint64_t
rp_ticks(bool cycles)
{
#ifdef __x86_64__
	if (cycles)
		return __builtin_ia32_rdtsc();
#endif
	(void)cycles;
	return (uint64_t)rp_now();
}

/* Chooses the counter and notes the origin. */
void rp_ticks_start(struct rp_map_clock *clock);

/* Measures the counter's rate over the time since then. */
void rp_ticks_calibrate(struct rp_map_clock *clock);

static inline int64_t
rp_ticks_to_ns(const struct rp_map_clock *clock, uint64_t ticks)
{
	return (int64_t)((__uint128_t)ticks * clock->scale >> 32 & INT64_MAX >> 1);
}

/* A moment, in nanoseconds since the epoch. */
static inline int64_t
rp_ticks_to_time(const struct rp_map_clock *clock, uint64_t ticks)
{
	return (clock->origin_ns & INT64_MAX >> 1) +
	       rp_ticks_to_ns(clock, ticks > clock->origin ? ticks - clock->origin : 0);
}

#endif
