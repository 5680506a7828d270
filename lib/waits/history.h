/*
 * What all threads did, step by step, in the order of the replay. Each step of work names the step
 * that had to end before it could begin. That is the thread's own last step or, if the thread was
 * waiting, the last step of the one it waited for. Following these links back from a step gives its
 * chain: the critical path up to that moment, which has no gaps and no waiting.
 */
#ifndef WAITS_HISTORY_H
#define WAITS_HISTORY_H

#include "sort/run_file.h"

enum rp_step_kind {
	RP_STEP_WORK,
	RP_STEP_GUESSED, /* work of a sampled thread in which no sample fell */
	RP_STEP_MPI,
	RP_STEP_UNEXPLAINED, /* an MPI call that may have waited for an unknown rank */

	/* These take no time. They record dependencies, whether or not anybody waited. */
	RP_STEP_ARRIVES,      /* the slot is ready once the thread gets here */
	RP_STEP_ALSO_ARRIVES, /* the slot needs this thread too */
	RP_STEP_NEEDS         /* the thread goes on once the slot is ready */
};

struct rp_history_step {
	int64_t length;
	uint32_t before;
	uint32_t thread : 29, kind : 3;
	union {
		uint32_t path, slot;
	};
	uint32_t context; /* of a sampled thread's work: the spans between which it lies; or 0 */
};

/* Whether two steps that follow each other in the history are parts of one stretch between spans.
 */
static inline bool
rp_steps_are_one_visit(const struct rp_history_step *a, const struct rp_history_step *b)
{
	return a->context && a->context == b->context && a->thread == b->thread;
}

enum { RP_CHAIN_START = 0, RP_HISTORY_PAGE = 512, RP_HISTORY_CACHED_PAGES = 64 };

/* The latest steps are in memory, and older ones in TMPDIR. */
struct rp_history {
	struct rp_history_step *recent;
	uint64_t count, capacity; /* the second is a power of two */
	uint64_t pages_read;
	struct rp_run_file *file;
	struct rp_history_page {
		uint32_t number; /* from 1 */
		struct rp_buf steps;
	} cache[RP_HISTORY_CACHED_PAGES];
};

void rp_history_start(struct rp_history *history, size_t threads);
void rp_history_free(struct rp_history *history);

/* Prints an error and returns false if TMPDIR has failed, or there were too many steps. */
bool rp_history_check(struct rp_history *history);

void rp_history_write_page(struct rp_history *history);
const struct rp_history_step *rp_history_read(struct rp_history *history, uint32_t index);

/* Adds a step, which the caller fills. Its index is the count before the call. */
static inline struct rp_history_step *
rp_history_add(struct rp_history *history)
{
	if (history->count % RP_HISTORY_PAGE == 0 && history->count >= history->capacity)
		rp_history_write_page(history);
	return &history->recent[history->count++ & (history->capacity - 1)];
}

/* The result is valid until the next call. */
static inline const struct rp_history_step *
rp_history_at(struct rp_history *history, uint32_t index)
{
	return history->count - index <= history->capacity
	           ? &history->recent[index & (history->capacity - 1)]
	           : rp_history_read(history, index);
}

#endif
