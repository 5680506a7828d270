/*
 * Estimates the noise of sampling. Samples divide the exact time of the enclosing region, or of the
 * run, so the count of a function is binomial.
 */
#include <math.h>

#include "calltree/function_frames.h"
#include "diff/sampling_noise.h"

/* A median has about this times the variance of a mean. */
#define MEDIAN_VARIANCE 1.57

/* One sample is added, since a count of 0, or of all, is no more certain than that. */
static double
variance(const struct rp_runs *runs, enum rp_run_side side, double time, double whole)
{
	const struct rp_run *run = rp_runs_of(runs, side);
	double period = 1e9 / runs->sample_rate, share = whole > time ? time / whole : 1;
	double counts = runs->options.by == RP_BY_AVG ? (double)rp_rankset_count(&run->ranks) : 1;

	if (runs->count[side] > 1)
		counts *= (double)runs->count[side] / MEDIAN_VARIANCE;
	return period * (time * (1 - share) + period) / counts;
}

double
rp_sampling_noise(const struct rp_comparison *comparison, uint32_t node, enum rp_measure figure,
                  struct rp_before_after values)
{
	const struct rp_runs *runs = comparison->runs;
	uint32_t measured = node;
	struct rp_before_after whole;

	if (!runs->sample_rate || !runs->is_time || comparison->changes[node].in_mpi)
		return 0;
	while (measured != RP_ROOT &&
	       !rp_frame_is_measured(rp_frame_split(rp_tree_frame(runs->paths, measured))))
		measured = rp_tree_parent(runs->paths, measured);
	if (measured == node && figure == RP_TOTAL)
		return 0;
	whole = comparison->changes[measured].total;
	return sqrt(variance(runs, RP_BASE, values.was, whole.was) +
	            variance(runs, RP_NEW, values.now, whole.now));
}
