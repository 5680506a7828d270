/*
 * Each thread has one clock for each scenario. A visit to a cause is shortened to what the visits
 * of other ranks took just before, which in most programs are those of the same step.
 */
#include <math.h>

#include "waits/sampled_causes.h"
#include "waits/what_if.h"

enum { CAUSES = 3 };
enum {
	AS_MEASURED,
	IDEAL_NETWORK,
	REMOVED,
	SPREAD = REMOVED + CAUSES,
	SCENARIOS = SPREAD + CAUSES
};

struct clocks {
	double in[SCENARIOS];
};

struct visit_sum {
	double length, count;
};

/* The visits to a path or context. */
struct visit_sums {
	struct visit_sum innocent; /* all so far, of the ranks on which it is no cause */
	struct visit_sum latest;   /* the last one of each other rank */
};

/* A path or context on one rank that belongs to causes. */
struct culprit {
	double shares[CAUSES], usual;
	double rank_share; /* of the job's ranks, those of its cause */
	double latest;
	struct visit_sum seen; /* the innocent visits before its last one */
};

struct prediction {
	const struct rp_trace_events *trace;
	const struct rp_waits *waits;
	struct rp_table *culprits;
	RP_ARRAY(uint32_t) numbers; /* by rp_subject_index: 1 + its place in the next, or 0 */
	RP_ARRAY(struct visit_sums) visits;
	struct clocks *threads, *slots;
};

/* SUBJECT has a SHARE of its waiting in the cause of PART. */
static void
add_culprit(struct prediction *self, const struct rp_path_cost *subject,
            const struct rp_path_cost *part, double share)
{
	uint64_t key = rp_pair_key((uint32_t)subject->rank, subject->path);
	size_t index = rp_subject_index(subject->path);
	struct culprit *culprit;

	if (!part || !part->cause || part->cause > CAUSES || !(subject->compared > 0))
		return;
	culprit = rp_table_put(self->culprits, RP_KEY(key), NULL);
	culprit->shares[part->cause - 1] += share;
	culprit->usual = subject->usual_visits / subject->compared;
	culprit->rank_share =
	    fmax(culprit->rank_share,
	         (double)rp_rankset_count(&self->waits->causes.v[part->cause - 1].ranks) /
	             (double)self->waits->ranks);
	while (self->numbers.n <= index)
		*RP_PUSH(self->numbers) = 0;
	if (!self->numbers.v[index]) {
		*RP_PUSH(self->visits) = (struct visit_sums){0};
		self->numbers.v[index] = (uint32_t)self->visits.n;
	}
}

static void
list_culprits(struct prediction *self, const struct rp_replayed *replayed)
{
	for (size_t i = 0; i < rp_table_count(replayed->costs); i++)
		add_culprit(self, rp_table_at(replayed->costs, i), rp_table_at(replayed->costs, i),
		            1);
	for (size_t i = 0; i < rp_table_count(replayed->sampled_causes); i++) {
		const struct rp_sampled_cause *part = rp_table_at(replayed->sampled_causes, i);

		add_culprit(self, part->context,
		            rp_path_cost_get(replayed->costs, part->context->rank, part->path),
		            part->share);
	}
}

static void
shorten(struct clocks *clocks, const struct culprit *culprit, const struct visit_sums *sums,
        double length)
{
	struct visit_sum innocent = {sums->innocent.length - culprit->seen.length,
	                             sums->innocent.count - culprit->seen.count};
	double usual = culprit->usual, mean;

	if (innocent.count) {
		usual = innocent.length / innocent.count;
		mean = usual + fmax(sums->latest.length / sums->latest.count - usual, 0) *
		                   culprit->rank_share;
	} else if (culprit->rank_share > 0.5 && sums->latest.count > 1) {
		usual = (sums->latest.length - length) / (sums->latest.count - 1);
		mean = sums->latest.length / sums->latest.count;
	} else {
		mean = usual + (length - usual) * culprit->rank_share;
	}
	for (int i = 0; i < CAUSES && length > usual; i++) {
		clocks->in[REMOVED + i] -= culprit->shares[i] * (length - usual);
		clocks->in[SPREAD + i] -= culprit->shares[i] * fmax(length - mean, 0);
	}
}

static void
visit(struct prediction *self, const struct rp_history_step *step)
{
	struct clocks *clocks = &self->threads[step->thread];
	size_t index = rp_subject_index(rp_subject_of(step));
	double length = (double)step->length;
	uint64_t key;
	struct visit_sums *sums;
	struct culprit *culprit;

	clocks->in[AS_MEASURED] += length;
	clocks->in[IDEAL_NETWORK] += step->kind >= RP_STEP_MPI ? 0 : length;
	for (int i = REMOVED; i < SCENARIOS; i++)
		clocks->in[i] += length;
	if (index >= self->numbers.n || !self->numbers.v[index])
		return;
	sums = &self->visits.v[self->numbers.v[index] - 1];
	key = rp_pair_key((uint32_t)self->trace->threads.v[step->thread].rank, rp_subject_of(step));
	if (!(culprit = rp_table_get(self->culprits, RP_KEY(key)))) {
		sums->innocent.length += length;
		sums->innocent.count++;
		return;
	}
	sums->latest.length += length - culprit->latest;
	sums->latest.count += !culprit->latest;
	culprit->latest = length;
	shorten(clocks, culprit, sums, length);
	culprit->seen = sums->innocent;
}

static void
wait_until(struct clocks *restrict clocks, const struct clocks *restrict other)
{
	for (int i = 0; i < SCENARIOS; i++)
		clocks->in[i] = RP_MAX(clocks->in[i], other->in[i]);
}

static void
take_step(struct prediction *self, const struct rp_history_step *step)
{
	if (step->kind == RP_STEP_ARRIVES)
		self->slots[step->slot] = self->threads[step->thread];
	else if (step->kind == RP_STEP_ALSO_ARRIVES)
		wait_until(&self->slots[step->slot], &self->threads[step->thread]);
	else if (step->kind == RP_STEP_NEEDS)
		wait_until(&self->threads[step->thread], &self->slots[step->slot]);
	else
		visit(self, step);
}

/* The sampled parts of a visit are held back and taken as one. */
static void
take_steps(struct prediction *self, struct rp_history *history)
{
	struct rp_history_step held = {0};

	for (uint32_t i = 1; i < history->count; i++) {
		const struct rp_history_step *step = rp_history_at(history, i);

		if (rp_steps_are_one_visit(&held, step)) {
			held.length += step->length;
			continue;
		}
		if (held.context)
			visit(self, &held);
		if ((held.context = step->context))
			held = *step;
		else
			take_step(self, step);
	}
	visit(self, &held);
}

double
rp_predict_run_times(struct rp_replayed *replayed, const struct rp_trace_events *trace,
                     struct rp_waits *waits)
{
	struct prediction self = {trace, waits, rp_table_create(sizeof(struct culprit)),
	                          .threads = rp_alloc(trace->threads.n, sizeof(struct clocks)),
	                          .slots = rp_alloc(replayed->slots, sizeof(struct clocks))};
	struct clocks end = {0};

	list_culprits(&self, replayed);
	take_steps(&self, &replayed->divider.history);
	for (size_t i = 0; i < trace->threads.n; i++)
		if (trace->threads.v[i].is_main)
			wait_until(&end, &self.threads[i]);
	for (size_t i = 0; i < RP_MIN(waits->causes.n, CAUSES); i++) {
		waits->causes.v[i].saved_if_removed =
		    fmax(end.in[AS_MEASURED] - end.in[REMOVED + i], 0);
		waits->causes.v[i].saved_if_spread =
		    fmax(end.in[AS_MEASURED] - end.in[SPREAD + i], 0);
	}
	rp_table_destroy(self.culprits);
	free(self.numbers.v);
	free(self.visits.v);
	free(self.threads);
	free(self.slots);
	return end.in[IDEAL_NETWORK];
}
