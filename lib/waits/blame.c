/*
 * Compares two chains. Two limits keep the work linear in the trace. In a large trace, only a
 * sample of the shortest waits is explained. And where two chains meet very far back, as in a long
 * pipeline, the wait gets the causes of the late thread's own last wait.
 */
#include <math.h>

#include "waits/blame.h"
#include "waits/sampled_causes.h"

enum {
	MAX_EXPLAINED = 200000, /* waits, if they filled the whole run */
	FIRST_CREDIT = 1 << 22, /* steps that all comparisons may read... */
	CREDIT_PER_STEP = 3,    /* ...and how many more for each step in the history */
	LEAST_BUDGET = 128,
	PAGE_COST = 64,
	REMEMBERED = 3
};

static const double least_share_with_evidence = 0.05;

struct last_wait {
	int64_t end, length;
	struct charge {
		struct rp_path_cost *cost;
		double share, usual;
	} charges[REMEMBERED]; /* its largest causes */
};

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
};

struct rp_blame {
	const struct rp_trace_events *trace;
	struct rp_history *history;
	struct rp_table *costs, *sampled_causes;
	struct last_wait *last_waits, current; /* the first is by thread */
	double quantum, skipped;
	double explained; /* the share of the current wait */
	uint64_t steps_read;
	RP_ARRAY(struct visit) visits, mostly_early; /* the second are sampled, and not charged */
	RP_ARRAY(struct subject) subjects;
	RP_ARRAY(struct excess) excesses;
};

struct rp_blame *
rp_blame_create(const struct rp_trace_events *trace, struct rp_replayed *replayed)
{
	struct rp_blame *self = rp_alloc(1, sizeof(*self));
	double all_time =
	    (double)(trace->run.end - trace->run.start) * (double)rp_table_count(trace->ranks);

	*self = (struct rp_blame){
	    trace, &replayed->divider.history, replayed->costs, replayed->sampled_causes,
	    .last_waits = rp_alloc(trace->threads.n, sizeof(struct last_wait))};
	for (size_t i = 0; i < trace->threads.n; i++)
		self->last_waits[i].end = INT64_MIN;
	if (trace->mpi_calls > MAX_EXPLAINED)
		self->quantum = all_time / MAX_EXPLAINED;
	return self;
}

void
rp_blame_destroy(struct rp_blame *self)
{
	free(self->last_waits);
	free(self->visits.v);
	free(self->mostly_early.v);
	free(self->subjects.v);
	free(self->excesses.v);
	free(self);
}

/* Charges a SHARE of the wait's AMOUNT, and remembers the largest shares. */
static void
add_charge(struct rp_blame *self, struct charge charge, double amount)
{
	struct charge *charges = self->current.charges;
	size_t at = REMEMBERED;

	charge.cost->time[RP_METRIC_CAUSED] += charge.share * amount;
	charge.cost->compared += charge.share * amount;
	self->explained += charge.share;
	charge.cost->usual_visits += charge.share * amount * charge.usual;
	for (; at > 0 && charges[at - 1].share < charge.share; at--)
		if (at < REMEMBERED)
			charges[at] = charges[at - 1];
	if (at < REMEMBERED)
		charges[at] = charge;
}

static void
step_back(struct rp_blame *self, struct rp_moment_in_chain *moment, bool is_late)
{
	struct rp_history_step step = rp_history_at(self->history, moment->step);

	bool is_new = !step.context || step.before + 1 != moment->step ||
	              !rp_steps_are_one_visit(rp_history_at(self->history, step.before), step);

	*RP_PUSH(self->visits) =
	    (struct visit){step, rp_subject_index(rp_subject_of(step)),
	                   self->trace->threads.v[step.thread].rank, is_late, is_new};
	moment->step = step.before;
	moment->time -= step.length;
}

/* Walks both chains back to their common step. Returns false if that is too far. */
static bool
collect_visits(struct rp_blame *self, struct rp_moment_in_chain *early,
               struct rp_moment_in_chain *late)
{
	uint64_t credit = FIRST_CREDIT + CREDIT_PER_STEP * self->history->count;
	uint64_t budget = LEAST_BUDGET + (credit - RP_MIN(credit, self->steps_read)) / 8;
	uint64_t pages = self->history->pages_read, used = 0;

	self->visits.n = 0;
	while (early->step != late->step && used < budget) {
		bool is_late = late->step > early->step;

		step_back(self, is_late ? late : early, is_late);
		used = self->visits.n + PAGE_COST * (self->history->pages_read - pages);
	}
	self->steps_read += used - RP_MIN(used, LEAST_BUDGET);
	return early->step == late->step;
}

/* Keeps only the last EARLY and LATE nanoseconds of the two chains. */
static void
cut_visits(struct rp_blame *self, int64_t early, int64_t late)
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
add_up_subjects(struct rp_blame *self)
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
keep_longer_subjects(struct rp_blame *self)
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
find_excesses(struct rp_blame *self, const struct visit *first, double usual, struct excess *sum)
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
		sum->more += excess.more = fmax(excess.more, 0);
		sum->longer += excess.longer = fmax(excess.longer, 0);
		*RP_PUSH(self->excesses) = excess;
	}
	return visit;
}

/* Pools the samples of COUNT VISITS, with a WEIGHT, as evidence about CONTEXT. */
static void
add_evidence(struct rp_blame *self, struct rp_path_cost *context, const struct visit *visits,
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
add_presence(struct rp_blame *self, struct rp_path_cost *context, const struct excess *excess,
             double amount)
{
	for (const struct visit *visit = excess->visit; visit < excess->end; visit++)
		rp_sampled_cause_put(self->sampled_causes, context, visit->step.path)->presence +=
		    amount * (double)visit->step.length / excess->late;
}

/*
 * Charges the subject of FIRST. Ranks whose visits were longer than usual come before those that
 * only have more visits. SCALE makes a share of the wait from an excess.
 */
static const struct visit *
charge_subject(struct rp_blame *self, const struct visit *first, double scale, double amount)
{
	struct subject *subject = &self->subjects.v[first->subject];
	double usual = subject->early / fmax(subject->early_visits, 1);
	double more = subject->late - subject->early, longer;
	struct excess sum = {0};
	const struct visit *end = find_excesses(self, first, usual, &sum);

	longer = fmin(more, sum.longer);
	for (size_t i = 0; i < self->excesses.n; i++) {
		const struct excess *excess = &self->excesses.v[i];
		const struct visit *visit = excess->visit;
		double share = scale * (longer * excess->longer / fmax(sum.longer, 1e-9) +
		                        (more - longer) * excess->more / fmax(sum.more, 1e-9));

		double weight = amount / (double)self->current.length;
		struct rp_path_cost *cost;

		if (share <= 0 || visit->step.kind == RP_STEP_UNEXPLAINED)
			continue;
		cost = rp_path_cost_put(self->costs, visit->rank, rp_subject_of(visit->step));
		add_charge(
		    self,
		    (struct charge){cost, share,
		                    fmax(excess->late - share * (double)self->current.length, 0) /
		                        fmax(excess->late_visits, 1)},
		    amount);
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
charge_difference(struct rp_blame *self, double share, double amount)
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

/* Passes on the causes of the late thread's last wait, and returns the share that they explain. */
static double
inherit(struct rp_blame *self, uint32_t early_thread, uint32_t late_thread, double amount)
{
	const struct last_wait *theirs = &self->last_waits[late_thread];
	double share = fmin((double)theirs->length / (double)self->current.length, 1);

	if (theirs->end <= self->last_waits[early_thread].end)
		return 0;
	for (size_t i = 0; i < REMEMBERED && theirs->charges[i].cost; i++) {
		struct charge charge = theirs->charges[i];

		charge.share *= share;
		add_charge(self, charge, amount);
	}
	return share;
}

static void
explain(struct rp_blame *self, struct rp_moment_in_chain early, struct rp_moment_in_chain late,
        double amount)
{
	struct rp_moment_in_chain early_start = early, late_start = late;
	double share = 1;

	if (!collect_visits(self, &early_start, &late_start)) {
		int64_t cut = RP_MAX(early_start.time, late_start.time);

		if (cut >= early.time)
			cut = RP_MAX(late_start.time, early.time);
		cut_visits(self, early.time - cut, late.time - cut);
		share = fmin(1 - inherit(self, early.thread, late.thread, amount),
		             (double)(late.time - cut) / (double)self->current.length);
	}
	if (share > 0)
		charge_difference(self, share, amount);
}

/* What a wait of AMOUNT stands for. Of the short ones, one in each quantum stands for them all. */
static double
sample_wait(struct rp_blame *self, double amount)
{
	if (amount >= self->quantum)
		return amount;
	if ((self->skipped += amount) < self->quantum)
		return 0;
	self->skipped -= self->quantum;
	return self->quantum;
}

void
rp_blame_wait(struct rp_blame *self, struct rp_moment_in_chain early,
              struct rp_moment_in_chain late, int64_t amount)
{
	double charged = amount > 0 ? sample_wait(self, (double)amount) : 0;

	self->current = (struct last_wait){.end = late.time, .length = late.time - early.time};
	self->explained = 0;
	if (charged > 0)
		explain(self, early, late, charged);
	else
		inherit(self, early.thread, late.thread, 0);
	if (charged > 0 && self->explained < 1 - 1e-9)
		rp_path_cost_put(self->costs, self->trace->threads.v[early.thread].rank,
		                 RP_UNKNOWN_SUBJECT)
		    ->time[RP_METRIC_CAUSED] += (1 - self->explained) * charged;
	self->last_waits[early.thread] = self->current;
}
