/* Reading a profile from spans, samples, profs and stats. */
#ifndef PROFILE_READ_COSTS_H
#define PROFILE_READ_COSTS_H

#include "profile/profile.h"

/* As a metric: time; or, in input that has only one other metric, that one. Its text is "time". */
extern const char rp_default_metric[];

struct rp_profile_options {
	int places; /* enum rp_places */

	/* If set, only this metric is added up. calls, bytes and sent also come from attrs. */
	const char *metric;

	/* Whether stat, proc and peak records are taken in; if not, they count as others. */
	bool over_ranks;

	/* Whether very deep paths keep their middle; see rp_shorten_deep_paths. */
	bool whole_paths;

	/*
	 * Also takes calls, bytes and sent from the attrs of stat records of time. In such rows
	 * only ranks, selfmax and selfrank are valid.
	 */
	bool counts_from_stats;

	/*
	 * All other records are written to pass_others as they come, or kept if keep_others is set.
	 * Stacks and MPI's state are not kept, since they grow with the number of ranks.
	 */
	struct rp_writer *pass_others;
	bool keep_others;

	/*
	 * If set, is called first for each record, on all cores. It must not change the memo.
	 * Returning false drops the record.
	 */
	bool (*observe)(void *observer, int worker, const struct rp_record *rec);
	void *observer;
};

/* Whether METRIC is calls, bytes or sent, which also come from attrs. */
bool rp_metric_is_count(const char *metric);

/* Reads all of IN, which must stay open while the profile is in use. NULL on failure. */
struct rp_profile *rp_profile_read(struct rp_reader *in, const struct rp_profile_options *options);

#endif
