/* How much the time of a function differs between sampled runs by chance alone. */
#ifndef DIFF_SAMPLING_NOISE_H
#define DIFF_SAMPLING_NOISE_H

#include "diff/comparison.h"

/* In standard deviations: a change that counts among hundreds of paths, and one worth a mention. */
#define RP_BEYOND_NOISE 3.5
#define RP_NEAR_NOISE 2.5

/*
 * The standard deviation of the change in VALUES, a figure of NODE; 0 if that figure is measured
 * exactly. The totals of the node's callers must be in COMPARISON.
 */
double rp_sampling_noise(const struct rp_comparison *comparison, uint32_t node,
                         enum rp_measure figure, struct rp_before_after values);

#endif
