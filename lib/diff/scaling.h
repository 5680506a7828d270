/* How a program's time changes with the number of ranks, and which paths account for the loss. */
#ifndef DIFF_SCALING_H
#define DIFF_SCALING_H

#include "diff/runs.h"
#include "profile/losses.h"

/* In the order of RP_SCALING_CHOICES. */
enum rp_scaling_kind { RP_STRONG, RP_WEAK };

#define RP_SCALING_CHOICES "strong|weak"

/* The runs that have one number of ranks. Times are their medians. */
struct rp_scaling_point {
	int64_t ranks;
	const struct rp_run **runs;
	size_t count;
	double time, speedup, efficiency;
	double ideal; /* what perfect scaling makes of a time of 1 at the first point */
};

struct rp_scaling {
	const struct rp_runs *runs;
	enum rp_scaling_kind kind;
	RP_ARRAY(struct rp_scaling_point) points; /* by number of ranks */
	rp_losses losses; /* by how much paths exceed their ideal time at the last point */
	const struct rp_run **sorted;
};

/* Fails unless the runs have at least two numbers of ranks. The caller frees SCALING either way. */
bool rp_scaling_compute(struct rp_scaling *scaling, const struct rp_runs *runs,
                        enum rp_scaling_kind kind, size_t most_losses);
void rp_scaling_free(struct rp_scaling *scaling);

/* The time of a loss' path at POINT: the average for an MPI call, and otherwise as --by says. */
double rp_scaling_time(const struct rp_scaling_point *point, struct rp_loss loss);

#endif
