/* Cost reduced over ranks: what stat records hold. Merging parts equals merging the whole. */
#ifndef PROFILE_STATS_H
#define PROFILE_STATS_H

#include "profile/activities.h"

/* A path from the outermost frame down, or from the frame where the cost arose up to its callers.
 */
enum rp_direction { RP_DOWN, RP_UP, RP_DIRECTIONS };

struct rp_stat {
	struct rp_rankset ranks; /* those that have the path */
	struct rp_rankset *open; /* those on which it never ended; NULL if there are none */
	rp_sum sum, max, min;
	rp_sum longest;               /* of the whole run: its longest thread or process */
	rp_sum selfmax, calls, bytes; /* each the largest on any rank */
	int64_t sent, samples;        /* likewise */
	int32_t maxrank;
	int32_t selfrank; /* that of selfmax, or -1: records tell it only in some cases */
	bool is_recorded; /* a thread has records of the path itself */
	bool lacks_self, lacks_rank; /* a record had no selfmax, or several ranks and no maxrank */
};

struct rp_stat_key {
	uint32_t metric, direction, node;
};

struct rp_stats;

/* PATHS is the tree for RP_DOWN, and must outlive the stats. */
struct rp_stats *rp_stats_create(struct rp_tree *paths);
void rp_stats_destroy(struct rp_stats *stats);

/* Reads a stat record, or rejects it. Either way, the caller ends with rp_stat_free. */
bool rp_stat_parse(struct rp_stat *stat, enum rp_direction *direction, const struct rp_record *rec);
void rp_stat_free(struct rp_stat *stat);

/* The selfrank of a stat record that has no such attr; or -1. */
int32_t rp_stat_implied_selfrank(const struct rp_stat *stat, bool is_root);

void rp_stats_add(struct rp_stats *stats, uint32_t metric, enum rp_direction direction,
                  struct rp_str path, const struct rp_stat *stat);

void rp_stats_merge(struct rp_stats *stats, struct rp_stat_key key, const struct rp_stat *more);

/* Reads the range from the stat record of a whole run's time, or rejects it. It may have none. */
bool rp_stat_parse_computing(struct rp_computing_range *range, const struct rp_stat *stat,
                             const struct rp_record *rec);
void rp_stats_merge_computing(struct rp_stats *stats, struct rp_computing_range range);

/* NULL unless it is known for all ranks of WHOLE, the row of the whole run's time. */
const struct rp_computing_range *rp_stats_computing(const struct rp_stats *stats,
                                                    const struct rp_stat *whole);

/* After the last row. Prints an error and fails if a path has a rank twice, or a sum overflowed. */
bool rp_stats_check(const struct rp_stats *stats);

struct rp_tree *rp_stats_tree(const struct rp_stats *stats, enum rp_direction direction);

/* NULL if no rank has the node. */
const struct rp_stat *rp_stats_row(const struct rp_stats *stats, uint32_t metric,
                                   enum rp_direction direction, uint32_t node);

/* The keys of all rows, in no order. */
size_t rp_stats_count(const struct rp_stats *stats);
struct rp_stat_key rp_stats_key(const struct rp_stats *stats, size_t index);

/* Whether the metric has any row. */
bool rp_stats_have(const struct rp_stats *stats, uint32_t metric);

/* Makes rp_stats_have false for the metric. */
void rp_stats_ignore(struct rp_stats *stats, uint32_t metric);

/* Adds the ranks of all rows to SET. */
void rp_stats_add_ranks(const struct rp_stats *stats, struct rp_rankset *set);

#endif
