/* The kernel's samples of one thread, and its switches on and off the processor. */
#ifndef SAMPLE_PERF_RING_H
#define SAMPLE_PERF_RING_H

#include "symbol/stack_walk.h"

struct rp_perf_ring;

/*
 * Asks for a sample after each PERIOD of processor time. There is none if the thread is in the
 * kernel at that moment, since an ordinary user may not have those. Sets errno on failure.
 */
struct rp_perf_ring *rp_perf_ring_open(pid_t tid, int64_t period);
void rp_perf_ring_close(struct rp_perf_ring *ring);

/* A smaller one, as is given when locked memory runs short, must be read more often. */
bool rp_perf_ring_is_large(const struct rp_perf_ring *ring);

enum rp_perf_kind { RP_PERF_SAMPLE, RP_PERF_RUNS, RP_PERF_PREEMPTED, RP_PERF_BLOCKS, RP_PERF_LOST };

struct rp_perf_event {
	enum rp_perf_kind kind;
	int64_t time;                  /* as of rp_now */
	struct rp_thread_state thread; /* of a sample; valid until the next call */
};

/* Returns false if there is no event yet. SPARE takes one that wraps around the ring's end. */
bool rp_perf_ring_next(struct rp_perf_ring *ring, struct rp_perf_event *event,
                       struct rp_buf *spare);

#endif
