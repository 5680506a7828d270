/*
 * Ranks are added up in classes that have the same records, so N sets that overlap each other take
 * N * N steps. Cut into aligned blocks of 1, 2, 4, ... ranks, they share few blocks, and no rank is
 * in more than 32.
 */
#include <rankpipe/diag.h>

#include "profile/overlapping_sets.h"

enum {
	FREE_STEPS = 1 << 20,
	STEPS_AN_INTERVAL = 64,
	MOST_STEPS = 100000000, /* the limit, unless it is less than the next for each cell */
	MOST_STEPS_A_CELL = 1000
};

/* The ranks at which a set starts, and those that follow the end of one. */
struct edges {
	RP_ARRAY(uint32_t) ranks; /* ascending, each once */
	size_t intervals;
};

static int
compare_ranks(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static size_t
position_of(const struct edges *edges, uint32_t rank)
{
	size_t low = 0, high = edges->ranks.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (edges->ranks.v[middle] < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
has_ranges(const struct rp_profile *profile)
{
	for (size_t i = 0; i < profile->threads.n; i++)
		if (profile->threads.v[i]->id.ranks.n)
			return true;
	return false;
}

static struct edges
find_edges(const struct rp_profile *profile)
{
	struct edges edges = {0};
	size_t distinct = 0;

	for (size_t i = 0; i < profile->threads.n; i++) {
		const struct rp_rankset *set = &profile->threads.v[i]->ranks;

		for (uint32_t j = 0; profile->threads.v[i]->cells && j < set->n; j++) {
			*RP_PUSH(edges.ranks) = (uint32_t)set->v[j].first;
			*RP_PUSH(edges.ranks) = (uint32_t)set->v[j].last + 1;
			edges.intervals++;
		}
	}
	rp_sort(edges.ranks.v, edges.ranks.n, sizeof(uint32_t), compare_ranks, NULL);
	for (size_t i = 0; i < edges.ranks.n; i++)
		if (!distinct || edges.ranks.v[i] != edges.ranks.v[distinct - 1])
			edges.ranks.v[distinct++] = edges.ranks.v[i];
	edges.ranks.n = distinct;
	return edges;
}

/* Into how many pieces the edges of all sets cut those of THREAD. */
static size_t
count_pieces(const struct edges *edges, const struct rp_thread *thread)
{
	size_t pieces = 0;

	for (uint32_t j = 0; thread->cells && j < thread->ranks.n; j++)
		pieces += position_of(edges, (uint32_t)thread->ranks.v[j].last + 1) -
		          position_of(edges, (uint32_t)thread->ranks.v[j].first);
	return pieces;
}

static uint32_t
thread_for_block(struct rp_profile *profile, struct rp_id id, uint32_t first, uint32_t last)
{
	struct rp_interval interval = {(int32_t)first, (int32_t)last};
	struct rp_buf text = {0};
	struct rp_thread *thread;
	bool fresh;

	id.part[RP_NODE] = (struct rp_id_part){0};
	rp_id_set_ranks(&id, &(struct rp_rankset){.v = &interval, .n = 1}, &text);
	thread = rp_thread_index_put(profile->thread_index, &id, &fresh);
	if (fresh) {
		thread->id = id;
		if (id.ranks.n)
			thread->id.ranks = rp_arena_copy(&profile->arena, id.ranks);
	}
	rp_buf_free(&text);
	return rp_table_index(thread);
}

/* Blocks are aligned by the positions of the edges, so that they make no new ones. */
static void
split_interval(struct rp_profile *profile, const struct edges *edges,
               const struct rp_thread *thread, struct rp_interval interval, struct rp_adder *adder)
{
	size_t at = position_of(edges, (uint32_t)interval.first),
	       end = position_of(edges, (uint32_t)interval.last + 1);

	for (size_t size; at < end; at += size) {
		uint32_t block;

		for (size = 1; at % (2 * size) == 0 && at + 2 * size <= end;)
			size *= 2;
		block = thread_for_block(profile, thread->id, edges->ranks.v[at],
		                         edges->ranks.v[at + size] - 1);
		for (size_t i = 0; i < thread->cells; i++) {
			struct rp_cell cell = profile->cells.v[thread->first_cell + i];

			cell.key.thread = block;
			rp_adder_add(adder, cell);
		}
	}
}

static void
split_threads(struct rp_profile *profile, const struct edges *edges)
{
	struct rp_adder adder;

	rp_adder_start(&adder);
	for (size_t i = 0; i < profile->threads.n; i++) {
		const struct rp_thread *thread = profile->threads.v[i];

		if (count_pieces(edges, thread) > (size_t)thread->ranks.n * STEPS_AN_INTERVAL)
			for (uint32_t j = 0; j < thread->ranks.n; j++)
				split_interval(profile, edges, thread, thread->ranks.v[j], &adder);
		else
			for (size_t j = 0; j < thread->cells; j++)
				rp_adder_add(&adder, profile->cells.v[thread->first_cell + j]);
	}
	profile->cells.n = 0;
	rp_adder_finish(&adder, &profile->cells);
}

bool
rp_split_overlapping_sets(struct rp_profile *profile)
{
	struct edges edges;
	size_t pieces = 0;
	bool is_heavy;

	if (!has_ranges(profile))
		return false;
	edges = find_edges(profile);
	for (size_t i = 0; i < profile->threads.n; i++)
		pieces += count_pieces(&edges, profile->threads.v[i]);
	if ((is_heavy = pieces > FREE_STEPS + edges.intervals * STEPS_AN_INTERVAL))
		split_threads(profile, &edges);
	free(edges.ranks.v);
	return is_heavy;
}

void
rp_visit_rank_classes(const struct rp_profile *profile, rp_class_visitor *visit, void *context)
{
	static const struct rp_rankset none;
	const struct rp_rankset **sets = rp_alloc(profile->threads.n, sizeof(struct rp_rankset *));

	for (size_t i = 0; i < profile->threads.n; i++) {
		const struct rp_thread *thread = profile->threads.v[i];

		sets[i] = thread->cells || !profile->has_split_sets ? &thread->ranks : &none;
	}
	rp_rankset_classes(sets, profile->threads.n, visit, context);
	free(sets);
}

struct estimate {
	const struct rp_profile *profile;
	uint64_t steps;
};

static void
count_steps(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	struct estimate *estimate = context;

	(void)ranks;
	for (size_t i = 0; i < count; i++)
		estimate->steps += estimate->profile->threads.v[members[i]]->cells;
}

bool
rp_check_overlapping_sets(const struct rp_profile *profile)
{
	struct estimate estimate = {profile, 0};

	if (has_ranges(profile))
		rp_visit_rank_classes(profile, count_steps, &estimate);
	return estimate.steps <= RP_MAX(MOST_STEPS, MOST_STEPS_A_CELL * profile->cells.n) ||
	       rp_error(
	           "the rank sets of the input overlap too much: they stand for %.3g sums, and "
	           "the limit is %.3g; choose fewer ranks with trace-select --rank",
	           (double)estimate.steps,
	           (double)RP_MAX(MOST_STEPS, MOST_STEPS_A_CELL * profile->cells.n));
}
