#include "clocks/clock_map.h"

void
rp_clock_maps_free(rp_clock_maps *timings)
{
	for (size_t i = 0; i < timings->n; i++)
		free(timings->v[i].knots);
	free(timings->v);
	*timings = (rp_clock_maps){0};
}

int32_t
rp_clock_map_rank(const struct rp_id *id)
{
	return RP_MAX(id->part[rp_id_has_rank(id) ? RP_RANK : RP_NODE].logical, 0);
}

static int
compare_rank(const void *rank, const void *timing)
{
	return RP_COMPARE(*(const int32_t *)rank, ((const struct rp_clock_map *)timing)->rank);
}

struct rp_clock_map *
rp_clock_map_find(const rp_clock_maps *timings, int32_t rank)
{
	if ((size_t)rank < timings->n && timings->v[rank].rank == rank)
		return &timings->v[rank];
	return timings->n
	           ? bsearch(&rank, timings->v, timings->n, sizeof(*timings->v), compare_rank)
	           : NULL;
}
