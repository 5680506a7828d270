#include <pthread.h>

#include "base/alloc.h"
#include "base/number.h"
#include "check/rank_coverage.h"

struct rp_rank_coverage {
	struct rp_trace_check *inventory;
	pthread_mutex_t lock;
	struct rp_table *nodes, *threads, *pids; /* each to the ranks that have it */
	struct rp_buf key;
};

struct rp_rank_coverage *
rp_rank_coverage_create(struct rp_trace_check *inventory)
{
	struct rp_rank_coverage *attendance = rp_alloc(1, sizeof(*attendance));

	attendance->inventory = inventory;
	attendance->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	attendance->nodes = rp_table_create(sizeof(struct rp_rankset));
	attendance->threads = rp_table_create(sizeof(struct rp_rankset));
	attendance->pids = rp_table_create(sizeof(struct rp_rankset));
	return attendance;
}

void
rp_rank_coverage_add_id(struct rp_rank_coverage *attendance, const struct rp_id *id)
{
	struct rp_id thread = rp_id_thread(id);
	bool has_thread = false;

	for (int part = RP_THREAD; part < RP_PARTS; part++)
		has_thread |= id->part[part].present;
	pthread_mutex_lock(&attendance->lock);
	rp_id_add_ranks(id, &attendance->inventory->ranks);
	if (id->part[RP_NODE].present) {
		struct rp_rankset *ranks =
		    rp_table_put(attendance->nodes, RP_KEY(id->part[RP_NODE]), NULL);

		if (rp_id_has_rank(id))
			rp_id_add_ranks(id, ranks);
	}
	if (has_thread) {
		attendance->key.n = 0;
		rp_id_format(&attendance->key, &thread);
		rp_id_add_ranks(
		    id, rp_table_put(attendance->threads, rp_buf_str(&attendance->key), NULL));
	}
	pthread_mutex_unlock(&attendance->lock);
}

void
rp_rank_coverage_add_proc(struct rp_rank_coverage *attendance, const struct rp_record *rec)
{
	struct rp_trace_check *inventory = attendance->inventory;
	struct rp_str host = rp_attr(rec->attrs, "host"), pid = rp_attr(rec->attrs, "pid"),
	              error = rp_attr(rec->attrs, "clockerr");
	bool ranked = rp_id_has_rank(rec->id);
	int64_t number;

	pthread_mutex_lock(&attendance->lock);
	if (rp_parse_int64(rp_attr(rec->attrs, "size"), &number))
		inventory->size = RP_MAX(inventory->size, number);
	if (rp_parse_int64(error, &number))
		inventory->clock_error = RP_MAX(inventory->clock_error, number);
	else if (error.p)
		rp_id_add_ranks(rec->id, &inventory->unaligned);
	if (host.n) {
		struct rp_rankset *ranks = rp_table_put(inventory->hosts, host, NULL);

		if (ranked)
			rp_id_add_ranks(rec->id, ranks);
	}
	if (pid.n && ranked)
		rp_id_add_ranks(rec->id, rp_table_put(attendance->pids, pid, NULL));
	pthread_mutex_unlock(&attendance->lock);
}

static void
add_if_shared(void *shared, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	(void)members;
	if (count > 1)
		rp_rankset_add_set(shared, ranks);
}

/* Adds the ranks that are in two of the TABLE's sets to FAULT. */
static void
find_shared(struct rp_fault *fault, const struct rp_table *table)
{
	size_t count = rp_table_count(table);
	const struct rp_rankset **sets = rp_alloc(count + 1, sizeof(struct rp_rankset *));
	struct rp_rankset all = {0};

	for (size_t i = 0; i < count; i++)
		rp_rankset_add_set(&all, sets[i] = rp_rankset_tidy(rp_table_at(table, i)));
	if (rp_rankset_tidy(&all)->has_repeated)
		rp_rankset_classes(sets, count, add_if_shared, &fault->ranks);
	fault->count = (uint64_t)rp_rankset_count(rp_rankset_tidy(&fault->ranks));
	rp_rankset_free(&all);
	free(sets);
}

static void
find_missing(struct rp_trace_check *inventory, bool dense)
{
	struct rp_fault *fault = &inventory->faults[RP_MISSING_RANKS];
	const struct rp_rankset *ranks = rp_rankset_tidy(&inventory->ranks);
	int64_t last =
	    RP_MAX(inventory->size - 1, dense && ranks->n ? ranks->v[ranks->n - 1].last : -1);

	if (last >= 0)
		rp_rankset_add(&fault->ranks, 0, (int32_t)last);
	rp_rankset_subtract(rp_rankset_tidy(&fault->ranks), ranks);
	fault->count = (uint64_t)rp_rankset_count(&fault->ranks);
}

void
rp_rank_table_destroy(struct rp_table *table)
{
	for (size_t i = 0; i < rp_table_count(table); i++)
		rp_rankset_free(rp_table_at(table, i));
	rp_table_destroy(table);
}

void
rp_rank_coverage_finish(struct rp_rank_coverage *attendance, bool dense)
{
	struct rp_trace_check *inventory = attendance->inventory;

	find_missing(inventory, dense);
	find_shared(&inventory->faults[RP_TWO_NODES], attendance->nodes);
	find_shared(&inventory->faults[RP_TWO_RUNS], attendance->pids);
	find_shared(&inventory->faults[RP_TWO_RUNS], inventory->hosts);
	rp_rankset_tidy(&inventory->unaligned);
	inventory->nodes = rp_table_count(attendance->nodes);
	for (size_t i = 0; i < rp_table_count(attendance->threads); i++)
		inventory->threads += (uint64_t)rp_rankset_count(
		    rp_rankset_tidy(rp_table_at(attendance->threads, i)));
	rp_rank_table_destroy(attendance->nodes);
	rp_rank_table_destroy(attendance->threads);
	rp_rank_table_destroy(attendance->pids);
	rp_buf_free(&attendance->key);
	free(attendance);
}
