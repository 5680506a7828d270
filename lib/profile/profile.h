/* The cost of a run, by thread, metric and call path. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include <rankpipe/reader.h>
#include <rankpipe/tree.h>

#include "base/alloc.h"
#include "job/merged_records.h"
#include "profile/cost_table.h"
#include "profile/memory_peaks.h"
#include "profile/stats.h"
#include "record/thread_index.h"

/* Its name is its key in the table of metrics. Text is escaped. */
struct rp_metric {
	struct rp_str unit;
};

/* The index of `time` among the metrics. */
enum { RP_TIME };

struct rp_thread {
	struct rp_id id; /* the first of the ways it is written, with a core only if all agree */
	struct rp_rankset ranks;
	size_t first_cell, cells;
	rp_cells logged; /* more cells of time, if it has any; see span_log.h */
};

struct rp_profile {
	struct rp_tree *paths;
	struct rp_table *metrics;
	struct rp_merged_records *procs;
	struct rp_stats *stats;
	struct rp_peaks *peaks;
	struct rp_buf others;

	RP_ARRAY(struct rp_thread *) threads; /* in id order */
	rp_cells cells;                       /* by thread and metric */
	RP_ARRAY(struct rp_place) blocks; /* those that cells name: the line before their first */

	bool has_few_callers; /* see rp_profile_reduce_above */
	bool has_split_sets;  /* see rp_split_overlapping_sets */
	char *
	    only_metric; /* if the input has no time, and this metric took its place; not escaped */
	uint32_t *shortened;                  /* see rp_shorten_deep_paths */
	struct rp_thread_index *thread_index; /* of struct rp_thread */
	struct rp_arena arena;
};

struct rp_profile *rp_profile_create(void);
void rp_profile_destroy(struct rp_profile *profile);

/* Call before arranging. Keeps only time or, if there is none, the only metric, with a note. */
void rp_profile_choose_metric(struct rp_profile *profile);
void rp_say_only_metric(const struct rp_profile *profile, uint32_t metric);

/* Orders threads and cells once all are there. Prints an error and fails past a limit. */
bool rp_profile_arrange(struct rp_profile *profile, bool whole_paths);

/* Saves memory once only the stats are needed. */
void rp_profile_free_cells(struct rp_profile *profile);

/* Orders the indices of metrics: time, then by name. */
int rp_profile_compare_metrics(const struct rp_profile *profile, uint32_t a, uint32_t b);

/* Orders cells by metric, those of proc records last; for rp_sort. */
int rp_profile_compare_cells(const void *a, const void *b, void *profile);

/* Adds the metric and unit attrs, where they are not the default. */
void rp_profile_add_metric_attrs(struct rp_buf *attrs, const struct rp_profile *profile,
                                 uint32_t metric);

/*
 * Finds the one metric that a reduced PROFILE was read for, called NAME. If it has no rows, reports
 * what the input has instead, and fails.
 */
bool rp_profile_find_metric(const struct rp_profile *profile, struct rp_intake *intake,
                            const char *name, uint32_t *metric);

#endif
