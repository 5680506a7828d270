/*
 * Builds the wait-for graph. A class goes on once any of its threads does, a thread once all or any
 * of its operations are done. A collective, a wildcard and a lock are each one node that all their
 * waiters share.
 */
#include "deadlock/wait_for.h"
#include "base/hashtable.h"
#include "deadlock/pending_messages.h"
#include "record/mpi_calls.h"

struct candidate {
	struct rp_wait wait;
	enum rp_certainty certainty;
};

struct builder {
	const struct rp_mpi_state *state;
	struct rp_waits *waits;
	struct rp_wait_graph *graph;
	struct rp_table *shared; /* nodes, by what they stand for */
	struct rp_table *roots;  /* by communicator and number */
	uint32_t released_node;
	bool pollers_go_on;
	RP_ARRAY(struct candidate) candidates; /* of one class */
};

struct shared_node {
	uint32_t node;
	enum rp_certainty certainty;
};

static const struct rp_rank_class *
class_at(const struct builder *self, uint32_t index)
{
	return &self->state->classes.v[index];
}

static bool
polls(const struct rp_rank_class *class)
{
	for (size_t i = 0; i < class->ops.n; i++)
		if (class->ops.v[i]->wait && rp_op_has_flag(class->ops.v[i], "polled"))
			return true;
	return false;
}

static bool
goes_on(const struct builder *self, uint32_t index)
{
	return self->pollers_go_on && polls(class_at(self, index));
}

/* Sets *FRESH if the node is new, and still needs its edges. */
static struct shared_node *
shared_node(struct builder *self, const void *what, int64_t number, int64_t detail, bool any,
            bool *fresh)
{
	int64_t key[] = {(int64_t)(intptr_t)what, number, detail};
	struct shared_node *shared = rp_table_put(self->shared, RP_KEY(key), fresh);

	if (*fresh)
		shared->node = rp_wait_node(self->graph, any);
	return shared;
}

static uint32_t
any_of(struct builder *self, const struct rp_peer_set *set)
{
	bool fresh;
	uint32_t node;

	if (set->classes.n == 1)
		return set->classes.v[0];
	node = shared_node(self, set, 0, 0, true, &fresh)->node;
	for (size_t i = 0; fresh && i < set->classes.n; i++)
		rp_wait_edge(self->graph, node, set->classes.v[i]);
	return node;
}

/* The root that members name for a collective, or RP_ANY. */
static int64_t
root_of(struct builder *self, const struct rp_comm *comm, int64_t number)
{
	int64_t key[] = {rp_table_index(comm), number};
	bool fresh;
	int64_t *root = rp_table_put(self->roots, RP_KEY(key), &fresh);

	if (fresh)
		*root = RP_ANY;
	for (size_t i = 0; fresh && *root == RP_ANY && i < comm->pasts.n; i++)
		if (comm->pasts.v[i]->number == number)
			*root = comm->pasts.v[i]->root;
	return *root;
}

/* Under --strict a barrier comes before each blocking collective. */
static enum rp_mpi_flow
flow_of(const struct builder *self, const struct rp_mpi_op *op)
{
	return self->state->is_strict ? RP_FLOW_ALL : rp_mpi_flow_of(op->call);
}

/*
 * Most collectives need every member. Those with a root or a direction need only some, and which
 * is up to MPI, so they count as stuck only if all who are missing are; but without its root, a
 * broadcast needs just that.
 */
static enum rp_certainty
link_collective(struct builder *self, uint32_t node, const struct rp_mpi_op *op, int64_t number,
                bool is_root)
{
	struct rp_wait_graph *graph = self->graph;
	const struct rp_peer_set *members = op->comm->members;
	enum rp_mpi_flow flow = flow_of(self, op);
	int64_t root = flow == RP_FLOW_FROM_ROOT ? root_of(self, op->comm, number) : RP_ANY;
	size_t first_edge = graph->edges.n;
	bool needs_all = flow == RP_FLOW_ALL || is_root;

	for (size_t i = 0; i < members->classes.n; i++) {
		const struct rp_rank_class *member = class_at(self, members->classes.v[i]);

		if (member->liveness == RP_NO_DATA ||
		    rp_class_collectives(member, op->comm) < number)
			rp_wait_edge(graph, node, members->classes.v[i]);
	}
	for (size_t i = first_edge; root != RP_ANY && i < graph->edges.n; i++)
		if (rp_rankset_has(&class_at(self, graph->edges.v[i].to)->ranks, (int32_t)root)) {
			graph->edges.v[first_edge] = graph->edges.v[i];
			graph->edges.n = first_edge + 1;
			needs_all = true;
		}
	if (graph->edges.n > first_edge) {
		graph->nodes.v[node].any = !needs_all;
		return needs_all ? RP_SURELY_PENDING : RP_MAYBE_PENDING;
	}
	/* All members have entered, so it will complete unless one is stopped. */
	for (size_t i = 0; i < members->classes.n; i++)
		if (class_at(self, members->classes.v[i])->liveness == RP_HALTED)
			rp_wait_edge(graph, node, members->classes.v[i]);
	return RP_MAYBE_PENDING;
}

static void
follow_collective(struct builder *self, const struct rp_rank_class *class, struct candidate *found)
{
	const struct rp_mpi_op *op = found->wait.op;
	int64_t number = found->wait.number =
	    op->kind == RP_COLL_OP ? rp_class_collectives(class, op->comm) : op->number;
	int64_t root =
	    flow_of(self, op) == RP_FLOW_TO_ROOT ? root_of(self, op->comm, number) : RP_ANY;
	bool is_root = root != RP_ANY && rp_rankset_has(&class->ranks, (int32_t)root), fresh;
	struct shared_node *shared;

	if (!op->comm->members)
		return;
	shared = shared_node(self, op->comm, number, 1 + is_root, false, &fresh);
	if (fresh)
		shared->certainty = link_collective(self, shared->node, op, number, is_root);
	found->wait.node = shared->node;
	found->certainty = shared->certainty;
}

static bool
holds_a_lock(const struct rp_rank_class *class, const struct rp_comm *window)
{
	for (size_t i = 0; i < class->messages.n; i++)
		if (class->messages.v[i]->kind == RP_HELD_LOCK_OP &&
		    class->messages.v[i]->comm == window)
			return true;
	return false;
}

/*
 * A lock waits for those that hold one in conflict with it. Without any, it may still need its
 * target to be inside MPI.
 */
static void
link_lock(struct builder *self, uint32_t node, uint32_t waiter, const struct rp_mpi_op *op)
{
	const struct rp_peer_set *members = op->comm->members;
	const rp_mpi_ops *held =
	    rp_op_has_flag(op, "exclusive") ? &op->comm->locks : &op->comm->exclusive_locks;
	struct rp_rankset holders = {0};
	size_t first_edge = self->graph->edges.n;

	for (size_t i = 0; i < held->n; i++)
		if (op->peer == RP_ANY || held->v[i]->peer == RP_ANY ||
		    held->v[i]->peer == op->peer)
			rp_rankset_add_set(&holders, &held->v[i]->ranks);
	rp_rankset_tidy(&holders);
	for (size_t i = 0; holders.n && members && i < members->classes.n; i++)
		if (members->classes.v[i] != waiter &&
		    rp_rankset_meets(&class_at(self, members->classes.v[i])->ranks, &holders))
			rp_wait_edge(self->graph, node, members->classes.v[i]);
	if (self->graph->edges.n == first_edge && op->peer != RP_ANY) {
		const struct rp_rank_class *target = class_at(self, op->peers->classes.v[0]);

		if (!rp_class_waits(target) && target->liveness != RP_DONE)
			rp_wait_edge(self->graph, node, op->peers->classes.v[0]);
	}
	self->graph->nodes.v[node].any = self->graph->edges.n > first_edge;
	rp_rankset_free(&holders);
}

static uint32_t
lock_node(struct builder *self, uint32_t index, const struct rp_mpi_op *op)
{
	int64_t own = holds_a_lock(class_at(self, index), op->comm) ? (int64_t)index + 1 : 0;
	bool fresh;
	uint32_t node = shared_node(self, &op->comm->locks, op->peer,
	                            2 * own + rp_op_has_flag(op, "exclusive"), false, &fresh)
	                    ->node;

	if (fresh)
		link_lock(self, node, index, op);
	return node;
}

static struct candidate
follow(struct builder *self, uint32_t index, const struct rp_mpi_op *op)
{
	const struct rp_rank_class *class = class_at(self, index);
	struct candidate found = {{op, index, self->released_node, 0}, RP_MAYBE_PENDING};

	if (op->kind == RP_COLL_OP || op->kind == RP_NONBLOCKING_COLL_OP) {
		follow_collective(self, class, &found);
	} else if (op->kind == RP_LOCK_OP) {
		found.wait.node = lock_node(self, index, op);
		return found;
	} else {
		struct rp_message_outlook outlook = rp_message_outlook(self->state, class, op);

		found.certainty = outlook.certainty;
		if (outlook.needs_peer)
			found.wait.node = any_of(self, op->peers);
	}
	if (!rp_op_has_flag(op, "unsure"))
		found.certainty = RP_SURELY_PENDING;
	return found;
}

static int
by_thread_and_certainty(const void *a, const void *b, void *unused)
{
	const struct candidate *x = a, *y = b;

	(void)unused;
	if (x->wait.op->thread != y->wait.op->thread)
		return RP_COMPARE(x->wait.op->thread, y->wait.op->thread);
	return x->certainty != y->certainty ? RP_COMPARE(x->certainty, y->certainty)
	                                    : RP_COMPARE(x->wait.op, y->wait.op);
}

/*
 * A thread waits for those of its operations that are surely pending. If there is none, one of the
 * others is, and the thread counts as stuck only if all of those are.
 */
static void
link_class(struct builder *self, uint32_t index)
{
	const struct rp_rank_class *class = class_at(self, index);
	const struct candidate *best = NULL;

	self->candidates.n = 0;
	for (size_t i = 0; i < class->ops.n; i++)
		if (class->ops.v[i]->wait) {
			struct candidate found = follow(self, index, class->ops.v[i]);

			*RP_PUSH(self->candidates) = found;
		}
	rp_sort(self->candidates.v, self->candidates.n, sizeof(*best), by_thread_and_certainty,
	        NULL);
	for (size_t i = 0; i < self->candidates.n; i++) {
		const struct candidate *next = &self->candidates.v[i];
		const struct rp_mpi_op *op = next->wait.op;
		bool any = op->wait == RP_FOR_ANY || next->certainty != RP_SURELY_PENDING, fresh;
		uint32_t thread;

		if (!best || best->wait.op->thread != op->thread)
			best = next;
		if (next->certainty != best->certainty)
			continue;
		*RP_PUSH(self->waits->all) = next->wait;
		if (!rp_class_is_blocked(class))
			continue;
		thread = shared_node(self, class, op->thread, any, any, &fresh)->node;
		if (fresh)
			rp_wait_edge(self->graph, index, thread);
		rp_wait_edge(self->graph, thread, next->wait.node);
	}
}

static bool
will_never_act(const struct rp_rank_class *class)
{
	return class->liveness == RP_DEAD || (class->liveness == RP_DONE && !class->has_gaps);
}

static void
find_waits(struct rp_waits *waits, const struct rp_mpi_state *state, bool pollers_go_on)
{
	struct builder self = {state,
	                       waits,
	                       &waits->graph,
	                       rp_table_create(sizeof(struct shared_node)),
	                       .roots = rp_table_create(sizeof(int64_t)),
	                       .pollers_go_on = pollers_go_on};
	uint32_t classes = (uint32_t)state->classes.n;

	*waits = (struct rp_waits){.state = state};
	for (uint32_t i = 0; i < classes; i++)
		rp_wait_node(self.graph,
		             will_never_act(class_at(&self, i)) ||
		                 (rp_class_is_blocked(class_at(&self, i)) && !goes_on(&self, i)));
	self.released_node = rp_wait_node(self.graph, false);
	for (uint32_t i = 0; i < classes; i++)
		if (rp_class_waits(class_at(&self, i)) && !goes_on(&self, i))
			link_class(&self, i);
	rp_wait_solve(self.graph);
	for (uint32_t i = 0; i < classes; i++)
		waits->has_deadlock |=
		    rp_class_is_blocked(class_at(&self, i)) && self.graph->nodes.v[i].stuck;
	rp_table_destroy(self.shared);
	rp_table_destroy(self.roots);
	free(self.candidates.v);
}

void
rp_waits_find(struct rp_waits *waits, const struct rp_mpi_state *state)
{
	find_waits(waits, state, false);
}

bool
rp_pollers_may_release_all(const struct rp_mpi_state *state)
{
	struct rp_waits waits;
	size_t i = 0;

	while (i < state->classes.n && !polls(&state->classes.v[i]))
		i++;
	if (i == state->classes.n)
		return false;
	find_waits(&waits, state, true);
	rp_waits_free(&waits);
	return !waits.has_deadlock;
}

void
rp_waits_free(struct rp_waits *waits)
{
	rp_wait_free(&waits->graph);
	free(waits->all.v);
}

const uint32_t *
rp_awaited_classes(const struct rp_waits *waits, const struct rp_wait *wait, size_t *count)
{
	const struct rp_wait_node *node = &waits->graph.nodes.v[wait->node];
	bool is_class = wait->node < waits->state->classes.n;

	*count = is_class ? 1 : node->count;
	return is_class ? &wait->node : waits->graph.targets + node->first;
}
