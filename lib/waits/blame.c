/*
 * Chooses the waits whose chains are compared. In a small trace, all are. In a large one, a sample
 * of the short waits stands for them all. Waits whose chains meet far back, as in a long pipeline,
 * are put aside, and of those as many are compared as the budget allows.
 */
#include <math.h>

#include "base/hash.h"
#include "waits/blame.h"

enum {
	SMALL_TRACE = 50000,    /* MPI calls */
	LEAST_SAMPLES = 30000,  /* if waits filled the whole run... */
	CALLS_PER_SAMPLE = 100, /* ...and one more for this many calls */
	NEAR = 64,              /* steps that a wait may take without being put aside */
	LONGEST_WALK = 1 << 20,
	FIRST_BUDGET = 1 << 20, /* steps for the waits put aside... */
	STEPS_PER_BUDGET = 8,   /* ...and one more for this many in the history */
	TRIAL_WALKS = 3
};

struct far_wait {
	struct rp_wait wait;
	double amount;
};

struct rp_blame {
	struct rp_comparer *comparer;
	const struct rp_history *history;
	double quantum, until_sample, until_quantum;
	RP_ARRAY(struct far_wait) far;
	double far_amount;
	uint64_t settled; /* the length of the history when those were last charged */
};

struct rp_blame *
rp_blame_create(const struct rp_trace_events *trace, struct rp_replayed *replayed)
{
	struct rp_blame *self = rp_alloc(1, sizeof(*self));
	double all_time =
	    (double)(trace->run.end - trace->run.start) * (double)rp_table_count(trace->ranks);

	self->comparer = rp_comparer_create(trace, replayed);
	self->history = &replayed->divider.history;
	if (trace->mpi_calls > SMALL_TRACE)
		self->quantum =
		    all_time / (LEAST_SAMPLES + (double)trace->mpi_calls / CALLS_PER_SAMPLE);
	return self;
}

/* A number from 0 to 1 that looks random, but is the same whenever this trace is read. */
static double
chance(struct rp_wait wait)
{
	return (double)(rp_mix((uint64_t)wait.early.time, (uint64_t)wait.late.time) >> 11) *
	       0x1p-53;
}

/* What a wait of AMOUNT stands for. Of the short ones, one in each quantum stands for them all. */
static double
sample_wait(struct rp_blame *self, struct rp_wait wait, double amount)
{
	double charged = 0;

	if (amount >= self->quantum)
		return amount;
	self->until_quantum -= amount;
	self->until_sample -= amount;
	while (self->until_sample < 0) {
		self->until_sample = self->until_quantum + chance(wait) * self->quantum;
		self->until_quantum += self->quantum;
		charged += self->quantum;
	}
	return charged;
}

/* How many of the far waits can be compared in BUDGET steps, judging by a few. */
static size_t
affordable(struct rp_blame *self, uint64_t budget)
{
	uint64_t cost = 0, trials = 0;

	for (; trials < TRIAL_WALKS && cost < budget / 4; trials++)
		rp_comparer_walk(self->comparer,
		                 self->far.v[self->far.n * (2 * trials + 1) / 2 / TRIAL_WALKS].wait,
		                 RP_MIN(budget, LONGEST_WALK), &cost);
	return budget * trials / RP_MAX(cost, 1);
}

/* Divides the far waiting into COUNT equal parts, and gives each part to one of its waits. */
static void
thin_out(struct rp_blame *self, size_t count)
{
	double part = self->far_amount / (double)count, before = 0,
	       offset = chance(self->far.v->wait);
	size_t next = 0;

	for (struct far_wait *far = self->far.v; far < self->far.v + self->far.n; far++) {
		before += far->amount;
		for (far->amount = 0; next < count && ((double)next + offset) * part <= before;
		     next++) {
			far->amount += part;
			offset = fmod(offset + 0.618034, 1);
		}
	}
}

static void
settle_far_waits(struct rp_blame *self, uint64_t budget)
{
	size_t count = self->far.n ? affordable(self, budget) : 0;
	uint64_t cost = 0;

	if (count < self->far.n)
		thin_out(self, RP_MAX(count, 1));
	for (struct far_wait *far = self->far.v; far < self->far.v + self->far.n; far++) {
		if (far->amount > 0) {
			rp_comparer_walk(self->comparer, far->wait,
			                 cost < 8 * budget ? LONGEST_WALK : NEAR, &cost);
			rp_comparer_charge(self->comparer, far->amount);
		}
	}
	self->far.n = 0;
	self->far_amount = 0;
	self->settled = self->history->count;
}

static uint64_t
earned_budget(const struct rp_blame *self)
{
	return (self->history->count - self->settled) / STEPS_PER_BUDGET;
}

/* Far waits are settled while their last steps are still in memory. */
void
rp_blame_wait(struct rp_blame *self, struct rp_wait wait, int64_t amount)
{
	double charged = sample_wait(self, wait, (double)amount);
	uint64_t cost = 0;

	if (charged <= 0)
		return;
	if (rp_comparer_walk(self->comparer, wait, NEAR, &cost)) {
		rp_comparer_charge(self->comparer, charged);
	} else {
		*RP_PUSH(self->far) = (struct far_wait){wait, charged};
		self->far_amount += charged;
	}
	if (self->history->count - self->settled > self->history->capacity)
		settle_far_waits(self, earned_budget(self));
}

void
rp_blame_finish(struct rp_blame *self)
{
	settle_far_waits(self, FIRST_BUDGET + earned_budget(self));
	rp_comparer_destroy(self->comparer);
	free(self->far.v);
	free(self);
}
