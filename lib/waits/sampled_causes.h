/*
 * Finds the functions behind waiting in a sampled run. The time between two spans is exact, but a
 * single such stretch has too few samples to tell what ran in it. So waiting is first charged to a
 * rank and a context, which is a place between spans. The samples of all those waits are pooled,
 * and at the end the waiting goes to the paths that the late chains had more samples of.
 */
#ifndef WAITS_SAMPLED_CAUSES_H
#define WAITS_SAMPLED_CAUSES_H

#include "waits/path_costs.h"

struct rp_sampled_cause {
	struct rp_path_cost *context;
	uint32_t path;
	double presence; /* the waiting, if it were shared as the context's time is */
	double excess;   /* the sampled time of the late chains, less that of the early ones */

	/* Many waits may count the same sample of a late chain, which makes their sum vary more. */
	double early_variance, late_variance, late_count, distinct_count;
	uint32_t newest_step;
	double share; /* of the context's waiting; set at the end */
};

/* CAUSES is a table of the above. */
struct rp_sampled_cause *rp_sampled_cause_put(struct rp_table *causes, struct rp_path_cost *context,
                                              uint32_t path);

/* Adds a sampled STEP of a late chain, or of an early one, that counts WEIGHT times. */
void rp_sampled_cause_add(struct rp_sampled_cause *cause, struct rp_history_step step, bool is_late,
                          double weight, double sample_period);

/* Moves the waiting that contexts caused to their paths in COSTS. */
void rp_sampled_causes_resolve(struct rp_table *causes, struct rp_table *costs);

#endif
