#include "deadlock/mpi_state.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "calltree/frame_names.h"

/* The sets that part ranks into classes, besides facts and parties. */
enum { EVERYONE, WITH_DATA, STOPPED, FINALIZED, EXITED, MOVING, WITH_FREE_THREAD, TRAITS };

struct loader {
	struct rp_mpi_state *state;
	struct rp_rankset traits[TRAITS];
	RP_ARRAY(const struct rp_mpi_op *) parting; /* the facts that part ranks */
	bool judgeable;
};

static const char *const message_kinds[] = {"pending_send", "pending_receive", "unexpected_message",
                                            "pending_collective", "sent"};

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
	if (!rp_str_among(
	        rec->path,
	        "pending_send pending_receive unexpected_message pending_collective sent"))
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
party_of(struct rp_mpi_state *state, struct rp_str text)
{
	bool fresh;
	struct rp_peer_set *party = rp_table_put(state->parties, text, &fresh);

	if (fresh) {
		rp_rankset_add_text(&party->ranks, text);
		rp_rankset_tidy(&party->ranks);
	}
	return party;
}

static int64_t
number_attr(struct rp_str attrs, const char *key)
{
	int64_t number;

	return rp_parse_int64(rp_attr(attrs, key), &number) && number >= 0 ? number : RP_ANY;
}

static void
read_message(struct rp_mpi_state *state, struct rp_mpi_op *fact, const struct rp_statement *says)
{
	struct rp_str wait = rp_attr(says->attrs, "wait"),
	              peers = rp_attr(says->attrs, fact->peer == RP_ANY ? "from" : "peer");

	for (size_t i = 0; i < RP_COUNT(message_kinds); i++)
		if (rp_str_is(says->path, message_kinds[i]))
			fact->kind = RP_SENDING + i;
	fact->wait = !wait.p || fact->kind == RP_HOLDING || fact->kind == RP_HAS_SENT
	                 ? RP_NOT_WAITED
	             : rp_str_is(wait, "all") ? RP_FOR_ALL
	                                      : RP_FOR_ANY;
	fact->call = rp_attr(says->attrs, "call");
	fact->number = number_attr(says->attrs, "seq");
	fact->peers = peers.n ? party_of(state, peers) : NULL;
}

/* Takes over RANKS. */
static void
add_fact(struct loader *self, const struct rp_merged_record *group, struct rp_rankset *ranks)
{
	struct rp_mpi_state *state = self->state;
	const struct rp_statement *says = &group->says;
	struct rp_mpi_op fact = {RP_HAS_CALLED,
	                         *ranks,
	                         rp_table_put(state->comms, rp_attr(says->attrs, "comm"), NULL),
	                         says->path,
	                         rp_attr(says->attrs, "site"),
	                         rp_attr(says->attrs, "op"),
	                         number_attr(says->attrs, "value"),
	                         number_attr(says->attrs, "peer"),
	                         number_attr(says->attrs, "tag"),
	                         number_attr(says->attrs, "root"),
	                         .thread = group->thread.part[RP_THREAD].logical};

	*ranks = (struct rp_rankset){0};
	rp_rankset_add_set(&self->traits[WITH_DATA], &fact.ranks);
	rp_str_skip(&fact.call, "MPI_");
	if (says->kind == RP_COMM) {
		fact.kind = RP_IS_MEMBER;
		fact.comm->name = fact.comm->name.n ? fact.comm->name : says->path;
		fact.comm->members = party_of(state, rp_attr(says->attrs, "members"));
	} else if (says->kind == RP_PAST) {
		fact.kind = RP_DID_CALL;
	} else if (says->kind == RP_MSG) {
		read_message(state, &fact, says);
	} else if (number_attr(says->attrs, "active") == 1) {
		fact.wait = RP_FOR_ALL;
	}
	*RP_PUSH(state->facts) = fact;
	self->judgeable = true;
}

static void
add_condition(struct loader *self, const struct rp_merged_record *group, struct rp_rankset *ranks,
              const struct rp_rankset *with_stacks)
{
	struct rp_str attrs = group->says.attrs, call = rp_attr(attrs, "call");

	if (number_attr(attrs, "moving") == 1)
		rp_rankset_add_set(&self->traits[MOVING], ranks);
	if (call.n) {
		*RP_PUSH(self->state->facts) = (struct rp_mpi_op){
		    .kind = RP_CONDITION, .call = call, .site = rp_attr(attrs, "site")};
		rp_rankset_add_set(&self->state->facts.v[self->state->facts.n - 1].ranks, ranks);
	}
	if (number_attr(attrs, "unblocked") > 0) {
		rp_rankset_subtract(ranks, with_stacks);
		rp_rankset_add_set(&self->traits[WITH_FREE_THREAD], ranks);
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

/* The ranks whose stacks show that no thread outside MPI could call it. They outrank the probe's
 * count. */
static void
find_settled(struct rp_merged_record_list stacks, const struct rp_rankset *current,
             struct rp_rankset *settled)
{
	struct rp_rankset unsettled = {0};
	struct rp_buf tidy = {0};

	for (size_t i = 0; i < stacks.n; i++)
		if (current[i].n)
			rp_rankset_add_set(
			    could_call_mpi(&tidy, stacks.v[i]) ? &unsettled : settled, &current[i]);
	rp_rankset_subtract(rp_rankset_tidy(settled), rp_rankset_tidy(&unsettled));
	rp_rankset_free(&unsettled);
	rp_buf_free(&tidy);
}

static void
load_facts(struct loader *self)
{
	struct rp_merged_record_list all = rp_merged_records_all(self->state->groups),
	                             stacks = rp_merged_records_of(self->state->groups, RP_STACK);
	struct rp_rankset *current = rp_alloc(all.n, sizeof(*current)), settled = {0};

	rp_current_ranks(current, all, (struct rp_merged_record_list){0});
	find_settled(stacks, current + (stacks.v - all.v), &settled);
	for (size_t i = 0; i < all.n; i++) {
		enum rp_kind kind = all.v[i]->says.kind;

		rp_rankset_add_set(&self->traits[EVERYONE], &current[i]);
		if (current[i].n && kind == RP_PROC)
			add_condition(self, all.v[i], &current[i], &settled);
		else if (current[i].n && kind != RP_STACK)
			add_fact(self, all.v[i], &current[i]);
		rp_rankset_free(&current[i]);
	}
	rp_rankset_free(&settled);
	free(current);
}

static void
link_facts(struct loader *self)
{
	for (size_t i = 0; i < self->state->facts.n; i++) {
		struct rp_mpi_op *fact = &self->state->facts.v[i];

		if (fact->kind == RP_HAS_CALLED)
			*RP_PUSH(fact->comm->colls) = fact;
		if (fact->kind == RP_DID_CALL)
			*RP_PUSH(fact->comm->pasts) = fact;
		if (fact->peers && fact->peer != RP_ANY)
			*RP_PUSH(fact->peers->named_in) = fact;
		if (!fact->peers && (fact->kind == RP_RECEIVING || fact->kind == RP_SENDING))
			fact->peers = fact->comm->members;
		if (fact->kind != RP_DID_CALL && fact->kind != RP_IS_MEMBER)
			*RP_PUSH(self->parting) = fact;
	}
}

static void
add_to_class(struct rp_rank_class *class, const struct rp_mpi_op *fact)
{
	*RP_PUSH(class->facts) = fact;
	class->waits |= fact->wait != RP_NOT_WAITED;
	if (fact->kind >= RP_SENDING && fact->kind <= RP_HAS_SENT)
		*RP_PUSH(class->messages) = fact;
}

static int
by_peer(const void *a, const void *b, void *unused)
{
	const struct rp_mpi_op *x = *(const struct rp_mpi_op *const *)a,
	                       *y = *(const struct rp_mpi_op *const *)b;

	(void)unused;
	return x->peer != y->peer ? RP_COMPARE(x->peer, y->peer) : RP_COMPARE(x, y);
}

/* The sets are the traits, then the parting facts, then the parties. */
static void
add_class(void *context, const struct rp_rankset *ranks, const uint32_t *members, size_t count)
{
	struct loader *self = context;
	struct rp_rank_class class = {0};
	bool has[TRAITS] = {0};

	rp_rankset_add_set(&class.ranks, ranks);
	for (size_t i = 0; i < count; i++) {
		size_t index = members[i];

		if (index < TRAITS) {
			has[index] = true;
		} else if (index - TRAITS < self->parting.n) {
			add_to_class(&class, self->parting.v[index - TRAITS]);
		} else {
			struct rp_peer_set *party =
			    rp_table_at(self->state->parties, index - TRAITS - self->parting.n);

			*RP_PUSH(party->classes) = (uint32_t)self->state->classes.n;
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

	rp_rankset_add_set(&self->traits[STOPPED], &state->census.in_state[RP_STOPPED]);
	rp_rankset_add_set(&self->traits[FINALIZED], &state->census.in_state[RP_FINALIZED]);
	rp_rankset_add_set(&self->traits[EXITED], &state->census.in_state[RP_EXITED]);
	if (state->census.size)
		rp_rankset_add(&self->traits[EVERYONE], 0, (int32_t)(state->census.size - 1));
	for (int i = 0; i < TRAITS; i++)
		*RP_PUSH(sets) = rp_rankset_tidy(&self->traits[i]);
	for (size_t i = 0; i < self->parting.n; i++)
		*RP_PUSH(sets) = &self->parting.v[i]->ranks;
	for (size_t i = 0; i < rp_table_count(state->parties); i++)
		*RP_PUSH(sets) = &((struct rp_peer_set *)rp_table_at(state->parties, i))->ranks;
	rp_rankset_classes(sets.v, sets.n, add_class, self);
	free(sets.v);
}

void
rp_mpi_state_start(struct rp_mpi_state *state)
{
	*state = (struct rp_mpi_state){.groups = rp_merged_records_create(),
	                               .comms = rp_table_create(sizeof(struct rp_comm)),
	                               .parties = rp_table_create(sizeof(struct rp_peer_set))};
	rp_merged_records_keep_condition(state->groups);
}

bool
rp_mpi_state_add(struct rp_mpi_state *state, int worker, const struct rp_record *rec)
{
	if (rec->kind >= RP_COMM && rec->kind <= RP_MSG)
		return check(rec) && rp_merged_records_add_record(state->groups, worker, rec);
	return (rec->kind != RP_PROC && rec->kind != RP_STACK) ||
	       rp_merged_records_add_record(state->groups, worker, rec);
}

bool
rp_mpi_state_finish(struct rp_mpi_state *state)
{
	struct loader self = {.state = state};

	rp_merged_records_finish(state->groups);
	rp_rank_status_take(&state->census, state->groups);
	load_facts(&self);
	link_facts(&self);
	find_classes(&self);
	for (int i = 0; i < TRAITS; i++)
		rp_rankset_free(&self.traits[i]);
	free(self.parting.v);
	return self.judgeable;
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
		free(state->classes.v[i].facts.v);
		free(state->classes.v[i].messages.v);
	}
	for (size_t i = 0; i < state->facts.n; i++)
		rp_rankset_free(&state->facts.v[i].ranks);
	for (size_t i = 0; i < rp_table_count(state->comms); i++) {
		struct rp_comm *comm = rp_table_at(state->comms, i);

		free(comm->colls.v);
		free(comm->pasts.v);
	}
	for (size_t i = 0; i < rp_table_count(state->parties); i++) {
		struct rp_peer_set *party = rp_table_at(state->parties, i);

		rp_rankset_free(&party->ranks);
		free(party->classes.v);
		free(party->named_in.v);
	}
	free(state->classes.v);
	free(state->facts.v);
	rp_table_destroy(state->comms);
	rp_table_destroy(state->parties);
	rp_rank_status_free(&state->census);
	rp_merged_records_destroy(state->groups);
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

	for (size_t i = 0; i < class->facts.n; i++)
		if (class->facts.v[i]->kind == RP_HAS_CALLED && class->facts.v[i]->comm == comm)
			total = rp_end_of(total, class->facts.v[i]->number);
	return total;
}

void
rp_show_comm(struct rp_buf *out, const struct rp_comm *comm)
{
	rp_show(out, comm->name.n ? comm->name : rp_table_key(comm));
	/* The probe names a communicator after the call that made it, and there may be many of
	 * those. */
	if (rp_str_starts(comm->name, "MPI_") && !rp_str_starts(comm->name, "MPI_COMM_")) {
		rp_buf_addc(out, ' ');
		rp_show(out, rp_str_head(rp_table_key(comm), 4));
	}
}
