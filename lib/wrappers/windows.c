/*
 * The epochs of one-sided communication. MPI_Win_post and MPI_Win_complete are counted as messages
 * to the ranks that need them, so a wait for either is a wait for a message.
 */
#include "wrappers/arguments.h"
#include "wrappers/follow.h"
#include "wrappers/messages.h"
#include "wrappers/word_table.h"

static struct rp_word_table locks; /* by window and target */

static struct rp_map_comm *
window_of(const struct rp_call *call)
{
	return rp_comm_look_up(rp_handle(call->args[call->row->window]));
}

static void
open_epoch(const struct rp_call *call, struct rp_map_comm *window)
{
	window->epochs++;
	window->open_epoch = call->node;
}

static void
close_epoch(struct rp_map_comm *window)
{
	if (window->epochs && !--window->epochs)
		window->open_epoch = 0;
}

static bool
is_exposure(const struct rp_call *call)
{
	return call->row->act == RP_BEGINS_EXPOSURE || call->row->act == RP_ENDS_EXPOSURE;
}

static rp_ref *
needs_of(const struct rp_call *call, struct rp_map_comm *window)
{
	return is_exposure(call) ? &window->exposure : &window->access;
}

static void
count_call(const struct rp_call *call, const struct rp_map_comm *window, int32_t peer, int tag)
{
	rp_count_token(rp_peer(call->thread, peer)->sent, window, tag, 1);
}

/* Notes that the epoch needs a call from each member of GROUP. */
static void
add_needs(const struct rp_call *call, struct rp_map_comm *window, const struct rp_map_group *group)
{
	struct rp_map_message needed = {RP_MAP_NO_BYTES, 0,
	                                is_exposure(call) ? RP_TAG_COMPLETE : RP_TAG_POST};
	rp_ref *needs = needs_of(call, window);
	struct rp_request *need;

	for (int i = 0; i < group->size && (need = rp_request_take()); i++) {
		needed.peer = group->ranks[i];
		need->op.flags = RP_OP_IF_AWAITED | RP_OP_EPOCH;
		need->op.next = *needs;
		*needs = rp_probe_ref(need);
		rp_call_describe(call, &need->op, RP_OP_RECEIVE, window, needed);
		if (is_exposure(call))
			count_call(call, window, needed.peer, RP_TAG_POST);
	}
}

static void
await_needs(const struct rp_call *call, rp_ref needs)
{
	for (struct rp_request *need = rp_request_at(needs); need;
	     need = rp_request_at(need->op.next))
		rp_call_awaits(call, &need->op);
	call->thread->activity.several = true;
	rp_call_waits(call, RP_WAIT_ALL);
}

/* MPI_Win_start may wait for the targets, or leave that to MPI_Win_complete. */
void
rp_follow_epoch_begin(struct rp_call *call)
{
	struct rp_map_comm *window = window_of(call);
	rp_ref group = window ? rp_group_store(rp_handle(call->args[call->row->group])) : 0;

	if (window) {
		rp_mpi_lock();
		if (group)
			add_needs(call, window, rp_group_at(group));
		rp_group_release(group);
		open_epoch(call, window);
		rp_mpi_unlock();
		if (!is_exposure(call))
			await_needs(call, window->access);
	}
	if (rp_call_run(call) && call->result)
		rp_probe_miscount();
}

void
rp_follow_epoch_end(struct rp_call *call)
{
	struct rp_map_comm *window = window_of(call);
	rp_ref none = 0, *needs = window ? needs_of(call, window) : &none;
	struct rp_request *need = is_exposure(call) ? NULL : rp_request_at(*needs);

	for (; need; need = rp_request_at(need->op.next))
		count_call(call, window, need->op.message.peer, RP_TAG_COMPLETE);
	await_needs(call, *needs);
	if (!rp_call_succeeds(call) || rp_call_was_in_vain(call) || !window)
		return;
	rp_mpi_lock();
	while ((need = rp_request_at(*needs))) {
		*needs = need->op.next;
		rp_count_receive(call->thread, window, need->op.message);
		rp_request_give_back(need);
	}
	close_epoch(window);
	rp_mpi_unlock();
}

/* The world rank that the call is for; RP_MAP_ANY if it is for all. */
static int32_t
target_of(const struct rp_call *call, const struct rp_map_comm *window)
{
	return call->row->peer ? rp_comm_peer(window, (int)call->args[call->row->peer])
	                       : RP_MAP_ANY;
}

static uint64_t
lock_key(const struct rp_map_comm *window, int32_t target)
{
	return (uint64_t)rp_probe_ref(window) << 32 | (uint32_t)target;
}

/* The slot of the lock that covers TARGET, or NULL. */
static struct rp_word_slot *
find_lock(const struct rp_map_comm *window, int32_t target)
{
	struct rp_word_slot *slot = rp_word_get(&locks, lock_key(window, target));

	return slot ? slot : rp_word_get(&locks, lock_key(window, RP_MAP_ANY));
}

static void
remove_lock(struct rp_map_comm *window, int32_t target)
{
	struct rp_word_slot *slot;

	rp_mpi_lock();
	if ((slot = rp_word_get(&locks, lock_key(window, target)))) {
		rp_request_give_back(rp_request_at(slot->value));
		rp_word_delete(&locks, slot);
		close_epoch(window);
	}
	rp_mpi_unlock();
}

static struct rp_request *
add_lock(const struct rp_call *call, struct rp_map_comm *window, int32_t target)
{
	struct rp_request *lock =
	    rp_word_get(&locks, lock_key(window, target)) ? NULL : rp_request_take();
	struct rp_word_slot *slot = lock ? rp_word_add(&locks, lock_key(window, target)) : NULL;

	if (!slot) {
		if (lock)
			rp_request_give_back(lock);
		return NULL;
	}
	slot->value = rp_probe_ref(lock);
	if (call->row->peer && (int)call->args[1] == rp_mpi.abi.lock_exclusive)
		lock->op.flags = RP_OP_EXCLUSIVE;
	rp_call_describe(call, &lock->op, RP_OP_LOCK, window,
	                 (struct rp_map_message){RP_MAP_NO_BYTES, target, RP_MAP_NO_TAG});
	open_epoch(call, window);
	return lock;
}

void
rp_follow_lock(struct rp_call *call)
{
	struct rp_map_comm *window = window_of(call);
	int32_t target = target_of(call, window);
	struct rp_request *lock = NULL;

	rp_mpi_lock();
	if (window && target != RP_MAP_NO_PEER && (lock = add_lock(call, window, target))) {
		rp_call_awaits(call, &lock->op);
		rp_call_waits(call, RP_WAIT_ALL);
	}
	rp_mpi_unlock();
	if (rp_call_run(call) && call->result && lock)
		remove_lock(window, target);
	call->moved.peer = target;
}

/*
 * MPI may put off taking a lock until a later call needs it, so each call in the epoch may be the
 * one that waits. Returns the lock, or NULL.
 */
static struct rp_request *
await_lock(const struct rp_call *call, struct rp_map_comm *window, int32_t target)
{
	const struct rp_word_slot *slot;
	struct rp_request *lock;

	rp_mpi_lock();
	slot = window->epochs ? find_lock(window, target) : NULL;
	lock = slot ? rp_request_at(slot->value) : NULL;
	if (lock && !(lock->op.flags & RP_OP_ACQUIRED)) {
		rp_call_awaits(call, &lock->op);
		rp_call_waits(call, RP_WAIT_ALL);
	}
	rp_mpi_unlock();
	return lock;
}

/* A transfer, a flush or an unlock. */
void
rp_follow_access(struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	struct rp_map_comm *window = window_of(call);
	int32_t target = target_of(call, window);
	bool known = window && target != RP_MAP_NO_PEER;
	struct rp_request *lock = known ? await_lock(call, window, target) : NULL;
	struct rp_map_message message = {rp_call_bytes(call, window), target, RP_MAP_NO_TAG};

	if (!rp_call_succeeds(call))
		return;
	call->moved = message;
	if (known && row->act == RP_UNLOCKS)
		remove_lock(window, target);
	else if (known && row->act == RP_ACCESSES && !window->epochs)
		window->open_epoch = call->node;
	else if (lock && call->index == RP_ROW_Win_flush && lock->op.message.peer == target &&
	         lock->op.number)
		lock->op.flags |= RP_OP_ACQUIRED;
	else if (lock && row->act == RP_ACCESSES)
		lock->op.number++;
	if (row->request)
		rp_request_add(call, RP_OP_OTHER, window, message);
}
