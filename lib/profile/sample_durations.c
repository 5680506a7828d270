#include <inttypes.h>

#include <rankpipe/diag.h>

#include "profile/sample_durations.h"

struct rp_sampled_thread {
	struct rp_cell_key owed; /* gets the time from the last sample to the next, if owing */
	int64_t last;
	bool started, owing, needs_order;
	struct rp_place disorder;
};

void
rp_lengths_start(struct rp_lengths *lengths)
{
	*lengths = (struct rp_lengths){0};
	rp_adder_start(&lengths->owed);
}

/* Gives the thread's previous sample its length, if it had none. */
static bool
take_tick(struct rp_lengths *self, const struct rp_tick *tick, struct rp_block *block)
{
	struct rp_sampled_thread *thread;

	while (self->sampled.n <= tick->key.thread)
		*RP_PUSH(self->sampled) = (struct rp_sampled_thread){0};
	thread = &self->sampled.v[tick->key.thread];
	thread->needs_order |= !tick->valued;
	if (thread->started && tick->time < thread->last && !thread->disorder.file)
		thread->disorder = rp_block_place(block, tick->line_in_block);
	if (thread->needs_order && thread->disorder.file)
		return rp_error(
		    "%s:%" PRIu64
		    ": samples without a value last until the next, but this one is out of order; "
		    "pass the input through trace-sort",
		    thread->disorder.file, thread->disorder.line);
	if (thread->owing)
		rp_adder_add(&self->owed,
		             (struct rp_cell){thread->owed,
		                              (uint64_t)tick->time - (uint64_t)thread->last,
		                              .block = UINT32_MAX});
	thread->started = true;
	thread->last = tick->time;
	thread->owing = !tick->idle && !tick->valued;
	thread->owed = tick->key;
	return true;
}

bool
rp_lengths_take(struct rp_lengths *lengths, const struct rp_tick *ticks, size_t count,
                struct rp_block *block)
{
	for (size_t i = 0; i < count; i++)
		if (!take_tick(lengths, &ticks[i], block))
			return false;
	return true;
}

void
rp_lengths_finish(struct rp_lengths *lengths, rp_cells *all)
{
	rp_adder_finish(&lengths->owed, all);
	free(lengths->sampled.v);
}
