/* Enters and leaves frames. This is the probe's inner loop. */
#include <errno.h>
#include <unistd.h>

#include "probe/call_path.h"
#include "probe/nodes.h"
#include "probe/spans.h"
#include "shm/ticks.h"

enum { ROW_SHIFT = 54 };

static pthread_key_t exit_key;

static void
on_thread_exit(void *unused)
{
	(void)unused;
	rp_probe_lock();
	if (rp_log.thread)
		rp_log_release(rp_ticks(rp_log.cycles));
	rp_probe_unlock();
	free(rp_log.slots);
	rp_log_forget();
}

/* The caller holds the lock. */
static struct rp_map_thread *
take_thread(struct rp_map *map, bool is_main)
{
	struct rp_map_thread *thread;
	rp_ref ref;

	for (ref = map->threads; ref; ref = thread->older) {
		thread = rp_probe_at(ref);
		if (!thread->in_use && is_main == (thread->number == 0))
			return thread;
	}
	if (!(ref = rp_probe_alloc_for(RP_PART_COMMS, sizeof(*thread))))
		return NULL;
	thread = rp_probe_at(ref);
	if (!(thread->current = thread->root = rp_node_add_root(thread)))
		return NULL;
	thread->events = map->traces
	                     ? rp_probe_alloc_for(RP_PART_SPANS, rp_map_ring_events(map) *
	                                                             sizeof(struct rp_map_event))
	                     : 0;
	thread->recent_frames = map->call_paths ? rp_probe_alloc(sizeof(struct rp_map_recent)) : 0;
	thread->number = is_main ? 0 : ++map->last_thread;
	thread->older = map->threads;
	map->threads = ref;
	return thread;
}

static RP_RARE bool
join(void)
{
	static bool has_key;
	struct rp_map_thread *thread;
	int saved = errno;
	struct rp_map *map;

	if (!rp_probe_attach() || !(map = rp_probe_map))
		return false;
	rp_probe_lock();
	has_key = has_key || pthread_key_create(&exit_key, on_thread_exit) == 0;
	thread = take_thread(map, gettid() == getpid());
	if (thread && rp_nodes_index(thread)) {
		thread->tid = gettid();
		thread->in_use = true;
		rp_log_use(thread);
	}
	if (has_key)
		pthread_setspecific(exit_key, &rp_log);
	rp_probe_unlock();
	if (!rp_log.thread)
		rp_probe_drop(RP_PART_COMMS);
	errno = saved;
	return rp_log.thread != NULL;
}

/*
 * Programs repeat themselves, so the node that came next last time is tried before any hashing.
 * Sets *START, and returns the node or 0.
 */
static inline __attribute__((always_inline)) rp_ref
enter(struct rp_map_thread *thread, const struct rp_node_key *key, const void *site,
      uint64_t *start)
{
	rp_ref ref = rp_log.unrecorded ? 0 : *rp_log.guess;
	struct rp_map_node *node;

	if (!RP_USUALLY(ref && rp_node_has_key(rp_node_at(ref), key))) {
		struct rp_node_key child = {thread->current, key->type, key->name, key->site,
		                            key->callers};

		if (rp_log.unrecorded || !(ref = *rp_log.guess = rp_node_find(child, site))) {
			rp_log.unrecorded++;
			return 0;
		}
	}
	node = rp_node_at(ref);
	rp_log.guess = &node->first_child;
	node->calls++;
	node->start = *start = rp_ticks(rp_log.cycles);
	rp_log_set_current(thread, ref, *start);
	return ref;
}

/* A call that has no frame still needs a name and a site in MPI's state. */
bool
rp_span_enter_call(struct rp_call *call)
{
	struct rp_node_key key = {0, RP_MAP_MPI, call->row->name,
	                          (uint64_t)call->site ^ (uint64_t)call->index << ROW_SHIFT, 0};

	if (!rp_log.thread && !join())
		return false;
	call->thread = rp_log.thread;
	call->callers = key.callers = rp_log.call_paths ? rp_call_path(call->site, call->open) : 0;
	if (!RP_USUALLY(call->node = enter(call->thread, &key, call->site, &call->start))) {
		call->node = rp_node_find(
		    (struct rp_node_key){call->thread->root, RP_MAP_MPI, key.name, key.site, 0},
		    call->site);
		call->start = rp_ticks(rp_log.cycles);
	}
	rp_log.in_call = true;
	rp_log.unrecorded_in_call = rp_log.unrecorded;
	return true;
}

/* Closes the frames inside the innermost one of TYPE. A region's end cannot reach past a kernel. */
static RP_RARE bool
unwind_to(enum rp_map_type type, uint64_t end)
{
	rp_ref ref = rp_log.thread->current;

	while (type != RP_MAP_REGION && rp_node_at(ref)->type != type && ref != rp_log.thread->root)
		ref = rp_node_at(ref)->parent;
	if (rp_node_at(ref)->type != type) {
		rp_probe_warning(RP_MAP_EXTRA_POP);
		return false;
	}
	while (rp_log.thread->current != ref)
		rp_log_abandon(end);
	return true;
}

/* Returns whether the innermost frame is now a node of TYPE, which the caller is to close. */
static inline bool
can_leave(enum rp_map_type type, uint64_t end)
{
	if (!rp_log.unrecorded)
		return rp_node_at(rp_log.thread->current)->type == type || unwind_to(type, end);
	rp_log.unrecorded--;
	return false;
}

/* The same for the MPI call, of which callbacks may have left frames open. */
static RP_RARE bool
can_leave_call(uint64_t end)
{
	rp_log.unrecorded = rp_log.unrecorded_in_call;
	return rp_log.in_call && can_leave(RP_MAP_MPI, end);
}

void
rp_span_leave_call(const struct rp_call *call)
{
	struct rp_map_thread *thread = call->thread;
	uint64_t end = rp_ticks(rp_log.cycles);

	if (RP_USUALLY(rp_log.in_call && !rp_log.unrecorded && thread->current == call->node) ||
	    can_leave_call(end))
		rp_log_close(thread, thread->current, end, call->moved, call->mark);
	rp_log.in_call = false;
}

RP_RARE void
rp_span_abandon_call(bool is_late)
{
	uint64_t end = rp_ticks(rp_log.cycles);

	rp_outer_call = NULL;
	if (!rp_log.in_call)
		return;
	rp_probe_miscount();
	rp_note_progress(&rp_log.thread->activity);
	if (can_leave_call(end)) {
		if (is_late)
			rp_log_abandon(end);
		else
			rp_log_close(rp_log.thread, rp_log.thread->current, end, RP_NO_MESSAGE,
			             RP_NO_MARK);
	}
	rp_log.in_call = false;
}

static inline bool
is_ready(void)
{
	if (rp_outer_call && !rp_call_encloses(rp_outer_call, NULL))
		rp_span_abandon_call(true);
	return rp_log.thread || join();
}

void
rp_span_enter(enum rp_map_type type, const char *name, const void *site)
{
	struct rp_node_key key = {.type = type, .name = name ? name : "", .site = (uint64_t)site};

	if (!is_ready())
		return;
	if (rp_log.call_paths)
		key.callers = rp_call_path(site, __builtin_frame_address(0));
	enter(rp_log.thread, &key, site, &(uint64_t){0});
}

void
rp_span_leave(enum rp_map_type type)
{
	uint64_t end;

	if (is_ready() && can_leave(type, end = rp_ticks(rp_log.cycles)))
		rp_log_close(rp_log.thread, rp_log.thread->current, end, RP_NO_MESSAGE, RP_NO_MARK);
}

void
rp_span_add_message(struct rp_map_message message, struct rp_map_mark mark)
{
	if (rp_log.ring && !rp_log.unrecorded && mark.number_and_role >= RP_MAP_ROLES)
		rp_log_append(rp_log.thread, 0, 0, 0, message, mark);
}

uint64_t
rp_span_hold_message(struct rp_map_message message, struct rp_map_mark mark)
{
	struct rp_map_thread *thread = rp_log.thread;

	if (!rp_log.ring || rp_log.unrecorded || !rp_log_has_room(thread))
		return 0;
	if (!thread->held)
		thread->held = thread->head + 1;
	rp_log_append(thread, 0, 0, 0, message, mark);
	return thread->head;
}

bool
rp_span_renumber(const struct rp_map_thread *thread, uint64_t event, uint64_t number)
{
	struct rp_map_event *ring = rp_probe_at(thread->events);

	if (event <= thread->released)
		return false;
	ring[(event - 1) & rp_log.ring_mask].mark.number_and_role =
	    rp_map_mark(RP_MAP_RECEIVES, 0, number).number_and_role;
	return true;
}

struct rp_map_thread *
rp_span_thread(void)
{
	return rp_log.thread || join() ? rp_log.thread : NULL;
}

rp_ref
rp_span_label(const char *label)
{
	if (!is_ready())
		return 0;
	return rp_node_find(
	    (struct rp_node_key){rp_log.thread->current, RP_MAP_LABEL, label ? label : "", 0, 0},
	    NULL);
}
