/* The functions that led to a call. Each path is unwound once, and then recognised on the stack. */
#ifndef PROBE_CALL_PATH_H
#define PROBE_CALL_PATH_H

#include "probe/probe.h"

/*
 * The innermost rp_map_frame of the calling thread's path to SITE, or 0 if there is no room. SITE
 * is a return address on its stack, or NULL for the first one outside the probe. FRAME is the
 * caller's __builtin_frame_address(0). The caller must not hold the lock.
 */
rp_ref rp_call_path(const void *site, const void *frame);

/* The name of the module that has ADDRESS, or 0, and the *OFFSET from its start. Takes the lock. */
rp_ref rp_module_at(uint64_t address, uint32_t *offset);

/* With call paths, tells the sampler that from TICK on, the thread is in its current node. */
static inline void
rp_note_current_node(const struct rp_map_thread *thread, uint64_t tick)
{
	struct rp_map_recent *recent = rp_probe_at(thread->recent_frames);
	uint64_t count;

	if (!thread->recent_frames)
		return;
	count = atomic_load_explicit(&recent->count, memory_order_relaxed);
	recent->changes[count % RP_MAP_RECENT] = (struct rp_map_change){tick, thread->current};
	atomic_store_explicit(&recent->count, count + 1, memory_order_release);
}

#endif
