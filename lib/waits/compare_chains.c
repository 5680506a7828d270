/* Compares two chains, and charges the call paths that take longer in the late one. */
#include <math.h>

#include "waits/compare_chains.h"
#include "waits/sampled_causes.h"

/* Reading a page of the history from its file takes as long as this many steps. */
enum { PAGE_COST = 32 };
enum { MAX_ROUNDS = 8 };

static const double least_share_with_evidence = 0.05;

/* A step of one of the two chains. Those with the same subject are compared. */
struct visit {
	struct rp_history_step step;
	uint32_t subject; /* its index */
	int32_t rank;
	bool is_late;
	bool is_new; /* it is not another part of the visit before it */
};

struct subject {
	double late, early, early_visits;
};

/* How much more the late chain has of one subject on one rank: in all, and by longer visits. */
struct excess {
	const struct visit *visit; /* the first of the late chain; the others follow it */
	const struct visit *end;
	double more, longer, late, late_visits;
	double by_length, by_count; /* its parts of the subject's excess */
};

struct rp_comparer {
	const struct rp_trace_events *trace;
	struct rp_history *history;
	struct rp_table *costs, *sampled_causes;
	struct rp_wait wait, start;                  /* the second is where the walks ended */
	double length, explained;                    /* of the wait; the second is a share */
	RP_ARRAY(struct visit) visits, mostly_early; /* the second are sampled, and not charged */
	RP_ARRAY(struct subject) subjects;
	RP_ARRAY(struct excess) excesses;
};

struct rp_comparer *
rp_comparer_create(const struct rp_trace_events *trace, struct rp_replayed *replayed)
{
	struct rp_comparer *self = rp_alloc(1, sizeof(*self));

	*self = (struct rp_comparer){trace, &replayed->divider.history, .costs = replayed->costs,
	                             .sampled_causes = replayed->sampled_causes};
	return self;
}

void
rp_comparer_destroy(struct rp_comparer *self)
{
	free(self->visits.v);
	free(self->mostly_early.v);
	free(self->subjects.v);
	free(self->excesses.v);
	free(self);
}

static void
add_charge(struct rp_comparer *self, struct rp_path_cost *cost, const struct excess *excess,
           double share, double amount)
{
	double usual = fmax(excess->late - share * self->length, 0) / fmax(excess->late_visits, 1);

	cost->time[RP_METRIC_CAUSED] += share * amount;
	cost->compared += share * amount;
	if (self->trace->threads.v[self->wait.early.thread].is_idle)
		cost->of_idle_ranks += share * amount;
	cost->usual_visits += share * amount * usual;
	self->explained += share;
}

static inline void
step_back(struct rp_comparer *self, struct rp_moment_in_chain *moment, bool is_late)
{
	struct visit *visit = RP_PUSH(self->visits);
	const struct rp_history_step *step = rp_history_at(self->history, moment->step);
	uint32_t index = moment->step;

	visit->step = *step;
	visit->subject = rp_subject_index(rp_subject_of(step));
	visit->rank = self->trace->threads.v[step->thread].rank;
	visit->is_late = is_late;
	moment->step = step->before;
	moment->time -= step->length;
	visit->is_new =
	    !step->context || step->before + 1 != index ||
	    !rp_steps_are_one_visit(rp_history_at(self->history, step->before), &visit->step);
}

bool
rp_comparer_walk(struct rp_comparer *self, struct rp_wait wait, uint64_t budget, uint64_t *cost)
{
	struct rp_moment_in_chain early = wait.early, late = wait.late;
	uint64_t pages = self->history->pages_read, used = 0;

	self->visits.n = 0;
	while (early.step != late.step && used < budget) {
		if (late.step > early.step)
			step_back(self, &late, true);
		else
			step_back(self, &early, false);
		used = self->visits.n + PAGE_COST * (self->history->pages_read - pages);
	}
	self->wait = wait;
	self->start = (struct rp_wait){early, late};
	*cost += used;
	return early.step == late.step;
}

/* Keeps only the last EARLY and LATE nanoseconds of the two chains. */
static void
cut_visits(struct rp_comparer *self, int64_t early, int64_t late)
{
	int64_t left[] = {RP_MAX(early, 0), late};
	size_t kept = 0;

	for (size_t i = 0; i < self->visits.n; i++) {
		struct visit visit = self->visits.v[i];

		visit.step.length = RP_MIN(visit.step.length, left[visit.is_late]);
		left[visit.is_late] -= visit.step.length;
		if (visit.step.length > 0)
			self->visits.v[kept++] = visit;
	}
	self->visits.n = kept;
}

static void
add_up_subjects(struct rp_comparer *self)
{
	for (size_t i = 0; i < self->visits.n; i++) {
		const struct visit *visit = &self->visits.v[i];
		struct subject *subject;

		while (self->subjects.n <= visit->subject)
			*RP_PUSH(self->subjects) = (struct subject){0};
		subject = &self->subjects.v[visit->subject];
		*(visit->is_late ? &subject->late : &subject->early) += (double)visit->step.length;
		subject->early_visits += !visit->is_late && visit->is_new;
	}
}

/* Keeps the visits of subjects that take longer in the late chain. The others are cleared. */
static void
keep_longer_subjects(struct rp_comparer *self)
{
	size_t kept = 0;

	self->mostly_early.n = 0;
	for (size_t i = 0; i < self->visits.n; i++) {
		const struct subject *subject = &self->subjects.v[self->visits.v[i].subject];

		if (self->visits.v[i].step.context && subject->late < subject->early / 2)
			*RP_PUSH(self->mostly_early) = self->visits.v[i];
	}
	for (size_t i = 0; i < self->visits.n; i++) {
		struct subject *subject = &self->subjects.v[self->visits.v[i].subject];

		if (subject->late > subject->early)
			self->visits.v[kept++] = self->visits.v[i];
		else
			*subject = (struct subject){0};
	}
	self->visits.n = kept;
}

static int
compare_visits(const void *left, const void *right, void *unused)
{
	const struct visit *a = left, *b = right;

	(void)unused;
	return a->subject != b->subject   ? RP_COMPARE(a->subject, b->subject)
	       : a->rank != b->rank       ? RP_COMPARE(a->rank, b->rank)
	       : a->is_late != b->is_late ? b->is_late - a->is_late
	                                  : RP_COMPARE(b->step.before, a->step.before);
}

/* Lists the excesses of the visits from FIRST that have its subject, and returns their end. */
static const struct visit *
find_excesses(struct rp_comparer *self, const struct visit *first, double usual, double *sum_longer)
{
	const struct visit *visit = first, *end = self->visits.v + self->visits.n;

	self->excesses.n = 0;
	while (visit < end && visit->subject == first->subject) {
		struct excess excess = {.visit = visit};

		for (; visit < end && visit->subject == first->subject &&
		       visit->rank == excess.visit->rank;
		     visit++) {
			double sign = visit->is_late ? 1 : -1;

			excess.more += sign * (double)visit->step.length;
			excess.longer +=
			    sign * ((double)visit->step.length - usual * visit->is_new);
			if (visit->is_late) {
				excess.late += (double)visit->step.length;
				excess.late_visits += visit->is_new;
				excess.end = visit + 1;
			}
		}
		if (!excess.visit->is_late)
			continue;
		*sum_longer += excess.longer = RP_MAX(excess.longer, 0);
		*RP_PUSH(self->excesses) = excess;
	}
	return visit;
}

/* Pools the samples of COUNT VISITS, with a WEIGHT, as evidence about CONTEXT. */
static void
add_evidence(struct rp_comparer *self, struct rp_path_cost *context, const struct visit *visits,
             size_t count, double weight)
{
	while (count--) {
		const struct visit *visit = &visits[count];

		if (visit->step.kind == RP_STEP_WORK)
			rp_sampled_cause_add(
			    rp_sampled_cause_put(self->sampled_causes, context, visit->step.path),
			    visit->step, visit->is_late, weight, self->trace->sample_period);
	}
}

static void
add_presence(struct rp_comparer *self, struct rp_path_cost *context, const struct excess *excess,
             double amount)
{
	for (const struct visit *visit = excess->visit; visit < excess->end; visit++)
		rp_sampled_cause_put(self->sampled_causes, context, visit->step.path)->presence +=
		    amount * (double)visit->step.length / excess->late;
}

/*
 * Shares MORE among the ranks whose visits were longer than usual, by SUM in all. Shorter visits
 * cancel the smallest of those excesses first, since these are most likely noise.
 */
static void
share_by_length(struct rp_comparer *self, double more, double sum)
{
	struct excess *first = self->excesses.v, *end = first + self->excesses.n, *excess;
	double level = 0;

	for (int round = 0; round < MAX_ROUNDS && sum > 1.001 * more; round++) {
		double above = 0;

		for (excess = first; excess < end; excess++)
			above += excess->longer > level;
		level += (sum - more) / above;
		for (sum = 0, excess = first; excess < end; excess++)
			sum += RP_MAX(excess->longer - level, 0);
	}
	for (excess = first; excess < end && sum > 0; excess++)
		excess->by_length = RP_MAX(excess->longer - level, 0) * more / sum;
}

/*
 * Shares MORE among the ranks that have more visits. The early chain's visits cancel those of the
 * ranks that have most, so no rank's part is above a common level.
 */
static void
share_by_count(struct rp_comparer *self, double more)
{
	struct excess *first = self->excesses.v, *end = first + self->excesses.n, *excess;
	double level = 0, sum = 0;

	for (int round = 0; round < MAX_ROUNDS && sum < 0.999 * more; round++) {
		double above = 0;

		for (excess = first; excess < end; excess++)
			above += excess->more - excess->by_length > level;
		level += (more - sum) / RP_MAX(above, 1);
		for (sum = 0, excess = first; excess < end; excess++)
			sum += excess->by_count =
			    RP_MIN(RP_MAX(excess->more - excess->by_length, 0), level);
	}
	for (excess = first; excess < end && sum > 0; excess++)
		excess->by_count *= more / sum;
}

/*
 * Charges the subject of FIRST. Ranks whose visits were longer than usual come before those that
 * only have more visits. SCALE makes a share of the wait from an excess.
 */
static const struct visit *
charge_subject(struct rp_comparer *self, const struct visit *first, double scale, double amount)
{
	struct subject *subject = &self->subjects.v[first->subject];
	double usual = subject->early / fmax(subject->early_visits, 1);
	double more = subject->late - subject->early, weight = amount / self->length;
	double sum_longer = 0;
	const struct visit *end = find_excesses(self, first, usual, &sum_longer);
	double longer = fmin(more, sum_longer);

	share_by_length(self, longer, sum_longer);
	share_by_count(self, more - longer);
	for (size_t i = 0; i < self->excesses.n; i++) {
		const struct excess *excess = &self->excesses.v[i];
		const struct visit *visit = excess->visit;
		double share = scale * (excess->by_length + excess->by_count);
		struct rp_path_cost *cost;

		if (share <= 0 || visit->step.kind == RP_STEP_UNEXPLAINED)
			continue;
		cost = rp_path_cost_put(self->costs, visit->rank, rp_subject_of(&visit->step));
		add_charge(self, cost, excess, share, amount);
		if (visit->step.context)
			add_presence(self, cost, excess, share * amount);
		if (visit->step.context && share >= least_share_with_evidence) {
			add_evidence(self, cost, first, (size_t)(end - first),
			             weight * share / (scale * more));
			add_evidence(self, cost, self->mostly_early.v, self->mostly_early.n,
			             weight * share);
		}
	}
	*subject = (struct subject){0};
	return end;
}

/* Charges a SHARE of AMOUNT to what the collected visits have more of in the late chain. */
static void
charge_difference(struct rp_comparer *self, double share, double amount)
{
	double excess = 0;

	add_up_subjects(self);
	keep_longer_subjects(self);
	rp_sort(self->visits.v, self->visits.n, sizeof(*self->visits.v), compare_visits, NULL);
	for (size_t i = 0; i < self->visits.n; i++)
		excess +=
		    (double)self->visits.v[i].step.length * (self->visits.v[i].is_late ? 1 : -1);
	for (const struct visit *next = self->visits.v; next < self->visits.v + self->visits.n;)
		next = charge_subject(self, next, share / fmax(excess, 1), amount);
}

/* Keeps what the two unfinished walks saw of the same period. Returns the wait's share in it. */
static double
cut_to_common_period(struct rp_comparer *self)
{
	int64_t early = self->wait.early.time, late = self->wait.late.time;
	int64_t cut = RP_MAX(self->start.early.time, self->start.late.time);

	cut_visits(self, early - cut, late - cut);
	return fmin((double)(late - cut) / self->length, 1);
}

void
rp_comparer_charge(struct rp_comparer *self, double amount)
{
	int32_t rank = self->trace->threads.v[self->wait.early.thread].rank;
	bool have_met = self->start.early.step == self->start.late.step;

	self->length = (double)(self->wait.late.time - self->wait.early.time);
	self->explained = 0;
	charge_difference(self, have_met ? 1 : cut_to_common_period(self), amount);
	if (self->explained < 1 - 1e-9)
		rp_path_cost_put(self->costs, rank, RP_UNKNOWN_SUBJECT)->time[RP_METRIC_CAUSED] +=
		    (1 - self->explained) * amount;
}
