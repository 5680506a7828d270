/* Finds the clock map of a rank. */
#include "clocks/clock_map.h"

void
rp_clock_maps_free(rp_clock_maps *maps)
{
	for (size_t i = 0; i < maps->n; i++)
		free(maps->v[i].knots);
	free(maps->v);
	*maps = (rp_clock_maps){0};
}

int32_t
rp_clock_map_rank(const struct rp_id *id)
{
	return RP_MAX(id->part[rp_id_has_rank(id) ? RP_RANK : RP_NODE].logical, 0);
}

/* Clocks run at nearly the same rate, so each round removes most of the error. */
int64_t
rp_clock_map_undo(const struct rp_clock_map *map, int64_t common)
{
	int64_t time = map->first;

	for (int round = 0; round < 8; round++) {
		rp_sum better = time - (rp_clock_map_apply(map, time) - common);

		time = (int64_t)RP_MAX(RP_MIN(better, INT64_MAX), INT64_MIN);
	}
	return time;
}

static int
compare_rank(const void *rank, const void *map)
{
	return RP_COMPARE(*(const int32_t *)rank, ((const struct rp_clock_map *)map)->rank);
}

struct rp_clock_map *
rp_clock_map_find(const rp_clock_maps *maps, int32_t rank)
{
	if ((size_t)rank < maps->n && maps->v[rank].rank == rank)
		return &maps->v[rank];
	return maps->n ? bsearch(&rank, maps->v, maps->n, sizeof(*maps->v), compare_rank) : NULL;
}
