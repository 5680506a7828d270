/* What the replay has found for each rank and call path. */
#ifndef WAITS_PATH_COSTS_H
#define WAITS_PATH_COSTS_H

#include "waits/history.h"
#include "waits/waits.h"

/* Waiting is charged to a subject: a call path, a context of a sampled thread, or nothing known. */
#define RP_CONTEXT_SUBJECT (UINT32_C(1) << 31)
#define RP_UNKNOWN_SUBJECT RP_ROOT
#define RP_IDLE_SUBJECT RP_CONTEXT_SUBJECT /* see idle_ranks.h */

static inline uint32_t
rp_subject_of(const struct rp_history_step *step)
{
	return step->context ? RP_CONTEXT_SUBJECT | step->context : step->path;
}

static inline bool
rp_is_named_path(uint32_t subject)
{
	return subject != RP_UNKNOWN_SUBJECT && !(subject & RP_CONTEXT_SUBJECT);
}

/* A small number for each subject. */
static inline uint32_t
rp_subject_index(uint32_t subject)
{
	return subject << 1 | subject >> 31;
}

enum rp_wait_metric { RP_METRIC_WAIT, RP_METRIC_CAUSED, RP_METRIC_CRITICAL, RP_WAIT_METRICS };

struct rp_path_cost {
	int32_t rank;
	uint32_t path; /* or another subject */
	double time[RP_WAIT_METRICS];

	/*
	 * The waiting that was charged to this very subject, and the sum of each charge times the
	 * length that a visit would have had if it had caused no waiting.
	 */
	double compared, usual_visits;
	double of_idle_ranks; /* the part of the caused waiting that was theirs */
	uint32_t cause;       /* 1 + its index among the causes, or 0 */
};

/* Two numbers as the key of a table. One word is quicker to hash than an array. */
static inline uint64_t
rp_pair_key(uint32_t a, uint32_t b)
{
	return (uint64_t)a << 32 | b;
}

/* COSTS is a table of these. */
static inline struct rp_path_cost *
rp_path_cost_put(struct rp_table *costs, int32_t rank, uint32_t path)
{
	uint64_t key = rp_pair_key((uint32_t)rank, path);
	struct rp_path_cost *cost = rp_table_put(costs, RP_KEY(key), NULL);

	cost->rank = rank;
	cost->path = path;
	return cost;
}

static inline const struct rp_path_cost *
rp_path_cost_get(const struct rp_table *costs, int32_t rank, uint32_t path)
{
	uint64_t key = rp_pair_key((uint32_t)rank, path);

	return rp_table_get(costs, RP_KEY(key));
}

#endif
