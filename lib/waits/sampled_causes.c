/* Shares the waiting that a context caused among the paths that were sampled in it. */
#include <math.h>

#include "waits/sampled_causes.h"

/* An excess counts if it is this many standard deviations above 0. */
static const double significance = 2.5;

struct sums {
	double presence, excess, deviation;
};

struct rp_sampled_cause *
rp_sampled_cause_put(struct rp_table *causes, struct rp_path_cost *context, uint32_t path)
{
	uint64_t key = rp_pair_key(rp_table_index(context), path);
	struct rp_sampled_cause *cause = rp_table_put(causes, RP_KEY(key), NULL);

	cause->context = context;
	cause->path = path;
	return cause;
}

/* A short step stands for a whole period, since few such steps have a sample. */
void
rp_sampled_cause_add(struct rp_sampled_cause *cause, struct rp_history_step step, bool is_late,
                     double weight, double sample_period)
{
	double time = weight * fmax((double)step.length, sample_period);
	double variance = weight * sample_period * fmin(time, 2 * weight * sample_period);

	cause->excess += is_late ? time : -time;
	*(is_late ? &cause->late_variance : &cause->early_variance) += variance;
	if (!is_late)
		return;
	cause->late_count++;
	if (step.before >= cause->newest_step) {
		cause->distinct_count++;
		cause->newest_step = step.before + 1;
	}
}

static double
deviation(const struct rp_sampled_cause *cause)
{
	return sqrt(cause->early_variance +
	            cause->late_variance * cause->late_count / fmax(cause->distinct_count, 1));
}

static double
sure_excess(const struct rp_sampled_cause *cause)
{
	return cause->excess > significance * deviation(cause) ? cause->excess : 0;
}

/* What the sure excesses leave unexplained goes by presence, unless chance can account for it. */
static double
share_of(const struct rp_sampled_cause *cause, struct sums sums)
{
	double caused = cause->context->time[RP_METRIC_CAUSED];
	double sure =
	    sums.excess + significance * sums.deviation >= 0.9 * caused ? 1 : sums.excess / caused;

	return sure * sure_excess(cause) / fmax(sums.excess, 1e-9) +
	       (1 - sure) * cause->presence / fmax(sums.presence, 1e-9);
}

void
rp_sampled_causes_resolve(struct rp_table *causes, struct rp_table *costs)
{
	struct sums *sums = rp_alloc(rp_table_count(costs) + 1, sizeof(*sums));

	for (size_t i = 0; i < rp_table_count(causes); i++) {
		const struct rp_sampled_cause *cause = rp_table_at(causes, i);

		struct sums *sum = &sums[rp_table_index(cause->context)];

		sum->presence += cause->presence;
		sum->excess += sure_excess(cause);
		sum->deviation =
		    hypot(sum->deviation, sure_excess(cause) > 0 ? deviation(cause) : 0);
	}
	for (size_t i = 0; i < rp_table_count(causes); i++) {
		struct rp_sampled_cause *cause = rp_table_at(causes, i);

		cause->share = share_of(cause, sums[rp_table_index(cause->context)]);
		if (cause->share > 0)
			rp_path_cost_put(costs, cause->context->rank, cause->path)
			    ->time[RP_METRIC_CAUSED] +=
			    cause->share * cause->context->time[RP_METRIC_CAUSED];
	}
	free(sums);
}
