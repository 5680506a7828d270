/* Totals for each path of each thread. See "Adding up" in rankpipe(5). */
#ifndef PROFILE_PER_THREAD_H
#define PROFILE_PER_THREAD_H

#include "profile/profile.h"

struct rp_total {
	rp_sum self, total; /* without and with children */
	rp_sum calls, bytes;
	bool open, recorded, touched;
};

/* Totals for the few nodes of a tree that one thread or rank has. Zeroed, it is empty. */
struct rp_totals {
	RP_ARRAY(struct rp_total) by_node;
	RP_ARRAY(uint32_t) nodes; /* those touched, each after its parent */
};

/* The totals of NODE, touching it and its ancestors. Valid until the next call. */
struct rp_total *rp_totals_touch(struct rp_totals *totals, const struct rp_tree *tree,
                                 uint32_t node);
void rp_totals_clear(struct rp_totals *totals);
void rp_totals_free(struct rp_totals *totals);

/* One thread in one metric, for each of RANKS. */
struct rp_thread_totals {
	const struct rp_thread *thread;
	const struct rp_rankset *ranks;
	uint32_t metric;
	const struct rp_totals *totals;
	bool is_proc; /* it is no thread but the length of the process, at the root */
	bool is_last; /* of these ranks in this metric */
};

/* Calls VISIT for each lane: by lowest rank, metric and thread. Fails if VISIT does, or on two
 * kinds. */
typedef bool rp_thread_totals_visitor(void *context, const struct rp_thread_totals *lane);
bool rp_fold(const struct rp_profile *profile, rp_thread_totals_visitor *visit, void *context);

#endif
