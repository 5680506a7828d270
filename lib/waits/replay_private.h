/* The state of a replay, shared by the files that begin and end its MPI calls. */
#ifndef WAITS_REPLAY_PRIVATE_H
#define WAITS_REPLAY_PRIVATE_H

#include "waits/blame.h"
#include "waits/exchanges.h"

/* An exchange that a call or a request takes part in. */
struct part {
	uint32_t exchange;
	uint8_t role;
};

typedef RP_ARRAY(struct part) parts;

struct thread {
	struct rp_thread_time time;
	struct rp_event call; /* the last one */
	bool in_call;         /* it has not been judged */
	bool still_waiting;   /* it was a probe, or a poll that found nothing */
	bool is_postponed, has_late_receiver, has_sent_requests;
	uint8_t roles, all_roles;        /* of the call, and of all calls so far */
	parts needs, requests, finished; /* the last are requests that the call completes */
	struct rp_moment_in_chain late_receiver;
	uint8_t unreceived[RP_CHANNELS]; /* its messages */
	uint32_t send;                   /* the exchange of the call, if that is a send */
	double mpi_time;
};

struct replay {
	struct rp_replayed *result;
	const struct rp_trace_events *trace;
	struct rp_waits *waits;
	struct thread *threads;
	struct rp_exchanges exchanges;
	struct rp_blame *blame;
	RP_ARRAY(struct rp_event) postponed;
	size_t wanted_messages;
	int64_t least_kept_wait;
	bool lacks_ranks;
};

/* call_start.c */
void rp_replay_begin_call(struct replay *self, struct thread *thread, const struct rp_event *event);
void rp_replay_enter_exchange(struct replay *self, struct thread *thread,
                              const struct rp_event *event);

/* call_end.c */
void rp_replay_end_call(struct replay *self, struct thread *thread);

/* Whether the thread's call needs one that has not begun by TIME. */
bool rp_replay_lacks_partner(const struct replay *self, const struct thread *thread, int64_t time);
void rp_replay_count_waiting(struct replay *self, uint32_t thread, uint32_t path,
                             enum rp_wait_kind kind, int64_t length);

/* Counts a call of RANK, with these ROLES, that has no partner. */
void rp_replay_count_unmatched(struct replay *self, unsigned roles, int32_t rank);

/* waited_messages.c: keeps those that the thread's call receives, and drops all but the longest
 * waits. */
void rp_replay_keep_messages(struct replay *self, const struct thread *thread);
void rp_replay_trim_messages(struct replay *self);

static inline int64_t
end_of(const struct rp_event *event)
{
	return event->time + event->length;
}

static inline const struct rp_traced_thread *
traced(const struct replay *self, uint32_t thread)
{
	return &self->trace->threads.v[thread];
}

/* Each thread has a slot for its late receivers. Each exchange has two. */
static inline uint32_t
slot_of(const struct replay *self, uint32_t exchange, bool of_root)
{
	return (uint32_t)self->trace->threads.n + 2 * exchange + of_root;
}

static inline void
add_dependency(struct replay *self, const struct thread *thread, enum rp_step_kind kind,
               uint32_t slot)
{
	struct rp_history_step *step = rp_history_add(&self->result->divider.history);

	step->length = step->before = step->context = 0;
	step->thread = thread->time.chained.thread;
	step->kind = kind;
	step->slot = slot;
}

/* Ties go to the lower rank, whatever the order of the input. */
static inline bool
is_later(const struct replay *self, struct rp_moment_in_chain a, struct rp_moment_in_chain b)
{
	return a.time != b.time ? a.time > b.time
	                        : traced(self, a.thread)->rank < traced(self, b.thread)->rank;
}

static inline void
release(struct replay *self, struct part part)
{
	self->exchanges.all.v[part.exchange].users--;
	rp_exchanges_settle(&self->exchanges, part.exchange);
}

static inline void
remove_request(struct replay *self, struct thread *thread, size_t index)
{
	struct part *request = &thread->requests.v[index];

	release(self, *request);
	memmove(request, request + 1, (--thread->requests.n - index) * sizeof(*request));
}

#endif
