/* Reads MPI's state from records, and sorts the ranks into classes that are in the same state. */
#include "deadlock/mpi_state.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "calltree/frame_names.h"

/* Sets of ranks that split classes, as operations and peer sets also do. */
enum { EVERYONE, WITH_DATA, STOPPED, FINALIZED, EXITED, MOVING, WITH_FREE_THREAD, FLAGS };

struct loader {
	struct rp_mpi_state *state;
	struct rp_rankset flagged[FLAGS];
	RP_ARRAY(const struct rp_mpi_op *) class_ops; /* the operations that split classes */
	bool has_state;
};

static const char *const message_kinds[] = {[RP_SEND_OP] = "pending_send",
                                            [RP_RECEIVE_OP] = "pending_receive",
                                            [RP_UNEXPECTED_OP] = "unexpected_message",
                                            [RP_NONBLOCKING_COLL_OP] = "pending_collective",
                                            [RP_SENT_OP] = "sent"};

/* The kind that a msg record's PATH names, or -1. */
static int
message_kind(struct rp_str path)
{
	int kind = RP_COUNT(message_kinds) - 1;

	while (kind >= 0 && !rp_str_is(path, message_kinds[kind]))
		kind--;
	return kind;
}

static bool
check_any_or_rank(const struct rp_record *rec, const char *key, int64_t most)
{
	int64_t number;

	return rp_str_among(rp_attr(rec->attrs, key), "any -1") ||
	       rp_attr_number(rec, key, most, &number);
}

static bool
check_set(const struct rp_record *rec, const char *key, bool needed)
{
	struct rp_str text = rp_attr(rec->attrs, key);

	return (!text.p && !needed) || (text.n && rp_rankset_add_text(NULL, text)) ||
	       rp_reject(rec, "%s= needs a rank set like 0-16,20", key);
}

static bool
check(const struct rp_record *rec)
{
	struct rp_str wait = rp_attr(rec->attrs, "wait");
	int64_t number;

	if (!rp_attr(rec->attrs, "comm").n)
		return rp_reject(rec, "a %s needs a comm attr", rp_kind_names[rec->kind]);
	if (rec->kind == RP_COMM)
		return check_set(rec, "members", true);
	if (rec->kind != RP_MSG)
		return rec->valued && rec->value >= 0 && rec->value < INT64_C(1) << 56
		           ? rp_attr_number(rec, "active", 1, &number) &&
		                 check_any_or_rank(rec, "root", INT32_MAX)
		           : rp_reject(rec, "a %s needs a count as its value",
		                       rp_kind_names[rec->kind]);
	if (message_kind(rec->path) < 0)
		return rp_reject(
		    rec,
		    "a msg is a pending_send, pending_receive, pending_collective, unexpected_message or sent");
	if (wait.p && !rp_str_among(wait, "all any"))
		return rp_reject(rec, "wait is all or any");
	return check_any_or_rank(rec, "peer", INT32_MAX) &&
	       check_any_or_rank(rec, "tag", INT64_MAX) && check_set(rec, "from", false) &&
	       rp_attr_number(rec, "seq", INT64_MAX, &number);
}

static struct rp_peer_set *
peer_set_of(struct rp_mpi_state *state, struct rp_str text)
{
	bool fresh;
	struct rp_peer_set *set = rp_table_put(state->peer_sets, text, &fresh);

	if (fresh) {
		rp_rankset_add_text(&set->ranks, text);
		rp_rankset_tidy(&set->ranks);
	}
	return set;
}

static int64_t
number_attr(struct rp_str attrs, const char *key)
{
	int64_t number;

	return rp_parse_int64(rp_attr(attrs, key), &number) && number >= 0 ? number : RP_ANY;
}

static void
read_message(struct rp_mpi_state *state, struct rp_mpi_op *op, const struct rp_statement *says)
{
	struct rp_str wait = rp_attr(says->attrs, "wait"),
	              peers = rp_attr(says->attrs, op->peer == RP_ANY ? "from" : "peer");

	op->kind = message_kind(says->path);
	op->wait = !wait.p || op->kind == RP_UNEXPECTED_OP || op->kind == RP_SENT_OP ? RP_NOT_WAITED
	           : rp_str_is(wait, "all")                                          ? RP_FOR_ALL
	                                                                             : RP_FOR_ANY;
	op->is_message = true;
	op->call = rp_attr(says->attrs, "call");
	op->number = number_attr(says->attrs, "seq");
	op->peers = peers.n ? peer_set_of(state, peers) : NULL;
}

/* Takes over RANKS. */
static void
add_op(struct loader *self, const struct rp_merged_record *merged, struct rp_rankset *ranks)
{
	struct rp_mpi_state *state = self->state;
	const struct rp_statement *says = &merged->says;
	struct rp_mpi_op op = {RP_COLL_OP,
	                       *ranks,
	                       rp_table_put(state->comms, rp_attr(says->attrs, "comm"), NULL),
	                       says->path,
	                       rp_attr(says->attrs, "site"),
	                       rp_attr(says->attrs, "op"),
	                       number_attr(says->attrs, "value"),
	                       number_attr(says->attrs, "peer"),
	                       number_attr(says->attrs, "tag"),
	                       number_attr(says->attrs, "root"),
	                       .thread = merged->thread.part[RP_THREAD].logical};

	*ranks = (struct rp_rankset){0};
	rp_rankset_add_set(&self->flagged[WITH_DATA], &op.ranks);
	rp_str_skip(&op.call, "MPI_");
	if (says->kind == RP_COMM) {
		op.kind = RP_MEMBER_OP;
		op.comm->name = op.comm->name.n ? op.comm->name : says->path;
		op.comm->members = peer_set_of(state, rp_attr(says->attrs, "members"));
	} else if (says->kind == RP_PAST) {
		op.kind = RP_PAST_OP;
	} else if (says->kind == RP_MSG) {
		read_message(state, &op, says);
	} else if (number_attr(says->attrs, "active") == 1) {
		op.wait = RP_FOR_ALL;
	}
	*RP_PUSH(state->ops) = op;
	self->has_state = true;
}

static void
add_proc(struct loader *self, const struct rp_merged_record *merged, struct rp_rankset *ranks,
         const struct rp_rankset *with_stacks)
{
	struct rp_str attrs = merged->says.attrs, call = rp_attr(attrs, "call");

	if (number_attr(attrs, "moving") == 1)
		rp_rankset_add_set(&self->flagged[MOVING], ranks);
	if (call.n) {
		*RP_PUSH(self->state->ops) = (struct rp_mpi_op){
		    .kind = RP_UNFOLLOWED_OP, .call = call, .site = rp_attr(attrs, "site")};
		rp_rankset_add_set(&self->state->ops.v[self->state->ops.n - 1].ranks, ranks);
	}
	if (number_attr(attrs, "unblocked") > 0) {
		rp_rankset_subtract(ranks, with_stacks);
		rp_rankset_add_set(&self->flagged[WITH_FREE_THREAD], ranks);
	}
}

/* A thread that waits for the program's other threads cannot send before they do. */
static bool
could_call_mpi(struct rp_buf *tidy, const struct rp_merged_record *stack)
{
	struct rp_str path, frame;

	rp_stack_tidy(tidy, stack->says.path);
	rp_stack_above_mpi(path = rp_buf_str(tidy), &frame);
	if (frame.n || rp_stack_is_idle(path))
		return false;
	while (rp_path_next(&path, &frame))
		if (rp_str_among(
		        rp_frame_split(frame).name,
		        "pthread_join __pthread_clockjoin_ex __pthread_timedjoin_ex std::thread::join"))
			return false;
	return true;
}

/* Finds the ranks whose stacks show no thread that could call MPI, whatever the probe counted. */
static void
find_without_free_thread(struct rp_merged_record_list stacks, const struct rp_rankset *current,
                         struct rp_rankset *without)
{
	struct rp_rankset with = {0};
	struct rp_buf tidy = {0};

	for (size_t i = 0; i < stacks.n; i++)
		if (current[i].n)
			rp_rankset_add_set(could_call_mpi(&tidy, stacks.v[i]) ? &with : without,
			                   &current[i]);
	rp_rankset_subtract(rp_rankset_tidy(without), rp_rankset_tidy(&with));
	rp_rankset_free(&with);
	rp_buf_free(&tidy);
}

static void
load_ops(struct loader *self)
{
	struct rp_merged_record_list all = rp_merged_records_all(self->state->records),
	                             stacks = rp_merged_records_of(self->state->records, RP_STACK);
	struct rp_rankset *current = rp_alloc(all.n, sizeof(*current)), without = {0};

	rp_current_ranks(current, all, (struct rp_merged_record_list){0});
	find_without_free_thread(stacks, current + (stacks.v - all.v), &without);
	for (size_t i = 0; i < all.n; i++) {
		enum rp_kind kind = all.v[i]->says.kind;

		rp_rankset_add_set(&self->flagged[EVERYONE], &current[i]);
		if (current[i].n && kind == RP_PROC)
			add_proc(self, all.v[i], &current[i], &without);
		else if (current[i].n && kind != RP_STACK)
			add_op(self, all.v[i], &current[i]);
		rp_rankset_free(&current[i]);
	}
	rp_rankset_free(&without);
	free(current);
}

/* The probe names a communicator after the call that made it, which may have made many. */
static void
label_comm(struct rp_comm *comm)
{
	rp_show(&comm->label, comm->name.n ? comm->name : rp_table_key(comm));
	if (rp_str_starts(comm->name, "MPI_") && !rp_str_starts(comm->name, "MPI_COMM_")) {
		rp_buf_addc(&comm->label, ' ');
		rp_show(&comm->label, rp_str_head(rp_table_key(comm), 4));
	}
}

static void
link_ops(struct loader *self)
{
	for (size_t i = 0; i < self->state->ops.n; i++) {
		struct rp_mpi_op *op = &self->state->ops.v[i];

		if (op->comm && !op->comm->label.n)
			label_comm(op->comm);
		if (op->kind == RP_COLL_OP)
			*RP_PUSH(op->comm->colls) = op;
		if (op->kind == RP_PAST_OP)
			*RP_PUSH(op->comm->pasts) = op;
		if (op->peers && op->peer != RP_ANY)
			*RP_PUSH(op->peers->named_in) = op;
		if (!op->peers && (op->kind == RP_RECEIVE_OP || op->kind == RP_SEND_OP))
			op->peers = op->comm->members;
		if (op->kind != RP_PAST_OP && op->kind != RP_MEMBER_OP)
			*RP_PUSH(self->class_ops) = op;
	}
}

static void
add_to_class(struct rp_rank_class *class, const struct rp_mpi_op *op)
{
	*RP_PUSH(class->ops) = op;
	class->waits |= op->wait != RP_NOT_WAITED;
	if (op->is_message)
		*RP_PUSH(class->messages) = op;
}

static int
by_peer(const void *a, const void *b, void *unused)
{
	const struct rp_mpi_op *x = *(const struct rp_mpi_op *const *)a,
	                       *y = *(const struct rp_mpi_op *const *)b;

	(void)unused;
	return x->peer != y->peer ? RP_COMPARE(x->peer, y->peer) : RP_COMPARE(x, y);
}

/* MEMBERS index the flagged sets, then class_ops, then the peer sets. */
static void
add_class(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	struct loader *self = context;
	struct rp_rank_class class = {0};
	bool has[FLAGS] = {0};

	rp_rankset_add_set(&class.ranks, ranks);
	for (size_t i = 0; i < count; i++) {
		size_t index = members[i];

		if (index < FLAGS) {
			has[index] = true;
		} else if (index - FLAGS < self->class_ops.n) {
			add_to_class(&class, self->class_ops.v[index - FLAGS]);
		} else {
			struct rp_peer_set *set =
			    rp_table_at(self->state->peer_sets, index - FLAGS - self->class_ops.n);

			*RP_PUSH(set->classes) = (uint32_t)self->state->classes.n;
		}
	}
	class.liveness = has[STOPPED]                    ? RP_HALTED
	                 : has[FINALIZED] || has[EXITED] ? RP_DONE
	                 : has[MOVING]                   ? RP_MOVING
	                 : has[WITH_DATA]                ? RP_LIVE
	                                                 : RP_NO_DATA;
	class.has_free_thread = has[WITH_FREE_THREAD];
	rp_sort(class.messages.v, class.messages.n, sizeof(struct rp_mpi_op *), by_peer, NULL);
	*RP_PUSH(self->state->classes) = class;
}

static void
find_classes(struct loader *self)
{
	struct rp_mpi_state *state = self->state;
	RP_ARRAY(const struct rp_rankset *) sets = {0};

	rp_rankset_add_set(&self->flagged[STOPPED], &state->status.in_state[RP_STOPPED]);
	rp_rankset_add_set(&self->flagged[FINALIZED], &state->status.in_state[RP_FINALIZED]);
	rp_rankset_add_set(&self->flagged[EXITED], &state->status.in_state[RP_EXITED]);
	if (state->status.size)
		rp_rankset_add(&self->flagged[EVERYONE], 0, (int32_t)(state->status.size - 1));
	for (int i = 0; i < FLAGS; i++)
		*RP_PUSH(sets) = rp_rankset_tidy(&self->flagged[i]);
	for (size_t i = 0; i < self->class_ops.n; i++)
		*RP_PUSH(sets) = &self->class_ops.v[i]->ranks;
	for (size_t i = 0; i < rp_table_count(state->peer_sets); i++)
		*RP_PUSH(sets) = &((struct rp_peer_set *)rp_table_at(state->peer_sets, i))->ranks;
	rp_rankset_classes(sets.v, sets.n, add_class, self);
	free(sets.v);
}

void
rp_mpi_state_start(struct rp_mpi_state *state)
{
	*state = (struct rp_mpi_state){.records = rp_merged_records_create(),
	                               .comms = rp_table_create(sizeof(struct rp_comm)),
	                               .peer_sets = rp_table_create(sizeof(struct rp_peer_set))};
	rp_merged_records_keep_condition(state->records);
}

bool
rp_mpi_state_add(struct rp_mpi_state *state, int worker, const struct rp_record *rec)
{
	if (rec->kind >= RP_COMM && rec->kind <= RP_MSG)
		return check(rec) && rp_merged_records_add_record(state->records, worker, rec);
	return (rec->kind != RP_PROC && rec->kind != RP_STACK) ||
	       rp_merged_records_add_record(state->records, worker, rec);
}

bool
rp_mpi_state_finish(struct rp_mpi_state *state)
{
	struct loader self = {.state = state};

	rp_merged_records_finish(state->records);
	rp_rank_status_take(&state->status, state->records);
	load_ops(&self);
	link_ops(&self);
	find_classes(&self);
	for (int i = 0; i < FLAGS; i++)
		rp_rankset_free(&self.flagged[i]);
	free(self.class_ops.v);
	return self.has_state;
}

static void
collect(void *state, int worker, struct rp_block *block)
{
	struct rp_record rec;

	while (rp_next(block, &rec))
		rp_mpi_state_add(state, worker, &rec);
}

bool
rp_mpi_state_read(struct rp_mpi_state *state, struct rp_reader *in, struct rp_intake *intake)
{
	rp_mpi_state_start(state);
	return rp_read_blocks(in, &(struct rp_pass){.work = collect, .context = state}) &&
	       (rp_mpi_state_finish(state) ||
	        rp_intake_lacks(intake, "current comm, coll or msg",
	                        "MPI's state is kept only under trace-run"));
}

void
rp_mpi_state_free(struct rp_mpi_state *state)
{
	for (size_t i = 0; i < state->classes.n; i++) {
		rp_rankset_free(&state->classes.v[i].ranks);
		free(state->classes.v[i].ops.v);
		free(state->classes.v[i].messages.v);
	}
	for (size_t i = 0; i < state->ops.n; i++)
		rp_rankset_free(&state->ops.v[i].ranks);
	for (size_t i = 0; i < rp_table_count(state->comms); i++) {
		struct rp_comm *comm = rp_table_at(state->comms, i);

		rp_buf_free(&comm->label);
		free(comm->colls.v);
		free(comm->pasts.v);
	}
	for (size_t i = 0; i < rp_table_count(state->peer_sets); i++) {
		struct rp_peer_set *set = rp_table_at(state->peer_sets, i);

		rp_rankset_free(&set->ranks);
		free(set->classes.v);
		free(set->named_in.v);
	}
	free(state->classes.v);
	free(state->ops.v);
	rp_table_destroy(state->comms);
	rp_table_destroy(state->peer_sets);
	rp_rank_status_free(&state->status);
	rp_merged_records_destroy(state->records);
}

static size_t
messages_before(const struct rp_rank_class *class, int64_t peer)
{
	size_t low = 0, high = class->messages.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (class->messages.v[middle]->peer < peer)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct rp_mpi_op_list
rp_class_messages(const struct rp_rank_class *class, int64_t peer)
{
	size_t first = messages_before(class, peer), n = messages_before(class, peer + 1) - first;

	return (struct rp_mpi_op_list){n ? class->messages.v + first : NULL, n};
}

int64_t
rp_class_collectives(const struct rp_rank_class *class, const struct rp_comm *comm)
{
	int64_t total = 0;

	for (size_t i = 0; i < class->ops.n; i++)
		if (class->ops.v[i]->kind == RP_COLL_OP && class->ops.v[i]->comm == comm)
			total = rp_end_of(total, class->ops.v[i]->number);
	return total;
}
