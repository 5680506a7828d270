/* Each worker collects rank sets by what their records say; the sets are joined at the end. */
#include <pthread.h>

#include <rankpipe/diag.h>
#include <rankpipe/reader.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "base/workers.h"
#include "job/merged_records.h"

/* A key is this, then the path, then the attrs. */
struct heading {
	struct rp_id_part thread[RP_PARTS - RP_THREAD];
	uint32_t kind, path_size;
	int32_t snap;
	uint32_t rankless; /* 1 + the index of a process that has no rank yet */
};

struct rankless {
	struct rp_id process;
	int32_t rank;
};

struct pid {
	int32_t rank;
	uint32_t pid;
};

struct worker {
	struct rp_table *sets;
	struct rp_buf key, attrs;
	RP_ARRAY(struct pid) pids;
};

struct rp_merged_records {
	RP_WORKERS(struct worker) workers;
	pthread_mutex_t lock; /* over rankless */
	struct rp_table *rankless, *merged;
	struct rp_merged_record **sorted;
};

struct rp_merged_records *
rp_merged_records_create(void)
{
	struct rp_merged_records *records = rp_alloc(1, sizeof(*records));

	pthread_mutex_init(&records->lock, NULL);
	records->rankless = rp_table_create(sizeof(struct rankless));
	records->merged = rp_table_create(sizeof(struct rp_merged_record));
	return records;
}

static struct worker *
worker_of(struct rp_merged_records *records, int index)
{
	struct worker *worker = RP_WORKER(records->workers, index);

	if (!worker->sets)
		worker->sets = rp_table_create(sizeof(struct rp_rankset));
	return worker;
}

static void
destroy_workers(struct rp_merged_records *records)
{
	RP_EACH_WORKER (worker, records->workers) {
		for (size_t j = 0; j < rp_table_count(worker->sets); j++)
			rp_rankset_free(rp_table_at(worker->sets, j));
		rp_table_destroy(worker->sets);
		rp_buf_free(&worker->key);
		rp_buf_free(&worker->attrs);
		free(worker->pids.v);
	}
	RP_WORKERS_FREE(records->workers);
}

void
rp_merged_records_destroy(struct rp_merged_records *records)
{
	destroy_workers(records);
	for (size_t i = 0; i < rp_table_count(records->merged); i++)
		rp_rankset_free(
		    &((struct rp_merged_record *)rp_table_at(records->merged, i))->ranks);
	rp_table_destroy(records->merged);
	rp_table_destroy(records->rankless);
	free(records->sorted);
	free(records);
}

static uint32_t
number_rankless(struct rp_merged_records *records, const struct rp_id *id)
{
	struct rp_id process = rp_id_process(id);
	struct rankless *entry;

	pthread_mutex_lock(&records->lock);
	entry = rp_table_put(records->rankless, RP_KEY(process.part), NULL);
	entry->process = process;
	pthread_mutex_unlock(&records->lock);
	return rp_table_index(entry) + 1;
}

void
rp_merged_records_add(struct rp_merged_records *records, int worker, const struct rp_id *id,
                      struct rp_statement says)
{
	struct worker *self = worker_of(records, worker);
	struct heading heading = {
	    .kind = says.kind, .path_size = (uint32_t)says.path.n, .snap = says.snap};
	struct rp_rankset *ranks;

	for (int kind = RP_THREAD; kind < RP_PARTS; kind++)
		heading.thread[kind - RP_THREAD] = rp_id_part_identity(id->part[kind]);
	if (!rp_id_has_rank(id))
		heading.rankless = number_rankless(records, id);
	self->key.n = 0;
	rp_buf_add(&self->key, RP_KEY(heading));
	rp_buf_add(&self->key, says.path);
	rp_buf_add(&self->key, says.attrs);
	ranks = rp_table_put(self->sets, rp_buf_str(&self->key), NULL);
	if (!heading.rankless)
		rp_id_add_ranks(id, ranks);
}

void
rp_merged_records_add_pid(struct rp_merged_records *records, int worker, const struct rp_id *id,
                          uint64_t pid)
{
	struct worker *self = worker_of(records, worker);

	if (rp_id_has_rank(id) && !id->ranks.n)
		*RP_PUSH(self->pids) = (struct pid){id->part[RP_RANK].logical, (uint32_t)pid};
}

static void
keep_attr(struct rp_buf *kept, struct rp_str attrs, const char *key)
{
	struct rp_str value = rp_attr(attrs, key);

	if (value.p)
		rp_attr_add_escaped(kept, key, value);
}

static void
keep_death(struct rp_buf *kept, struct rp_str attrs)
{
	static const char *const keys[] = {"cause", "signal", "status",  "address",
	                                   "oom",   "error",  "argument"};

	if (rp_attr(attrs, "cause").n)
		for (size_t i = 0; i < RP_COUNT(keys); i++)
			keep_attr(kept, attrs, keys[i]);
}

static void
keep_all_but_snap(struct rp_buf *kept, struct rp_str attrs)
{
	struct rp_str key, value;

	while (rp_attr_next(&attrs, &key, &value))
		if (!rp_str_is(key, "snap")) {
			rp_buf_adds(kept, kept->n ? " " : "");
			rp_buf_add(kept, rp_str_between(key.p, value.p + value.n));
		}
}

bool
rp_merged_records_add_record(struct rp_merged_records *records, int worker,
                             const struct rp_record *rec)
{
	struct rp_buf *attrs = &worker_of(records, worker)->attrs;
	static const char *const always[] = {"size",    "host",   "state",
	                                     "sampled", "unseen", "dropped"};
	int64_t snap = 0, pid;

	attrs->n = 0;
	if (rec->attrs.n &&
	    (!rp_record_check(rec) || !rp_attr_number(rec, "snap", INT32_MAX, &snap)))
		return false;
	if (rec->kind == RP_PROC) {
		for (size_t i = 0; i < RP_COUNT(always); i++)
			keep_attr(attrs, rec->attrs, always[i]);
		keep_death(attrs, rec->attrs);
		if (rp_attr(rec->attrs, "numbered").n) {
			keep_attr(attrs, rec->attrs, "numbered");
			keep_attr(attrs, rec->attrs, "pid");
		}
		if (rp_parse_int64(rp_attr(rec->attrs, "pid"), &pid))
			rp_merged_records_add_pid(records, worker, rec->id, (uint64_t)pid);
	} else if (rec->attrs.n) {
		keep_all_but_snap(attrs, rec->attrs);
	}
	if (rec->kind == RP_COLL || rec->kind == RP_PAST)
		rp_attr_add_number(attrs, "value", rec->value);
	rp_merged_records_add(
	    records, worker, rec->id,
	    (struct rp_statement){rec->kind, (int32_t)snap, rec->path, rp_buf_str(attrs)});
	return true;
}

static int
compare_rankless(const void *a, const void *b)
{
	return rp_id_compare(&((const struct rankless *)a)->process,
	                     &((const struct rankless *)b)->process);
}

static int64_t
first_free_rank(const struct rp_merged_records *records)
{
	int64_t next = 0;

	RP_EACH_WORKER (worker, records->workers)
		for (size_t j = 0; j < rp_table_count(worker->sets); j++) {
			const struct rp_rankset *set =
			    rp_rankset_tidy(rp_table_at(worker->sets, j));

			if (set->n)
				next = RP_MAX(next, (int64_t)set->v[set->n - 1].last + 1);
		}
	return next;
}

/* A node's own number serves as its rank where that is free. */
static void
assign_missing_ranks(struct rp_merged_records *records)
{
	void **sorted = rp_table_sorted(records->rankless, compare_rankless);
	size_t count = rp_table_count(records->rankless);
	int64_t next = count ? first_free_rank(records) : 0;

	for (size_t i = 0; i < count; i++) {
		struct rankless *entry = sorted[i];

		next = RP_MAX(next, entry->process.part[RP_NODE].logical);
		entry->rank = (int32_t)RP_MIN(next, INT32_MAX);
		next++;
	}
	free(sorted);
}

static void
merge_set(struct rp_merged_records *records, struct rp_buf *key, struct rp_rankset *set)
{
	struct heading heading;
	struct rp_merged_record *merged;
	struct rp_str text;

	memcpy(&heading, rp_table_key(set).p, sizeof(heading));
	if (heading.rankless) {
		int32_t rank =
		    ((struct rankless *)rp_table_at(records->rankless, heading.rankless - 1))->rank;

		rp_rankset_add(set, rank, rank);
	}
	heading.rankless = 0;
	key->n = 0;
	rp_buf_add(key, RP_KEY(heading));
	rp_buf_add(key, rp_str_from(rp_table_key(set), sizeof(heading)));
	merged = rp_table_put(records->merged, rp_buf_str(key), NULL);
	text = rp_str_from(rp_table_key(merged), sizeof(heading));
	merged->says =
	    (struct rp_statement){heading.kind, heading.snap, rp_str_head(text, heading.path_size),
	                          rp_str_from(text, heading.path_size)};
	memcpy(&merged->thread.part[RP_THREAD], heading.thread, sizeof(heading.thread));
	rp_rankset_take(&merged->ranks, set);
}

static int
compare_records(const void *a, const void *b)
{
	const struct rp_merged_record *x = a, *y = b;
	int order = RP_COMPARE(x->says.kind, y->says.kind);

	if (!order)
		order = rp_id_compare_threads(&x->thread, &y->thread);
	if (!order)
		order = rp_str_compare(x->says.path, y->says.path);
	if (!order)
		order = rp_str_compare(x->says.attrs, y->says.attrs);
	return order ? order : RP_COMPARE(x->says.snap, y->says.snap);
}

static int
compare_pids(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct pid *)a)->rank, ((const struct pid *)b)->rank);
}

/* Usually each rank gives its pid once. A rank set shows that without comparing the pids. */
static void
warn_of_two_runs(struct rp_merged_records *records)
{
	RP_ARRAY(struct pid) all = {0};
	struct rp_rankset told = {0}, doubled = {0};

	RP_EACH_WORKER (worker, records->workers)
		for (size_t j = 0; j < worker->pids.n; j++) {
			struct pid pid = *RP_PUSH(all) = worker->pids.v[j];

			rp_rankset_add(&told, pid.rank, pid.rank);
		}
	if (rp_rankset_tidy(&told)->has_repeated) {
		rp_sort(all.v, all.n, sizeof(*all.v), compare_pids, NULL);
		for (size_t i = 1; i < all.n; i++)
			if (all.v[i].rank == all.v[i - 1].rank && all.v[i].pid != all.v[i - 1].pid)
				rp_rankset_add(&doubled, all.v[i].rank, all.v[i].rank);
	}
	rp_warn_of_ranks("two pids for", &doubled,
	                 ": the input mixes two runs, which are shown as one");
	rp_rankset_free(&told);
	free(all.v);
}

void
rp_merged_records_finish(struct rp_merged_records *records)
{
	struct rp_buf key = {0};

	warn_of_two_runs(records);
	assign_missing_ranks(records);
	RP_EACH_WORKER (worker, records->workers)
		for (size_t j = 0; j < rp_table_count(worker->sets); j++)
			merge_set(records, &key, rp_table_at(worker->sets, j));
	destroy_workers(records);
	records->sorted =
	    (struct rp_merged_record **)rp_table_sorted(records->merged, compare_records);
	for (size_t i = 0; i < rp_table_count(records->merged); i++)
		rp_rankset_tidy(&records->sorted[i]->ranks);
	rp_buf_free(&key);
}

struct rp_merged_record_list
rp_merged_records_all(const struct rp_merged_records *records)
{
	return (struct rp_merged_record_list){records->sorted, rp_table_count(records->merged)};
}

struct rp_merged_record_list
rp_merged_records_of(const struct rp_merged_records *records, enum rp_kind kind)
{
	struct rp_merged_record_list list = {records->sorted, 0};
	struct rp_merged_record **end = records->sorted + rp_table_count(records->merged);

	while (list.v < end && list.v[0]->says.kind != kind)
		list.v++;
	while (list.v + list.n < end && list.v[list.n]->says.kind == kind)
		list.n++;
	return list;
}

void
rp_merged_records_ranks_of(const struct rp_merged_records *records, const struct rp_id *id,
                           struct rp_rankset *set)
{
	struct rp_id process = rp_id_process(id);
	const struct rankless *entry =
	    rp_id_has_rank(id) ? NULL : rp_table_get(records->rankless, RP_KEY(process.part));

	if (entry)
		rp_rankset_add(set, entry->rank, entry->rank);
	else
		rp_id_add_ranks(id, set);
}

static int
compare_by_rank(const void *a, const void *b, void *unused)
{
	const struct rp_merged_record *x = *(struct rp_merged_record *const *)a,
	                              *y = *(struct rp_merged_record *const *)b;
	int order = RP_COMPARE(x->ranks.v[0].first, y->ranks.v[0].first);

	(void)unused;
	return order ? order : compare_records(x, y);
}

void
rp_merged_records_write(const struct rp_merged_records *records, enum rp_kind kind,
                        struct rp_writer *out)
{
	struct rp_merged_record_list list = rp_merged_records_of(records, kind);
	struct rp_merged_record **sorted = rp_alloc(list.n, sizeof(struct rp_merged_record *));
	struct rp_buf attrs = {0};

	memcpy(sorted, list.v, list.n * sizeof(struct rp_merged_record *));
	rp_sort(sorted, list.n, sizeof(struct rp_merged_record *), compare_by_rank, NULL);
	for (size_t i = 0; i < list.n; i++) {
		const struct rp_merged_record *merged = sorted[i];

		attrs.n = 0;
		rp_buf_add(&attrs, merged->says.attrs);
		if (merged->says.snap)
			rp_attr_add_number(&attrs, "snap", merged->says.snap);
		rp_write_for(out, merged->thread, &merged->ranks,
		             (struct rp_fields){.kind = kind,
		                                .path = merged->says.path,
		                                .attrs = rp_buf_str(&attrs)});
	}
	rp_buf_free(&attrs);
	free(sorted);
}
