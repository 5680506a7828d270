/* The root's progress line. */
#ifndef GATHER_PROGRESS_H
#define GATHER_PROGRESS_H

#include "gather/expected_inputs.h"

/* How far a subtree is. */
struct rp_progress_counts {
	int64_t inputs_done, bytes_read;
	int64_t current_input; /* the lowest that is being read, or INT32_MAX */
};

struct rp_progress;

/*
 * Draws on the user's terminal, if stderr leads there, also through a launcher on this host.
 * Otherwise it prints lines if FORCED, or nothing. EXPECTED must outlive it.
 */
struct rp_progress *rp_progress_create(const struct rp_expected_inputs *expected, bool forced);

/* Shows nothing in the first second. These two may be called by different threads. */
void rp_progress_show(struct rp_progress *progress, struct rp_progress_counts counts);

/* Erases the line for good. */
void rp_progress_end(struct rp_progress *progress);

#endif
