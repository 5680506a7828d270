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

/*
 * Call often once times have been written, instead of rp_ticks_calibrate. It corrects later times
 * and changes no earlier ones, so spans still nest, and the ranks of one host do not drift apart.
 */
void rp_ticks_steer(struct rp_map *map);

static inline int64_t
rp_ticks_scaled(uint64_t ticks, uint64_t scale)
{
	return (int64_t)((__uint128_t)ticks * scale >> 32 & INT64_MAX >> 2);
}

static inline int64_t
rp_ticks_to_ns(const struct rp_map_clock *clock, uint64_t ticks)
{
	return rp_ticks_scaled(ticks, clock->scale);
}

/* A moment, in nanoseconds since the origin. */
static inline int64_t
rp_ticks_since_origin(const struct rp_map *map, uint64_t ticks)
{
	const struct rp_map_clock *clock = &map->clock;

	for (uint32_t i = map->line_count % RP_MAP_LINES; i-- > 0;)
		if (ticks >= map->lines[i].tick)
			return (map->lines[i].ns & INT64_MAX >> 2) +
			       rp_ticks_scaled(ticks - map->lines[i].tick, map->lines[i].scale);
	return rp_ticks_to_ns(clock, ticks > clock->origin ? ticks - clock->origin : 0);
}

/* The same since the epoch. */
static inline int64_t
rp_ticks_to_time(const struct rp_map *map, uint64_t ticks)
{
	return (map->clock.origin_ns & INT64_MAX >> 1) + rp_ticks_since_origin(map, ticks);
}

#endif
