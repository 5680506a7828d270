/* Computes speed-up and efficiency, and each path's time beyond what perfect scaling would give. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "diff/scaling.h"
#include "diff/wilcoxon.h"

/* A loss below this share of the time on most ranks is not listed. */
#define LEAST_LOSS 0.005

static int
by_ranks(const void *a, const void *b, void *unused)
{
	const struct rp_run *x = *(const struct rp_run *const *)a,
	                    *y = *(const struct rp_run *const *)b;
	int order = RP_COMPARE(rp_rankset_count(&x->ranks), rp_rankset_count(&y->ranks));

	(void)unused;
	return order ? order : RP_COMPARE(x, y);
}

/* That of LOSS, or if it is NULL, of the run. */
static double
median_time(const struct rp_scaling_point *point, const struct rp_loss *loss)
{
	double *times = rp_alloc(point->count, sizeof(*times)), median;

	for (size_t i = 0; i < point->count; i++) {
		const struct rp_cost *cost =
		    rp_run_cost(point->runs[i], loss ? loss->node : RP_ROOT);

		times[i] = !loss          ? point->runs[i]->length
		           : loss->in_mpi ? cost->average
		                          : cost->amount[loss->is_own ? RP_OWN : RP_TOTAL];
	}
	median = rp_sort_to_median(times, point->count);
	free(times);
	return median;
}

double
rp_scaling_time(const struct rp_scaling_point *point, struct rp_loss loss)
{
	return median_time(point, &loss);
}

static void
measure_loss(const struct rp_scaling *self, struct rp_loss *loss)
{
	const struct rp_scaling_point *last = &self->points.v[self->points.n - 1];
	const struct rp_cost *cost = rp_run_cost(last->runs[0], loss->node);
	double amount = median_time(last, loss) - last->ideal * median_time(self->points.v, loss);

	loss->amount = amount >= LEAST_LOSS * last->time ? amount : 0;
	if (cost->present && !loss->in_mpi)
		loss->rank = cost->rank[loss->is_own ? RP_OWN : RP_TOTAL];
}

/* All paths get one rank here: which rank is slowest says nothing about how a path scales. */
static bool
find_losses(void *context, uint32_t node, struct rp_loss *total, struct rp_loss *own)
{
	const struct rp_scaling *self = context;
	bool has_own = true;

	for (size_t i = 0; i < self->runs->all.n; i++)
		has_own &= !rp_run_cost(&self->runs->all.v[i], node)->lacks_own;
	measure_loss(self, total);
	if (has_own)
		measure_loss(self, own);
	total->rank = own->rank = -1;
	return true;
}

static void
add_points(struct rp_scaling *self)
{
	for (size_t i = 0; i < self->runs->all.n; i++) {
		int64_t ranks = rp_rankset_count(&self->sorted[i]->ranks);

		if (!i || ranks != self->points.v[self->points.n - 1].ranks)
			*RP_PUSH(self->points) =
			    (struct rp_scaling_point){ranks, .runs = &self->sorted[i]};
		self->points.v[self->points.n - 1].count++;
	}
	for (size_t i = 0; i < self->points.n; i++) {
		struct rp_scaling_point *point = &self->points.v[i], *first = self->points.v;
		double growth = (double)point->ranks / (double)first->ranks;

		point->time = median_time(point, NULL);
		point->ideal = self->kind == RP_STRONG ? 1 / growth : 1;
		point->efficiency = point->ideal * first->time / point->time;
		point->speedup = point->efficiency * growth;
	}
}

bool
rp_scaling_compute(struct rp_scaling *scaling, const struct rp_runs *runs,
                   enum rp_scaling_kind kind, size_t most_losses)
{
	*scaling = (struct rp_scaling){runs, kind,
	                               .sorted = rp_alloc(runs->all.n, sizeof(struct rp_run *))};
	for (size_t i = 0; i < runs->all.n; i++)
		scaling->sorted[i] = &runs->all.v[i];
	rp_sort(scaling->sorted, runs->all.n, sizeof(struct rp_run *), by_ranks, NULL);
	add_points(scaling);
	if (scaling->points.n < 2)
		return rp_error(
		    "--scaling needs runs with different numbers of ranks, but all have %" PRId64,
		    scaling->points.v->ranks);
	scaling->losses = rp_losses_choose(runs->paths, find_losses, scaling, most_losses);
	for (size_t i = 0; i < scaling->losses.n; i++)
		measure_loss(scaling, &scaling->losses.v[i]);
	return true;
}

void
rp_scaling_free(struct rp_scaling *scaling)
{
	free(scaling->points.v);
	free(scaling->losses.v);
	free(scaling->sorted);
}
