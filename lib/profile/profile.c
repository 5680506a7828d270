/* Makes a profile, and puts its threads and cells in order. */
#include <malloc.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "profile/deep_paths.h"
#include "profile/overlapping_sets.h"
#include "profile/profile.h"

struct rp_profile *
rp_profile_create(void)
{
	struct rp_profile *profile = rp_alloc(1, sizeof(*profile));

	profile->paths = rp_tree_create();
	profile->metrics = rp_table_create(sizeof(struct rp_metric));
	profile->thread_index = rp_thread_index_create(sizeof(struct rp_thread));
	profile->procs = rp_merged_records_create();
	profile->stats = rp_stats_create(profile->paths);
	profile->peaks = rp_peaks_create();
	rp_table_put(profile->metrics, RP_STR("time"), NULL);
	return profile;
}

void
rp_profile_destroy(struct rp_profile *profile)
{
	const struct rp_table *threads;

	if (!profile)
		return;
	threads = rp_thread_index_table(profile->thread_index);
	for (size_t i = 0; i < rp_table_count(threads); i++) {
		struct rp_thread *thread = rp_table_at(threads, i);

		rp_rankset_free(&thread->ranks);
		free(thread->logged.v);
	}
	free(profile->threads.v);
	free(profile->cells.v);
	free(profile->blocks.v);
	free(profile->shortened);
	free(profile->only_metric);
	rp_peaks_destroy(profile->peaks);
	rp_stats_destroy(profile->stats);
	rp_merged_records_destroy(profile->procs);
	rp_thread_index_destroy(profile->thread_index);
	rp_table_destroy(profile->metrics);
	rp_tree_destroy(profile->paths);
	rp_buf_free(&profile->others);
	rp_arena_free(&profile->arena);
	free(profile);
}

void
rp_profile_free_cells(struct rp_profile *profile)
{
	free(profile->cells.v);
	profile->cells = (rp_cells){0};
	for (size_t i = 0; i < profile->threads.n; i++) {
		struct rp_thread *thread = profile->threads.v[i];

		free(thread->logged.v);
		thread->logged = (rp_cells){0};
		thread->cells = 0;
	}
	malloc_trim(0);
}

int
rp_profile_compare_metrics(const struct rp_profile *profile, uint32_t a, uint32_t b)
{
	if (a == b || a == RP_TIME || b == RP_TIME)
		return RP_COMPARE(a, b);
	return rp_str_compare(rp_table_key(rp_table_at(profile->metrics, a)),
	                      rp_table_key(rp_table_at(profile->metrics, b)));
}

void
rp_profile_add_metric_attrs(struct rp_buf *attrs, const struct rp_profile *profile, uint32_t metric)
{
	const struct rp_metric *entry = rp_table_at(profile->metrics, metric);

	if (metric != RP_TIME)
		rp_attr_add_escaped(attrs, "metric", rp_table_key(entry));
	if (entry->unit.n)
		rp_attr_add_escaped(attrs, "unit", entry->unit);
}

static int
compare_threads(const void *a, const void *b)
{
	return rp_id_compare(&((const struct rp_thread *)a)->id,
	                     &((const struct rp_thread *)b)->id);
}

int
rp_profile_compare_cells(const void *a, const void *b, void *profile)
{
	const struct rp_cell *x = a, *y = b;
	int order = rp_profile_compare_metrics(profile, x->key.metric, y->key.metric);

	return order ? order : RP_COMPARE(x->key.kind == RP_PROC, y->key.kind == RP_PROC);
}

/* Most threads have one metric, and so nothing to sort. */
static void
sort_cells(struct rp_profile *profile, struct rp_cell *cells, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (!rp_cells_belong_together(&cells[i - 1], &cells[i]) &&
		    rp_profile_compare_cells(&cells[i - 1], &cells[i], profile) > 0) {
			rp_sort(cells, count, sizeof(*cells), rp_profile_compare_cells, profile);
			return;
		}
}

static void
group_cells_by_thread(struct rp_profile *profile)
{
	struct rp_cell *cells = profile->cells.v,
	               *grouped = rp_resize(NULL, profile->cells.n, sizeof(*grouped));
	size_t *next = rp_alloc(profile->threads.n, sizeof(*next));

	for (size_t i = 0; i < profile->cells.n; i++)
		next[cells[i].key.thread]++;
	for (size_t i = 0, first = 0; i < profile->threads.n; i++) {
		struct rp_thread *thread = profile->threads.v[i];

		thread->cells = next[rp_table_index(thread)];
		thread->first_cell = next[rp_table_index(thread)] = first;
		first += thread->cells;
	}
	for (size_t i = 0; i < profile->cells.n; i++)
		grouped[next[cells[i].key.thread]++] = cells[i];
	free(next);
	free(cells);
	profile->cells.v = grouped;
	profile->cells.capacity = profile->cells.n;
}

void
rp_say_only_metric(const struct rp_profile *profile, uint32_t metric)
{
	struct rp_buf name = {0};

	rp_show(&name, rp_table_key(rp_table_at(profile->metrics, metric)));
	rp_info(RP_NORMAL, "the input has no time; using its only metric, %s", rp_buf_cstr(&name));
	rp_buf_free(&name);
}

static bool
has_time(const struct rp_profile *profile)
{
	for (size_t i = 0; i < profile->cells.n; i++)
		if (profile->cells.v[i].key.metric == RP_TIME &&
		    profile->cells.v[i].key.kind != RP_PROC)
			return true;
	for (size_t i = 0; i < rp_stats_count(profile->stats); i++) {
		struct rp_stat_key key = rp_stats_key(profile->stats, i);

		if (key.metric == RP_TIME && key.node != RP_ROOT)
			return true;
	}
	return false;
}

void
rp_profile_choose_metric(struct rp_profile *profile)
{
	uint32_t count = (uint32_t)rp_table_count(profile->metrics);
	uint32_t chosen = count == 2 && !has_time(profile) ? 1 : RP_TIME;
	struct rp_buf name = {0};
	size_t kept = 0;

	if (count == 1)
		return;
	for (size_t i = 0; i < profile->cells.n; i++)
		if (profile->cells.v[i].key.metric == chosen)
			profile->cells.v[kept++] = profile->cells.v[i];
	profile->cells.n = kept;
	for (uint32_t metric = 0; metric < count; metric++)
		if (metric != chosen)
			rp_stats_ignore(profile->stats, metric);
	if (chosen == RP_TIME)
		return;
	rp_unescape(&name, rp_table_key(rp_table_at(profile->metrics, chosen)));
	profile->only_metric = rp_strdup(rp_buf_str(&name));
	rp_say_only_metric(profile, chosen);
	rp_buf_free(&name);
}

static void
arrange_threads(struct rp_profile *profile)
{
	const struct rp_table *threads = rp_thread_index_table(profile->thread_index);

	free(profile->threads.v);
	profile->threads.v = (struct rp_thread **)rp_table_sorted(threads, compare_threads);
	profile->threads.n = profile->threads.capacity = rp_table_count(threads);
	group_cells_by_thread(profile);
	for (size_t i = 0; i < profile->threads.n; i++) {
		struct rp_thread *thread = profile->threads.v[i];

		if (!thread->ranks.n)
			rp_merged_records_ranks_of(profile->procs, &thread->id, &thread->ranks);
		rp_rankset_tidy(&thread->ranks);
		sort_cells(profile, profile->cells.v + thread->first_cell, thread->cells);
	}
}

bool
rp_profile_arrange(struct rp_profile *profile, bool whole_paths)
{
	malloc_trim(0); /* What the other workers have freed is of no use to this thread. */
	rp_merged_records_finish(profile->procs);
	arrange_threads(profile);
	if ((profile->has_split_sets = rp_split_overlapping_sets(profile)))
		arrange_threads(profile);
	if (!whole_paths)
		profile->shortened = rp_shorten_deep_paths(profile->paths, &profile->cells);
	return rp_check_overlapping_sets(profile);
}

/* The profile holds rows of the chosen metric only, but knows the names of all. */
bool
rp_profile_find_metric(const struct rp_profile *profile, struct rp_intake *intake, const char *name,
                       uint32_t *metric)
{
	const uint64_t *seen = intake->seen;
	struct rp_buf others = {0};
	void **names;

	if (!seen[RP_SPAN] && !seen[RP_SAMPLE] && !seen[RP_PROF] && !seen[RP_STAT])
		return rp_intake_lacks(intake, "span, sample, prof or stat",
		                       seen[RP_STACK] ? "stack-merge shows stacks" : NULL);
	for (*metric = 0; *metric < rp_table_count(profile->metrics); ++*metric)
		if (rp_stats_have(profile->stats, *metric))
			return true;
	names = rp_table_sorted(profile->metrics, NULL);
	for (size_t i = 0; i < rp_table_count(profile->metrics); i++)
		if (!rp_str_is(rp_table_key(names[i]), name)) {
			rp_buf_adds(&others, others.n ? ", " : "; try --metric with one of: ");
			rp_show(&others, rp_table_key(names[i]));
		}
	rp_error("found no records of the metric %s%s", name, rp_buf_cstr(&others));
	rp_buf_free(&others);
	free(names);
	return false;
}
