/* Goes through a trace in order of time, finds each instance of waiting and has it explained. */
#ifndef WAITS_REPLAY_H
#define WAITS_REPLAY_H

#include "waits/path_costs.h"
#include "waits/thread_time.h"

struct rp_replayed {
	struct rp_time_divider divider;  /* has the history */
	struct rp_table *costs;          /* of struct rp_path_cost */
	struct rp_table *sampled_causes; /* see sampled_causes.h */
	struct rp_moment_in_chain end;   /* of the critical path */
	size_t slots;
	bool clocks_disagree; /* a call ended before one that it needs began; the rest is void */
};

/*
 * Fills REPLAYED, and in WAITS the useful time, the waiting, the gaps about messages, and up to
 * MESSAGES messages. On failure, prints an error and returns false.
 */
bool rp_replay(struct rp_replayed *replayed, const struct rp_trace_events *trace,
               struct rp_waits *waits, size_t messages);
void rp_replayed_free(struct rp_replayed *replayed);

#endif
