/* The cost of samples that have no value: each lasts until the next of its thread. */
#ifndef PROFILE_SAMPLE_DURATIONS_H
#define PROFILE_SAMPLE_DURATIONS_H

#include <rankpipe/reader.h>

#include "profile/cost_table.h"

/* A sample, for working out the length of those that have none. */
struct rp_sample_time {
	struct rp_cell_key key; /* where its length belongs */
	int64_t time;
	uint32_t line_in_block;
	bool valued, idle;
};

struct rp_durations {
	RP_ARRAY(struct rp_sampled_thread) sampled;
	struct rp_adder sums;
};

void rp_durations_start(struct rp_durations *durations);

/* Takes all samples in input order. Reports those that need an order and lack it, and fails. */
bool rp_durations_take(struct rp_durations *durations, const struct rp_sample_time *samples,
                       size_t count, struct rp_block *block);

/* Moves the durations to ALL. */
void rp_durations_finish(struct rp_durations *durations, rp_cells *all);

#endif
