/* Begins and ends a thread's log, and waits for trace-run when its ring is full. */
#include <errno.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "probe/thread_log.h"

RP_THREAD_LOCAL struct rp_log rp_log;

void
rp_log_use(struct rp_map_thread *thread)
{
	const struct rp_map *map = rp_probe_at(0);

	rp_log.thread = thread;
	rp_log.recent = thread->recent_frames ? rp_probe_at(thread->recent_frames) : NULL;
	rp_log.ring = thread->events ? rp_probe_at(thread->events) : NULL;
	rp_log.ring_mask = (uint32_t)rp_map_ring_events(map) - 1;
	rp_log.room_until = 0;
	rp_log.guess = &rp_node_at(thread->root)->first_child;
	rp_log.cycles = map->clock.cycles;
	rp_log.call_paths = map->call_paths;
}

/* Nothing is dropped while trace-run lives: the program waits for it instead. */
RP_RARE bool
rp_log_await_room(void)
{
	struct rp_map_thread *thread = rp_log.thread;
	const struct rp_map *map = rp_probe_at(0);
	int saved = errno, waits = 0, cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	while ((rp_log.room_until = thread->tail + rp_log.ring_mask + 1) == thread->head) {
		if (thread->held && thread->held <= thread->tail + 1) {
			thread->released = thread->head;
			thread->held = 0;
		}
		if (map->warnings[RP_MAP_UNWATCHED] ||
		    (++waits % 1000 == 0 && !rp_process_lives(map->supervisor))) {
			rp_probe_warning(RP_MAP_UNWATCHED);
			break;
		}
		rp_sleep(RP_MILLISECOND / 10);
	}
	pthread_setcancelstate(cancellation, NULL);
	errno = saved;
	return rp_log.room_until != thread->head;
}

RP_RARE void
rp_log_abandon(uint64_t end)
{
	struct rp_map_thread *thread = rp_log.thread;

	rp_node_at(thread->current)->left_open = true;
	rp_log_close(thread, thread->current, end, RP_NO_MESSAGE,
	             rp_map_mark(RP_MAP_LEFT_OPEN, 0, 0));
}

void
rp_log_release(uint64_t end)
{
	struct rp_map_thread *thread = rp_log.thread;

	while (thread->current != thread->root)
		rp_log_abandon(end);
	thread->in_use = false;
	thread->activity.wait = RP_WAIT_NOT;
}

/* The traffic goes on adding up, but the messages of the new program are counted from zero. */
static void
clear_counts(struct rp_map_thread *thread)
{
	struct rp_map_peer *peer;

	for (rp_ref ref = thread->peers; ref; ref = peer->older) {
		peer = rp_probe_at(ref);
		memset(peer->sent, 0, sizeof(peer->sent));
		memset(peer->received, 0, sizeof(peer->received));
	}
}

void
rp_logs_inherit(uint64_t end)
{
	struct rp_map_thread *thread;

	for (rp_ref ref = rp_probe_map->threads; ref; ref = thread->older) {
		thread = rp_probe_at(ref);
		thread->held = thread->scratch_size = 0;
		rp_log_use(thread);
		rp_log_release(end);
		clear_counts(thread);
	}
	rp_log_forget();
}

void
rp_log_forget(void)
{
	rp_log = (struct rp_log){0};
}
