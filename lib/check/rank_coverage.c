/* Finds ranks that are missing, on two nodes, or from two runs. */
#include <pthread.h>

#include "base/alloc.h"
#include "base/number.h"
#include "check/rank_coverage.h"
#include "record/rankset_overlap.h"

struct rp_rank_coverage {
	struct rp_trace_check *check;
	pthread_mutex_t lock;
	struct rp_table *nodes, *threads, *pids; /* each to the ranks that have it */
	struct rp_buf key;
};

struct rp_rank_coverage *
rp_rank_coverage_create(struct rp_trace_check *check)
{
	struct rp_rank_coverage *coverage = rp_alloc(1, sizeof(*coverage));

	coverage->check = check;
	coverage->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	coverage->nodes = rp_table_create(sizeof(struct rp_rankset));
	coverage->threads = rp_table_create(sizeof(struct rp_rankset));
	coverage->pids = rp_table_create(sizeof(struct rp_rankset));
	return coverage;
}

void
rp_rank_coverage_add_id(struct rp_rank_coverage *coverage, const struct rp_id *id)
{
	struct rp_id thread = rp_id_thread(id);
	bool has_thread = false;

	for (int part = RP_THREAD; part < RP_PARTS; part++)
		has_thread |= id->part[part].present;
	pthread_mutex_lock(&coverage->lock);
	rp_id_add_ranks(id, &coverage->check->ranks);
	if (id->part[RP_NODE].present) {
		struct rp_rankset *ranks =
		    rp_table_put(coverage->nodes, RP_KEY(id->part[RP_NODE]), NULL);

		if (rp_id_has_rank(id))
			rp_id_add_ranks(id, ranks);
	}
	if (has_thread) {
		coverage->key.n = 0;
		rp_id_format(&coverage->key, &thread);
		rp_id_add_ranks(id,
		                rp_table_put(coverage->threads, rp_buf_str(&coverage->key), NULL));
	}
	pthread_mutex_unlock(&coverage->lock);
}

void
rp_rank_coverage_add_proc(struct rp_rank_coverage *coverage, const struct rp_record *rec)
{
	struct rp_trace_check *check = coverage->check;
	struct rp_str host = rp_attr(rec->attrs, "host"), pid = rp_attr(rec->attrs, "pid"),
	              error = rp_attr(rec->attrs, "clockerr");
	bool ranked = rp_id_has_rank(rec->id);
	int64_t number;

	pthread_mutex_lock(&coverage->lock);
	if (rp_parse_int64(rp_attr(rec->attrs, "size"), &number))
		check->size = RP_MAX(check->size, number);
	if (rp_parse_int64(error, &number))
		check->clock_error = RP_MAX(check->clock_error, number);
	else if (error.p)
		rp_id_add_ranks(rec->id, &check->unaligned);
	if (host.n) {
		struct rp_rankset *ranks = rp_table_put(check->hosts, host, NULL);

		if (ranked)
			rp_id_add_ranks(rec->id, ranks);
	}
	if (pid.n && ranked)
		rp_id_add_ranks(rec->id, rp_table_put(coverage->pids, pid, NULL));
	pthread_mutex_unlock(&coverage->lock);
}

/* Adds the ranks that are in two of the TABLE's sets to FAULT. */
static void
find_shared(struct rp_fault *fault, const struct rp_table *table)
{
	rp_rankset_find_shared(table, &fault->ranks);
	fault->count = (uint64_t)rp_rankset_count(&fault->ranks);
}

static void
find_missing(struct rp_trace_check *check, bool dense)
{
	struct rp_fault *fault = &check->faults[RP_MISSING_RANKS];
	const struct rp_rankset *ranks = rp_rankset_tidy(&check->ranks);
	int64_t last =
	    RP_MAX(check->size - 1, dense && ranks->n ? ranks->v[ranks->n - 1].last : -1);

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
rp_rank_coverage_finish(struct rp_rank_coverage *coverage, bool dense)
{
	struct rp_trace_check *check = coverage->check;

	find_missing(check, dense);
	find_shared(&check->faults[RP_TWO_NODES], coverage->nodes);
	find_shared(&check->faults[RP_TWO_RUNS], coverage->pids);
	find_shared(&check->faults[RP_TWO_RUNS], check->hosts);
	rp_rankset_tidy(&check->unaligned);
	check->nodes = rp_table_count(coverage->nodes);
	for (size_t i = 0; i < rp_table_count(coverage->threads); i++)
		check->threads +=
		    (uint64_t)rp_rankset_count(rp_rankset_tidy(rp_table_at(coverage->threads, i)));
	rp_rank_table_destroy(coverage->nodes);
	rp_rank_table_destroy(coverage->threads);
	rp_rank_table_destroy(coverage->pids);
	rp_buf_free(&coverage->key);
	free(coverage);
}
