/* Finds the ranks that have almost no work, and keeps their waiting from making up causes. */
#include "waits/idle_ranks.h"

static const double most_work = 0.05; /* of the average rank's */
enum { RANKS_PER_IDLE = 3 };

void
rp_find_idle_ranks(struct rp_trace_events *trace, struct rp_waits *waits)
{
	struct rp_traced_thread *first = trace->threads.v, *end = first + trace->threads.n, *thread;
	double sum = 0, ranks = 0, idle = 0;

	for (thread = first; thread < end; thread++) {
		sum += thread->is_main ? rp_useful_time(thread) : 0;
		ranks += thread->is_main;
	}
	for (thread = first; thread < end; thread++)
		idle += thread->is_idle =
		    thread->is_main && rp_useful_time(thread) < most_work * sum / ranks;
	for (thread = first; thread < end; thread++)
		if ((thread->is_idle &= idle * RANKS_PER_IDLE <= ranks))
			rp_rankset_add(&waits->idle_ranks, thread->rank, thread->rank);
	rp_rankset_tidy(&waits->idle_ranks);
}

void
rp_discount_idle_ranks(struct rp_table *costs, struct rp_waits *waits)
{
	double idle = (double)rp_rankset_count(&waits->idle_ranks);
	double per_other = idle / RP_MAX((double)waits->ranks - idle - 1, 1);

	for (size_t i = 0, count = rp_table_count(costs); i < count; i++) {
		struct rp_path_cost *cost = rp_table_at(costs, i);
		double of_others = cost->time[RP_METRIC_CAUSED] - cost->of_idle_ranks;
		double surplus = cost->of_idle_ranks - per_other * of_others;

		if (surplus > 0) {
			cost->time[RP_METRIC_CAUSED] -= surplus;
			rp_path_cost_put(costs, cost->rank, RP_IDLE_SUBJECT)
			    ->time[RP_METRIC_CAUSED] += surplus;
			waits->of_idle_ranks += surplus;
		}
	}
}
