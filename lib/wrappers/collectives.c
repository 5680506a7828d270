/* Collective calls, among them those that make and free communicators, windows and files. */
#include "base/hash.h"
#include "probe/call_path.h"
#include "probe/spans.h"
#include "wrappers/arguments.h"
#include "wrappers/barriers.h"
#include "wrappers/follow.h"
#include "wrappers/messages.h"

/* One collective call, from before it until after. */
struct collective {
	struct rp_call *call;
	rp_word handle;
	struct rp_map_comm *comm;
	rp_ref callers;
	int64_t bytes;
	int32_t root;
	uint64_t number, child_number, barrier;
	struct rp_map_kind *kind;
	uint64_t digest_before;
};

static bool
is_own_rank(const struct collective *self, int at)
{
	int own;

	return !rp_mpi.Comm_rank(self->handle, &own) && own == (int)self->call->args[at];
}

/* For --strict: what a rank sends in a gather must also be what it receives from each. */
static void
compare_own_sides(const struct collective *self, const struct rp_signature *signature)
{
	const struct rp_call *call = self->call;
	const struct rp_mpi_call *row = call->row;
	int64_t bytes;

	if (!row->same_size || !row->in_place || rp_call_count_at(call) != row->count ||
	    (row->root && !is_own_rank(self, row->root)))
		return;
	bytes = rp_bytes_of(rp_call_count(call, row->count), call->args[row->count + 1]);
	if (bytes ==
	        rp_bytes_of(rp_call_count(call, row->in_place), call->args[row->in_place + 1]) &&
	    !rp_signatures_differ(signature, rp_call_signature(call, row->in_place + 1), bytes))
		return;
	rp_mpi_lock();
	rp_note_misuse(call, RP_OP_TYPE_DIFFERS, self->comm, RP_NO_MESSAGE);
	rp_mpi_unlock();
}

/* Where sizes may differ among the members, only data of one basic type can be compared. */
static rp_ref
count_type(const struct collective *self)
{
	const struct rp_call *call = self->call;
	const struct rp_mpi_call *row = call->row;
	int at = rp_call_count_at(call);
	struct rp_typed_use use = {RP_OP_COLLECTIVE, self->comm,  RP_NO_MESSAGE, NULL,
	                           call->node,       self->number};

	if (at)
		use.signature =
		    rp_call_signature(call, at + 1 + (at == row->count ? 0 : row->type_gap));
	if (row->same_size || (self->bytes > 0 && rp_signature_is_uniform(use.signature)))
		use.message.bytes = self->bytes;
	else
		use.signature = NULL;
	compare_own_sides(self, use.signature);
	return rp_count_typed(&use);
}

/* Adds the call to the history of its communicator. */
static void
enter(struct collective *self)
{
	const struct rp_call *call = self->call;
	const struct rp_mpi_call *row = call->row;
	struct rp_map_comm *comm = self->comm;
	size_t at = comm->collectives % RP_MAP_PAST;
	struct rp_map_past *past = &comm->past[at];
	struct rp_map_kind *kind = comm->kinds;
	uint32_t index = row->act == RP_STARTS ? RP_ROW_Start : call->index;
	bool intra = !comm->remote;

	self->number = comm->collectives + 1;
	self->root =
	    row->root && intra ? rp_comm_peer(comm, (int)call->args[row->root]) : RP_MAP_NO_PEER;
	self->callers = call->callers ? call->callers : rp_call_path(call->site, call->open);
	*past = (struct rp_map_past){call->start, self->bytes, call->node, self->root, ""};
	if (row->op && intra)
		memcpy(past->op, rp_mpi_op_name(rp_handle(call->args[row->op])), sizeof(past->op));
	comm->past_details[at].callers = self->callers;
	comm->past_details[at].typed =
	    rp_mpi.strict && row->same_type && intra ? count_type(self) : 0;
	while (kind->count && kind->call != index && kind + 1 < comm->kinds + RP_MAP_KINDS)
		kind++;
	*kind = (struct rp_map_kind){kind->count + 1, call->start, call->node, index};
	self->kind = kind;
	self->digest_before = comm->digest;
	comm->digest = rp_mix(comm->digest + index + ((uint64_t)self->root << 16),
	                      row->same_size && intra ? self->bytes : 0);
	comm->collectives = self->number;
	call->thread->activity.comm = rp_probe_ref(comm);
}

/* A call whose arguments MPI refused is not matched with the other members' calls. */
static void
take_back(const struct collective *self)
{
	struct rp_map_comm *comm = self->comm;

	if (!rp_is_refusal(self->call->result))
		return;
	comm->past[--comm->collectives % RP_MAP_PAST].node = 0;
	comm->digest = self->digest_before;
	comm->children -= self->child_number != 0;
	self->kind->count--;
}

uint64_t
rp_start_collective(struct rp_call *call, struct rp_map_comm *comm, int64_t bytes)
{
	struct collective self = {.call = call, .comm = comm, .bytes = bytes};

	enter(&self);
	return self.number;
}

static struct rp_map_comm *
create(const struct collective *self, uint64_t key, struct rp_members_of members,
       enum rp_mpi_object object)
{
	const struct rp_call *call = self->call;
	struct rp_map_comm *made = rp_comm_create(key, members, call->row->name);

	if (!made)
		return NULL;
	made->object = object;
	made->origin = call->node;
	made->callers = self->callers;
	if (object == RP_OBJECT_FILE)
		rp_comm_name(made, (const char *)call->args[call->row->label]);
	return made;
}

static struct rp_map_comm *
create_alike(const struct collective *self, enum rp_mpi_object object)
{
	struct rp_members_of members = rp_comm_same_members(self->comm);

	return create(self, rp_comm_child_key(self->comm, self->child_number, members), members,
	              object);
}

static rp_word
made_handle(const struct rp_call *call)
{
	const rp_word *made = (const rp_word *)call->args[call->row->made];

	return call->row->makes == RP_OBJECT_FILE ? *made : rp_handle_at(made, 0);
}

static void
add_made(const struct collective *self)
{
	const struct rp_call *call = self->call;
	const struct rp_mpi_call *row = call->row;
	rp_word handle = made_handle(call);
	struct rp_map_comm *made = NULL;
	struct rp_members_of members;

	if (self->comm && row->same_members)
		made = create_alike(self, row->makes);
	else if (!row->same_members && rp_comm_members(handle, &members))
		made =
		    create(self,
		           self->comm && !row->two_parents
		               ? rp_comm_child_key(self->comm, self->child_number, members)
		               : rp_comm_next_key(
		                     members, row->leader ? (int)call->args[row->leader + 3] : 0),
		           members, RP_OBJECT_COMM);
	rp_comm_bind(handle, made);
	if (made && rp_mpi.strict && row->makes != RP_OBJECT_COMM)
		rp_mpi.Comm_split(self->handle, 0, 0, &made->barrier_comm);
}

static void
add_request(const struct collective *self)
{
	const struct rp_call *call = self->call;
	struct rp_map_comm *comm = self->number ? self->comm : NULL;
	struct rp_request *request;

	if (comm && call->row->persistent)
		comm = create_alike(self, RP_OBJECT_REQUEST);
	request =
	    rp_request_add(call, comm ? RP_OP_COLLECTIVE : RP_OP_OTHER, comm,
	                   (struct rp_map_message){self->bytes, RP_MAP_NO_PEER, RP_MAP_NO_TAG});
	if (request) {
		request->op.number = self->number;
		request->op.barrier = self->barrier;
	} else if (self->barrier) {
		rp_barrier_put_off(self->barrier);
	}
}

static void
remove_freed(const struct collective *self)
{
	struct rp_map_comm *comm = self->comm;

	if (comm->barrier_comm)
		rp_mpi.Comm_free(&comm->barrier_comm);
	rp_mpi_lock();
	rp_comm_retire(comm);
	rp_mpi_unlock();
}

/* Makes the call, and records what it made or freed. Returns false if it was refused or lost. */
static bool
run(struct collective *self)
{
	struct rp_call *call = self->call;
	const struct rp_mpi_call *row = call->row;
	bool frees = row->frees && self->comm && self->comm != rp_world;

	if (frees) { /* Another thread may get the handle as soon as it is free. */
		self->comm->closing = true;
		rp_comm_bind(self->handle, NULL);
	}
	if (!rp_call_run(call))
		return false;
	if (call->result) {
		if (frees)
			rp_comm_bind(self->handle, self->comm);
		if (self->number)
			take_back(self);
		return false;
	}
	if (row->made)
		add_made(self);
	if (row->request)
		add_request(self);
	if (frees)
		remove_freed(self);
	if (!row->persistent)
		call->moved.bytes = self->bytes;
	return true;
}

static void
synchronise(struct collective *self)
{
	const struct rp_mpi_call *row = self->call->row;
	rp_word comm = row->comm ? self->handle : rp_handle_at(&self->comm->barrier_comm, 0);

	if (!comm || row->persistent || self->call->index == RP_ROW_Barrier)
		return;
	if (row->request)
		self->barrier = rp_barrier_start(comm);
	else
		rp_mpi.Barrier(comm);
}

/* The leaders of MPI_Intercomm_create exchange a message. Returns its communicator, or NULL. */
static const struct rp_map_comm *
await_other_leader(const struct collective *self, struct rp_map_message *message)
{
	const struct rp_call *call = self->call;
	const rp_word *args = call->args + call->row->leader;
	const struct rp_map_comm *comm =
	    is_own_rank(self, call->row->leader) ? rp_comm_find(rp_handle(args[1])) : NULL;

	*message = (struct rp_map_message){RP_MAP_NO_BYTES, rp_comm_peer(comm, (int)args[2]),
	                                   rp_mpi_tag((int)args[3])};
	if (!comm || message->peer < 0)
		return NULL;
	rp_count_token(rp_peer(call->thread, message->peer)->sent, comm, message->tag, 1);
	rp_call_awaits_own(call, RP_OP_RECEIVE, comm, *message);
	call->thread->activity.several = true;
	return comm;
}

static struct collective
describe(struct rp_call *call)
{
	struct collective self = {.call = call, .handle = rp_call_object(call)};

	self.comm = self.handle ? rp_comm_find(self.handle) : NULL;
	self.bytes = rp_call_bytes(call, self.comm);
	return self;
}

static void
mark_span(const struct collective *self)
{
	const struct rp_map_comm *comm = self->comm;

	self->call->mark = comm->remote ? rp_map_mark(RP_MAP_ON_COMM, comm->key, 0)
	                                : rp_map_mark(RP_MAP_JOINS, comm->key, self->number);
	self->call->moved.peer = self->root;
}

void
rp_follow_collective(struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	struct collective self = describe(call);
	const struct rp_map_comm *leaders = NULL;
	struct rp_map_message greeting;

	if (!self.comm) {
		run(&self);
		return;
	}
	enter(&self);
	mark_span(&self);
	if (row->made || row->persistent)
		self.child_number = ++self.comm->children;
	if (row->leader)
		leaders = await_other_leader(&self, &greeting);
	if (!row->request || row->persistent)
		rp_call_waits(call, RP_WAIT_COLLECTIVE);
	self.comm->closing = row->frees;
	if (rp_mpi.strict)
		synchronise(&self);
	if (run(&self) && call->index == RP_ROW_Win_fence && !self.comm->epochs)
		self.comm->open_epoch = 0;
	if (leaders)
		rp_count_receive(call->thread, leaders, greeting);
}

/* Stores the groups that the call names, if this rank is one of their members. */
static bool
find_members(const struct rp_call *call, struct rp_members_of *members)
{
	const struct rp_mpi_call *row = call->row;
	rp_word group = rp_handle(call->args[row->group]);
	int own = -1;

	if (!rp_handle_is_valid(group, rp_mpi.abi.no_group) || rp_mpi.Group_rank(group, &own) ||
	    own < 0)
		return false;
	members->local = rp_group_store(group);
	members->remote =
	    row->two_parents ? rp_group_store(rp_handle(call->args[row->group + 2])) : 0;
	return members->local && (members->remote || !row->two_parents);
}

/* The call is the first collective on the communicator that it makes. */
void
rp_follow_group(struct rp_call *call)
{
	const struct rp_mpi_call *row = call->row;
	const char *label = row->label ? (const char *)call->args[row->label] : NULL;
	uint64_t tag = label ? rp_hash(rp_str(label)) : (uint32_t)call->args[row->tag];
	struct collective self = {.call = call, .bytes = RP_MAP_NO_BYTES};
	struct rp_members_of members;

	if (find_members(call, &members) &&
	    (self.comm = create(&self, rp_comm_next_key(members, tag), members, RP_OBJECT_COMM))) {
		enter(&self);
		mark_span(&self);
		self.comm->callers = self.callers;
		rp_call_waits(call, RP_WAIT_COLLECTIVE);
	}
	if (!rp_call_run(call))
		return;
	if (!call->result)
		rp_comm_bind(made_handle(call), self.comm);
	else if (self.comm)
		remove_freed(&self);
}

/* A call that waits for no other rank, as far as is known. */
void
rp_follow_other(struct rp_call *call)
{
	struct collective self = describe(call);
	rp_word *status = &call->args[call->row->status];
	struct rp_status_room room = {0};

	if (call->row->status && *status == rp_mpi.abi.status_ignore)
		*status = (rp_word)&room;
	if (run(&self) && call->row->status)
		call->moved = rp_status_message((const void *)*status, NULL);
}
