/* What a thread writes as it enters and leaves frames: their sums, and its ring of events. */
#ifndef PROBE_THREAD_LOG_H
#define PROBE_THREAD_LOG_H

#include "base/alloc.h"
#include "probe/probe.h"

#define RP_NO_MESSAGE ((struct rp_map_message){RP_MAP_NO_BYTES, RP_MAP_NO_PEER, RP_MAP_NO_TAG})
#define RP_NO_MARK rp_map_mark(RP_MAP_PLAIN, 0, 0)

/* What a thread keeps to itself. */
struct rp_log {
	struct rp_map_thread *thread;
	struct rp_map_recent *recent; /* NULL unless call paths are kept */
	struct rp_map_event *ring;    /* NULL unless the run is traced */
	uint64_t room_until; /* the event at which the ring was full, when last looked at */
	uint32_t ring_mask;
	uint32_t unrecorded; /* frames that were entered but have no node */
	rp_ref *guess;       /* the node that came next last time; where to note it this time */
	uint32_t unrecorded_in_call; /* just after an MPI call was entered */
	bool in_call;                /* its frame is open */
	bool cycles, call_paths;

	rp_ref *slots; /* all its nodes, hashed */
	size_t mask, count;
};

extern RP_THREAD_LOCAL struct rp_log rp_log;

/* Has the calling thread write as THREAD. */
void rp_log_use(struct rp_map_thread *thread);

/* Closes its innermost frame at the tick END, and marks it as left open. */
void rp_log_abandon(uint64_t end);

/* Does so for all its frames, and lets another thread have them. The caller holds the lock. */
void rp_log_release(uint64_t end);

/* Does so for all threads of the mapping's previous owner. */
void rp_logs_inherit(uint64_t end);

/* For a thread that ends, and for the only thread of a forked child. */
void rp_log_forget(void);

/* Waits for room in the ring. Returns false if trace-run is gone. */
bool rp_log_await_room(void);

static inline struct rp_map_node *
rp_node_at(rp_ref ref)
{
	return rp_probe_at(ref);
}

static inline bool
rp_log_has_room(struct rp_map_thread *thread)
{
	return RP_USUALLY(atomic_load_explicit(&thread->head, memory_order_relaxed) <
	                  rp_log.room_until) ||
	       rp_log_await_room();
}

/* trace-run has read the ring, so its lines must be taken from another core. */
static inline void
rp_prefetch_to_write(uintptr_t address)
{
#ifdef __x86_64__
	__asm__("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch((const void *)address, 1);
#endif
}

/* Without a NODE, the event is one more message of the span that ends next. */
static inline void
rp_log_append(struct rp_map_thread *thread, rp_ref node, uint64_t start, uint64_t end,
              struct rp_map_message message, struct rp_map_mark mark)
{
	enum { AHEAD = 512 };
	struct rp_map_event *event;
	uint64_t head;

	if (!rp_log_has_room(thread))
		return;
	head = atomic_load_explicit(&thread->head, memory_order_relaxed);
	event = &rp_log.ring[head & rp_log.ring_mask];
	event->start = start;
	event->end = end;
	event->message = message;
	event->mark = mark;
	event->node = node;
	event->spans_before = (uint32_t)(head - thread->extras);
	rp_prefetch_to_write((uintptr_t)event + AHEAD);
	if (!node)
		thread->extras++;
	atomic_store_explicit(&thread->head, head + 1, memory_order_release);
}

/* With call paths, also tells the sampler that from TICK on, the thread is in that NODE. */
static inline void
rp_log_set_current(struct rp_map_thread *thread, rp_ref node, uint64_t tick)
{
	struct rp_map_recent *recent = rp_log.recent;
	uint64_t count;

	thread->current = node;
	if (!recent)
		return;
	count = atomic_load_explicit(&recent->count, memory_order_relaxed);
	recent->changes[count % RP_MAP_RECENT].tick = tick;
	recent->changes[count % RP_MAP_RECENT].node = node;
	atomic_store_explicit(&recent->count, count + 1, memory_order_release);
}

/* Closes the innermost frame, which is at REF. */
static inline void
rp_log_close(struct rp_map_thread *thread, rp_ref ref, uint64_t end, struct rp_map_message message,
             struct rp_map_mark mark)
{
	struct rp_map_node *node = rp_node_at(ref);
	uint64_t start = node->start;

	if (rp_log.ring)
		rp_log_append(thread, ref, start, end, message, mark);
	node->start = 0;
	node->ticks += RP_USUALLY(end >= start) ? end - start : 0;
	if (message.bytes > 0)
		node->bytes += (uint64_t)message.bytes;
	rp_log_set_current(thread, node->parent, end);
	rp_log.guess = &node->next_sibling;
}

#endif
