/*
 * MPI reuses its handles, so an operation stays with its handle after it is complete. That spares
 * most changes to the table, and shows when a program uses a handle that it no longer has.
 *
 * So threads seldom need the lock. They read the table without it, and check what they find against
 * the operation's binding. Whoever holds a request may change its operation, and a compare-and-swap
 * of the binding decides between that thread and one to which MPI has given the handle since.
 */
#include "wrappers/requests.h"
#include "wrappers/comms.h"
#include "wrappers/word_table.h"

enum { FEWEST_TO_SWEEP = 4096, MOST_MISUSES = 32 };

/* A binding is the handle alone once MPI has taken that back, and 0 outside the table. */
#define HELD (UINT64_C(1) << 63)
#define SHARED (UINT64_C(1) << 62) /* MPI gives the handle to many sends that are complete */

static struct {
	struct rp_word_table by_handle;
	size_t swept; /* how many were left in it by the last sweep */
	rp_ref unused;
	int misuses;
} requests = {.by_handle.has_unlocked_readers = true};

static inline bool
change_binding(struct rp_request *request, uint64_t from, uint64_t to)
{
	if (rp_mpi.multiple)
		return atomic_compare_exchange_strong(&request->binding, &from, to);
	if (atomic_load_explicit(&request->binding, memory_order_relaxed) != from)
		return false;
	atomic_store_explicit(&request->binding, to, memory_order_relaxed);
	return true;
}

/* The world is never freed, so its requests need no count. */
static inline void
count_request(struct rp_map_comm *comm, int sign)
{
	if (!comm || comm == rp_world)
		return;
	if (rp_mpi.multiple)
		__atomic_fetch_add(&comm->requests, sign, __ATOMIC_RELAXED);
	else
		comm->requests += sign;
}

void
rp_request_give_back(struct rp_request *request)
{
	request->op.active = false;
	request->op.waiter = 0;
	request->op.next = requests.unused;
	requests.unused = rp_probe_ref(request);
}

static bool
remove_if_released(struct rp_word_slot *slot)
{
	if (!slot || !slot->key || !change_binding(rp_probe_at(slot->value), slot->key, 0))
		return false;
	rp_request_give_back(rp_probe_at(slot->value));
	rp_word_delete(&requests.by_handle, slot);
	return true;
}

/* Some kinds of request get ever new handles. */
static void
sweep(void)
{
	const struct rp_word_table *table = &requests.by_handle;

	if (requests.unused || table->count <= FEWEST_TO_SWEEP ||
	    table->count <= 2 * requests.swept)
		return;
	for (size_t i = 0; i <= table->mask; i++)
		while (remove_if_released(&table->slots[i]))
			continue;
	requests.swept = table->count;
}

struct rp_request *
rp_request_take(void)
{
	struct rp_map *map = rp_probe_at(0);
	struct rp_request *request = rp_request_at(requests.unused);

	if (request) {
		requests.unused = request->op.next;
		*request = (struct rp_request){.op.older = request->op.older};
	} else if ((request = rp_request_at(rp_probe_take(RP_PART_REQUESTS, sizeof(*request))))) {
		request->op.older = map->ops;
		map->ops = rp_probe_ref(request);
	}
	return request;
}

/* The last operation that had HANDLE, or NULL. Without the lock, it may also be any other. */
static inline struct rp_request *
find(rp_word handle)
{
	return rp_request_at((rp_ref)rp_word_peek(&requests.by_handle, handle));
}

static inline bool
is_held_as(const struct rp_request *request, rp_word handle)
{
	return request && request->binding == (handle | HELD);
}

struct rp_request *
rp_request_find(rp_word handle)
{
	struct rp_request *request = find(handle);

	if (RP_USUALLY(is_held_as(request, handle)))
		return request;
	rp_mpi_lock();
	request = find(handle);
	rp_mpi_unlock();
	return is_held_as(request, handle) ? request : NULL;
}

struct rp_request *
rp_request_find_released(rp_word handle)
{
	struct rp_request *request = find(handle);

	return request && request->binding == (uint64_t)handle ? request : NULL;
}

static RP_RARE void
lock_and_give_back(struct rp_request *request)
{
	rp_mpi_lock();
	rp_request_give_back(request);
	rp_mpi_unlock();
}

void
rp_request_release(struct rp_request *request)
{
	struct rp_map_op *op = &request->op;
	struct rp_map_comm *comm = op->comm ? rp_probe_at(op->comm) : NULL;
	uint64_t binding = request->binding;

	if (op->partner)
		lock_and_give_back(rp_request_at(op->partner));
	op->active = false;
	op->waiter = op->partner = 0;
	if (RP_USUALLY(binding & HELD && change_binding(request, binding, binding & ~HELD))) {
		count_request(comm, -1);
	} else if (!request->binding) {
		count_request(comm, -1);
		lock_and_give_back(request);
	}
}

void
rp_request_forget(rp_word handle)
{
	rp_mpi_lock();
	remove_if_released(rp_word_get(&requests.by_handle, handle));
	rp_mpi_unlock();
}

static struct rp_request *
bind_new(rp_word handle)
{
	struct rp_request *request;
	struct rp_word_slot *slot;

	sweep();
	if ((request = rp_request_take()) && (slot = rp_word_put(&requests.by_handle, handle))) {
		request->binding = handle | HELD;
		slot->value = rp_probe_ref(request);
		return request;
	}
	if (request)
		rp_request_give_back(request);
	rp_word_delete(&requests.by_handle, rp_word_get(&requests.by_handle, handle));
	rp_probe_drop(RP_PART_REQUESTS);
	return NULL;
}

static bool
is_plain_send(enum rp_map_op_kind kind, bool persistent)
{
	return (kind == RP_OP_SEND || kind == RP_OP_SENT) && !persistent;
}

/*
 * The handle seems to be held as OLD. Another thread may have completed that and not yet noted it.
 * Or MPI gives one handle to all sends that are complete, as it does over UCX. Or OLD was completed
 * by a call that was not seen. Returns false if it has been released meanwhile.
 */
static bool
take_from(struct rp_request *old, rp_word handle, bool is_send)
{
	bool is_being_completed =
	    rp_mpi.multiple && (old->op.waiter || (!old->op.active && !old->op.persistent));
	bool is_shared =
	    is_send && !is_being_completed && is_plain_send(old->op.kind, old->op.persistent);

	if (!change_binding(old, handle | HELD, is_shared ? handle | SHARED : 0))
		return false;
	if (is_being_completed)
		return true;
	old->op.active = false;
	if (is_shared)
		count_request(old->op.comm ? rp_probe_at(old->op.comm) : NULL, -1);
	else
		rp_probe_miscount();
	return true;
}

/* The caller holds the lock. */
static struct rp_request *
bind(rp_word handle, bool is_send)
{
	struct rp_request *old = find(handle);

	while (old && old->binding && old->binding != (handle | SHARED)) {
		if (change_binding(old, handle, handle | HELD))
			return old;
		if (take_from(old, handle, is_send))
			break;
	}
	if (!old || !old->binding)
		return bind_new(handle);
	return !is_send && change_binding(old, handle | SHARED, handle | HELD) ? old : NULL;
}

static __attribute__((noinline)) struct rp_request *
lock_and_bind(rp_word handle, bool is_send)
{
	struct rp_request *request;

	rp_mpi_lock();
	request = bind(handle, is_send);
	rp_mpi_unlock();
	return request;
}

struct rp_request *
rp_request_add(const struct rp_call *call, enum rp_map_op_kind kind, struct rp_map_comm *comm,
               struct rp_map_message message)
{
	const struct rp_mpi_call *row = call->row;
	rp_word handle = rp_handle_at((const void *)call->args[row->request], 0);
	struct rp_request *request;
	struct rp_map_op *op;

	if (rp_request_is_complete(handle) || handle == rp_mpi.abi.no_request)
		return NULL;
	request = find(handle);
	if (!RP_USUALLY(request && change_binding(request, handle, handle | HELD)) &&
	    !(request = lock_and_bind(handle, is_plain_send(kind, row->persistent))))
		return NULL;
	op = &request->op;
	op->number = op->barrier = 0;
	request->is_queued = false;
	op->persistent = row->persistent;
	op->flags = RP_OP_HAS_REQUEST | (row->partitioned ? RP_OP_PARTITIONED : 0);
	rp_call_describe(call, op, kind, comm, message);
	op->active = !row->persistent;
	count_request(comm, 1);
	return request;
}

struct rp_map_op *
rp_note_misuse(const struct rp_call *call, enum rp_map_op_kind kind, const struct rp_map_comm *comm,
               struct rp_map_message message)
{
	static struct rp_request *last;

	if (last && last->op.node == call->node && last->op.kind == kind)
		return &last->op;
	if (requests.misuses == MOST_MISUSES || !(last = rp_request_take()))
		return NULL;
	requests.misuses++;
	rp_call_describe(call, &last->op, kind, comm, message);
	return &last->op;
}
