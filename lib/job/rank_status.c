/* Works out from proc records which ranks there are, and in what state. */
#include "job/rank_status.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "record/rankset_overlap.h"

enum { HOSTS_SHOWN = 4 };

const char *const rp_state_names[RP_STATES] = {"running", "stopped", "finalized",
                                               "exited",  "killed",  "unreadable"};

struct snapshot {
	int32_t number;
	struct rp_rankset ranks; /* in the end, only those that have no later snapshot */
};

static int
compare_snapshots(const void *a, const void *b)
{
	return RP_COMPARE(((const struct snapshot *)b)->number,
	                  ((const struct snapshot *)a)->number);
}

static void
add_snapshots(struct rp_table *snapshots, struct rp_merged_record_list list, bool with_ranks)
{
	for (size_t i = 0; i < list.n; i++) {
		struct snapshot *snapshot =
		    rp_table_put(snapshots, RP_KEY(list.v[i]->says.snap), NULL);

		snapshot->number = list.v[i]->says.snap;
		if (with_ranks)
			rp_rankset_add_set(&snapshot->ranks, &list.v[i]->ranks);
	}
}

static void
find_current(struct rp_table *snapshots)
{
	size_t count = rp_table_count(snapshots);
	void **latest_first = rp_table_sorted(snapshots, compare_snapshots);
	struct rp_rankset **sets = rp_alloc(count, sizeof(struct rp_rankset *));

	for (size_t i = 0; i < count; i++)
		sets[i] = &((struct snapshot *)latest_first[i])->ranks;
	rp_rankset_keep_first(sets, count);
	free(sets);
	free(latest_first);
}

void
rp_current_ranks(struct rp_rankset *current, struct rp_merged_record_list list,
                 struct rp_merged_record_list also)
{
	struct rp_table *snapshots = rp_table_create(sizeof(struct snapshot));
	bool several;

	add_snapshots(snapshots, list, false);
	add_snapshots(snapshots, also, false);
	if ((several = rp_table_count(snapshots) > 1)) {
		add_snapshots(snapshots, list, true);
		add_snapshots(snapshots, also, true);
		find_current(snapshots);
	}
	for (size_t i = 0; i < list.n; i++) {
		struct snapshot *snapshot = rp_table_get(snapshots, RP_KEY(list.v[i]->says.snap));

		rp_rankset_add_set(&current[i], &list.v[i]->ranks);
		if (several)
			rp_rankset_intersect(&current[i], &snapshot->ranks);
	}
	for (size_t i = 0; i < rp_table_count(snapshots); i++)
		rp_rankset_free(&((struct snapshot *)rp_table_at(snapshots, i))->ranks);
	rp_table_destroy(snapshots);
}

void
rp_rank_status_take(struct rp_rank_status *status, const struct rp_merged_records *records)
{
	struct rp_merged_record_list procs = rp_merged_records_of(records, RP_PROC);
	struct rp_rankset *current = rp_alloc(procs.n, sizeof(*current));

	*status = (struct rp_rank_status){.has_procs = procs.n > 0, .procs = procs};
	rp_current_ranks(current, procs, (struct rp_merged_record_list){0});
	for (size_t i = 0; i < procs.n; i++) {
		struct rp_str attrs = procs.v[i]->says.attrs;
		int64_t size;

		if (rp_parse_int64(rp_attr(attrs, "size"), &size))
			status->size = RP_MAX(status->size, size);
		for (int state = 0; state < RP_STATES; state++)
			if (rp_str_is(rp_attr(attrs, "state"), rp_state_names[state]))
				rp_rankset_add_set(&status->in_state[state], &current[i]);
		rp_rankset_take(&status->ranks, &current[i]);
	}
	rp_rankset_tidy(&status->ranks);
	for (int state = 0; state < RP_STATES; state++)
		rp_rankset_tidy(&status->in_state[state]);
	free(current);
}

void
rp_rank_status_free(struct rp_rank_status *status)
{
	rp_rankset_free(&status->ranks);
	for (int state = 0; state < RP_STATES; state++)
		rp_rankset_free(&status->in_state[state]);
}

static int64_t
extent(const struct rp_rankset *set)
{
	return set->n ? (int64_t)set->v[set->n - 1].last + 1 : 0;
}

void
rp_rank_status_missing(const struct rp_rank_status *status, const struct rp_rankset *seen,
                       struct rp_rankset *missing)
{
	int64_t size = RP_MAX(status->size, RP_MAX(extent(&status->ranks), extent(seen)));

	if (!status->has_procs)
		return;
	rp_rankset_add(missing, 0, (int32_t)(size - 1));
	rp_rankset_subtract(missing, &status->ranks);
	rp_rankset_subtract(missing, seen);
}

void
rp_rank_status_phrase(struct rp_buf *out, const struct rp_rank_status *status,
                      const struct rp_rankset *ranks, int ranges)
{
	struct rp_table *hosts = rp_table_create(0);
	void **sorted;
	size_t count;

	for (size_t i = 0; i < status->procs.n; i++) {
		struct rp_str host = rp_attr(status->procs.v[i]->says.attrs, "host");

		if (host.n && rp_rankset_meets(&status->procs.v[i]->ranks, ranks))
			rp_table_put(hosts, host, NULL);
	}
	rp_rankset_phrase(out, ranks, ranges);
	sorted = rp_table_sorted(hosts, NULL);
	count = rp_table_count(hosts);
	for (size_t i = 0; i < RP_MIN(count, HOSTS_SHOWN); i++) {
		rp_buf_adds(out, i ? ", " : " on ");
		rp_show(out, rp_table_key(sorted[i]));
	}
	if (count > HOSTS_SHOWN)
		rp_buf_printf(out, " and %zu more", count - HOSTS_SHOWN);
	free(sorted);
	rp_table_destroy(hosts);
}
