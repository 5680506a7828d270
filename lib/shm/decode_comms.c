/* The decoder: communicators, windows and files, and their collective calls. */
#include <inttypes.h>

#include "record/mpi_calls.h"
#include "shm/decode_state.h"
#include "shm/ticks.h"

/* Limits on what is written of a communicator's order of ranks, and of a freed one's call paths. */
enum { LONGEST_ORDER = 64, PATHS_OF_FREED = 4 };

struct rp_str
rp_shm_call_name(const struct rp_shm_decoder *decoder, const struct node *node)
{
	struct rp_str name = node ? rp_shm_decoder_string(decoder, node->mapped->name) : RP_STR("");

	return rp_str_skip(&name, "MPI_") && rp_mpi_call_find(name) ? name : RP_STR(RP_UNNAMED);
}

void
rp_state_write(struct state_writer *self, struct rp_fields fields, int32_t thread)
{
	struct rp_id id = rp_map_id(self->map);

	if (self->snapshot.number)
		rp_attr_add_number(self->attrs, "snap", self->snapshot.number);
	if (thread >= 0)
		rp_id_set(&id, RP_THREAD, thread);
	self->id.n = 0;
	rp_id_format(&self->id, &id);
	fields.id = rp_buf_str(&self->id);
	fields.time = rp_ticks_to_time(self->map, (uint64_t)fields.time);
	rp_shm_decoder_write(self->decoder, fields);
}

void
rp_state_add_origin(struct state_writer *self, uint64_t comm, const struct node *node)
{
	rp_attr_add_escaped(self->attrs, "comm", rp_shm_decoder_comm(self->decoder, comm));
	if (node && node->place.n)
		rp_attr_add(self->attrs, "site", node->place);
}

static const struct rp_map_group *
group_at(const struct state_writer *self, rp_ref ref)
{
	const struct rp_map_group *group =
	    rp_shm_decoder_follow(self->decoder, ref, sizeof(*group), SIZE_MAX);

	return group && group->size >= 0
	           ? rp_shm_decoder_follow(self->decoder, ref,
	                                   sizeof(*group) + (size_t)group->size * sizeof(int32_t),
	                                   SIZE_MAX)
	           : NULL;
}

static void
add_ranks(struct rp_rankset *set, const struct rp_map_group *group)
{
	for (int32_t i = 0; group && i < group->size; i++)
		rp_rankset_add(set, group->ranks[i] & INT32_MAX, group->ranks[i] & INT32_MAX);
}

/* Frees SET, and returns how many it held. */
static int64_t
add_set(struct state_writer *self, const char *key, struct rp_rankset *set)
{
	int64_t count = rp_rankset_count(rp_rankset_tidy(set));

	self->scratch.n = 0;
	rp_rankset_format(&self->scratch, set, 0);
	rp_attr_add_escaped(self->attrs, key, rp_buf_str(&self->scratch));
	rp_rankset_free(set);
	return count;
}

void
rp_state_add_group(struct state_writer *self, const char *key, rp_ref group)
{
	struct rp_rankset set = {0};

	add_ranks(&set, group_at(self, group));
	add_set(self, key, &set);
}

static void
add_order(struct state_writer *self, const struct rp_map_group *group)
{
	bool ascends = true;

	self->scratch.n = 0;
	for (int32_t i = 0; group && group->size <= LONGEST_ORDER && i < group->size; i++) {
		ascends &= !i || group->ranks[i - 1] < group->ranks[i];
		rp_buf_printf(&self->scratch, "%s%d", i ? "," : "", group->ranks[i] & INT32_MAX);
	}
	if (!ascends)
		rp_attr_add_escaped(self->attrs, "order", rp_buf_str(&self->scratch));
}

/* Adds the attr KEY for the functions that led to the MPI call at NODE, and that call. */
static void
add_call_path(struct state_writer *self, const char *key, rp_ref callers, const struct node *node)
{
	struct rp_str functions = rp_shm_decoder_call_path(self->decoder, callers, false);

	if (!node || !functions.n)
		return;
	self->scratch.n = 0;
	rp_buf_add(&self->scratch, functions);
	rp_path_add_raw(&self->scratch,
	                (struct rp_frame){rp_shm_decoder_string(self->decoder, node->mapped->name),
	                                  node->place, RP_STR("mpi")});
	rp_attr_add(self->attrs, key, rp_buf_str(&self->scratch));
}

static void
add_description(struct state_writer *self, const struct rp_map_comm *comm,
                const struct node *origin)
{
	static const char *const objects[] = {
	    [RP_OBJECT_WINDOW] = "win", [RP_OBJECT_FILE] = "file", [RP_OBJECT_REQUEST] = "request"};

	if (comm->object != RP_OBJECT_COMM && comm->object < RP_COUNT(objects))
		rp_attr_add(self->attrs, "object", rp_str(objects[comm->object]));
	if (comm->remote)
		rp_attr_add_number(self->attrs, "inter", 1);
	else
		add_order(self, group_at(self, comm->local));
	if (comm->named)
		rp_attr_add_number(self->attrs, "named", 1);
	if (comm->freed)
		rp_attr_add_number(self->attrs, "freed", 1);
	if (comm->collectives) {
		rp_attr_add_number(self->attrs, "entered", comm->collectives & INT64_MAX);
		rp_buf_printf(self->attrs, " sizes=%016" PRIx64, comm->digest);
	}
	add_call_path(self, "made", comm->callers, origin);
}

static void
write_members(struct state_writer *self, const struct rp_map_comm *comm)
{
	const struct node *origin = self->old ? NULL : rp_shm_node_at(self->decoder, comm->origin);
	struct rp_rankset members = {0};
	int64_t size;

	if (!comm->local && self->map->mpi_size > 0)
		rp_rankset_add(&members, 0, self->map->mpi_size - 1);
	add_ranks(&members, group_at(self, comm->local));
	add_ranks(&members, group_at(self, comm->remote));
	size = add_set(self, "members", &members);
	rp_state_add_origin(self, comm->key, origin);
	if (!self->old)
		add_description(self, comm, origin);
	self->scratch.n = 0;
	rp_path_add_raw(
	    &self->scratch,
	    (struct rp_frame){.name = {comm->name, strnlen(comm->name, sizeof(comm->name))}});
	rp_state_write(
	    self,
	    (struct rp_fields){.kind = RP_COMM, .value = size, .path = rp_buf_str(&self->scratch)},
	    -1);
}

/* The number of the thread that is in a collective on the communicator at REF, or -1. */
static int32_t
thread_in(const struct state_writer *self, rp_ref ref)
{
	const struct rp_map_thread *thread;

	for (size_t i = 0; (thread = rp_shm_thread_at(self->decoder, i)); i++)
		if (thread->activity.wait == RP_WAIT_COLLECTIVE && thread->activity.comm == ref)
			return thread->number & INT32_MAX;
	return -1;
}

/* The starts of a persistent collective are named after it, however they were started. */
static struct rp_str
collective_name(const struct state_writer *self, const struct rp_map_comm *comm,
                const struct node *node)
{
	bool is_start = !self->old && comm->object == RP_OBJECT_REQUEST;

	return rp_shm_call_name(self->decoder,
	                        is_start ? rp_shm_node_at(self->decoder, comm->origin) : node);
}

static void
write_kinds(struct state_writer *self, const struct rp_map_comm *comm, int32_t inside)
{
	const struct rp_map_past *last = &comm->past[(comm->collectives - 1) % RP_MAP_PAST];

	for (const struct rp_map_kind *kind = comm->kinds;
	     kind < comm->kinds + RP_MAP_KINDS && kind->count; kind++) {
		const struct node *node = rp_shm_node_at(self->decoder, kind->node);
		bool active =
		    inside >= 0 && kind->node == last->node && kind->entered == last->entered;

		rp_attr_add_number(self->attrs, "active", active);
		rp_state_add_origin(self, comm->key, node);
		rp_state_write(self,
		               (struct rp_fields){.kind = RP_COLL,
		                                  .timed = true,
		                                  .time = (int64_t)kind->entered,
		                                  .value = kind->count & INT64_MAX,
		                                  .path = collective_name(self, comm, node)},
		               active ? inside : -1);
	}
}

static void
add_details(struct state_writer *self, const struct rp_map_comm *comm, uint64_t number,
            const struct node *node)
{
	size_t at = number % RP_MAP_PAST;
	const struct rp_mpi_call *row = rp_mpi_call_find(rp_shm_call_name(self->decoder, node));
	const struct rp_map_typed *typed = rp_shm_decoder_follow(
	    self->decoder, comm->past_details[at].typed, sizeof(*typed), SIZE_MAX);

	if (row && row->same_size && !comm->remote && comm->past[at].bytes >= 0)
		rp_attr_add_number(self->attrs, "size", comm->past[at].bytes);
	if (typed && typed->type[0] && comm->past[at].bytes)
		rp_attr_add(
		    self->attrs, "type",
		    (struct rp_str){typed->type, strnlen(typed->type, sizeof(typed->type))});
	if (!comm->freed || comm->collectives - number <= PATHS_OF_FREED)
		add_call_path(self, "from", comm->past_details[at].callers, node);
}

/* Whether a live rank has reused the place of collective NUMBER since COPY was made, or before. */
static bool
is_overwritten(const struct rp_map_comm *comm, uint64_t number, const struct rp_map_past *copy)
{
	bool is_newer_than_next = copy->entered > comm->past[(number + 1) % RP_MAP_PAST].entered;
	uint64_t age = comm->collectives - number;

	return comm->past[number % RP_MAP_PAST].entered != copy->entered || age > RP_MAP_PAST ||
	       (age == RP_MAP_PAST && is_newer_than_next);
}

/* NUMBER counts from 0. */
static void
write_past(struct state_writer *self, const struct rp_map_comm *comm, uint64_t number)
{
	struct rp_map_past past = comm->past[number % RP_MAP_PAST];
	const struct node *node = rp_shm_node_at(self->decoder, past.node);

	if (!node)
		return;
	if (past.root >= 0)
		rp_attr_add_number(self->attrs, "root", past.root);
	if (past.op[0])
		rp_attr_add(self->attrs, "op",
		            (struct rp_str){past.op, strnlen(past.op, sizeof(past.op))});
	if (past.bytes >= 0)
		rp_attr_add_number(self->attrs, "bytes", past.bytes);
	rp_state_add_origin(self, comm->key, node);
	if (!self->old)
		add_details(self, comm, number, node);
	if (is_overwritten(comm, number, &past)) {
		self->attrs->n = 0;
		return;
	}
	rp_state_write(self,
	               (struct rp_fields){.kind = RP_PAST,
	                                  .timed = true,
	                                  .time = (int64_t)past.entered,
	                                  .value = number + 1,
	                                  .path = collective_name(self, comm, node)},
	               -1);
}

static void
write_open_epoch(struct state_writer *self, const struct rp_map_comm *window)
{
	const struct node *node = rp_shm_node_at(self->decoder, window->open_epoch);

	rp_attr_add(self->attrs, "what", RP_STR("open_epoch"));
	rp_attr_add(self->attrs, "call", rp_shm_call_name(self->decoder, node));
	rp_state_add_origin(self, window->key, node);
	rp_state_write(
	    self, (struct rp_fields){.kind = RP_MSG, .value = -1, .path = RP_STR("misuse")}, -1);
}

void
rp_state_write_comms(struct state_writer *self)
{
	const struct rp_map_comm *comm;
	size_t below = SIZE_MAX;
	size_t size = self->old ? offsetof(struct rp_map_comm, past_details) : sizeof(*comm);

	for (rp_ref ref = self->map->comms;
	     (comm = rp_shm_decoder_follow(self->decoder, ref, size, below));
	     below = ref, ref = comm->older) {
		uint64_t total = comm->collectives & INT64_MAX;

		write_members(self, comm);
		write_kinds(self, comm, thread_in(self, ref));
		for (uint64_t number = total - RP_MIN(total, RP_MAP_PAST); number < total; number++)
			write_past(self, comm, number);
		if (!self->old && comm->open_epoch && (comm->closing || self->map->finalized))
			write_open_epoch(self, comm);
	}
}
