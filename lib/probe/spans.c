/* The probe's inner loop. */
#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/procfs.h"
#include "probe/call_path.h"
#include "probe/spans.h"
#include "shm/ticks.h"

enum { LONGEST_NAME = 4000, FIRST_SLOTS = 64 };

#define LEFT_OPEN rp_map_mark(RP_MAP_LEFT_OPEN, 0, 0)

/* What a thread keeps to itself. */
struct local {
	struct rp_map_thread *thread;
	struct rp_map_event *ring;
	uint64_t room_until; /* events, as far as was last seen */
	rp_ref *guess;       /* the node that came next last time; where to note it this time */
	uint32_t unrecorded; /* frames that were entered but have no node */
	bool cycles, call_paths;

	rp_ref *slots; /* all its nodes, hashed */
	size_t mask, count;
};

/* What tells a node from its siblings. */
struct key {
	rp_ref parent;
	enum rp_map_type type;
	const char *name;
	uint64_t site;
	rp_ref callers;
};

static RP_THREAD_LOCAL struct local local;
static pthread_key_t farewell;

static inline struct rp_map_node *
node_at(rp_ref ref)
{
	return rp_probe_at(ref);
}

/* Nothing is dropped while trace-run lives: the program waits for it instead. */
static bool
await_room(struct rp_map_thread *thread)
{
	const struct rp_map *map = rp_probe_at(0);
	int saved = errno, waits = 0;

	while ((local.room_until = thread->tail + RP_MAP_EVENTS) == thread->head) {
		if (map->warnings[RP_MAP_UNWATCHED] ||
		    (++waits % 1000 == 0 && !rp_process_lives(map->supervisor))) {
			rp_probe_warning(RP_MAP_UNWATCHED);
			break;
		}
		rp_sleep(RP_MILLISECOND / 10);
	}
	errno = saved;
	return local.room_until != thread->head;
}

static inline void
append(struct rp_map_thread *thread, rp_ref node, uint64_t start, uint64_t end,
       struct rp_map_message message, struct rp_map_mark mark)
{
	uint64_t head = atomic_load_explicit(&thread->head, memory_order_relaxed);

	if (head >= local.room_until && !await_room(thread))
		return;
	local.ring[head % RP_MAP_EVENTS] = (struct rp_map_event){
	    start, end, message, mark, node, (uint32_t)(head - thread->extras)};
	__builtin_prefetch(&local.ring[(head + 8) % RP_MAP_EVENTS], 1);
	thread->extras += !node;
	atomic_store_explicit(&thread->head, head + 1, memory_order_release);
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
	local.ring = thread->events ? rp_probe_at(thread->events) : NULL;
	local.room_until = 0;
	while (thread->current != thread->root)
		close_current(thread, end, RP_NO_MESSAGE, LEFT_OPEN);
	thread->in_use = false;
	thread->activity.wait = RP_WAIT_NOT;
}

void
rp_spans_inherit(uint64_t end)
{
	for (rp_ref ref = rp_probe_map->threads; ref;
	     ref = ((struct rp_map_thread *)rp_probe_at(ref))->older)
		release(rp_probe_at(ref), end);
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
	pthread_mutex_lock(&rp_probe_lock);
	if (local.thread)
		release(local.thread, rp_ticks(local.cycles));
	pthread_mutex_unlock(&rp_probe_lock);
	free(local.slots);
	rp_spans_forget();
}

static uint64_t
hash_of(const struct key *key)
{
	return rp_mix(rp_hash((struct rp_str){key->name, strnlen(key->name, LONGEST_NAME)}) ^
	                  key->site,
	              (uint64_t)key->callers << 32 | key->parent);
}

static inline bool
is_node(rp_ref ref, const struct key *key)
{
	const struct rp_map_node *node = node_at(ref);

	if (node->callers != key->callers)
		return false;
	if (key->site) /* The names of MPI's calls are constants of ours. */
		return node->site == key->site && node->constant == (uint64_t)key->name;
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
		rp_probe_warning(RP_MAP_NO_ROOM);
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
	rp_ref ref = rp_probe_alloc(sizeof(struct rp_map_node) + length + 1);

	if (!ref)
		return 0;
	*node_at(ref) =
	    (struct rp_map_node){.site = key->site,
	                         .constant = (uint64_t)key->name,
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
make_node(const struct key *key)
{
	int saved = errno;
	rp_ref ref, module;
	uint32_t offset;

	if (2 * local.count > local.mask && !index_nodes(local.thread))
		return 0;
	module = rp_module_at(key->site, &offset);
	pthread_mutex_lock(&rp_probe_lock);
	ref = add_node(local.thread, key, module, offset);
	pthread_mutex_unlock(&rp_probe_lock);
	if (ref)
		insert(ref);
	local.count++;
	errno = saved;
	return ref;
}

static rp_ref
find_node(const struct key *key)
{
	rp_ref ref;

	for (uint64_t slot = hash_of(key); (ref = local.slots[slot & local.mask]); slot++)
		if (node_at(ref)->parent == key->parent && is_node(ref, key))
			return ref;
	if (key->type != RP_MAP_LABEL && node_at(key->parent)->depth >= RP_MAP_DEEPEST) {
		rp_probe_warning(RP_MAP_TOO_DEEP);
		return 0;
	}
	return make_node(key);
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
	if (!(ref = rp_probe_alloc(sizeof(*thread))))
		return NULL;
	thread = rp_probe_at(ref);
	if (!(thread->current = thread->root =
	          add_node(thread, &(struct key){.type = RP_MAP_ROOT, .name = ""}, 0, 0)))
		return NULL;
	thread->events =
	    map->traces ? rp_probe_alloc(RP_MAP_EVENTS * sizeof(struct rp_map_event)) : 0;
	thread->recent_frames = map->call_paths ? rp_probe_alloc(sizeof(struct rp_map_recent)) : 0;
	thread->number = is_main ? 0 : ++map->last_thread;
	thread->older = map->threads;
	map->threads = ref;
	return thread;
}

static bool
join(void)
{
	static bool has_key;
	struct rp_map_thread *thread;
	struct rp_map *map;

	if (!rp_probe_attach() || !(map = rp_probe_map))
		return false;
	pthread_mutex_lock(&rp_probe_lock);
	has_key = has_key || pthread_key_create(&farewell, on_thread_exit) == 0;
	thread = take_thread(map, gettid() == getpid());
	if (thread && index_nodes(thread)) {
		thread->tid = gettid();
		thread->in_use = true;
		local.thread = thread;
		local.ring = thread->events ? rp_probe_at(thread->events) : NULL;
		local.room_until = 0;
		local.guess = &node_at(thread->root)->first_child;
		local.cycles = map->clock.cycles;
		local.call_paths = map->call_paths;
	}
	if (has_key)
		pthread_setspecific(farewell, &local);
	pthread_mutex_unlock(&rp_probe_lock);
	return local.thread != NULL;
}

/* Programs repeat themselves, so the node that came next last time is tried before any hashing. */
void
rp_span_enter(enum rp_map_type type, const char *name, const void *site)
{
	struct key key = {0, type, name ? name : "", (uint64_t)site, 0};
	struct rp_map_node *node;
	rp_ref ref;

	if (!local.thread && !join())
		return;
	key.parent = local.thread->current;
	if (local.call_paths)
		key.callers = rp_call_path(site, __builtin_frame_address(0));
	ref = *local.guess;
	if (local.unrecorded ||
	    ((!ref || !is_node(ref, &key)) && !(ref = *local.guess = find_node(&key)))) {
		local.unrecorded++;
		return;
	}
	node = node_at(ref);
	local.thread->current = ref;
	local.guess = &node->first_child;
	node->calls++;
	node->start = rp_ticks(local.cycles);
	rp_note_current_node(local.thread, node->start);
}

/* Closes the frames inside the innermost one of TYPE. A region's end cannot reach past a kernel. */
static bool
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
leave(enum rp_map_type type, uint64_t end, struct rp_map_message message, struct rp_map_mark mark)
{
	if (local.unrecorded)
		local.unrecorded--;
	else if (node_at(local.thread->current)->type == type || unwind_to(type, end))
		close_current(local.thread, end, message, mark);
}

void
rp_span_leave(enum rp_map_type type)
{
	if (local.thread || join())
		leave(type, rp_ticks(local.cycles), RP_NO_MESSAGE, RP_NO_MARK);
}

void
rp_span_leave_mpi(uint64_t end, struct rp_map_message message, struct rp_map_mark mark)
{
	if (local.thread)
		leave(RP_MAP_MPI, end, message, mark);
}

void
rp_span_add_message(struct rp_map_message message, struct rp_map_mark mark)
{
	if (local.ring && !local.unrecorded && message.peer >= 0)
		append(local.thread, 0, 0, 0, message, mark);
}

struct rp_map_thread *
rp_span_thread(rp_ref *node)
{
	*node = (local.thread || join()) && !local.unrecorded ? local.thread->current : 0;
	return local.thread;
}

rp_ref
rp_span_label(const char *label)
{
	if (!local.thread && !join())
		return 0;
	return find_node(
	    &(struct key){local.thread->current, RP_MAP_LABEL, label ? label : "", 0, 0});
}
