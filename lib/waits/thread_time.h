/* Divides the time of one thread among call paths, and adds it to the thread's chain. */
#ifndef WAITS_THREAD_TIME_H
#define WAITS_THREAD_TIME_H

#include "waits/history.h"
#include "waits/trace_events.h"

/* A thread at a moment of the replay, with the last step of its chain. */
struct rp_moment_in_chain {
	int64_t time;
	uint32_t step, thread;
};

/* A step that is not in a chain yet. */
struct rp_recent_step {
	int64_t length;
	uint32_t path, context;
	enum rp_step_kind kind;
};

struct rp_open_span {
	int64_t end;
	uint32_t path;
};

struct rp_sampled_path {
	double weight;
	uint32_t path;
};

/* What all threads share. */
struct rp_time_divider {
	struct rp_history history;
	struct rp_tree *paths;
	RP_ARRAY(uint32_t) before;     /* by path: what rp_call_path_before gave, or 0 */
	struct rp_table *last_sampled; /* from a thread and a context to a path */
};

struct rp_thread_time {
	struct rp_moment_in_chain chained; /* how far the chain reaches */
	int64_t divided, end; /* how far the recent steps reach, and the thread's end */
	RP_ARRAY(struct rp_recent_step) recent; /* one for each path */
	RP_ARRAY(struct rp_open_span) open;
	RP_ARRAY(struct rp_sampled_path) samples; /* since the time was last divided */
	bool is_sampled;
};

void rp_time_divider_free(struct rp_time_divider *divider);
void rp_thread_time_free(struct rp_thread_time *thread);

/* Divides the time up to the start of a span of path NEXT. That is RP_ROOT at the thread's end. */
void rp_thread_time_advance(struct rp_time_divider *divider, struct rp_thread_time *thread,
                            int64_t time, uint32_t next);

/* Takes a sample, or a span that is no MPI call. */
void rp_thread_time_add_event(struct rp_time_divider *divider, struct rp_thread_time *thread,
                              const struct rp_event *event);

/* Adds a recent step. The caller moves DIVIDED. */
void rp_thread_time_add_step(struct rp_thread_time *thread, enum rp_step_kind kind, uint32_t path,
                             uint32_t context, int64_t length);

/* Moves the recent steps to the chain. */
void rp_thread_time_chain(struct rp_time_divider *divider, struct rp_thread_time *thread);

#endif
