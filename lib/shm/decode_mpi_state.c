/* The decoder: what a rank's threads wait for, and its unfinished operations. */
#include "shm/decode_state.h"
#include "shm/ticks.h"

/* A thread that has not polled for this long is computing instead. */
#define POLL_GAP RP_SECOND

/* A standard send of this size that nobody waits for has long left. */
enum { SMALL_SEND = 4096 };

uint64_t
rp_shm_decoder_progress(struct rp_shm_decoder *decoder)
{
	const struct rp_map_thread *thread;
	uint64_t sum = 0;

	rp_shm_decoder_prepare(decoder);
	for (size_t i = 0; (thread = rp_shm_thread_at(decoder, i)); i++)
		sum += thread->activity.progress;
	return sum;
}

bool
rp_map_is_still(const struct rp_map *map, uint64_t progress)
{
	return progress == map->progress && map->last_seen > map->progress_at &&
	       rp_ticks_to_ns(&map->clock, map->last_seen - map->progress_at) >= RP_STILL_AFTER;
}

static enum rp_map_wait
wait_of(const struct rp_map *map, const struct rp_map_activity *activity,
        struct rp_snapshot snapshot)
{
	if (activity->wait != RP_WAIT_POLLING)
		return activity->wait;
	return snapshot.at < activity->polled ||
	               rp_ticks_to_ns(&map->clock, snapshot.at - activity->polled) < POLL_GAP
	           ? RP_WAIT_ANY
	           : RP_WAIT_NOT;
}

const char *
rp_map_part_name(enum rp_map_part part)
{
	static const char *const names[RP_MAP_PARTS] = {"paths", "spans", "requests",
	                                                "comms", "peers", "types"};

	return names[part];
}

/* Says how far the rank's other records can be trusted. */
static void
add_coverage(const struct rp_mapping *mapping, struct rp_buf *attrs)
{
	const struct rp_map *map = mapping->map;
	bool counted = map->comms && !mapping->old && !map->miscounted && !map->bypassed;
	struct rp_buf dropped = {0};

	for (int i = 0; i < RP_MAP_PARTS; i++)
		if (map->dropped[i]) {
			rp_buf_printf(&dropped, "%s%s", dropped.n ? "," : "", rp_map_part_name(i));
			counted &=
			    i != RP_PART_REQUESTS && i != RP_PART_COMMS && i != RP_PART_PEERS;
		}
	if (map->unknown_mpi || map->bypassed)
		rp_attr_add(attrs, "unseen", rp_str(map->unknown_mpi ? "unknown_mpi" : "bypassed"));
	if (dropped.n)
		rp_attr_add_escaped(attrs, "dropped", rp_buf_str(&dropped));
	if (counted)
		rp_attr_add_number(attrs, "counted", 1);
	if (map->strict)
		rp_attr_add_number(attrs, "strict", 1);
	rp_buf_free(&dropped);
}

void
rp_shm_decoder_add_condition(struct rp_shm_decoder *decoder, struct rp_buf *attrs,
                             struct rp_snapshot snapshot)
{
	const struct rp_map *map = decoder->mapping->map;
	int64_t unblocked = (int64_t)map->live_threads - map->mpi_threads;
	const struct rp_map_thread *thread;
	const struct node *call = NULL;

	add_coverage(decoder->mapping, attrs);
	if ((!map->comms && !map->unknown_mpi) || map->ended)
		return;
	for (size_t i = 0; (thread = rp_shm_thread_at(decoder, i)); i++)
		if (wait_of(map, &thread->activity, snapshot) != RP_WAIT_NOT) {
			call = rp_shm_node_at(decoder, thread->activity.node);
			unblocked--;
		}
	if (snapshot.moving)
		rp_attr_add_number(attrs, "moving", 1);
	if (call) {
		rp_attr_add(attrs, "call", rp_shm_call_name(decoder, call));
		rp_attr_add(attrs, "site", call->place);
	}
	if (map->multiple)
		rp_attr_add_number(attrs, "unblocked", RP_MAX(unblocked, 0));
}

static void
add_number_or_any(struct state_writer *self, const char *key, int32_t number)
{
	if (number >= 0)
		rp_attr_add_number(self->attrs, key, number);
	else
		rp_attr_add(self->attrs, key, RP_STR("any"));
}

static void
add_flag(struct state_writer *self, const char *key, bool is_set)
{
	if (is_set)
		rp_attr_add_number(self->attrs, key, 1);
}

/*
 * How WAITER waits for OP: for all, for any, or not. If it also waits for something unknown, that
 * may be what holds it up instead of a send that MPI can buffer, or what would end a wait for any.
 */
static enum rp_map_wait
wait_for(const struct state_writer *self, const struct rp_map_op *op,
         const struct rp_map_thread *waiter)
{
	enum rp_map_wait wait;

	if (!waiter || waiter->activity.progress != op->awaited || op->kind == RP_OP_SENT ||
	    op->kind == RP_OP_OTHER)
		return RP_WAIT_NOT;
	wait = wait_of(self->map, &waiter->activity, self->snapshot);
	if (waiter->activity.opaque &&
	    (wait == RP_WAIT_ANY || (op->kind == RP_OP_SEND && !op->synchronous)))
		return RP_WAIT_NOT;
	if (wait == RP_WAIT_COLLECTIVE)
		return RP_WAIT_ALL;
	return wait == RP_WAIT_ALL || wait == RP_WAIT_ANY ? wait : RP_WAIT_NOT;
}

static void
add_message(struct state_writer *self, const struct rp_map_op *op, const struct rp_map_comm *comm)
{
	add_number_or_any(self, "peer", op->message.peer);
	if (op->message.peer < 0 && comm->remote)
		rp_state_add_group(self, "from", comm->remote);
	add_number_or_any(self, "tag", op->message.tag);
	add_flag(self, "sync", op->kind == RP_OP_SEND && op->synchronous);
	add_flag(self, "buffered", op->flags & RP_OP_BUFFERED);
	add_flag(self, "partitioned", op->flags & RP_OP_PARTITIONED);
}

/* Adds the attrs that its kind has. Returns the path of its record, or NULL if it gets none. */
static const char *
describe_op(struct state_writer *self, const struct rp_map_op *op, const struct rp_map_comm *comm,
            bool awaited)
{
	switch (op->kind) {
	case RP_OP_SEND:
	case RP_OP_SENT:
	case RP_OP_RECEIVE:
		if (op->message.peer == RP_MAP_NO_PEER)
			return NULL;
		add_message(self, op, comm);
		if (op->kind == RP_OP_RECEIVE)
			return "pending_receive";
		return op->kind == RP_OP_SEND &&
		               (awaited || op->synchronous || op->message.bytes > SMALL_SEND)
		           ? "pending_send"
		           : "sent";
	case RP_OP_COLLECTIVE:
		rp_attr_add_number(self->attrs, "seq", op->number & INT64_MAX);
		return "pending_collective";
	case RP_OP_LOCK:
		add_number_or_any(self, "peer", op->message.peer);
		rp_attr_add_number(self->attrs, "exclusive", !!(op->flags & RP_OP_EXCLUSIVE));
		return awaited ? "pending_lock" : "holds_lock";
	case RP_OP_OTHER:
		if (!self->map->finalized)
			return NULL;
		rp_attr_add(self->attrs, "what", RP_STR("unfinished_request"));
		return "misuse";
	case RP_OP_FREED_REQUEST:
	case RP_OP_TYPE_DIFFERS:
		rp_attr_add(
		    self->attrs, "what",
		    rp_str(op->kind == RP_OP_TYPE_DIFFERS ? "type_differs" : "freed_request"));
		return "misuse";
	default:
		return NULL;
	}
}

/* For an epoch it is the call that the peer must make, and for a persistent collective its own. */
static struct rp_str
call_of(const struct state_writer *self, const struct rp_map_op *op)
{
	if (op->flags & RP_OP_EPOCH)
		return rp_str(op->message.tag == RP_TAG_POST ? "Win_post" : "Win_complete");
	return rp_shm_call_name(self->decoder, rp_shm_node_at(self->decoder, op->node));
}

/* FLAGS are added to those of OP. */
static void
write_op(struct state_writer *self, struct rp_map_op op, uint32_t flags)
{
	const struct rp_map_comm *comm = rp_shm_decoder_follow(
	    self->decoder, op.comm, offsetof(struct rp_map_comm, name), SIZE_MAX);
	const struct rp_map_thread *waiter = rp_shm_decoder_follow(
	    self->decoder, op.waiter, offsetof(struct rp_map_thread, held), SIZE_MAX);
	enum rp_map_wait wait = wait_for(self, &op, waiter);
	const char *path;

	op.flags = (self->old ? 0 : op.flags) | flags;
	if (self->old && !waiter && op.awaited &&
	    !op.persistent) /* Release 0.1 knew it was done. */
		op.kind = op.kind == RP_OP_SEND ? RP_OP_SENT : RP_OP_NONE;
	if (!op.active || (!comm && op.kind != RP_OP_OTHER) ||
	    (op.flags & RP_OP_IF_AWAITED && !wait) || !(path = describe_op(self, &op, comm, wait)))
		return;
	rp_attr_add(self->attrs, "call", call_of(self, &op));
	add_flag(self, "request", op.flags & RP_OP_HAS_REQUEST);
	if (wait)
		rp_attr_add(self->attrs, "wait", rp_str(wait == RP_WAIT_ALL ? "all" : "any"));
	add_flag(self, "unsure", wait && waiter->activity.several);
	add_flag(self, "polled", wait && waiter->activity.wait == RP_WAIT_POLLING);
	rp_state_add_origin(self, comm ? comm->key : 0, rp_shm_node_at(self->decoder, op.node));
	rp_state_write(self,
	               (struct rp_fields){.kind = RP_MSG,
	                                  .timed = true,
	                                  .time = (int64_t)op.posted,
	                                  .value = op.message.bytes,
	                                  .path = rp_str(path)},
	               wait ? waiter->number & INT32_MAX : -1);
}

/* Only the last message to each peer is of use as a hint. */
static void
write_sent(struct state_writer *self, const struct rp_map_activity *activity)
{
	for (uint32_t age = 0; age < RP_MAP_SENT; age++) {
		const struct rp_map_op *sent =
		    &activity->sent[(activity->sends - 1 - age) % RP_MAP_SENT];
		uint32_t newer = 0;

		while (activity->sent[(activity->sends - 1 - newer) % RP_MAP_SENT].message.peer !=
		           sent->message.peer &&
		       newer < age)
			newer++;
		if (newer == age)
			write_op(self, *sent, 0);
	}
}

void
rp_shm_decoder_state(struct rp_shm_decoder *decoder, struct rp_snapshot snapshot)
{
	struct state_writer self = {.decoder = decoder,
	                            .map = decoder->mapping->map,
	                            .old = decoder->mapping->old,
	                            .snapshot = snapshot,
	                            .attrs = &decoder->text};
	const struct rp_map_thread *thread;
	const struct rp_map_op *op;

	rp_shm_decoder_prepare(decoder);
	decoder->text.n = 0;
	rp_state_write_comms(&self);
	for (size_t ref = self.map->ops, below = SIZE_MAX;
	     (op = rp_shm_decoder_follow(decoder, ref, sizeof(*op), below));
	     below = ref, ref = op->older)
		if (op->active)
			write_op(&self, *op, 0);
	for (size_t i = 0; (thread = rp_shm_thread_at(decoder, i)); i++) {
		for (int j = 0; j < RP_MAP_OWN_OPS; j++)
			write_op(&self, thread->activity.own[j], RP_OP_IF_AWAITED);
		write_sent(&self, &thread->activity);
	}
	rp_state_write_counts(&self);
	rp_shm_decoder_hand_over(decoder, 1);
	rp_buf_free(&self.id);
	rp_buf_free(&self.scratch);
}
