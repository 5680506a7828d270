/* Matches pending sends with pending receives, and both with the messages that are under way. */
#include <stdio.h>

#include "base/hashtable.h"
#include "deadlock/pending_messages.h"

/* No search looks at more messages, or a rank with a million would take their square. */
enum { MOST_SEARCHED = 64 };

/* The ranks of a class and one of their messages. A rank that a message names is a class. */
struct message {
	const struct rp_mpi_state *state;
	const struct rp_rank_class *class, *peer; /* no peer for a wildcard */
	const struct rp_mpi_op *op;
	int32_t rank;
};

static struct message
message_of(const struct rp_mpi_state *state, const struct rp_rank_class *class,
           const struct rp_mpi_op *op)
{
	return (struct message){
	    state, class, op->peer == RP_ANY ? NULL : &state->classes.v[op->peers->classes.v[0]],
	    op, class->ranks.v[0].first};
}

/* Everybody's messages that have this rank as their peer. */
static const rp_mpi_ops *
messages_naming(const struct message *self)
{
	static const rp_mpi_ops none;
	char name[16];
	const struct rp_peer_set *own = rp_table_get(
	    self->state->peer_sets,
	    (struct rp_str){name, (size_t)snprintf(name, sizeof(name), "%d", self->rank)});

	return own ? &own->named_in : &none;
}

/* Those of KIND and PEER on the communicator of OP, whose tag is TAG. */
static struct rp_mpi_op_list
with_tag(const rp_mpi_ops *all, const struct rp_mpi_op *op, enum rp_mpi_op_kind kind, int64_t peer,
         int64_t tag)
{
	return rp_messages_like(
	    all, (struct rp_mpi_op){kind, .comm = op->comm, .peer = peer, .tag = tag}, 4);
}

/* The same, whose tag the receive OP accepts. */
static struct rp_mpi_op_list
accepted_by(const rp_mpi_ops *all, const struct rp_mpi_op *op, enum rp_mpi_op_kind kind,
            int64_t peer)
{
	return rp_messages_like(
	    all, (struct rp_mpi_op){kind, .comm = op->comm, .peer = peer, .tag = op->tag},
	    op->tag == RP_ANY ? 3 : 4);
}

/* A class's receives that would take a message from SENDER like that of OP. */
struct receives {
	int64_t exact; /* those without wildcards */
	bool are_more; /* there may be others */
	bool all_awaited;
};

static struct receives
receives_for(const struct rp_rank_class *class, const struct rp_mpi_op *op, int64_t sender)
{
	const rp_mpi_ops *all = &class->messages;
	struct rp_mpi_op_list exact = with_tag(all, op, RP_RECEIVE_OP, sender, op->tag);
	struct receives found = {(int64_t)exact.n, exact.n > MOST_SEARCHED,
	                         exact.n <= MOST_SEARCHED};

	for (size_t i = 0; i < RP_MIN(exact.n, MOST_SEARCHED); i++) {
		found.are_more |= exact.v[i]->is_repeated;
		found.all_awaited &=
		    exact.v[i]->wait == RP_FOR_ALL && exact.v[i]->thread == op->thread;
	}
	found.are_more |= with_tag(all, op, RP_RECEIVE_OP, sender, RP_ANY).n ||
	                  with_tag(all, op, RP_RECEIVE_OP, RP_ANY, op->tag).n ||
	                  with_tag(all, op, RP_RECEIVE_OP, RP_ANY, RP_ANY).n;
	return found;
}

/* A blocking call comes after all other operations of its thread. */
static bool
is_blocking(const struct rp_mpi_op *op)
{
	return op->call.n && !rp_op_has_flag(op, "request") && op->wait == RP_FOR_ALL;
}

static struct rp_message_outlook
outlook_of_send(const struct message *self)
{
	const struct rp_mpi_op *op = self->op;
	struct rp_rankset sender = {.v = &(struct rp_interval){self->rank, self->rank}, .n = 1};
	struct rp_under_way left = rp_messages_under_way(
	    &self->state->balance, &sender, (int32_t)op->peer, op->comm->number, op->tag);
	struct receives posted = receives_for(self->peer, op, self->rank);
	bool is_matched = posted.exact || posted.are_more;
	bool is_only = !op->is_repeated &&
	               with_tag(&self->class->messages, op, RP_SEND_OP, op->peer, op->tag).n == 1;

	if (left.accuracy != RP_NOT_COUNTED && !left.count && !rp_op_has_flag(op, "partitioned"))
		return (struct rp_message_outlook){false, RP_LIKELY_DONE};
	/* Earlier messages have used up the receives. */
	if (left.accuracy == RP_EXACTLY && !posted.are_more && left.count > posted.exact &&
	    is_blocking(op))
		is_matched = false;
	if (is_matched)
		return (struct rp_message_outlook){!rp_class_waits(self->peer), RP_MAYBE_PENDING};
	/* A standard send may have been buffered, and so may one that followed a synchronous one.
	 */
	is_only &= left.accuracy != RP_NOT_COUNTED &&
	           !with_tag(&self->class->messages, op, RP_SENT_OP, op->peer, op->tag).n;
	return (struct rp_message_outlook){
	    true, rp_op_has_flag(op, "sync") && is_only ? RP_SURELY_PENDING : RP_MAYBE_PENDING};
}

static bool
has_arrived(const struct message *self)
{
	const rp_mpi_ops *all = &self->class->messages;

	if (self->peer)
		return accepted_by(all, self->op, RP_UNEXPECTED_OP, self->op->peer).n;
	for (size_t i = 0; self->state->has_unexpected && i < all->n; i++)
		if (all->v[i]->kind == RP_UNEXPECTED_OP && all->v[i]->comm == self->op->comm &&
		    (self->op->tag == RP_ANY || self->op->tag == all->v[i]->tag))
			return true;
	return false;
}

/* Whether a matching send is posted by a rank that is able to transfer it. */
static bool
is_being_sent(const struct message *self)
{
	struct rp_mpi_op_list sends =
	    accepted_by(self->peer ? &self->peer->messages : messages_naming(self), self->op,
	                RP_SEND_OP, self->rank);

	if (self->peer)
		return sends.n && rp_class_waits(self->peer);
	for (size_t i = 0; i < RP_MIN(sends.n, MOST_SEARCHED); i++)
		if (!rp_rankset_meets(&sends.v[i]->ranks,
		                      &self->state->status.in_state[RP_STOPPED]))
			return true;
	return sends.n > MOST_SEARCHED;
}

static struct rp_message_outlook
outlook_of_receive(const struct message *self)
{
	const struct rp_mpi_op *op = self->op;
	struct rp_under_way coming = {RP_NOT_COUNTED, 0};
	struct receives posted = receives_for(self->class, op, op->peer);
	bool is_exact = self->peer && op->tag != RP_ANY;

	if (has_arrived(self))
		return (struct rp_message_outlook){false, RP_LIKELY_DONE};
	if (!rp_op_has_flag(op, "partitioned"))
		coming = rp_messages_under_way(&self->state->balance, &op->peers->ranks, self->rank,
		                               op->comm->number, op->tag);
	if (coming.accuracy != RP_NOT_COUNTED &&
	    (!coming.count ||
	     (is_exact && posted.exact > coming.count && (is_blocking(op) || posted.all_awaited))))
		return (struct rp_message_outlook){true, RP_SURELY_PENDING};
	if (is_being_sent(self))
		return (struct rp_message_outlook){false, RP_MAYBE_PENDING};
	if (coming.accuracy == RP_EXACTLY && is_exact && !posted.are_more &&
	    posted.exact <= coming.count &&
	    !accepted_by(&self->peer->messages, op, RP_SEND_OP, self->rank).n)
		return (struct rp_message_outlook){true, RP_LIKELY_DONE};
	return (struct rp_message_outlook){true, RP_MAYBE_PENDING};
}

struct rp_message_outlook
rp_message_outlook(const struct rp_mpi_state *state, const struct rp_rank_class *class,
                   const struct rp_mpi_op *op)
{
	struct message self;

	if (!op->peers)
		return (struct rp_message_outlook){false, RP_MAYBE_PENDING};
	self = message_of(state, class, op);
	if (op->kind == RP_RECEIVE_OP)
		return outlook_of_receive(&self);
	return self.peer ? outlook_of_send(&self)
	                 : (struct rp_message_outlook){true, RP_MAYBE_PENDING};
}

/* Whether the counts show that the send OTHER was received. */
static bool
was_received(const struct message *self, const struct rp_mpi_op *other)
{
	struct rp_under_way left = rp_messages_under_way(
	    &self->state->balance, &other->ranks, self->rank, other->comm->number, other->tag);

	return left.accuracy != RP_NOT_COUNTED && !left.count;
}

/* Looks among ALL for those of KIND and PEER. Returns how many it added. */
static size_t
add_misses(struct rp_verdict *verdict, const struct message *self, const rp_mpi_ops *all,
           enum rp_mpi_op_kind kind, int64_t peer, bool only_other_comms)
{
	const struct rp_mpi_op *op = self->op;
	struct rp_mpi_op_list others =
	    rp_messages_like(all, (struct rp_mpi_op){kind, .peer = peer}, 2);
	size_t added = 0;

	for (size_t i = 0; i < RP_MIN(others.n, MOST_SEARCHED); i++) {
		const struct rp_mpi_op *other = others.v[i];
		bool same_comm = other->comm == op->comm,
		     same_tag = op->tag == other->tag || op->tag == RP_ANY || other->tag == RP_ANY;

		/* If both sides wait, only the receiver gets the finding. */
		if (same_comm == same_tag || (same_comm && only_other_comms) ||
		    (kind == RP_RECEIVE_OP ? other->wait != RP_NOT_WAITED
		                           : was_received(self, other)))
			continue;
		rp_add_finding(verdict, verdict->near_misses,
		               (struct rp_finding){same_comm ? RP_TAGS_DIFFER : RP_COMMS_DIFFER,
		                                   .op = op, .other = other,
		                                   .where = rp_class_location(self->class, op)},
		               &self->class->ranks);
		added++;
	}
	return added;
}

void
rp_add_near_misses(struct rp_verdict *verdict, const struct rp_rank_class *class,
                   const struct rp_mpi_op *op)
{
	struct message self;
	const rp_mpi_ops *theirs;
	size_t added;

	if (!op->peers ||
	    (op->kind != RP_RECEIVE_OP && (op->kind != RP_SEND_OP || op->peer == RP_ANY)))
		return;
	self = message_of(verdict->state, class, op);
	theirs = self.peer ? &self.peer->messages : messages_naming(&self);
	if (op->kind == RP_SEND_OP) {
		add_misses(verdict, &self, theirs, RP_RECEIVE_OP, self.rank, false);
		add_misses(verdict, &self, theirs, RP_RECEIVE_OP, RP_ANY, false);
		return;
	}
	added = add_misses(verdict, &self, theirs, RP_SEND_OP, self.rank, false);
	added += add_misses(verdict, &self, theirs, RP_SENT_OP, self.rank, false);
	/* On the wrong communicator, the sender's number may be that of another rank. */
	if (!added && self.peer) {
		add_misses(verdict, &self, messages_naming(&self), RP_SEND_OP, self.rank, true);
		add_misses(verdict, &self, messages_naming(&self), RP_SENT_OP, self.rank, true);
	}
}
