/* What a rank has done and waits for in MPI, as records. */
#include <inttypes.h>

#include "base/hashtable.h"
#include "shm/decode_private.h"
#include "shm/ticks.h"

/* A thread that has not polled for this long is computing instead. */
#define POLL_GAP RP_SECOND

/* A standard send of this size that nobody waits for has long left. */
enum { SMALL_SEND = 4096 };

struct state_writer {
	struct rp_shm_decoder *decoder;
	const struct rp_map *map;
	struct rp_snapshot snapshot;
	struct rp_buf id, scratch;
};

static struct thread *
thread_at(const struct rp_shm_decoder *decoder, size_t index)
{
	return index < rp_table_count(decoder->threads) ? rp_table_at(decoder->threads, index)
	                                                : NULL;
}

uint64_t
rp_shm_decoder_progress(struct rp_shm_decoder *decoder)
{
	const struct thread *thread;
	uint64_t sum = 0;

	rp_shm_decoder_prepare(decoder);
	for (size_t i = 0; (thread = thread_at(decoder, i)); i++)
		sum += thread->mapped->activity.progress;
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

static const struct node *
node_at(const struct rp_shm_decoder *decoder, rp_ref ref)
{
	return rp_table_get(decoder->nodes, RP_KEY(ref));
}

/* "Barrier", from the last frame of a path that ends "MPI_Barrier|a.c:3|mpi". */
static struct rp_str
call_name(const struct node *node)
{
	struct rp_str path = node ? node->path : RP_STR(""), frame = RP_STR(RP_UNNAMED), name;

	while (rp_path_next(&path, &frame))
		continue;
	name = rp_frame_split(frame).name;
	rp_str_skip(&name, "MPI_");
	return name;
}

void
rp_shm_decoder_add_condition(struct rp_shm_decoder *decoder, struct rp_buf *attrs,
                             struct rp_snapshot snapshot)
{
	const struct rp_map *map = decoder->mapping->map;
	int64_t unblocked = (int64_t)map->live_threads - map->mpi_threads;
	const struct node *call = NULL;
	const struct thread *thread;

	if (!map->comms || map->ended)
		return;
	for (size_t i = 0; (thread = thread_at(decoder, i)); i++)
		if (wait_of(map, &thread->mapped->activity, snapshot) != RP_WAIT_NOT) {
			call = node_at(decoder, thread->mapped->activity.node);
			unblocked--;
		}
	if (snapshot.moving)
		rp_attr_add_number(attrs, "moving", 1);
	if (call) {
		rp_attr_add(attrs, "call", call_name(call));
		rp_attr_add(attrs, "site", call->place);
	}
	if (map->multiple)
		rp_attr_add_number(attrs, "unblocked", RP_MAX(unblocked, 0));
}

/* Ends the attrs that have been collected, and writes the record. THREAD may be -1. */
static void
write_record(struct state_writer *self, struct rp_fields fields, int32_t thread,
             const struct rp_map_comm *comm, const struct node *node)
{
	struct rp_buf *attrs = &self->decoder->text;
	struct rp_id id = rp_map_id(self->map);

	rp_attr_add_escaped(attrs, "comm", rp_shm_decoder_comm(self->decoder, comm->key));
	if (node && node->place.n)
		rp_attr_add(attrs, "site", node->place);
	if (self->snapshot.number)
		rp_attr_add_number(attrs, "snap", self->snapshot.number);
	if (thread >= 0)
		rp_id_set(&id, RP_THREAD, thread);
	self->id.n = 0;
	rp_id_format(&self->id, &id);
	fields.id = rp_buf_str(&self->id);
	fields.time = rp_ticks_to_time(&self->map->clock, (uint64_t)fields.time);
	rp_shm_decoder_write(self->decoder, fields);
}

static void
add_group(struct rp_shm_decoder *decoder, struct rp_rankset *set, rp_ref ref)
{
	const struct rp_map_group *group =
	    rp_shm_decoder_follow(decoder, ref, sizeof(*group), SIZE_MAX);

	if (!group || group->size < 0 ||
	    !rp_shm_decoder_follow(
	        decoder, ref, sizeof(*group) + (size_t)group->size * sizeof(int32_t), SIZE_MAX))
		return;
	for (int32_t i = 0; i < group->size; i++)
		rp_rankset_add(set, group->ranks[i] & INT32_MAX, group->ranks[i] & INT32_MAX);
}

/* Frees SET, and returns how many it held. */
static int64_t
add_set_attr(struct state_writer *self, const char *key, struct rp_rankset *set)
{
	int64_t count = rp_rankset_count(rp_rankset_tidy(set));

	self->scratch.n = 0;
	rp_rankset_format(&self->scratch, set, 0);
	rp_attr_add_escaped(&self->decoder->text, key, rp_buf_str(&self->scratch));
	rp_rankset_free(set);
	return count;
}

static void
write_members(struct state_writer *self, const struct rp_map_comm *comm)
{
	struct rp_rankset members = {0};
	int64_t size;

	if (!comm->local && self->map->mpi_size > 0)
		rp_rankset_add(&members, 0, self->map->mpi_size - 1);
	add_group(self->decoder, &members, comm->local);
	add_group(self->decoder, &members, comm->remote);
	size = add_set_attr(self, "members", &members);
	self->scratch.n = 0;
	rp_path_add_raw(
	    &self->scratch,
	    (struct rp_frame){.name = {comm->name, strnlen(comm->name, sizeof(comm->name))}});
	write_record(
	    self,
	    (struct rp_fields){.kind = RP_COMM, .value = size, .path = rp_buf_str(&self->scratch)},
	    -1, comm, NULL);
}

/* The number of the thread that is in a collective on the communicator at REF, or -1. */
static int32_t
thread_in(const struct state_writer *self, rp_ref ref)
{
	const struct thread *thread;

	for (size_t i = 0; (thread = thread_at(self->decoder, i)); i++)
		if (thread->mapped->activity.wait == RP_WAIT_COLLECTIVE &&
		    thread->mapped->activity.comm == ref)
			return thread->mapped->number & INT32_MAX;
	return -1;
}

static void
write_collectives(struct state_writer *self, const struct rp_map_comm *comm, int32_t inside)
{
	struct rp_buf *attrs = &self->decoder->text;
	uint64_t total = comm->collectives & INT64_MAX;

	for (const struct rp_map_kind *kind = comm->kinds;
	     kind < comm->kinds + RP_MAP_KINDS && kind->count; kind++) {
		const struct rp_map_past *last = &comm->past[(total - 1) % RP_MAP_PAST];
		const struct node *node = node_at(self->decoder, kind->node);
		bool active =
		    inside >= 0 && kind->node == last->node && kind->entered == last->entered;

		rp_attr_add_number(attrs, "active", active);
		write_record(self,
		             (struct rp_fields){.kind = RP_COLL,
		                                .timed = true,
		                                .time = (int64_t)kind->entered,
		                                .value = kind->count & INT64_MAX,
		                                .path = call_name(node)},
		             active ? inside : -1, comm, node);
	}
	for (uint64_t number = total - RP_MIN(total, RP_MAP_PAST); number < total; number++) {
		struct rp_map_past past = comm->past[number % RP_MAP_PAST];
		const struct node *node = node_at(self->decoder, past.node);

		if (!node || comm->collectives - number >
		                 RP_MAP_PAST) /* A live rank may have overwritten it. */
			continue;
		if (past.root >= 0)
			rp_attr_add_number(attrs, "root", past.root);
		if (past.op[0])
			rp_attr_add(attrs, "op",
			            (struct rp_str){past.op, strnlen(past.op, sizeof(past.op))});
		if (past.bytes >= 0)
			rp_attr_add_number(attrs, "bytes", past.bytes);
		write_record(self,
		             (struct rp_fields){.kind = RP_PAST,
		                                .timed = true,
		                                .time = (int64_t)past.entered,
		                                .value = number + 1,
		                                .path = call_name(node)},
		             -1, comm, node);
	}
}

static void
add_peer(struct state_writer *self, const struct rp_map_op *op, const struct rp_map_comm *comm)
{
	struct rp_buf *attrs = &self->decoder->text;
	struct rp_rankset remote = {0};

	if (op->message.peer >= 0)
		rp_attr_add_number(attrs, "peer", op->message.peer);
	else
		rp_attr_add(attrs, "peer", RP_STR("any"));
	if (op->message.peer < 0 && comm->remote) {
		add_group(self->decoder, &remote, comm->remote);
		add_set_attr(self, "from", &remote);
	}
	if (op->message.tag >= 0)
		rp_attr_add_number(attrs, "tag", op->message.tag);
	else
		rp_attr_add(attrs, "tag", RP_STR("any"));
}

/* With ONLY_AWAITED, the operation is there only as long as its thread waits for it. */
static void
write_op(struct state_writer *self, struct rp_map_op op, bool only_awaited)
{
	static const char *const names[] = {
	    [RP_OP_SEND] = "pending_send", "pending_receive", "pending_collective", "sent"};
	const struct rp_map_comm *comm =
	    rp_shm_decoder_follow(self->decoder, op.comm, sizeof(*comm), SIZE_MAX);
	const struct rp_map_thread *waiter =
	    rp_shm_decoder_follow(self->decoder, op.waiter, sizeof(*waiter), SIZE_MAX);
	enum rp_map_wait wait =
	    waiter && op.kind != RP_OP_SENT && waiter->activity.progress == op.awaited
	        ? wait_of(self->map, &waiter->activity, self->snapshot)
	        : RP_WAIT_NOT;
	bool awaited = wait == RP_WAIT_ALL || wait == RP_WAIT_ANY;
	/* MPI_Waitall has crossed it off, but not yet returned. */
	bool done = !waiter && op.awaited && !op.persistent;

	if (!comm || !op.active || !op.kind || op.kind > RP_OP_SENT || (only_awaited && !awaited) ||
	    (op.kind != RP_OP_COLLECTIVE && op.message.peer == RP_MAP_NO_PEER) ||
	    (done && op.kind != RP_OP_SEND))
		return;
	if (op.kind == RP_OP_SEND && !awaited &&
	    (done || (!op.synchronous && op.message.bytes <= SMALL_SEND)))
		op.kind = RP_OP_SENT;
	if (op.kind == RP_OP_COLLECTIVE) {
		rp_attr_add(&self->decoder->text, "call",
		            call_name(node_at(self->decoder, op.node)));
		rp_attr_add_number(&self->decoder->text, "seq", op.number & INT64_MAX);
	} else {
		add_peer(self, &op, comm);
	}
	if (awaited)
		rp_attr_add(&self->decoder->text, "wait",
		            rp_str(wait == RP_WAIT_ALL ? "all" : "any"));
	write_record(self,
	             (struct rp_fields){.kind = RP_MSG,
	                                .timed = true,
	                                .time = (int64_t)op.posted,
	                                .value = op.message.bytes,
	                                .path = rp_str(names[op.kind])},
	             awaited ? waiter->number & INT32_MAX : -1, comm,
	             node_at(self->decoder, op.node));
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
			write_op(self, *sent, false);
	}
}

void
rp_shm_decoder_state(struct rp_shm_decoder *decoder, struct rp_snapshot snapshot)
{
	struct state_writer self = {decoder, decoder->mapping->map, snapshot, {0}, {0}};
	const struct rp_map_comm *comm;
	const struct rp_map_op *op;
	const struct thread *thread;
	size_t below = SIZE_MAX;

	rp_shm_decoder_prepare(decoder);
	decoder->text.n = 0;
	for (rp_ref ref = self.map->comms;
	     (comm = rp_shm_decoder_follow(decoder, ref, sizeof(*comm), below));
	     below = ref, ref = comm->older) {
		write_members(&self, comm);
		write_collectives(&self, comm, thread_in(&self, ref));
	}
	below = SIZE_MAX;
	for (rp_ref ref = self.map->ops;
	     (op = rp_shm_decoder_follow(decoder, ref, sizeof(*op), below));
	     below = ref, ref = op->older)
		write_op(&self, *op, false);
	for (size_t i = 0; (thread = thread_at(decoder, i)); i++) {
		for (int j = 0; j < RP_MAP_OWN_OPS; j++)
			write_op(&self, thread->mapped->activity.own[j], true);
		write_sent(&self, &thread->mapped->activity);
	}
	rp_shm_decoder_hand_over(decoder, 1);
	rp_buf_free(&self.id);
	rp_buf_free(&self.scratch);
}
