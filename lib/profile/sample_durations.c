/* Gives each sample without a value the time until the next of its thread. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "profile/sample_durations.h"

struct rp_sampled_thread {
	struct rp_cell_key previous; /* where the duration of the last sample belongs */
	int64_t last;
	bool started, lacks_duration, needs_order;
	struct rp_place disorder;
};

void
rp_durations_start(struct rp_durations *durations)
{
	*durations = (struct rp_durations){0};
	rp_adder_start(&durations->sums);
}

/* Gives the thread's previous sample its length, if it had none. */
static bool
take_sample(struct rp_durations *self, const struct rp_sample_time *sample, struct rp_block *block)
{
	struct rp_sampled_thread *thread;

	while (self->sampled.n <= sample->key.thread)
		*RP_PUSH(self->sampled) = (struct rp_sampled_thread){0};
	thread = &self->sampled.v[sample->key.thread];
	thread->needs_order |= !sample->valued;
	if (thread->started && sample->time < thread->last && !thread->disorder.file)
		thread->disorder = rp_block_place(block, sample->line_in_block);
	if (thread->needs_order && thread->disorder.file)
		return rp_error(
		    "%s:%" PRIu64
		    ": samples without a value last until the next, but this one is out of order; "
		    "pass the input through trace-sort",
		    thread->disorder.file, thread->disorder.line);
	if (thread->lacks_duration)
		rp_adder_add(&self->sums,
		             (struct rp_cell){thread->previous,
		                              (uint64_t)sample->time - (uint64_t)thread->last,
		                              .block = UINT32_MAX});
	thread->started = true;
	thread->last = sample->time;
	thread->lacks_duration = !sample->idle && !sample->valued;
	thread->previous = sample->key;
	return true;
}

bool
rp_durations_take(struct rp_durations *durations, const struct rp_sample_time *samples,
                  size_t count, struct rp_block *block)
{
	for (size_t i = 0; i < count; i++)
		if (!take_sample(durations, &samples[i], block))
			return false;
	return true;
}

void
rp_durations_finish(struct rp_durations *durations, rp_cells *all)
{
	rp_adder_finish(&durations->sums, all);
	free(durations->sampled.v);
}
