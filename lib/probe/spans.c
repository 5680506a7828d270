/* Each thread's tree of frames and its ring of events. This is the probe's inner loop. */
#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/procfs.h"
#include "probe/call_path.h"
#include "probe/spans.h"
#include "shm/ticks.h"

enum { LONGEST_NAME = 4000, FIRST_SLOTS = 64, ROW_SHIFT = 54 };

#define LEFT_OPEN rp_map_mark(RP_MAP_LEFT_OPEN, 0, 0)

/* What a thread keeps to itself. */
struct local {
	struct rp_map_thread *thread;
	struct rp_map_event *ring;
	uint64_t room_until; /* the event at which the ring was full, when last looked at */
	uint32_t ring_mask;
	rp_ref *guess;       /* the node that came next last time; where to note it this time */
	uint32_t unrecorded; /* frames that were entered but have no node */
	bool cycles, call_paths;
	bool in_call;                /* the frame of an MPI call is open */
	uint32_t unrecorded_in_call; /* just after it was entered */

	rp_ref *slots; /* all its nodes, hashed */
	size_t mask, count;
};

/* What tells a node from its siblings. */
struct key {
	rp_ref parent;
	enum rp_map_type type;
	const char *name;
	uint64_t site; /* of an MPI call: its return address, with its row in the top bits */
	rp_ref callers;
};

static RP_THREAD_LOCAL struct local local;
static pthread_key_t exit_key;

static inline struct rp_map_node *
node_at(rp_ref ref)
{
	return rp_probe_at(ref);
}

/* Nothing is dropped while trace-run lives: the program waits for it instead. */
static __attribute__((noinline)) bool
await_room(struct rp_map_thread *thread)
{
	const struct rp_map *map = rp_probe_at(0);
	int saved = errno, waits = 0, cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	while ((local.room_until = thread->tail + local.ring_mask + 1) == thread->head) {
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
	return local.room_until != thread->head;
}

static inline bool
has_room(struct rp_map_thread *thread)
{
	return atomic_load_explicit(&thread->head, memory_order_relaxed) < local.room_until ||
	       await_room(thread);
}

static inline void
append(struct rp_map_thread *thread, rp_ref node, uint64_t start, uint64_t end,
       struct rp_map_message message, struct rp_map_mark mark)
{
	uint64_t head = atomic_load_explicit(&thread->head, memory_order_relaxed);

	if (!has_room(thread))
		return;
	local.ring[head & local.ring_mask] = (struct rp_map_event){
	    start, end, message, mark, node, (uint32_t)(head - thread->extras)};
	__builtin_prefetch(&local.ring[(head + 8) & local.ring_mask], 1);
	thread->extras += !node;
	atomic_store_explicit(&thread->head, head + 1, memory_order_release);
}

static void
use_ring(const struct rp_map_thread *thread)
{
	local.ring = thread->events ? rp_probe_at(thread->events) : NULL;
	local.ring_mask = (uint32_t)rp_map_ring_events(rp_probe_at(0)) - 1;
	local.room_until = 0;
}

static inline void
close_current(struct rp_map_thread *thread, uint64_t end, struct rp_map_message message,
              struct rp_map_mark mark)
{
	struct rp_map_node *node = node_at(thread->current);
	uint64_t start = node->start;

	if (local.ring)
		append(thread, thread->current, start, end, message, mark);
	node->start = 0;
	node->ticks += end > start ? end - start : 0;
	node->bytes += (uint64_t)RP_MAX(message.bytes, 0);
	node->left_open |= mark.number_and_role == RP_MAP_LEFT_OPEN;
	thread->current = node->parent;
	rp_note_current_node(thread, end);
	local.guess = &node->next_sibling;
}

static void
release(struct rp_map_thread *thread, uint64_t end)
{
	use_ring(thread);
	while (thread->current != thread->root)
		close_current(thread, end, RP_NO_MESSAGE, LEFT_OPEN);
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
rp_spans_inherit(uint64_t end)
{
	struct rp_map_thread *thread;

	for (rp_ref ref = rp_probe_map->threads; ref; ref = thread->older) {
		thread = rp_probe_at(ref);
		thread->held = thread->scratch_size = 0;
		release(thread, end);
		clear_counts(thread);
	}
}

void
rp_spans_forget(void)
{
	local = (struct local){0};
}

static void
on_thread_exit(void *unused)
{
	(void)unused;
	rp_probe_lock();
	if (local.thread)
		release(local.thread, rp_ticks(local.cycles));
	rp_probe_unlock();
	free(local.slots);
	rp_spans_forget();
}

static uint64_t
hash_of(const struct key *key)
{
	return rp_mix(key->site
	                  ? key->site
	                  : rp_hash((struct rp_str){key->name, strnlen(key->name, LONGEST_NAME)}),
	              (uint64_t)key->callers << 32 | key->parent);
}

static inline bool
is_node(rp_ref ref, const struct key *key)
{
	const struct rp_map_node *node = node_at(ref);

	if (node->callers != key->callers)
		return false;
	if (key->site)
		return node->site == key->site;
	return node->type == key->type && strncmp(node->name, key->name, LONGEST_NAME) == 0;
}

static void
insert(rp_ref ref)
{
	const struct rp_map_node *node = node_at(ref);
	uint64_t slot =
	    hash_of(&(struct key){node->parent, node->type, node->name, node->site, node->callers});

	while (local.slots[slot & local.mask])
		slot++;
	local.slots[slot & local.mask] = ref;
}

/* Builds the table anew from the thread's nodes, with room for as many again. */
static bool
index_nodes(const struct rp_map_thread *thread)
{
	size_t size = FIRST_SLOTS, count = 0;
	rp_ref *slots;

	for (rp_ref ref = thread->nodes; ref; ref = node_at(ref)->older)
		count++;
	while (size < 4 * count)
		size *= 2;
	if (!(slots = calloc(size, sizeof(*slots)))) {
		rp_probe_drop(RP_PART_PATHS);
		return false;
	}
	free(local.slots);
	local.slots = slots;
	local.mask = size - 1;
	local.count = count;
	for (rp_ref ref = thread->nodes; ref; ref = node_at(ref)->older)
		insert(ref);
	return true;
}

/* The caller holds the lock. MODULE says where the site lies, if anywhere. */
static rp_ref
add_node(struct rp_map_thread *thread, const struct key *key, rp_ref module, uint64_t offset)
{
	size_t length = strnlen(key->name, LONGEST_NAME);
	bool is_for_state =
	    key->type == RP_MAP_ROOT ||
	    (key->type == RP_MAP_MPI && key->parent == thread->root && !key->callers);
	rp_ref ref = rp_probe_alloc_for(is_for_state ? RP_PART_COMMS : RP_PART_PATHS,
	                                sizeof(struct rp_map_node) + length + 1);

	if (!ref)
		return 0;
	*node_at(ref) =
	    (struct rp_map_node){.site = key->site,
	                         .offset = offset,
	                         .callers = key->callers,
	                         .parent = key->parent,
	                         .older = thread->nodes,
	                         .module = module,
	                         .depth = key->parent ? node_at(key->parent)->depth + 1 : 0,
	                         .type = key->type};
	memcpy(node_at(ref)->name, key->name, length);
	thread->nodes = ref;
	return ref;
}

static rp_ref
make_node(const struct key *key, const void *site)
{
	int saved = errno;
	rp_ref ref = 0, module;
	uint32_t offset;

	if (2 * local.count <= local.mask || index_nodes(local.thread)) {
		module = rp_module_at((uint64_t)site, &offset);
		rp_probe_lock();
		ref = add_node(local.thread, key, module, offset);
		rp_probe_unlock();
	}
	if (ref) {
		insert(ref);
		local.count++;
	}
	errno = saved;
	return ref;
}

static __attribute__((noinline)) rp_ref
find_node(struct key key, const void *site)
{
	const struct rp_map *map = rp_probe_at(0);
	rp_ref ref;

	for (uint64_t slot = hash_of(&key); (ref = local.slots[slot & local.mask]); slot++)
		if (node_at(ref)->parent == key.parent && is_node(ref, &key))
			return ref;
	if (key.type != RP_MAP_LABEL && node_at(key.parent)->depth >= RP_MAP_DEEPEST) {
		rp_probe_warning(RP_MAP_TOO_DEEP);
		return 0;
	}
	if (map->dropped[RP_PART_PATHS] && (key.parent != local.thread->root || key.callers))
		return 0;
	return make_node(&key, site);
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
	if (!(thread->current = thread->root =
	          add_node(thread, &(struct key){.type = RP_MAP_ROOT, .name = ""}, 0, 0)))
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

static __attribute__((noinline)) bool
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
	if (thread && index_nodes(thread)) {
		thread->tid = gettid();
		thread->in_use = true;
		local.thread = thread;
		use_ring(thread);
		local.guess = &node_at(thread->root)->first_child;
		local.cycles = map->clock.cycles;
		local.call_paths = map->call_paths;
	}
	if (has_key)
		pthread_setspecific(exit_key, &local);
	rp_probe_unlock();
	if (!local.thread)
		rp_probe_drop(RP_PART_COMMS);
	errno = saved;
	return local.thread != NULL;
}

/*
 * Programs repeat themselves, so the node that came next last time is tried before any hashing.
 * Returns when it was entered, or 0 if it has no node.
 */
static inline __attribute__((always_inline)) uint64_t
enter(struct key key, const void *site, const void *frame)
{
	struct rp_map_thread *thread = local.thread;
	struct rp_map_node *node;
	rp_ref ref = *local.guess;

	key.parent = thread->current;
	if (local.call_paths)
		key.callers = rp_call_path(site, frame);
	if (local.unrecorded ||
	    ((!ref || !is_node(ref, &key)) && !(ref = *local.guess = find_node(key, site)))) {
		local.unrecorded++;
		return 0;
	}
	node = node_at(ref);
	thread->current = ref;
	local.guess = &node->first_child;
	node->calls++;
	node->start = rp_ticks(local.cycles);
	rp_note_current_node(thread, node->start);
	return node->start;
}

/* A call that has no frame still needs a name and a site in MPI's state. */
bool
rp_span_enter_call(struct rp_call *call)
{
	struct key key = {0, RP_MAP_MPI, call->row->name,
	                  (uint64_t)call->site ^ (uint64_t)call->index << ROW_SHIFT, 0};

	if (!local.thread && !join())
		return false;
	call->thread = local.thread;
	if ((call->start = enter(key, call->site, call->frame))) {
		call->node = local.thread->current;
	} else {
		key.parent = local.thread->root;
		call->node = find_node(key, call->site);
		call->start = rp_ticks(local.cycles);
	}
	local.in_call = true;
	local.unrecorded_in_call = local.unrecorded;
	return true;
}

/* Closes the frames inside the innermost one of TYPE. A region's end cannot reach past a kernel. */
static __attribute__((noinline)) bool
unwind_to(enum rp_map_type type, uint64_t end)
{
	rp_ref ref = local.thread->current;

	while (type != RP_MAP_REGION && node_at(ref)->type != type && ref != local.thread->root)
		ref = node_at(ref)->parent;
	if (node_at(ref)->type != type) {
		rp_probe_warning(RP_MAP_EXTRA_POP);
		return false;
	}
	while (local.thread->current != ref)
		close_current(local.thread, end, RP_NO_MESSAGE, LEFT_OPEN);
	return true;
}

static inline void
leave(enum rp_map_type type, struct rp_map_message message, struct rp_map_mark mark)
{
	uint64_t end = rp_ticks(local.cycles);

	if (local.unrecorded)
		local.unrecorded--;
	else if (node_at(local.thread->current)->type == type || unwind_to(type, end))
		close_current(local.thread, end, message, mark);
}

void
rp_span_leave_call(struct rp_map_message message, struct rp_map_mark mark)
{
	if (!local.in_call)
		return;
	local.in_call = false;
	local.unrecorded = local.unrecorded_in_call;
	leave(RP_MAP_MPI, message, mark);
}

void
rp_span_abandon_call(bool is_late)
{
	rp_outer_call = NULL;
	if (!local.in_call)
		return;
	rp_probe_miscount();
	rp_note_progress(&local.thread->activity);
	rp_span_leave_call(RP_NO_MESSAGE, is_late ? LEFT_OPEN : RP_NO_MARK);
}

static inline bool
is_ready(void)
{
	if (rp_outer_call && !rp_call_encloses(rp_outer_call, NULL))
		rp_span_abandon_call(true);
	return local.thread || join();
}

void
rp_span_enter(enum rp_map_type type, const char *name, const void *site)
{
	if (is_ready())
		enter((struct key){.type = type, .name = name ? name : "", .site = (uint64_t)site},
		      site, __builtin_frame_address(0));
}

void
rp_span_leave(enum rp_map_type type)
{
	if (is_ready())
		leave(type, RP_NO_MESSAGE, RP_NO_MARK);
}

void
rp_span_add_message(struct rp_map_message message, struct rp_map_mark mark)
{
	if (local.ring && !local.unrecorded && mark.number_and_role >= RP_MAP_ROLES)
		append(local.thread, 0, 0, 0, message, mark);
}

uint64_t
rp_span_hold_message(struct rp_map_message message, struct rp_map_mark mark)
{
	struct rp_map_thread *thread = local.thread;

	if (!local.ring || local.unrecorded || !has_room(thread))
		return 0;
	if (!thread->held)
		thread->held = thread->head + 1;
	append(thread, 0, 0, 0, message, mark);
	return thread->head;
}

bool
rp_span_renumber(const struct rp_map_thread *thread, uint64_t event, uint64_t number)
{
	struct rp_map_event *ring = rp_probe_at(thread->events);

	if (event <= thread->released)
		return false;
	ring[(event - 1) & local.ring_mask].mark.number_and_role =
	    rp_map_mark(RP_MAP_RECEIVES, 0, number).number_and_role;
	return true;
}

struct rp_map_thread *
rp_span_thread(void)
{
	return local.thread || join() ? local.thread : NULL;
}

rp_ref
rp_span_label(const char *label)
{
	if (!is_ready())
		return 0;
	return find_node(
	    (struct key){local.thread->current, RP_MAP_LABEL, label ? label : "", 0, 0}, NULL);
}
