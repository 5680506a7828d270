/* How the times of each rank map to a common clock. */
#ifndef CLOCKS_CLOCK_MAP_H
#define CLOCKS_CLOCK_MAP_H

#include <rankpipe/id.h>

#include "base/alloc.h"

/* Adds a constant shift to a time, plus a correction interpolated between evenly spaced knots. */
struct rp_clock_map {
	int32_t rank;
	int64_t first, last; /* the rank's own times at the first and last knot */
	rp_sum shift;
	double *knots; /* one more than pieces */
	int pieces;
	int64_t error;         /* the bound in nanoseconds, or -1 if there is none */
	bool ranked, has_proc; /* ranked is false if the map is for a node */
};

/* In order of rank. */
typedef RP_ARRAY(struct rp_clock_map) rp_clock_maps;

void rp_clock_maps_free(rp_clock_maps *maps);

/* The rank whose clock an id has: its lowest, or else its node, or else 0. */
int32_t rp_clock_map_rank(const struct rp_id *id);

/* The map of RANK, or NULL. */
struct rp_clock_map *rp_clock_map_find(const rp_clock_maps *maps, int32_t rank);

/* How long after the rank's first time TIME is. */
static inline double
rp_clock_map_age(const struct rp_clock_map *map, int64_t time)
{
	return time > map->first ? (double)((uint64_t)time - (uint64_t)map->first) : 0;
}

/* Returns the knot before TIME, and sets *WEIGHT to the share of the one after. */
static inline double *
rp_clock_map_knot(const struct rp_clock_map *map, int64_t time, double *weight)
{
	double at =
	    rp_clock_map_age(map, time) / RP_MAX(rp_clock_map_age(map, map->last), 1) * map->pieces;
	int piece = (int)RP_MIN(at, map->pieces - 1);

	*weight = at - piece;
	return &map->knots[piece];
}

/* Converts TIME to the common clock. The mapping is monotonic, so nested spans stay nested. */
static inline rp_sum
rp_clock_map_apply(const struct rp_clock_map *map, int64_t time)
{
	double weight;
	const double *knot = rp_clock_map_knot(map, time, &weight);
	double correction = knot[0] + (knot[1] - knot[0]) * weight;

	return time + map->shift + (int64_t)RP_MAX(RP_MIN(correction, 9e18), -9e18);
}

/* The rank's own time for a COMMON one, to within a few nanoseconds. */
int64_t rp_clock_map_undo(const struct rp_clock_map *map, int64_t common);

#endif
