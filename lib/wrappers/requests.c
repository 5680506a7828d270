/*
 * MPI reuses its handles, so an operation stays with its handle after it is complete. That spares
 * most changes to the table, and shows when a program uses a handle that it no longer has.
 */
#include "wrappers/requests.h"
#include "wrappers/word_table.h"

enum { FEWEST_TO_SWEEP = 4096, MOST_MISUSES = 32 };

static struct {
	struct rp_word_table by_handle;
	size_t live; /* how many in the table are not released */
	rp_ref unused;
	int misuses;
} requests;

void
rp_request_give_back(struct rp_request *request)
{
	request->op.active = false;
	request->op.waiter = 0;
	request->op.next = requests.unused;
	requests.unused = rp_probe_ref(request);
}

static void
remove_released(struct rp_word_slot *slot)
{
	while (slot->key && rp_request_at(slot->value)->op.flags & RP_OP_RELEASED) {
		rp_request_give_back(rp_request_at(slot->value));
		rp_word_delete(&requests.by_handle, slot);
	}
}

/* Some kinds of request get ever new handles. */
static void
sweep(void)
{
	const struct rp_word_table *table = &requests.by_handle;

	if (!requests.unused && table->count > FEWEST_TO_SWEEP && table->count > 2 * requests.live)
		for (size_t i = 0; i <= table->mask; i++)
			remove_released(&table->slots[i]);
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

struct rp_request *
rp_request_find(rp_word handle)
{
	const struct rp_word_slot *slot = rp_word_get(&requests.by_handle, handle);

	return slot ? rp_probe_at(slot->value) : NULL;
}

void
rp_request_release(struct rp_request *request)
{
	struct rp_map_op *op = &request->op;

	if (op->comm)
		((struct rp_map_comm *)rp_probe_at(op->comm))->requests--;
	if (op->partner)
		rp_request_give_back(rp_request_at(op->partner));
	op->active = false;
	op->waiter = op->partner = 0;
	op->flags |= RP_OP_RELEASED;
	requests.live--;
	if (op->flags & RP_OP_REPLACED)
		rp_request_give_back(request);
}

void
rp_request_forget(rp_word handle)
{
	struct rp_word_slot *slot = rp_word_get(&requests.by_handle, handle);

	if (slot && rp_request_at(slot->value)->op.flags & RP_OP_RELEASED) {
		rp_request_give_back(rp_request_at(slot->value));
		rp_word_delete(&requests.by_handle, slot);
	}
}

static struct rp_request *
bind_new(rp_word handle)
{
	struct rp_request *request;
	struct rp_word_slot *slot;

	sweep();
	if ((request = rp_request_take()) && (slot = rp_word_put(&requests.by_handle, handle))) {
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
 * The handle seems to be in use by OLD, which may be NULL. Another thread may have completed that
 * and not yet noted it. Or MPI gives one handle to all sends that are complete, as it does over
 * UCX. Or OLD was completed by a call that was not seen.
 */
static __attribute__((noinline)) struct rp_request *
rebind(rp_word handle, struct rp_request *old, bool is_send)
{
	bool is_being_completed = old && rp_mpi.multiple && old->op.waiter;

	if (old && old->op.flags & RP_OP_SHARED)
		return is_send ? NULL : old;
	if (old && is_send && !is_being_completed &&
	    is_plain_send(old->op.kind, old->op.persistent)) {
		rp_request_release(old);
		old->op.flags |= RP_OP_SHARED;
		return NULL;
	}
	if (old)
		old->op.flags |= RP_OP_REPLACED;
	if (old && !is_being_completed) {
		old->op.active = false;
		rp_probe_miscount();
	}
	return bind_new(handle);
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
	request = rp_request_find(handle);
	if ((!request || (request->op.flags & (RP_OP_RELEASED | RP_OP_SHARED)) != RP_OP_RELEASED) &&
	    !(request = rebind(handle, request, is_plain_send(kind, row->persistent))))
		return NULL;
	op = &request->op;
	op->number = op->barrier = 0;
	op->persistent = row->persistent;
	op->flags = RP_OP_HAS_REQUEST | (row->partitioned ? RP_OP_PARTITIONED : 0);
	rp_call_describe(call, op, kind, comm, message);
	op->active = !row->persistent;
	if (comm)
		comm->requests++;
	requests.live++;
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
