/*
 * Finds who waits for whom. The first nodes of the graph are the classes of ranks. A class goes on
 * once any of its threads does, a thread once all or any of its operations are done. A collective
 * and a wildcard are each one node that all their waiters share.
 */

#include <stdio.h>

#include "base/hashtable.h"
#include "deadlock/and_or_graph.h"
#include "deadlock/wait_for.h"
#include "record/mpi_calls.h"

/* With more waits than this, those that differ only in their peer become one finding. */
enum { MOST_WAITS_BY_PEER = 8 };

/* A class waits for an operation, which is done when the node is released. */
struct wait {
	const struct rp_mpi_op *op;
	uint32_t class, node;
};

struct builder {
	const struct rp_mpi_state *state;
	struct rp_verdict *verdict;
	struct rp_wait_graph graph;
	struct rp_table *shared; /* nodes, by what they stand for */
	uint32_t released_node;
	RP_ARRAY(struct wait) waits; /* by class */
};

static const struct rp_rank_class *
class_at(const struct builder *self, uint32_t index)
{
	return &self->state->classes.v[index];
}

static bool
waits_at_all(const struct rp_rank_class *class)
{
	return class->waits && class->liveness == RP_LIVE;
}

static bool
is_blocked(const struct rp_rank_class *class)
{
	return waits_at_all(class) && !class->has_free_thread;
}

/* Sets *FRESH if the node is new, and still needs its edges. */
static uint32_t
shared_node(struct builder *self, const void *what, int64_t number, int64_t detail, bool any,
            bool *fresh)
{
	int64_t key[] = {(int64_t)(intptr_t)what, number, detail};
	uint32_t *node = rp_table_put(self->shared, RP_KEY(key), fresh);

	if (*fresh)
		*node = rp_wait_node(&self->graph, any);
	return *node;
}

static uint32_t
any_of(struct builder *self, const struct rp_peer_set *set)
{
	bool fresh;
	uint32_t node;

	if (set->classes.n == 1)
		return set->classes.v[0];
	node = shared_node(self, set, 0, 0, true, &fresh);
	for (size_t i = 0; fresh && i < set->classes.n; i++)
		rp_wait_edge(&self->graph, node, set->classes.v[i]);
	return node;
}

static int64_t
number_of(const struct rp_rank_class *class, const struct rp_mpi_op *op)
{
	return op->kind == RP_NONBLOCKING_COLL_OP ? op->number
	                                          : rp_class_collectives(class, op->comm);
}

/* The root that members name for a collective, or RP_ANY. */
static int64_t
root_of(const struct rp_comm *comm, int64_t number)
{
	for (size_t i = 0; i < comm->pasts.n; i++)
		if (comm->pasts.v[i]->number == number)
			return comm->pasts.v[i]->root;
	return RP_ANY;
}

/*
 * Most collectives need every member. Those with a root or a direction need only some, and which
 * is up to MPI, so they count as stuck only if all who are missing are; but without its root, a
 * broadcast needs just that.
 */
static void
link_collective(struct builder *self, uint32_t node, const struct rp_mpi_op *op, int64_t number,
                bool is_root)
{
	const struct rp_peer_set *members = op->comm->members;
	enum rp_mpi_flow flow = rp_mpi_flow_of(op->call);
	int64_t root = flow == RP_FLOW_FROM_ROOT ? root_of(op->comm, number) : RP_ANY;
	size_t first_edge = self->graph.edges.n;

	for (size_t i = 0; i < members->classes.n; i++) {
		const struct rp_rank_class *member = class_at(self, members->classes.v[i]);

		if (member->liveness == RP_NO_DATA ||
		    rp_class_collectives(member, op->comm) < number)
			rp_wait_edge(&self->graph, node, members->classes.v[i]);
	}
	for (size_t i = first_edge; root != RP_ANY && i < self->graph.edges.n; i++)
		if (rp_rankset_has(&class_at(self, self->graph.edges.v[i].to)->ranks,
		                   (int32_t)root)) {
			self->graph.edges.v[first_edge] = self->graph.edges.v[i];
			self->graph.edges.n = first_edge + 1;
		}
	self->graph.nodes.v[node].any =
	    self->graph.edges.n > first_edge && flow != RP_FLOW_ALL && !is_root;
	/* All members have entered, so it will complete unless one is stopped. */
	for (size_t i = 0, missing = self->graph.edges.n - first_edge;
	     !missing && i < members->classes.n; i++)
		if (class_at(self, members->classes.v[i])->liveness == RP_HALTED)
			rp_wait_edge(&self->graph, node, members->classes.v[i]);
}

static uint32_t
collective_node(struct builder *self, const struct rp_rank_class *class, const struct rp_mpi_op *op)
{
	int64_t number = number_of(class, op);
	int64_t root =
	    rp_mpi_flow_of(op->call) == RP_FLOW_TO_ROOT ? root_of(op->comm, number) : RP_ANY;
	bool is_root = root != RP_ANY && rp_rankset_has(&class->ranks, (int32_t)root), fresh;
	uint32_t node;

	if (!op->comm->members)
		return self->released_node;
	node = shared_node(self, op->comm, number, 1 + is_root, false, &fresh);
	if (fresh)
		link_collective(self, node, op, number, is_root);
	return node;
}

static bool
tags_agree(const struct rp_mpi_op *a, const struct rp_mpi_op *b)
{
	return a->tag == b->tag || a->tag == RP_ANY || b->tag == RP_ANY;
}

static bool
may_involve(const struct rp_mpi_op *message, const struct rp_rankset *ranks)
{
	return message->peer == RP_ANY || rp_rankset_has(ranks, (int32_t)message->peer);
}

/* The messages that may match a given one: those that name its rank, and wildcards. */
struct candidates {
	struct rp_mpi_op_list named, wild;
};

/* A rank that some message names is a class of its own. */
static struct candidates
candidates_for(const struct builder *self, const struct rp_rank_class *class,
               const struct rp_mpi_op *op)
{
	int32_t rank = class->ranks.v[0].first;
	struct candidates found = {0};

	if (op->peer != RP_ANY && (op->kind == RP_SEND_OP || op->kind == RP_RECEIVE_OP)) {
		const struct rp_rank_class *peer = class_at(self, op->peers->classes.v[0]);

		found.named = rp_class_messages(peer, rank);
		if (op->kind == RP_SEND_OP)
			found.wild = rp_class_messages(peer, RP_ANY);
	} else if (op->kind == RP_RECEIVE_OP) {
		char name[16];
		const struct rp_peer_set *own = rp_table_get(
		    self->state->peer_sets,
		    (struct rp_str){name, (size_t)snprintf(name, sizeof(name), "%d", rank)});

		if (own)
			found.named = (struct rp_mpi_op_list){own->named_in.v, own->named_in.n};
	}
	return found;
}

/* Removes and returns the next of those LEFT, or NULL. */
static const struct rp_mpi_op *
next_candidate(struct candidates *left)
{
	struct rp_mpi_op_list *list = left->named.n ? &left->named : &left->wild;

	if (!list->n)
		return NULL;
	list->n--;
	return *list->v++;
}

/* Whether OTHER is between the same pair as FACT, in the other direction. */
static bool
is_counterpart(const struct rp_rank_class *class, const struct rp_mpi_op *op,
               const struct rp_mpi_op *other)
{
	if (op->kind == RP_SEND_OP)
		return other->kind == RP_RECEIVE_OP && may_involve(other, &class->ranks);
	return (other->kind == RP_SEND_OP || other->kind == RP_SENT_OP) &&
	       may_involve(op, &other->ranks);
}

static bool
has_arrived(const struct rp_rank_class *class, const struct rp_mpi_op *op)
{
	struct rp_mpi_op_list list =
	    op->peer == RP_ANY ? (struct rp_mpi_op_list){class->messages.v, class->messages.n}
	                       : rp_class_messages(class, op->peer);

	for (size_t i = 0; op->kind == RP_RECEIVE_OP && i < list.n; i++) {
		const struct rp_mpi_op *held = list.v[i];

		if (held->kind == RP_UNEXPECTED_OP && held->comm == op->comm &&
		    tags_agree(held, op))
			return true;
	}
	return false;
}

/* A message whose match is posted will complete, as long as the peer is inside MPI. */
static uint32_t
message_node(struct builder *self, const struct rp_rank_class *class, const struct rp_mpi_op *op)
{
	struct candidates others = candidates_for(self, class, op);

	if (!op->peers || has_arrived(class, op))
		return self->released_node;
	for (const struct rp_mpi_op *other; (other = next_candidate(&others));) {
		const struct rp_rank_class *peer =
		    op->peer == RP_ANY ? NULL : class_at(self, op->peers->classes.v[0]);

		if (other->kind != RP_SENT_OP && is_counterpart(class, op, other) &&
		    other->comm == op->comm && tags_agree(op, other) &&
		    (peer ? waits_at_all(peer)
		          : !rp_rankset_meets(&other->ranks,
		                              &self->state->status.in_state[RP_STOPPED])))
			return self->released_node;
	}
	return any_of(self, op->peers);
}

static void
link_class(struct builder *self, uint32_t index)
{
	const struct rp_rank_class *class = class_at(self, index);

	for (size_t i = 0; i < class->ops.n; i++) {
		const struct rp_mpi_op *op = class->ops.v[i];
		bool is_collective = op->kind == RP_COLL_OP || op->kind == RP_NONBLOCKING_COLL_OP,
		     fresh;
		uint32_t operation, thread;

		if (!op->wait)
			continue;
		operation = is_collective ? collective_node(self, class, op)
		                          : message_node(self, class, op);
		*RP_PUSH(self->waits) = (struct wait){op, index, operation};
		if (!is_blocked(class))
			continue;
		thread =
		    shared_node(self, class, op->thread, op->wait, op->wait == RP_FOR_ANY, &fresh);
		if (fresh)
			rp_wait_edge(&self->graph, index, thread);
		rp_wait_edge(&self->graph, thread, operation);
	}
}

static void
build(struct builder *self)
{
	uint32_t classes = (uint32_t)self->state->classes.n;

	for (uint32_t i = 0; i < classes; i++)
		rp_wait_node(&self->graph, class_at(self, i)->liveness == RP_DONE ||
		                               is_blocked(class_at(self, i)));
	self->released_node = rp_wait_node(&self->graph, false);
	for (uint32_t i = 0; i < classes; i++)
		if (waits_at_all(class_at(self, i)))
			link_class(self, i);
	rp_wait_solve(&self->graph);
}

/* The classes that an operation's node stands for, as a list. */
static const uint32_t *
awaited_classes(const struct builder *self, const uint32_t *node, size_t *count)
{
	bool is_class = *node < self->state->classes.n;

	*count = is_class ? 1 : self->graph.nodes.v[*node].count;
	return is_class ? node : self->graph.targets + self->graph.nodes.v[*node].first;
}

/* Marks the classes that some wait points to; with ONLY_STUCK, one that can never end. */
static void
mark_awaited(const struct builder *self, bool *awaited, bool only_stuck)
{
	bool *seen = rp_alloc(self->graph.nodes.n, sizeof(*seen));

	for (size_t i = 0; i < self->waits.n; i++) {
		const struct wait *wait = &self->waits.v[i];
		size_t count;
		const uint32_t *classes = awaited_classes(self, &wait->node, &count);

		if (seen[wait->node] || (only_stuck && !(self->graph.nodes.v[wait->class].stuck &&
		                                         self->graph.nodes.v[wait->node].stuck)))
			continue;
		seen[wait->node] = true;
		while (count--)
			awaited[classes[count]] = true;
	}
	free(seen);
}

/* The call that the class is in, if the probe cannot see whom that waits for. */
static const struct rp_mpi_op *
unfollowed_call(const struct rp_rank_class *class)
{
	for (size_t i = 0; class->liveness == RP_LIVE && !waits_at_all(class) && i < class->ops.n;
	     i++)
		if (class->ops.v[i]->kind == RP_UNFOLLOWED_OP)
			return class->ops.v[i];
	return NULL;
}

static enum rp_verdict_kind
find_culprits(const struct builder *self, bool *is_culprit)
{
	size_t classes = self->state->classes.n;
	bool deadlock = false, stalled = false, unfollowed = false;

	for (uint32_t i = 0; i < classes; i++)
		deadlock |= is_blocked(class_at(self, i)) && self->graph.nodes.v[i].stuck;
	mark_awaited(self, is_culprit, deadlock);
	for (uint32_t i = 0; i < classes; i++) {
		const struct rp_rank_class *class = class_at(self, i);
		bool cycles = self->graph.nodes.v[i].in_cycle;

		if (deadlock)
			is_culprit[i] = cycles || (is_culprit[i] && class->liveness == RP_DONE);
		else
			is_culprit[i] &= !is_blocked(class) && class->liveness != RP_MOVING &&
			                 class->liveness != RP_DONE;
		self->verdict->has_cycle |= cycles;
		stalled |= is_culprit[i];
	}
	/* Ranks that hang in a call which we cannot see into must not pass for a healthy job. */
	for (uint32_t i = 0; !stalled && i < classes; i++)
		unfollowed |= is_culprit[i] =
		    unfollowed_call(class_at(self, i)) || class_at(self, i)->liveness == RP_HALTED;
	return deadlock ? RP_DEADLOCK : stalled || unfollowed ? RP_STALLED : RP_NO_FINDING;
}

static void
add_near_misses(struct builder *self, const struct rp_rank_class *class, const struct rp_mpi_op *op)
{
	struct candidates others =
	    op->peers ? candidates_for(self, class, op) : (struct candidates){0};

	for (const struct rp_mpi_op *other; (other = next_candidate(&others));) {
		/* If both sides wait, only the receiver gets the finding. */
		if (!is_counterpart(class, op, other) ||
		    (other->comm == op->comm) == tags_agree(op, other) ||
		    (op->kind == RP_SEND_OP && other->wait))
			continue;
		rp_add_finding(
		    self->verdict, self->verdict->near_misses,
		    (struct rp_finding){other->comm == op->comm ? RP_TAGS_DIFFER : RP_COMMS_DIFFER,
		                        .op = op, .other = other},
		    &class->ranks);
	}
}

/* A shared node's ranks are added to a finding once, however many of its classes wait there. */
static void
add_wait(struct builder *self, const struct wait *wait, bool is_culprit)
{
	const struct rp_rank_class *class = class_at(self, wait->class);
	struct rp_finding *finding = rp_add_finding(
	    self->verdict, self->verdict->waits,
	    (struct rp_finding){RP_WAITS_IN_OP, is_culprit, self->waits.n > MOST_WAITS_BY_PEER,
	                        .op = wait->op, .number = wait->op->number},
	    &class->ranks);
	const uint32_t *classes;
	size_t count;
	bool fresh;

	classes = awaited_classes(self, &wait->node, &count);
	rp_table_put(self->shared, RP_KEY(((int64_t[]){(int64_t)(intptr_t)finding, wait->node, 0})),
	             &fresh);
	while (fresh && count--)
		rp_rankset_add_set(&finding->awaited, &class_at(self, classes[count])->ranks);
	if (self->graph.nodes.v[wait->node].stuck &&
	    rp_table_count(self->verdict->near_misses) < 100)
		add_near_misses(self, class, wait->op);
}

/* What a class does that is not blocked in an operation. */
static enum rp_finding_kind
activity_of(const struct builder *self, const struct rp_rank_class *class)
{
	const struct rp_rankset *states = self->state->status.in_state;

	if (unfollowed_call(class))
		return RP_IN_UNFOLLOWED_CALL;
	if (class->liveness == RP_HALTED || class->liveness == RP_NO_DATA)
		return class->liveness == RP_HALTED ? RP_WAS_STOPPED : RP_GAVE_NO_DATA;
	if (class->liveness == RP_DONE)
		return rp_rankset_meets(&class->ranks, &states[RP_FINALIZED]) ? RP_ENTERED_FINALIZE
		                                                              : RP_HAS_EXITED;
	if (class->has_free_thread)
		return RP_COMPUTES_IN_THREAD;
	return rp_rankset_meets(&class->ranks, &states[RP_KILLED]) ? RP_COMPUTED_UNTIL_KILLED
	                                                           : RP_COMPUTES;
}

static void
add_findings(struct builder *self, const bool *is_culprit, bool blames)
{
	for (size_t i = 0; i < self->waits.n; i++) {
		const struct wait *wait = &self->waits.v[i];

		add_wait(self, wait,
		         blames && is_culprit[wait->class] &&
		             is_blocked(class_at(self, wait->class)));
	}
	for (uint32_t i = 0; i < self->state->classes.n; i++) {
		const struct rp_rank_class *class = class_at(self, i);

		if (is_culprit[i] && !is_blocked(class))
			rp_add_finding(self->verdict, self->verdict->waits,
			               (struct rp_finding){activity_of(self, class), blames,
			                                   .op = unfollowed_call(class)},
			               &class->ranks);
		if (is_culprit[i] && blames)
			rp_rankset_add_set(&self->verdict->culprits, &class->ranks);
	}
}

void
rp_find_waits(struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;
	struct builder self = {
	    .state = state, .verdict = verdict, .shared = rp_table_create(sizeof(uint32_t))};
	bool *is_culprit = rp_alloc(state->classes.n, sizeof(*is_culprit));
	enum rp_verdict_kind kind;

	build(&self);
	kind = find_culprits(&self, is_culprit);
	add_findings(&self, is_culprit, kind > verdict->kind);
	verdict->kind = RP_MAX(verdict->kind, kind);
	free(is_culprit);
	free(self.waits.v);
	rp_table_destroy(self.shared);
	rp_wait_free(&self.graph);
}
