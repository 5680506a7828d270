/* Collects each rank's first and last time and its message ends, on all cores. */
#include "clocks/first_pass.h"
#include "base/hashtable.h"
#include "base/workers.h"

struct worker {
	struct rp_table *ranks; /* to their map */
	rp_message_ends ends;
};

struct reading {
	struct rp_matcher *matcher;
	RP_WORKERS(struct worker) workers;
};

static struct rp_clock_map *
map_of(struct rp_table *ranks, int32_t rank)
{
	bool fresh;
	struct rp_clock_map *map = rp_table_put(ranks, RP_KEY(rank), &fresh);

	if (fresh)
		*map = (struct rp_clock_map){.rank = rank, .first = INT64_MAX, .last = INT64_MIN};
	return map;
}

static void
take_record(struct worker *worker, const struct rp_record *rec)
{
	struct rp_clock_map *map;

	if (!*rec->memo)
		*rec->memo =
		    (size_t)rp_table_index(map_of(worker->ranks, rp_clock_map_rank(rec->id))) + 1;
	map = rp_table_at(worker->ranks, *rec->memo - 1);
	map->ranked |= rec->id->part[RP_RANK].present;
	map->has_proc |= rec->kind == RP_PROC;
	if (!rec->timed)
		return;
	map->first = RP_MIN(map->first, rec->time);
	map->last = RP_MAX(map->last, rp_end_of(rec->time, rp_record_duration(rec)));
	rp_message_ends_of(rec, 0, &worker->ends);
}

static void
read_block(void *context, int index, struct rp_block *block)
{
	struct reading *self = context;
	struct worker *worker = RP_WORKER(self->workers, index);
	struct rp_record rec;

	if (!worker->ranks)
		worker->ranks = rp_table_create(sizeof(struct rp_clock_map));
	while (rp_next(block, &rec))
		take_record(worker, &rec);
}

static bool
commit_block(void *context, int index, struct rp_block *block)
{
	struct reading *self = context;

	(void)block;
	return rp_matcher_add(self->matcher, &RP_WORKER(self->workers, index)->ends);
}

static void
merge_worker(struct worker *worker, struct rp_table *ranks)
{
	for (size_t i = 0; i < rp_table_count(worker->ranks); i++) {
		const struct rp_clock_map *part = rp_table_at(worker->ranks, i);
		struct rp_clock_map *whole = map_of(ranks, part->rank);

		whole->first = RP_MIN(whole->first, part->first);
		whole->last = RP_MAX(whole->last, part->last);
		whole->ranked |= part->ranked;
		whole->has_proc |= part->has_proc;
	}
	rp_table_destroy(worker->ranks);
	free(worker->ends.v);
}

static int
compare_ranks(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct rp_clock_map *)a)->rank,
	                  ((const struct rp_clock_map *)b)->rank);
}

bool
rp_clocks_first_pass(struct rp_reader *in, rp_clock_maps *maps, struct rp_matcher *matcher)
{
	struct reading self = {.matcher = matcher};
	struct rp_table *ranks = rp_table_create(sizeof(struct rp_clock_map));
	bool ok = rp_read_blocks(in, &(struct rp_pass){read_block, commit_block, &self});

	RP_EACH_WORKER (worker, self.workers)
		merge_worker(worker, ranks);
	RP_WORKERS_FREE(self.workers);
	for (size_t i = 0; i < rp_table_count(ranks); i++) {
		struct rp_clock_map map = *(struct rp_clock_map *)rp_table_at(ranks, i);

		if (map.first > map.last)
			continue;
		map.knots = rp_alloc(2, sizeof(double));
		map.pieces = 1;
		map.error = -1;
		*RP_PUSH(*maps) = map;
	}
	rp_sort(maps->v, maps->n, sizeof(*maps->v), compare_ranks, NULL);
	rp_table_destroy(ranks);
	return ok;
}
