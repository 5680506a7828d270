#include <pthread.h>

#include <rankpipe/diag.h>
#include <rankpipe/reader.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "base/parallel.h"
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
	struct worker *workers[RP_MAX_THREADS];
	pthread_mutex_t lock; /* over rankless */
	struct rp_table *rankless, *merged;
	struct rp_merged_record **sorted;
	bool keeps_condition;
};

struct rp_merged_records *
rp_merged_records_create(void)
{
	struct rp_merged_records *groups = rp_alloc(1, sizeof(*groups));

	pthread_mutex_init(&groups->lock, NULL);
	groups->rankless = rp_table_create(sizeof(struct rankless));
	groups->merged = rp_table_create(sizeof(struct rp_merged_record));
	return groups;
}

void
rp_merged_records_keep_condition(struct rp_merged_records *groups)
{
	groups->keeps_condition = true;
}

static struct worker *
worker_of(struct rp_merged_records *groups, int index)
{
	if (!groups->workers[index]) {
		groups->workers[index] = rp_alloc(1, sizeof(struct worker));
		groups->workers[index]->sets = rp_table_create(sizeof(struct rp_rankset));
	}
	return groups->workers[index];
}

static void
destroy_workers(struct rp_merged_records *groups)
{
	for (int i = 0; i < RP_MAX_THREADS; i++) {
		struct worker *worker = groups->workers[i];

		if (!worker)
			continue;
		for (size_t j = 0; j < rp_table_count(worker->sets); j++)
			rp_rankset_free(rp_table_at(worker->sets, j));
		rp_table_destroy(worker->sets);
		rp_buf_free(&worker->key);
		rp_buf_free(&worker->attrs);
		free(worker->pids.v);
		free(worker);
		groups->workers[i] = NULL;
	}
}

void
rp_merged_records_destroy(struct rp_merged_records *groups)
{
	destroy_workers(groups);
	for (size_t i = 0; i < rp_table_count(groups->merged); i++)
		rp_rankset_free(
		    &((struct rp_merged_record *)rp_table_at(groups->merged, i))->ranks);
	rp_table_destroy(groups->merged);
	rp_table_destroy(groups->rankless);
	free(groups->sorted);
	free(groups);
}

static uint32_t
enrol(struct rp_merged_records *groups, const struct rp_id *id)
{
	struct rp_id process = rp_id_process(id);
	struct rankless *entry;

	pthread_mutex_lock(&groups->lock);
	entry = rp_table_put(groups->rankless, RP_KEY(process.part), NULL);
	entry->process = process;
	pthread_mutex_unlock(&groups->lock);
	return rp_table_index(entry) + 1;
}

void
rp_merged_records_add(struct rp_merged_records *groups, int worker, const struct rp_id *id,
                      struct rp_statement says)
{
	struct worker *self = worker_of(groups, worker);
	struct heading heading = {
	    .kind = says.kind, .path_size = (uint32_t)says.path.n, .snap = says.snap};
	struct rp_rankset *ranks;

	for (int kind = RP_THREAD; kind < RP_PARTS; kind++)
		heading.thread[kind - RP_THREAD] = rp_id_part_identity(id->part[kind]);
	if (!rp_id_has_rank(id))
		heading.rankless = enrol(groups, id);
	self->key.n = 0;
	rp_buf_add(&self->key, RP_KEY(heading));
	rp_buf_add(&self->key, says.path);
	rp_buf_add(&self->key, says.attrs);
	ranks = rp_table_put(self->sets, rp_buf_str(&self->key), NULL);
	if (!heading.rankless)
		rp_id_add_ranks(id, ranks);
}

void
rp_merged_records_add_pid(struct rp_merged_records *groups, int worker, const struct rp_id *id,
                          uint64_t pid)
{
	struct worker *self = worker_of(groups, worker);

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
rp_merged_records_add_record(struct rp_merged_records *groups, int worker,
                             const struct rp_record *rec)
{
	struct rp_buf *attrs = &worker_of(groups, worker)->attrs;
	static const char *const condition[] = {"moving", "call", "site", "unblocked"};
	int64_t snap = 0, pid;

	attrs->n = 0;
	if (rec->attrs.n &&
	    (!rp_record_check(rec) || !rp_attr_number(rec, "snap", INT32_MAX, &snap)))
		return false;
	if (rec->kind == RP_PROC) {
		keep_attr(attrs, rec->attrs, "size");
		keep_attr(attrs, rec->attrs, "host");
		keep_attr(attrs, rec->attrs, "state");
		if (groups->keeps_condition)
			for (size_t i = 0; i < RP_COUNT(condition); i++)
				keep_attr(attrs, rec->attrs, condition[i]);
		if (rp_parse_int64(rp_attr(rec->attrs, "pid"), &pid))
			rp_merged_records_add_pid(groups, worker, rec->id, (uint64_t)pid);
	} else if (rec->attrs.n) {
		keep_all_but_snap(attrs, rec->attrs);
	}
	if (rec->kind == RP_COLL || rec->kind == RP_PAST)
		rp_attr_add_number(attrs, "value", rec->value);
	rp_merged_records_add(
	    groups, worker, rec->id,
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
first_free_rank(const struct rp_merged_records *groups)
{
	int64_t next = 0;

	for (int i = 0; i < RP_MAX_THREADS; i++)
		for (size_t j = 0;
		     groups->workers[i] && j < rp_table_count(groups->workers[i]->sets); j++) {
			const struct rp_rankset *set =
			    rp_rankset_tidy(rp_table_at(groups->workers[i]->sets, j));

			if (set->n)
				next = RP_MAX(next, (int64_t)set->v[set->n - 1].last + 1);
		}
	return next;
}

/* A node's own number serves as its rank where that is free. */
static void
rank_the_rankless(struct rp_merged_records *groups)
{
	void **sorted = rp_table_sorted(groups->rankless, compare_rankless);
	size_t count = rp_table_count(groups->rankless);
	int64_t next = count ? first_free_rank(groups) : 0;

	for (size_t i = 0; i < count; i++) {
		struct rankless *entry = sorted[i];

		next = RP_MAX(next, entry->process.part[RP_NODE].logical);
		entry->rank = (int32_t)RP_MIN(next, INT32_MAX);
		next++;
	}
	free(sorted);
}

static void
merge_set(struct rp_merged_records *groups, struct rp_buf *key, struct rp_rankset *set)
{
	struct heading heading;
	struct rp_merged_record *group;
	struct rp_str text;

	memcpy(&heading, rp_table_key(set).p, sizeof(heading));
	if (heading.rankless) {
		int32_t rank =
		    ((struct rankless *)rp_table_at(groups->rankless, heading.rankless - 1))->rank;

		rp_rankset_add(set, rank, rank);
	}
	heading.rankless = 0;
	key->n = 0;
	rp_buf_add(key, RP_KEY(heading));
	rp_buf_add(key, rp_str_from(rp_table_key(set), sizeof(heading)));
	group = rp_table_put(groups->merged, rp_buf_str(key), NULL);
	text = rp_str_from(rp_table_key(group), sizeof(heading));
	group->says =
	    (struct rp_statement){heading.kind, heading.snap, rp_str_head(text, heading.path_size),
	                          rp_str_from(text, heading.path_size)};
	memcpy(&group->thread.part[RP_THREAD], heading.thread, sizeof(heading.thread));
	rp_rankset_take(&group->ranks, set);
}

static int
compare_groups(const void *a, const void *b)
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

/* Mostly each rank has told its pid once, which a rank set shows without comparing any. */
static void
warn_of_two_runs(struct rp_merged_records *groups)
{
	RP_ARRAY(struct pid) all = {0};
	struct rp_rankset told = {0}, doubled = {0};

	for (int i = 0; i < RP_MAX_THREADS; i++)
		for (size_t j = 0; groups->workers[i] && j < groups->workers[i]->pids.n; j++) {
			struct pid pid = *RP_PUSH(all) = groups->workers[i]->pids.v[j];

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
rp_merged_records_finish(struct rp_merged_records *groups)
{
	struct rp_buf key = {0};

	warn_of_two_runs(groups);
	rank_the_rankless(groups);
	for (int i = 0; i < RP_MAX_THREADS; i++)
		for (size_t j = 0;
		     groups->workers[i] && j < rp_table_count(groups->workers[i]->sets); j++)
			merge_set(groups, &key, rp_table_at(groups->workers[i]->sets, j));
	destroy_workers(groups);
	groups->sorted =
	    (struct rp_merged_record **)rp_table_sorted(groups->merged, compare_groups);
	for (size_t i = 0; i < rp_table_count(groups->merged); i++)
		rp_rankset_tidy(&groups->sorted[i]->ranks);
	rp_buf_free(&key);
}

struct rp_merged_record_list
rp_merged_records_all(const struct rp_merged_records *groups)
{
	return (struct rp_merged_record_list){groups->sorted, rp_table_count(groups->merged)};
}

struct rp_merged_record_list
rp_merged_records_of(const struct rp_merged_records *groups, enum rp_kind kind)
{
	struct rp_merged_record_list list = {groups->sorted, 0};
	struct rp_merged_record **end = groups->sorted + rp_table_count(groups->merged);

	while (list.v < end && list.v[0]->says.kind != kind)
		list.v++;
	while (list.v + list.n < end && list.v[list.n]->says.kind == kind)
		list.n++;
	return list;
}

void
rp_merged_records_ranks_of(const struct rp_merged_records *groups, const struct rp_id *id,
                           struct rp_rankset *set)
{
	struct rp_id process = rp_id_process(id);
	const struct rankless *entry =
	    rp_id_has_rank(id) ? NULL : rp_table_get(groups->rankless, RP_KEY(process.part));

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
	return order ? order : compare_groups(x, y);
}

void
rp_merged_records_write(const struct rp_merged_records *groups, enum rp_kind kind,
                        struct rp_writer *out)
{
	struct rp_merged_record_list list = rp_merged_records_of(groups, kind);
	struct rp_merged_record **sorted = rp_alloc(list.n, sizeof(struct rp_merged_record *));
	struct rp_buf attrs = {0};

	memcpy(sorted, list.v, list.n * sizeof(struct rp_merged_record *));
	rp_sort(sorted, list.n, sizeof(struct rp_merged_record *), compare_by_rank, NULL);
	for (size_t i = 0; i < list.n; i++) {
		const struct rp_merged_record *group = sorted[i];

		attrs.n = 0;
		rp_buf_add(&attrs, group->says.attrs);
		if (group->says.snap)
			rp_attr_add_number(&attrs, "snap", group->says.snap);
		rp_write_for(out, group->thread, &group->ranks,
		             (struct rp_fields){.kind = kind,
		                                .path = group->says.path,
		                                .attrs = rp_buf_str(&attrs)});
	}
	rp_buf_free(&attrs);
	free(sorted);
}
