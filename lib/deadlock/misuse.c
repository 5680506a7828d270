/* Finds requests and messages that are left at MPI_Finalize, and datatypes that do not agree. */
#include <rankpipe/diag.h>

#include "base/hash.h"
#include "base/hashtable.h"
#include "deadlock/misuse.h"

/* Comparing datatypes takes a look at each pair of ranks. A test run has far fewer. */
enum { MOST_TYPED = 1 << 24 };

/* What one rank sent or received with one datatype. */
struct typed {
	int32_t from, to;
	const struct rp_mpi_op *op;
};

typedef RP_ARRAY(struct typed) typed_list;

static const struct rp_rankset *
finalized(const struct rp_verdict *verdict)
{
	return &verdict->state->status.in_state[RP_FINALIZED];
}

static struct rp_finding *
add_for_rank(struct rp_verdict *verdict, struct rp_finding what, int32_t rank)
{
	what.is_culprit = what.ignores_peer = true;
	return rp_add_finding(verdict, verdict->misuse, what,
	                      &(struct rp_rankset){.v = &(struct rp_interval){rank, rank}, .n = 1});
}

static void
find_own_mistakes(struct rp_verdict *verdict, const struct rp_rank_class *class)
{
	bool has_finalized =
	    class->liveness == RP_DONE && rp_rankset_meets(&class->ranks, finalized(verdict));

	for (size_t i = 0; i < class->ops.n; i++) {
		const struct rp_mpi_op *op = class->ops.v[i];

		if (op->kind == RP_MISUSE_OP || (has_finalized && rp_op_has_flag(op, "request")))
			rp_add_finding(
			    verdict, verdict->misuse,
			    (struct rp_finding){op->kind == RP_MISUSE_OP ? RP_MISUSED
			                                                 : RP_NEVER_COMPLETED,
			                        true, true, .op = op, .number = op->number},
			    &class->ranks);
	}
}

/* A rank between which and another a message is under way is a class of its own. */
static const struct rp_rank_class *
class_of(const struct rp_mpi_state *state, int32_t rank)
{
	char *name = rp_format("%d", rank);
	const struct rp_peer_set *set = rp_table_get(state->peer_sets, rp_str(name));

	free(name);
	return &state->classes.v[set->classes.v[0]];
}

/* The class's message of KIND and PEER that would account for WORD, or NULL. */
static const struct rp_mpi_op *
message_for(const struct rp_rank_class *class, const struct rp_count_word *word,
            enum rp_mpi_op_kind kind, int64_t peer)
{
	enum { MOST_SEARCHED = 64 };
	struct rp_mpi_op_list list =
	    rp_messages_like(&class->messages, (struct rp_mpi_op){kind, .peer = peer}, 2);

	for (size_t i = 0; i < RP_MIN(list.n, MOST_SEARCHED); i++)
		if (list.v[i]->tag == RP_ANY ||
		    rp_count_word_is_of(word, list.v[i]->comm->number, list.v[i]->tag))
			return list.v[i];
	return NULL;
}

static void
find_never_received(struct rp_verdict *verdict, const struct rp_count_word *word)
{
	const struct rp_rank_class *sender = class_of(verdict->state, word->from),
	                           *receiver = class_of(verdict->state, word->to);
	struct rp_finding what = {RP_NEVER_RECEIVED, .op = NULL}, *finding;

	/* A receive that was never completed is a finding of its own. */
	if (rp_count_word_messages(word) <= 0 || sender->liveness != RP_DONE ||
	    receiver->liveness != RP_DONE || receiver->has_gaps ||
	    message_for(receiver, word, RP_RECEIVE_OP, word->from) ||
	    message_for(receiver, word, RP_RECEIVE_OP, RP_ANY))
		return;
	if (!(what.op = message_for(sender, word, RP_SEND_OP, word->to)))
		what.op = message_for(sender, word, RP_SENT_OP, word->to);
	finding = add_for_rank(verdict, what, word->from);
	finding->number += rp_count_word_messages(word);
	rp_rankset_add(&finding->awaited, word->to, word->to);
}

static int
compare_channels(const struct typed *x, const struct typed *y)
{
	if (x->from != y->from || x->to != y->to)
		return x->from != y->from ? RP_COMPARE(x->from, y->from) : RP_COMPARE(x->to, y->to);
	if (x->op->comm != y->op->comm)
		return RP_COMPARE(rp_table_index(x->op->comm), rp_table_index(y->op->comm));
	return RP_COMPARE(x->op->tag, y->op->tag);
}

static struct rp_str
type_of(const struct typed *typed)
{
	return rp_attr(typed->op->attrs, "type");
}

static int
by_channel_and_type(const void *a, const void *b, void *unused)
{
	int order = compare_channels(a, b);

	(void)unused;
	order = order ? order : rp_str_compare(type_of(a), type_of(b));
	return order ? order
	             : RP_COMPARE(((const struct typed *)a)->op, ((const struct typed *)b)->op);
}

/* What a channel's sends and receives add up to. The arrays have the sends first. */
struct channel {
	rp_sum total[2], untyped[2], excess; /* the last: receives beyond the sends of their type */
	uint64_t order[2];
	bool lacks_order, is_unsure;
	const struct rp_mpi_op *odd[2],
	    *last[2]; /* the first: of a type that the other side lacks */
};

/* Adds the N entries of one datatype. */
static void
add_type(struct channel *channel, const struct typed *v, size_t n)
{
	bool is_untyped = rp_str_is(type_of(v), "any");
	rp_sum counts[2] = {0};

	for (size_t i = 0; i < n; i++) {
		bool side = v[i].op->kind == RP_TYPED_RECEIVE_OP;
		struct rp_str order = rp_attr(v[i].op->attrs, "order");

		counts[side] += v[i].op->number;
		channel->last[side] = v[i].op;
		channel->order[side] += order.n ? strtoull(order.p, NULL, 16) : 0;
		channel->lacks_order |= !order.n || is_untyped;
		channel->is_unsure |= v[i].op->is_repeated;
	}
	for (int side = 0; side < 2; side++) {
		channel->total[side] += counts[side];
		if (is_untyped)
			channel->untyped[side] += counts[side];
		else if (counts[side] > counts[!side])
			channel->odd[side] = channel->last[side];
	}
	if (!is_untyped && counts[1] > counts[0])
		channel->excess += counts[1] - counts[0];
}

static void
check_channel(struct rp_verdict *verdict, const struct typed *v, size_t n)
{
	struct channel channel = {0};
	struct rp_finding what = {RP_TYPES_DIFFER, .op = NULL};

	for (size_t first = 0, end = 0; first < n; first = end) {
		while (end < n && rp_str_equal(type_of(&v[first]), type_of(&v[end])))
			end++;
		add_type(&channel, v + first, end - first);
	}
	if (channel.is_unsure)
		return;
	if (channel.excess > channel.untyped[0] && channel.odd[0]) {
		what.op = channel.odd[0];
		what.other = channel.odd[1];
	} else if (channel.total[0] && channel.total[0] == channel.total[1] &&
	           !channel.lacks_order && channel.order[0] != channel.order[1]) {
		what = (struct rp_finding){RP_TYPE_ORDER_DIFFERS, .op = channel.last[0],
		                           .other = channel.last[1]};
	}
	if (what.op)
		rp_rankset_add(&add_for_rank(verdict, what, v->from)->awaited, v->to, v->to);
}

static void
list_typed(typed_list *list, const struct rp_mpi_op *op)
{
	bool sends = op->kind == RP_TYPED_SEND_OP;

	for (uint32_t i = 0; op->peer != RP_ANY && i < op->ranks.n; i++)
		for (int64_t rank = op->ranks.v[i].first;
		     rank <= op->ranks.v[i].last && list->n < MOST_TYPED; rank++)
			*RP_PUSH(*list) = (struct typed){(int32_t)(sends ? rank : op->peer),
			                                 (int32_t)(sends ? op->peer : rank), op};
}

/* Ranks that still run were looked at at different moments, so their counts need not agree. */
static void
find_other_types(struct rp_verdict *verdict, const struct rp_rankset *settled)
{
	const struct rp_mpi_state *state = verdict->state;
	typed_list list = {0};

	for (size_t i = 0; i < state->ops.n; i++)
		if (state->ops.v[i].kind == RP_TYPED_SEND_OP ||
		    state->ops.v[i].kind == RP_TYPED_RECEIVE_OP)
			list_typed(&list, &state->ops.v[i]);
	if (list.n == MOST_TYPED) {
		rp_warn("the job has too many pairs of ranks to compare their datatypes");
		list.n = 0;
	}
	rp_sort(list.v, list.n, sizeof(*list.v), by_channel_and_type, NULL);
	for (size_t first = 0, end = 0; first < list.n; first = end) {
		while (end < list.n && compare_channels(&list.v[first], &list.v[end]) == 0)
			end++;
		if (rp_rankset_has(settled, list.v[first].from))
			check_channel(verdict, list.v + first, end - first);
	}
	free(list.v);
}

/* How many collectives some members made with each datatype. */
struct type_totals {
	struct rp_verdict *verdict;
	const struct rp_mpi_op *const *ops;
	struct rp_table *sides; /* rank sets, by a digest of those counts */
};

static void
add_type_totals(void *context, const struct rp_rankset *ranks, const uint32_t *members,
                size_t count)
{
	struct type_totals *self = context;
	uint64_t digest = 0;

	for (size_t i = 0; i < count; i++) {
		const struct rp_mpi_op *op = self->ops[members[i]];

		digest += rp_hash(rp_attr(op->attrs, "type")) * (uint64_t)op->number;
	}
	rp_rankset_add_set(rp_table_put(self->sides, RP_KEY(digest), NULL), ranks);
}

/* Names the calls that only members outside the largest side made; in a tie, those of any side. */
static void
add_odd_types(struct type_totals *self, size_t count)
{
	const struct rp_rankset *largest = NULL;
	int64_t most = 0;

	for (size_t i = 0; i < rp_table_count(self->sides); i++) {
		const struct rp_rankset *side = rp_rankset_tidy(rp_table_at(self->sides, i));
		int64_t size = rp_rankset_count(side);

		largest = size > most ? side : size == most ? NULL : largest;
		most = RP_MAX(most, size);
	}
	for (size_t i = 0; i < count; i++) {
		const struct rp_mpi_op *op = self->ops[i];

		if (!largest || !rp_rankset_meets(&op->ranks, largest))
			rp_add_finding(self->verdict, self->verdict->misuse,
			               (struct rp_finding){RP_COLLECTIVE_TYPE, true, .op = op,
			                                   .number = op->number},
			               &op->ranks);
	}
}

/* Compares the COUNT typed collectives of one communicator. */
static void
check_collective_types(struct rp_verdict *verdict, const struct rp_mpi_op *const *ops, size_t count,
                       const struct rp_rankset *complete)
{
	struct type_totals self = {verdict, ops, rp_table_create(sizeof(struct rp_rankset))};
	const struct rp_rankset **sets = rp_alloc(count, sizeof(struct rp_rankset *));
	struct rp_rankset others = {0};
	bool comparable = true;

	for (size_t i = 0; i < count; i++) {
		rp_rankset_add_set(&others, sets[i] = &ops[i]->ranks);
		comparable &=
		    !ops[i]->is_repeated && !rp_str_is(rp_attr(ops[i]->attrs, "type"), "any");
	}
	rp_rankset_subtract(rp_rankset_tidy(&others), complete);
	if (comparable && !others.n)
		rp_rankset_classes(sets, count, add_type_totals, &self);
	if (rp_table_count(self.sides) > 1)
		add_odd_types(&self, count);
	for (size_t i = 0; i < rp_table_count(self.sides); i++)
		rp_rankset_free(rp_table_at(self.sides, i));
	rp_table_destroy(self.sides);
	rp_rankset_free(&others);
	free(sets);
}

static int
by_comm(const void *a, const void *b, void *unused)
{
	const struct rp_mpi_op *x = *(const struct rp_mpi_op *const *)a,
	                       *y = *(const struct rp_mpi_op *const *)b;

	(void)unused;
	return x->comm != y->comm ? RP_COMPARE(rp_table_index(x->comm), rp_table_index(y->comm))
	                          : RP_COMPARE(x, y);
}

/* This finds what is older than the history, and so only if that has shown nothing. */
static void
find_other_collective_types(struct rp_verdict *verdict, const struct rp_rankset *complete)
{
	const struct rp_mpi_state *state = verdict->state;
	rp_mpi_ops ops = {0};

	for (size_t i = 0; i < state->ops.n; i++)
		if (state->ops.v[i].kind == RP_TYPED_COLL_OP)
			*RP_PUSH(ops) = &state->ops.v[i];
	rp_sort(ops.v, ops.n, sizeof(struct rp_mpi_op *), by_comm, NULL);
	for (size_t first = 0, end = 0; first < ops.n; first = end) {
		while (end < ops.n && ops.v[end]->comm == ops.v[first]->comm)
			end++;
		check_collective_types(verdict, ops.v + first, end - first, complete);
	}
	free(ops.v);
}

/* Fills RANKS with those that have finalized, and all of whose datatypes were recorded. */
static void
find_complete(const struct rp_verdict *verdict, struct rp_rankset *ranks)
{
	struct rp_merged_record_list procs = verdict->state->status.procs;
	struct rp_rankset lacking = {0};

	for (size_t i = 0; i < procs.n; i++)
		if (rp_attr(procs.v[i]->says.attrs, "dropped").n)
			rp_rankset_add_set(&lacking, &procs.v[i]->ranks);
	rp_rankset_add_set(ranks, finalized(verdict));
	rp_rankset_subtract(ranks, rp_rankset_tidy(&lacking));
	rp_rankset_free(&lacking);
}

void
rp_find_misuse(struct rp_verdict *verdict)
{
	const struct rp_mpi_state *state = verdict->state;
	struct rp_rankset complete = {0};

	find_complete(verdict, &complete);
	if (!rp_table_count(verdict->misuse) && !rp_table_count(verdict->mismatches))
		find_other_collective_types(verdict, &complete);
	find_other_types(verdict, &complete);
	for (size_t i = 0; i < state->classes.n; i++)
		find_own_mistakes(verdict, &state->classes.v[i]);
	for (size_t i = 0; i < state->balance.under_way.n; i++)
		find_never_received(verdict, &state->balance.under_way.v[i]);
	rp_rankset_free(&complete);
}
