/*
 * A quicker way to add up the usual spans and samples of a trace. The sums of all threads do not
 * fit the processor's cache, but those of one thread do. So a worker only appends each cost to a
 * log for its thread, and adds the log to the thread's sums when it is as long as they are.
 */
#ifndef PROFILE_SPAN_LOG_H
#define PROFILE_SPAN_LOG_H

#include "job/overlap_watch.h"
#include "profile/profile.h"

enum { RP_MOST_LOGGED_THREADS = 1 << 16 };

/* One span, or one sample with samples=1. */
struct rp_logged_cost {
	uint32_t key; /* twice the node, plus 1 for a sample */
	uint32_t bytes;
	uint64_t amount;
};

struct rp_span_log {
	struct rp_logged_cost *next, *end, *start;
	struct rp_thread *thread;
	struct rp_overlap_watch watch;
	bool takes[2]; /* spans, samples */
};

/* The logs of one worker. Zeroed, there are none. */
struct rp_span_logs {
	RP_ARRAY(struct rp_span_log) by_thread;
	uint32_t *cell_numbers; /* by key, while a log is added */
	size_t keys;
};

/*
 * Allows THREAD's later costs of this kind to be logged; its number must be below the limit. The
 * caller adds the first cost in the usual way, since messages name its line.
 */
void rp_span_logs_allow(struct rp_span_logs *logs, struct rp_thread *thread, bool is_sample);

/* The log of the thread with this NUMBER, or NULL if such costs have not been allowed. */
static inline struct rp_span_log *
rp_span_log_of(const struct rp_span_logs *logs, size_t number, bool is_sample)
{
	return number < logs->by_thread.n && logs->by_thread.v[number].takes[is_sample]
	           ? &logs->by_thread.v[number]
	           : NULL;
}

static inline void
rp_span_log_prefetch(const struct rp_span_log *log)
{
	__builtin_prefetch(log->next, 1);
	__builtin_prefetch(log->watch.last + 1, 1);
	__builtin_prefetch(log->watch.last + 5, 1);
}

void rp_span_log_make_room(struct rp_span_logs *logs, struct rp_span_log *log);

static inline void
rp_span_log_add(struct rp_span_logs *logs, struct rp_span_log *log, struct rp_logged_cost cost)
{
	if (log->next == log->end)
		rp_span_log_make_room(logs, log);
	__builtin_prefetch(log->next + 12, 1);
	*log->next++ = cost;
}

/* Adds what is left to the threads' sums, and frees the logs. Workers may call it at once. */
void rp_span_logs_finish(struct rp_span_logs *logs);

#endif
