/* Totals for each path of each thread. See "Adding up" in rankpipe(5). */
#ifndef PROFILE_PER_THREAD_H
#define PROFILE_PER_THREAD_H

#include "profile/profile.h"
#include "profile/totals.h"

/* One thread in one metric, for each of RANKS. */
struct rp_thread_totals {
	const struct rp_thread *thread;
	const struct rp_rankset *ranks;
	uint32_t metric;
	const struct rp_totals *totals;
	bool is_proc; /* it is no thread but the length of the process, at the root */
	bool is_last; /* of these ranks in this metric */
};

/*
 * Calls VISIT for each thread, ordered by lowest rank, metric and thread. Fails if VISIT does, or
 * if a thread has kinds of records that would count its cost twice.
 */
typedef bool rp_thread_totals_visitor(void *context, const struct rp_thread_totals *thread);
bool rp_fold(const struct rp_profile *profile, rp_thread_totals_visitor *visit, void *context);

#endif
