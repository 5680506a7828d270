/*
 * Notices overlapping spans while costs are read. Each worker sees only its own blocks, and keeps
 * a bounded number of threads, so it can miss an overlap; trace-stat makes the whole check.
 */
#ifndef PROFILE_OVERLAP_WATCH_H
#define PROFILE_OVERLAP_WATCH_H

#include "job/span_overlap.h"

enum { RP_WATCHED_THREADS = 4096 };

/* Zeroed, it has seen nothing. */
struct rp_overlap_watch {
	struct rp_watched_thread {
		struct rp_overlaps seen;
		uint32_t number;
	} threads[RP_WATCHED_THREADS];
	uint32_t line_in_block; /* of the block's first span that overlaps, or 0 */
};

static inline void
rp_overlap_watch_see(struct rp_overlap_watch *watch, uint32_t number, struct rp_time_range span,
                     uint32_t depth, uint32_t line_in_block)
{
	struct rp_watched_thread *thread = &watch->threads[number % RP_WATCHED_THREADS];

	if (thread->number != number) {
		thread->number = number;
		thread->seen.count = 0;
	}
	if (rp_overlaps_see(&thread->seen, span, depth) && !watch->line_in_block)
		watch->line_in_block = line_in_block;
}

static inline void
rp_overlap_watch_free(struct rp_overlap_watch *watch)
{
	for (size_t i = 0; i < RP_WATCHED_THREADS; i++)
		free(watch->threads[i].seen.levels);
}

#endif
