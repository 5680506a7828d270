/* Turns the current records into operations and sets of ranks. */
#include "deadlock/mpi_state.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "calltree/frame_names.h"
#include "deadlock/rank_classes.h"

struct loader {
	struct rp_mpi_state *state;
	struct rp_rankset flagged[RP_RANK_FLAGS];
	struct rp_table *ranks_by_snapshot; /* each rank is in its current one */
	struct rp_table *stack_ops;         /* their indices, by what they show */
	struct rp_rankset with_stacks, with_free_thread;
	rp_mpi_ops class_ops; /* the operations that split classes */
	struct rp_buf text;
};

static const char *const message_paths[] = {[RP_SEND_OP] = "pending_send",
                                            [RP_RECEIVE_OP] = "pending_receive",
                                            [RP_UNEXPECTED_OP] = "unexpected_message",
                                            [RP_NONBLOCKING_COLL_OP] = "pending_collective",
                                            [RP_SENT_OP] = "sent",
                                            [RP_HELD_LOCK_OP] = "holds_lock",
                                            [RP_LOCK_OP] = "pending_lock",
                                            [RP_MISUSE_OP] = "misuse",
                                            [RP_TYPED_SEND_OP] = "typed_send",
                                            [RP_TYPED_RECEIVE_OP] = "typed_receive",
                                            [RP_TYPED_COLL_OP] = "typed_collective"};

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

static struct rp_peer_set *
single_rank(struct loader *self, int64_t rank)
{
	self->text.n = 0;
	rp_buf_add_number(&self->text, rank);
	return peer_set_of(self->state, rp_buf_str(&self->text));
}

static int64_t
number_attr(struct rp_str attrs, const char *key)
{
	int64_t number;

	return rp_parse_int64(rp_attr(attrs, key), &number) && number >= 0 ? number : RP_ANY;
}

static struct rp_mpi_op *
add_op(struct loader *self, enum rp_mpi_op_kind kind, const struct rp_merged_record *merged,
       const struct rp_rankset *ranks)
{
	struct rp_str attrs = merged->says.attrs, comm = rp_attr(attrs, "comm");
	struct rp_mpi_op *op = RP_PUSH(self->state->ops);

	*op = (struct rp_mpi_op){
	    .kind = kind,
	    .comm = comm.n ? rp_table_put(self->state->comms, comm, NULL) : NULL,
	    .call = kind == RP_COLL_OP || kind == RP_PAST_OP ? merged->says.path
	                                                     : rp_attr(attrs, "call"),
	    .site = rp_attr(attrs, "site"),
	    .attrs = attrs,
	    .number = number_attr(attrs, kind == RP_NONBLOCKING_COLL_OP ? "seq" : "value"),
	    .peer = number_attr(attrs, "peer"),
	    .tag = number_attr(attrs, "tag"),
	    .root = number_attr(attrs, "root"),
	    .thread = merged->thread.part[RP_THREAD].logical,
	    .is_repeated = merged->ranks.has_repeated || rp_attr(attrs, "repeated").n};
	rp_str_skip(&op->call, "MPI_");
	rp_rankset_add_set(&op->ranks, ranks);
	return op;
}

static void
add_message(struct loader *self, const struct rp_merged_record *merged,
            const struct rp_rankset *ranks)
{
	struct rp_str wait = rp_attr(merged->says.attrs, "wait"),
	              senders = rp_attr(merged->says.attrs, "from");
	enum rp_mpi_op_kind kind = RP_COUNT(message_paths) - 1;
	struct rp_mpi_op *op;

	while (kind > 0 && !rp_str_is(merged->says.path, message_paths[kind]))
		kind--;
	op = add_op(self, kind, merged, ranks);
	self->state->has_unexpected |= kind == RP_UNEXPECTED_OP;
	if (wait.p && (kind == RP_SEND_OP || kind == RP_RECEIVE_OP ||
	               kind == RP_NONBLOCKING_COLL_OP || kind == RP_LOCK_OP))
		op->wait = rp_str_is(wait, "all") ? RP_FOR_ALL : RP_FOR_ANY;
	if (kind < RP_MISUSE_OP)
		op->peers = op->peer != RP_ANY ? single_rank(self, op->peer)
		            : senders.n        ? peer_set_of(self->state, senders)
		                               : NULL;
}

static void
add_mpi_state(struct loader *self, const struct rp_merged_record *merged,
              const struct rp_rankset *ranks)
{
	struct rp_mpi_state *state = self->state;
	const struct rp_statement *says = &merged->says;
	struct rp_mpi_op *op;

	state->has_mpi_state = true;
	rp_rankset_add_set(&self->flagged[RP_RANKS_WITH_DATA], ranks);
	if (says->kind == RP_MSG) {
		add_message(self, merged, ranks);
	} else if (says->kind == RP_COMM) {
		op = add_op(self, RP_MEMBER_OP, merged, ranks);
		op->where = rp_locate(state->locations, rp_attr(says->attrs, "made"));
		op->comm->name = op->comm->name.n ? op->comm->name : says->path;
		op->comm->members = peer_set_of(state, rp_attr(says->attrs, "members"));
	} else if (says->kind == RP_PAST) {
		op = add_op(self, RP_PAST_OP, merged, ranks);
		op->where = rp_locate(state->locations, rp_attr(says->attrs, "from"));
	} else {
		op = add_op(self, RP_COLL_OP, merged, ranks);
		op->wait = number_attr(says->attrs, "active") == 1 ? RP_FOR_ALL : RP_NOT_WAITED;
	}
}

static bool
has_gaps(struct rp_str attrs)
{
	for (struct rp_str dropped = rp_attr(attrs, "dropped"); dropped.n;)
		if (rp_str_among(rp_str_cut(&dropped, ','), "requests comms"))
			return true;
	return rp_attr(attrs, "unseen").n;
}

static void
add_proc(struct loader *self, const struct rp_merged_record *merged, const struct rp_rankset *ranks)
{
	struct rp_mpi_state *state = self->state;
	struct rp_str attrs = merged->says.attrs, cause = rp_attr(attrs, "cause");

	/* After a crash, what the others had just begun to wait for is worth showing. */
	if (number_attr(attrs, "moving") == 1 && !rp_began_with_crash(&state->input))
		rp_rankset_add_set(&self->flagged[RP_RANKS_MOVING], ranks);
	if (number_attr(attrs, "unblocked") > 0)
		rp_rankset_add_set(&self->flagged[RP_RANKS_WITH_FREE_THREAD], ranks);
	if (number_attr(attrs, "counted") == 1)
		rp_rankset_add_set(&state->balance.counted, ranks);
	if (has_gaps(attrs))
		rp_rankset_add_set(&self->flagged[RP_RANKS_WITH_GAPS], ranks);
	if (rp_attr(attrs, "call").n)
		add_op(self, RP_CURRENT_CALL_OP, merged, ranks);
	if (rp_attr(attrs, "unseen").n || rp_attr(attrs, "dropped").n)
		add_op(self, RP_UNSEEN_OP, merged, ranks);
	if (cause.n)
		add_op(self, RP_DEATH_OP, merged, ranks);
	state->has_deaths |= cause.n > 0;
	state->has_unseen |= rp_attr(attrs, "unseen").n > 0;
	state->is_strict |= number_attr(attrs, "strict") == 1;
}

/* A thread that waits for the program's other threads cannot send before they do. */
static bool
could_call_mpi(const struct rp_location *where)
{
	struct rp_str path = where->path, frame;

	while (rp_path_next(&path, &frame))
		if (rp_str_among(rp_frame_split(frame).name,
		                 "pthread_join __pthread_clockjoin_ex __pthread_timedjoin_ex "
		                 "std::thread::join _wait_for_tstate_lock"))
			return false;
	return !where->call.n && !rp_stack_is_idle(where->path);
}

/* Stacks that differ only inside MPI are one. */
static void
add_stack(struct loader *self, const struct rp_merged_record *merged,
          const struct rp_rankset *ranks)
{
	const struct rp_location *where = rp_locate(self->state->locations, merged->says.path);
	int32_t thread = merged->thread.part[RP_THREAD].logical;
	size_t *index;
	bool fresh;

	self->state->has_stacks = true;
	rp_rankset_add_set(&self->with_stacks, ranks);
	if (!where)
		return;
	if (could_call_mpi(where))
		rp_rankset_add_set(&self->with_free_thread, ranks);
	if (thread && !rp_attr(merged->says.attrs, "fault").n && rp_stack_is_idle(where->path))
		return;
	self->text.n = 0;
	rp_buf_add(&self->text, RP_KEY(((int64_t[]){rp_table_index(where), thread})));
	rp_buf_add(&self->text, merged->says.attrs);
	index = rp_table_put(self->stack_ops, rp_buf_str(&self->text), &fresh);
	if (fresh) {
		*index = self->state->ops.n;
		add_op(self, RP_STACK_OP, merged, ranks)->where = where;
	} else {
		rp_rankset_add_set(&self->state->ops.v[*index].ranks, ranks);
	}
}

static void
load_ops(struct loader *self)
{
	struct rp_merged_record_list all = rp_merged_records_all(self->state->records);
	struct rp_rankset *current = rp_alloc(all.n, sizeof(*current));
	struct rp_merged_record_list new_stacks = rp_merged_records_all(self->state->new_stacks);
	struct rp_rankset renewed = {0};

	for (size_t i = 0; i < new_stacks.n; i++)
		add_stack(self, new_stacks.v[i], &new_stacks.v[i]->ranks);
	rp_rankset_add_set(&renewed, rp_rankset_tidy(&self->with_stacks));
	rp_current_ranks(current, all, (struct rp_merged_record_list){0});
	for (size_t i = 0; i < all.n; i++) {
		enum rp_kind kind = all.v[i]->says.kind;

		rp_rankset_add_set(&self->flagged[RP_RANKS_IN_JOB], &current[i]);
		if (kind == RP_STACK)
			rp_rankset_subtract(&current[i], &renewed);
		if (current[i].n && kind == RP_PROC) {
			add_proc(self, all.v[i], &current[i]);
			rp_rankset_add_set(rp_table_put(self->ranks_by_snapshot,
			                                RP_KEY(all.v[i]->says.snap), NULL),
			                   &current[i]);
		} else if (current[i].n) {
			(kind == RP_STACK ? add_stack : add_mpi_state)(self, all.v[i], &current[i]);
		}
		rp_rankset_free(&current[i]);
	}
	free(current);
	rp_rankset_free(&renewed);
	/* Stacks know better than the probe's count whether a thread could call MPI. */
	rp_rankset_subtract(rp_rankset_tidy(&self->with_stacks),
	                    rp_rankset_tidy(&self->with_free_thread));
	rp_rankset_subtract(rp_rankset_tidy(&self->flagged[RP_RANKS_WITH_FREE_THREAD]),
	                    &self->with_stacks);
}

/* The ranks between which a message is under way each become a class. */
static void
load_counts(struct loader *self)
{
	struct rp_message_balance *balance = &self->state->balance;
	rp_count_words *words = &self->state->input.counts;
	size_t kept = 0;

	for (size_t i = 0; i < words->n; i++) {
		struct rp_count_word word = words->v[i];
		struct rp_rankset *ranks = rp_table_get(self->ranks_by_snapshot, RP_KEY(word.snap));

		if (ranks &&
		    rp_rankset_has(rp_rankset_tidy(ranks), word.is_received ? word.to : word.from))
			words->v[kept++] = word;
	}
	words->n = kept;
	rp_rankset_tidy(&balance->counted);
	rp_message_balance_settle(balance, words);
	for (size_t i = 0; i < balance->under_way.n; i++) {
		single_rank(self, balance->under_way.v[i].from);
		single_rank(self, balance->under_way.v[i].to);
	}
}

/* The probe names a communicator after the call that made it, which may have made many. */
static void
label_comm(struct rp_comm *comm)
{
	const struct rp_mpi_op *member = comm->memberships.n ? comm->memberships.v[0] : NULL;
	bool is_unnamed =
	    rp_str_starts(comm->name, "MPI_") && !rp_str_starts(comm->name, "MPI_COMM_");

	comm->number = strtoull(rp_table_key(comm).p, NULL, 16);
	if (member && rp_str_is(rp_attr(member->attrs, "object"), "file"))
		rp_buf_adds(&comm->label, "the file ");
	rp_show(&comm->label, comm->name.n ? comm->name : rp_table_key(comm));
	if (is_unnamed) {
		rp_buf_addc(&comm->label, ' ');
		rp_show(&comm->label, rp_str_head(rp_table_key(comm), 4));
		comm->origin = member;
	}
}

static void
link_op(struct loader *self, struct rp_mpi_op *op)
{
	rp_rankset_tidy(&op->ranks);
	if (op->kind == RP_MEMBER_OP)
		*RP_PUSH(op->comm->memberships) = op;
	if (op->kind == RP_COLL_OP)
		*RP_PUSH(op->comm->colls) = op;
	if (op->kind == RP_PAST_OP)
		*RP_PUSH(op->comm->pasts) = op;
	if (op->kind == RP_HELD_LOCK_OP)
		*RP_PUSH(op->comm->locks) = op;
	if (op->kind == RP_HELD_LOCK_OP && rp_op_has_flag(op, "exclusive"))
		*RP_PUSH(op->comm->exclusive_locks) = op;
	if (op->peers && op->peer != RP_ANY)
		*RP_PUSH(op->peers->named_in) = op;
	if (!op->peers && (op->kind == RP_RECEIVE_OP || op->kind == RP_SEND_OP))
		op->peers = op->comm->members;
	if (op->kind <= RP_MISUSE_OP || op->kind == RP_COLL_OP || op->kind >= RP_CURRENT_CALL_OP)
		*RP_PUSH(self->class_ops) = op;
}

static void
link_ops(struct loader *self)
{
	struct rp_mpi_state *state = self->state;

	for (size_t i = 0; i < state->ops.n; i++)
		link_op(self, &state->ops.v[i]);
	for (size_t i = 0; i < rp_table_count(state->comms); i++)
		label_comm(rp_table_at(state->comms, i));
	for (size_t i = 0; i < rp_table_count(state->peer_sets); i++)
		rp_sort_messages(
		    &((struct rp_peer_set *)rp_table_at(state->peer_sets, i))->named_in);
}

void
rp_mpi_state_start(struct rp_mpi_state *state)
{
	*state = (struct rp_mpi_state){.records = rp_merged_records_create(),
	                               .new_stacks = rp_merged_records_create(),
	                               .comms = rp_table_create(sizeof(struct rp_comm)),
	                               .peer_sets = rp_table_create(sizeof(struct rp_peer_set)),
	                               .locations = rp_table_create(sizeof(struct rp_location))};
	state->input.merged = state->records;
}

bool
rp_mpi_state_add(struct rp_mpi_state *state, int worker, const struct rp_record *rec)
{
	return rp_state_records_add(&state->input, worker, rec);
}

bool
rp_mpi_state_add_new_stack(struct rp_mpi_state *state, int worker, const struct rp_record *rec)
{
	return rec->kind != RP_STACK ||
	       rp_merged_records_add_record(state->new_stacks, worker, rec);
}

static void
free_loader(struct loader *self)
{
	for (int i = 0; i < RP_RANK_FLAGS; i++)
		rp_rankset_free(&self->flagged[i]);
	for (size_t i = 0; i < rp_table_count(self->ranks_by_snapshot); i++)
		rp_rankset_free(rp_table_at(self->ranks_by_snapshot, i));
	rp_table_destroy(self->ranks_by_snapshot);
	rp_table_destroy(self->stack_ops);
	rp_rankset_free(&self->with_stacks);
	rp_rankset_free(&self->with_free_thread);
	rp_buf_free(&self->text);
	free(self->class_ops.v);
}

bool
rp_mpi_state_finish(struct rp_mpi_state *state)
{
	struct loader self = {.state = state,
	                      .ranks_by_snapshot = rp_table_create(sizeof(struct rp_rankset)),
	                      .stack_ops = rp_table_create(sizeof(size_t))};

	rp_state_records_finish(&state->input);
	rp_merged_records_finish(state->new_stacks);
	rp_rank_status_take(&state->status, state->records);
	load_ops(&self);
	load_counts(&self);
	link_ops(&self);
	rp_find_classes(state, self.flagged, self.class_ops);
	free_loader(&self);
	return state->has_mpi_state || state->has_deaths || state->has_unseen;
}

static void
collect(void *state, int worker, struct rp_block *block)
{
	struct rp_record rec;

	while (rp_next(block, &rec))
		rp_mpi_state_add(state, worker, &rec);
}

bool
rp_mpi_state_read(struct rp_mpi_state *state, struct rp_reader *in)
{
	rp_mpi_state_start(state);
	if (!rp_read_blocks(in, &(struct rp_pass){.work = collect, .context = state}))
		return false;
	rp_mpi_state_finish(state);
	return true;
}

static void
free_comm(struct rp_comm *comm)
{
	rp_buf_free(&comm->label);
	free(comm->memberships.v);
	free(comm->colls.v);
	free(comm->pasts.v);
	free(comm->locks.v);
	free(comm->exclusive_locks.v);
}

void
rp_mpi_state_free(struct rp_mpi_state *state)
{
	for (size_t i = 0; i < state->classes.n; i++) {
		struct rp_rank_class *class = &state->classes.v[i];

		rp_rankset_free(&class->ranks);
		free(class->ops.v);
		free(class->stacks.v);
		free(class->messages.v);
		free(class->collectives.v);
	}
	for (size_t i = 0; i < state->ops.n; i++)
		rp_rankset_free(&state->ops.v[i].ranks);
	for (size_t i = 0; i < rp_table_count(state->comms); i++)
		free_comm(rp_table_at(state->comms, i));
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
	rp_table_destroy(state->locations);
	rp_message_balance_free(&state->balance);
	rp_rank_status_free(&state->status);
	rp_state_records_free(&state->input);
	rp_merged_records_destroy(state->new_stacks);
}
