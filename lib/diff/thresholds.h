/* How much a path may change. See "Limits for single paths" in trace-diff(1). */
#ifndef DIFF_THRESHOLDS_H
#define DIFF_THRESHOLDS_H

#include <rankpipe/tree.h>

/* In percent: of the path, and of the run. */
struct rp_limit {
	double threshold, floor;
	bool ignore;
};

/* The margin that keeps a change exactly at its limit, and drops one that is only rounding. */
#define RP_ROUNDING 1e-14

/* Whether CHANGE counts, in a path that WAS so much of a RUN. */
bool rp_limit_is_reached(const struct rp_limit *limit, double change, double was, double run);

/* A percentage from 0, like "150" or "2.5%". */
bool rp_limit_parse(struct rp_str text, double *percent);

struct rp_limits;

/*
 * Reads the lines of FILE that hold for METRIC, with USUAL for what they leave open. FILE may be
 * NULL, and must outlive the result. Returns NULL on failure.
 */
struct rp_limits *rp_limits_read(const char *file, const char *metric, struct rp_limit usual);
void rp_limits_destroy(struct rp_limits *limits);

/*
 * Warns of lines for a metric that is neither rankpipe's own nor a key of METRICS, and fails if it
 * is nearly the name of one: a misspelt limit must not let a regression pass.
 */
struct rp_table;
bool rp_limits_check_metrics(const struct rp_limits *limits, const struct rp_table *metrics);

/* The name of the limits file beside the baseline RUN, or NULL if there is none. Free it. */
char *rp_limits_beside(const char *run);

/* Finds the limit of each path, and warns of lines that match none. PATHS must outlive LIMITS. */
void rp_limits_apply(struct rp_limits *limits, const struct rp_tree *paths);

const struct rp_limit *rp_limit_of(const struct rp_limits *limits, uint32_t node);

/* Whether a line is about NODE itself, and so takes it out of what its callers answer for. */
bool rp_limit_starts_at(const struct rp_limits *limits, uint32_t node);

/* Adds PATH as reports show it and patterns match it: names, and places that count. */
void rp_path_show(struct rp_buf *out, struct rp_str path, char separator);

#endif
