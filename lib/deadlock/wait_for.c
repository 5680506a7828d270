/*
 * Who waits for whom. The first nodes of the graph are the classes of ranks. A class goes on once
 * any of its threads does, a thread once all or any of its operations are done. A collective and a
 * wildcard are each one node that all their waiters share.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/hashtable.h"
#include "deadlock/and_or_graph.h"
#include "deadlock/verdict.h"

/* With more classes than this, those that differ only in their peer are told as one. */
enum { TOLD_APART = 8 };

/* A class waits for an operation, which is done when the node is released. */
struct wait {
	const struct rp_mpi_op *fact;
	uint32_t class, node;
};

struct builder {
	const struct rp_mpi_state *state;
	struct rp_verdict *verdict;
	struct rp_wait_graph graph;
	struct rp_table *shared; /* nodes, by what they stand for */
	uint32_t free_node;
	RP_ARRAY(struct wait) waits; /* by class */
	struct rp_buf words;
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
any_of(struct builder *self, const struct rp_peer_set *party)
{
	bool fresh;
	uint32_t node;

	if (party->classes.n == 1)
		return party->classes.v[0];
	node = shared_node(self, party, 0, 0, true, &fresh);
	for (size_t i = 0; fresh && i < party->classes.n; i++)
		rp_wait_edge(&self->graph, node, party->classes.v[i]);
	return node;
}

static int64_t
number_of(const struct rp_rank_class *class, const struct rp_mpi_op *fact)
{
	return fact->kind == RP_JOINING ? fact->number : rp_class_collectives(class, fact->comm);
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
link_collective(struct builder *self, uint32_t node, const struct rp_mpi_op *fact, int64_t number,
                bool is_root)
{
	const struct rp_peer_set *members = fact->comm->members;
	bool spreads = rp_str_among(fact->call, "Bcast Ibcast Scatter* Iscatter*");
	int64_t root = spreads ? root_of(fact->comm, number) : RP_ANY;
	size_t first_edge = self->graph.edges.n;

	for (size_t i = 0; i < members->classes.n; i++) {
		const struct rp_rank_class *member = class_at(self, members->classes.v[i]);

		if (member->liveness == RP_NO_DATA ||
		    rp_class_collectives(member, fact->comm) < number)
			rp_wait_edge(&self->graph, node, members->classes.v[i]);
	}
	for (size_t i = first_edge; root != RP_ANY && i < self->graph.edges.n; i++)
		if (rp_rankset_has(&class_at(self, self->graph.edges.v[i].to)->ranks,
		                   (int32_t)root)) {
			self->graph.edges.v[first_edge] = self->graph.edges.v[i];
			self->graph.edges.n = first_edge + 1;
		}
	self->graph.nodes.v[node].any =
	    self->graph.edges.n > first_edge &&
	    (spreads ||
	     rp_str_among(fact->call, "Scan Iscan Exscan Iexscan Neighbor_* Ineighbor_*") ||
	     (!is_root && rp_str_among(fact->call, "Reduce Ireduce Gather* Igather*")));
	/* All have come, so it is under way, unless one has been stopped inside it. */
	for (size_t i = 0, missing = self->graph.edges.n - first_edge;
	     !missing && i < members->classes.n; i++)
		if (class_at(self, members->classes.v[i])->liveness == RP_HALTED)
			rp_wait_edge(&self->graph, node, members->classes.v[i]);
}

static uint32_t
collective_node(struct builder *self, const struct rp_rank_class *class,
                const struct rp_mpi_op *fact)
{
	int64_t number = number_of(class, fact);
	int64_t root = rp_str_among(fact->call, "Reduce Ireduce Gather* Igather*")
	                   ? root_of(fact->comm, number)
	                   : RP_ANY;
	bool is_root = root != RP_ANY && rp_rankset_has(&class->ranks, (int32_t)root), fresh;
	uint32_t node;

	if (!fact->comm->members)
		return self->free_node;
	node = shared_node(self, fact->comm, number, 1 + is_root, false, &fresh);
	if (fresh)
		link_collective(self, node, fact, number, is_root);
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

/* The messages that may be the other half of one: those that name its rank, and wildcards. */
struct candidates {
	struct rp_mpi_op_list named, wild;
};

/* A rank that some message names is a class of its own. */
static struct candidates
candidates_for(const struct builder *self, const struct rp_rank_class *class,
               const struct rp_mpi_op *fact)
{
	int32_t rank = class->ranks.v[0].first;
	struct candidates found = {0};

	if (fact->peer != RP_ANY && (fact->kind == RP_SENDING || fact->kind == RP_RECEIVING)) {
		const struct rp_rank_class *peer = class_at(self, fact->peers->classes.v[0]);

		found.named = rp_class_messages(peer, rank);
		if (fact->kind == RP_SENDING)
			found.wild = rp_class_messages(peer, RP_ANY);
	} else if (fact->kind == RP_RECEIVING) {
		char name[16];
		const struct rp_peer_set *own = rp_table_get(
		    self->state->parties,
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
is_counterpart(const struct rp_rank_class *class, const struct rp_mpi_op *fact,
               const struct rp_mpi_op *other)
{
	if (fact->kind == RP_SENDING)
		return other->kind == RP_RECEIVING && may_involve(other, &class->ranks);
	return (other->kind == RP_SENDING || other->kind == RP_HAS_SENT) &&
	       may_involve(fact, &other->ranks);
}

static bool
has_arrived(const struct rp_rank_class *class, const struct rp_mpi_op *fact)
{
	struct rp_mpi_op_list list =
	    fact->peer == RP_ANY ? (struct rp_mpi_op_list){class->messages.v, class->messages.n}
	                         : rp_class_messages(class, fact->peer);

	for (size_t i = 0; fact->kind == RP_RECEIVING && i < list.n; i++) {
		const struct rp_mpi_op *held = list.v[i];

		if (held->kind == RP_HOLDING && held->comm == fact->comm && tags_agree(held, fact))
			return true;
	}
	return false;
}

/* A message whose other half is posted is under way, as long as its peer is inside MPI to move it.
 */
static uint32_t
message_node(struct builder *self, const struct rp_rank_class *class, const struct rp_mpi_op *fact)
{
	struct candidates others = candidates_for(self, class, fact);

	if (!fact->peers || has_arrived(class, fact))
		return self->free_node;
	for (const struct rp_mpi_op *other; (other = next_candidate(&others));) {
		const struct rp_rank_class *peer =
		    fact->peer == RP_ANY ? NULL : class_at(self, fact->peers->classes.v[0]);

		if (other->kind != RP_HAS_SENT && is_counterpart(class, fact, other) &&
		    other->comm == fact->comm && tags_agree(fact, other) &&
		    (peer ? waits_at_all(peer)
		          : !rp_rankset_meets(&other->ranks,
		                              &self->state->census.in_state[RP_STOPPED])))
			return self->free_node;
	}
	return any_of(self, fact->peers);
}

static void
link_class(struct builder *self, uint32_t index)
{
	const struct rp_rank_class *class = class_at(self, index);

	for (size_t i = 0; i < class->facts.n; i++) {
		const struct rp_mpi_op *fact = class->facts.v[i];
		bool is_collective = fact->kind == RP_HAS_CALLED || fact->kind == RP_JOINING, fresh;
		uint32_t operation, thread;

		if (!fact->wait)
			continue;
		operation = is_collective ? collective_node(self, class, fact)
		                          : message_node(self, class, fact);
		*RP_PUSH(self->waits) = (struct wait){fact, index, operation};
		if (!is_blocked(class))
			continue;
		thread = shared_node(self, class, fact->thread, fact->wait,
		                     fact->wait == RP_FOR_ANY, &fresh);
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
	self->free_node = rp_wait_node(&self->graph, false);
	for (uint32_t i = 0; i < classes; i++)
		if (waits_at_all(class_at(self, i)))
			link_class(self, i);
	rp_wait_solve(&self->graph);
}

/* The classes that an operation's node stands for, as a list. */
static const uint32_t *
classes_behind(const struct builder *self, const uint32_t *node, size_t *count)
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
		const uint32_t *behind = classes_behind(self, &wait->node, &count);

		if (seen[wait->node] || (only_stuck && !(self->graph.nodes.v[wait->class].stuck &&
		                                         self->graph.nodes.v[wait->node].stuck)))
			continue;
		seen[wait->node] = true;
		while (count--)
			awaited[behind[count]] = true;
	}
	free(seen);
}

/* The call that the class is in, if the probe cannot see whom that waits for. */
static const struct rp_mpi_op *
opaque_call(const struct rp_rank_class *class)
{
	for (size_t i = 0; class->liveness == RP_LIVE && !waits_at_all(class) && i < class->facts.n;
	     i++)
		if (class->facts.v[i]->kind == RP_CONDITION)
			return class->facts.v[i];
	return NULL;
}

static enum rp_verdict_kind
blame(const struct builder *self, bool *is_culprit)
{
	size_t classes = self->state->classes.n;
	bool deadlock = false, stalled = false, opaque = false;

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
		opaque |= is_culprit[i] =
		    opaque_call(class_at(self, i)) || class_at(self, i)->liveness == RP_HALTED;
	return deadlock ? RP_DEADLOCK : stalled || opaque ? RP_STALLED : RP_NO_FINDING;
}

static void
add_operation(struct rp_buf *words, const struct rp_mpi_op *fact, bool with_peer)
{
	if (fact->kind == RP_HAS_CALLED || fact->kind == RP_JOINING) {
		rp_buf_printf(words,
		              fact->kind == RP_JOINING ? "collective %" PRId64 ", "
		                                       : "call %" PRId64 " to ",
		              fact->number);
		rp_show(words, fact->call);
	} else {
		rp_buf_adds(words, fact->kind == RP_RECEIVING ? "a receive" : "a send");
		if (fact->peer == RP_ANY)
			rp_buf_adds(words, " from any rank");
		else if (with_peer)
			rp_buf_printf(words, " %s rank %" PRId64,
			              fact->kind == RP_RECEIVING ? "from" : "to", fact->peer);
		if (fact->tag != RP_ANY)
			rp_buf_printf(words, " with tag %" PRId64, fact->tag);
	}
	rp_show_where(words, fact);
}

static void
note_near_misses(struct builder *self, const struct rp_rank_class *class,
                 const struct rp_mpi_op *fact)
{
	struct candidates others =
	    fact->peers ? candidates_for(self, class, fact) : (struct candidates){0};

	for (const struct rp_mpi_op *other; (other = next_candidate(&others));) {
		/* A pair that both wait is told once, by the receiver. */
		if (!is_counterpart(class, fact, other) ||
		    (other->comm == fact->comm) == tags_agree(fact, other) ||
		    (fact->kind == RP_SENDING && other->wait))
			continue;
		add_operation(&self->words, fact, true);
		rp_buf_adds(&self->words, "; ");
		rp_rankset_phrase(&self->words, &other->ranks, RP_USUAL_RANGES);
		rp_buf_adds(&self->words, other->kind == RP_HAS_SENT ? " last made " : " posted ");
		add_operation(&self->words, other, true);
		rp_buf_adds(&self->words, other->comm == fact->comm ? ": the tags differ"
		                                                    : ": the communicators differ");
		rp_note_finding(self->verdict->near_misses, &self->words, &class->ranks, false);
	}
}

/* A shared node's ranks are added to a finding once, however many of its classes wait there. */
static void
note_wait(struct builder *self, const struct wait *wait, bool is_culprit, bool with_peer)
{
	const struct rp_rank_class *class = class_at(self, wait->class);
	struct rp_finding *finding;
	const uint32_t *behind;
	size_t count;
	bool fresh;

	rp_buf_adds(&self->words, "in ");
	add_operation(&self->words, wait->fact, with_peer);
	finding = rp_note_finding(self->verdict->waits, &self->words, &class->ranks, is_culprit);
	behind = classes_behind(self, &wait->node, &count);
	rp_table_put(self->shared, RP_KEY(((int64_t[]){(int64_t)(intptr_t)finding, wait->node, 0})),
	             &fresh);
	while (fresh && count--)
		rp_rankset_add_set(&finding->awaited, &class_at(self, behind[count])->ranks);
	if (self->graph.nodes.v[wait->node].stuck &&
	    rp_table_count(self->verdict->near_misses) < 100)
		note_near_misses(self, class, wait->fact);
}

static void
note_cause(struct builder *self, const struct rp_rank_class *class, bool is_culprit)
{
	const struct rp_rankset *states = self->state->census.in_state;
	const struct rp_mpi_op *call = opaque_call(class);

	if (call) {
		rp_buf_adds(&self->words, "in ");
		rp_show(&self->words, call->call);
		rp_show_where(&self->words, call);
		rp_buf_adds(&self->words, ", a call whose waiting is not followed");
	} else {
		rp_buf_adds(&self->words,
		            class->liveness == RP_HALTED    ? "stopped"
		            : class->liveness == RP_NO_DATA ? "gave no data"
		            : class->liveness == RP_DONE
		                ? (rp_rankset_meets(&class->ranks, &states[RP_FINALIZED])
		                       ? "entered MPI_Finalize"
		                       : "exited")
		            : class->has_free_thread ? "computing, in a thread that could call MPI"
		            : rp_rankset_meets(&class->ranks, &states[RP_KILLED])
		                ? "computing when the process ended"
		                : "computing");
	}
	rp_note_finding(self->verdict->waits, &self->words, &class->ranks, is_culprit);
}

static void
explain(struct builder *self, const bool *is_culprit, bool blames)
{
	for (size_t i = 0; i < self->waits.n; i++) {
		const struct wait *wait = &self->waits.v[i];

		note_wait(self, wait,
		          blames && is_culprit[wait->class] &&
		              is_blocked(class_at(self, wait->class)),
		          self->waits.n <= TOLD_APART);
	}
	for (uint32_t i = 0; i < self->state->classes.n; i++) {
		if (is_culprit[i] && !is_blocked(class_at(self, i)))
			note_cause(self, class_at(self, i), blames);
		if (is_culprit[i] && blames)
			rp_rankset_add_set(&self->verdict->culprits, &class_at(self, i)->ranks);
	}
}

void
rp_find_waits(struct rp_verdict *verdict, const struct rp_mpi_state *state)
{
	struct builder self = {
	    .state = state, .verdict = verdict, .shared = rp_table_create(sizeof(uint32_t))};
	bool *is_culprit = rp_alloc(state->classes.n, sizeof(*is_culprit));
	enum rp_verdict_kind kind;

	build(&self);
	kind = blame(&self, is_culprit);
	explain(&self, is_culprit, kind > verdict->kind);
	verdict->kind = RP_MAX(verdict->kind, kind);
	free(is_culprit);
	free(self.waits.v);
	rp_table_destroy(self.shared);
	rp_wait_free(&self.graph);
	rp_buf_free(&self.words);
}
