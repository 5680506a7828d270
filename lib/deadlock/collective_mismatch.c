/* Compares what the members of each communicator called, and how often. */
#include "deadlock/collective_mismatch.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "deadlock/shifted_collectives.h"

/* Finding the source line of a side takes a search, and no report shows more sides than this. */
enum { MOST_SIDES_LOCATED = 64 };

/* What some ranks did. Entries with equal texts are one side of a disagreement. */
struct entry {
	int64_t number;
	struct rp_str text[3];
	const struct rp_mpi_op *op;
	const struct rp_rankset *ranks;
	const struct rp_location *where;
};

typedef RP_ARRAY(struct entry) entries;

/* The waits on one communicator. */
struct comm_waits {
	RP_ARRAY(const struct rp_wait *) all;
	struct rp_collective_trouble trouble;
};

struct checker {
	struct rp_verdict *verdict;
	const struct rp_mpi_state *state;
	const struct rp_waits *waits;
	struct comm_waits *by_comm;
	entries all;
	struct rp_rankset
	    complete; /* the ranks that have finalized, and whose records lack nothing */
};

static int
compare_texts(const void *a, const void *b, void *unused)
{
	const struct entry *x = a, *y = b;
	int order = 0;

	(void)unused;
	for (size_t i = 0; !order && i < RP_COUNT(x->text); i++)
		order = rp_str_compare(x->text[i], y->text[i]);
	return order;
}

static int
compare_numbers(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct entry *)a)->number, ((const struct entry *)b)->number);
}

static bool
differ(const struct entry *v, size_t n)
{
	for (size_t i = 1; i < n; i++)
		if (compare_texts(&v[0], &v[i], NULL) != 0)
			return true;
	return false;
}

/* Adds a finding for each entry. All but the largest side are culprits; in a tie, all. */
static void
add_sides(struct checker *self, enum rp_finding_kind kind, struct entry *v, size_t n)
{
	const struct entry *majority = NULL;
	int64_t largest = 0;

	if (!n)
		return;
	rp_sort(v, n, sizeof(*v), compare_texts, NULL);
	for (size_t first = 0, end = 0; first < n; first = end) {
		int64_t size = 0;

		for (; end < n && compare_texts(&v[first], &v[end], NULL) == 0; end++)
			size += rp_rankset_count(v[end].ranks);
		majority = size > largest ? &v[first] : size == largest ? NULL : majority;
		largest = RP_MAX(largest, size);
	}
	for (size_t i = 0; i < n; i++) {
		const struct entry *other = compare_texts(&v[i], v, NULL) != 0 ? v : &v[n - 1];
		struct rp_finding side = {
		    kind,
		    !majority || compare_texts(majority, &v[i], NULL) != 0,
		    .op = v[i].op,
		    .where = v[i].where,
		    .number = v[i].number,
		    .compared = other->op->kind == RP_PAST_OP ? other->op->where : NULL};

		rp_add_finding(self->verdict,
		               kind == RP_TYPE_SIDE ? self->verdict->misuse
		                                    : self->verdict->mismatches,
		               side, v[i].ranks);
	}
}

/* Where no past record says, a rank that is in a collective is in its last one. */
static void
collect_calls(struct checker *self, const struct rp_comm *comm)
{
	const struct comm_waits *waits = &self->by_comm[rp_table_index(comm)];
	struct rp_rankset with_past = {0};

	self->all.n = 0;
	for (size_t i = 0; i < comm->pasts.n; i++) {
		const struct rp_mpi_op *op = comm->pasts.v[i];

		*RP_PUSH(self->all) = (struct entry){op->number, .op = op, .ranks = &op->ranks};
		rp_rankset_add_set(&with_past, &op->ranks);
	}
	rp_rankset_tidy(&with_past);
	for (size_t i = 0; i < waits->all.n; i++) {
		const struct rp_wait *wait = waits->all.v[i];
		const struct rp_rankset *ranks = &self->state->classes.v[wait->class].ranks;

		if (wait->op->kind == RP_COLL_OP && !rp_rankset_meets(ranks, &with_past) &&
		    !rp_str_is(wait->op->call, RP_UNNAMED))
			*RP_PUSH(self->all) =
			    (struct entry){wait->number, .op = wait->op, .ranks = ranks};
	}
	rp_rankset_free(&with_past);
	rp_sort(self->all.v, self->all.n, sizeof(*self->all.v), compare_numbers, NULL);
}

/* The stack of a rank that is still in a collective knows more than the history: Python's frames.
 */
static void
prefer_stacks(struct checker *self, const struct rp_comm *comm, size_t first_finding)
{
	const struct comm_waits *waits = &self->by_comm[rp_table_index(comm)];
	struct rp_table *sides = self->verdict->mismatches;
	size_t end = RP_MIN(rp_table_count(sides), first_finding + MOST_SIDES_LOCATED);

	for (size_t i = first_finding; i < end; i++) {
		struct rp_finding *side = rp_table_at(sides, i);
		int32_t rank = rp_rankset_tidy(&side->ranks)->v[0].first;

		for (size_t j = 0; j < waits->all.n; j++) {
			const struct rp_wait *wait = waits->all.v[j];
			const struct rp_rank_class *class = &self->state->classes.v[wait->class];
			const struct rp_location *where = rp_class_location(class, wait->op);

			if (where && wait->number == side->number && wait->op->kind == RP_COLL_OP &&
			    rp_rankset_has(&class->ranks, rank))
				side->where = where;
		}
	}
}

/* Only past records give the root and the reduction. */
static bool
differ_in_call(struct entry *v, size_t n)
{
	bool all_past = true;

	for (size_t i = 0; i < n; i++)
		all_past &= v[i].op->kind == RP_PAST_OP;
	for (size_t i = 0; i < n; i++) {
		struct rp_str attrs = all_past ? v[i].op->attrs : RP_STR("");

		v[i].text[0] = v[i].op->call;
		v[i].text[1] = v[i].op->root == RP_ANY ? RP_STR("") : rp_attr(attrs, "root");
		v[i].text[2] = rp_attr(attrs, "op");
	}
	return differ(v, n);
}

/* Moves the entries that have the attr KEY to the front. Returns their count if they differ in it.
 */
static size_t
differ_in_attr(struct entry *v, size_t n, const char *key)
{
	size_t given = 0;

	for (size_t i = 0; i < n; i++) {
		struct entry entry = v[i];

		entry.text[0] = rp_attr(entry.op->attrs, key);
		entry.text[1] = entry.text[2] = RP_STR("");
		if (entry.text[0].n) {
			v[i] = v[given];
			v[given++] = entry;
		}
	}
	return differ(v, given) ? given : 0;
}

/* Only a communicator's first disagreement counts: the later ones follow from it. */
static bool
check_history(struct checker *self, const struct rp_comm *comm)
{
	struct rp_collective_trouble trouble = self->by_comm[rp_table_index(comm)].trouble;
	bool has_other_type = false;

	collect_calls(self, comm);
	for (size_t first = 0, end = 0; first < self->all.n; first = end) {
		struct entry *v = self->all.v + first;
		enum rp_finding_kind kind = RP_MISMATCH_SIDE;
		size_t n;

		while (end < self->all.n && self->all.v[end].number == v->number)
			end++;
		if (!differ_in_call(v, n = end - first)) {
			kind = RP_SIZE_SIDE;
			n = differ_in_attr(v, n, "size");
		}
		if (n) {
			trouble.mismatch = v->number;
			if (!rp_find_shift(self->verdict, comm, trouble))
				add_sides(self, kind, v, n);
			return true;
		}
		if (!has_other_type &&
		    (has_other_type = (n = differ_in_attr(v, end - first, "type"))))
			add_sides(self, RP_TYPE_SIDE, v, n);
	}
	return rp_find_shift(self->verdict, comm, trouble);
}

/* A few members wait in a collective, and most have finalized without making it. */
static bool
check_last_call(struct checker *self, const struct rp_comm *comm)
{
	const struct comm_waits *waits = &self->by_comm[rp_table_index(comm)];
	struct rp_rankset finished = {0};
	int64_t number = INT64_MAX;
	bool found;

	if (!waits->trouble.waits_for_finished || !comm->pasts.n)
		return false;
	for (size_t i = 0; i < waits->all.n; i++)
		number = RP_MIN(number, waits->all.v[i]->number);
	for (size_t i = 0; i < comm->members->classes.n; i++) {
		const struct rp_rank_class *class =
		    &self->state->classes.v[comm->members->classes.v[i]];

		if (class->liveness == RP_DONE && rp_class_collectives(class, comm) < number)
			rp_rankset_add_set(&finished, &class->ranks);
	}
	found = 2 * rp_rankset_count(rp_rankset_tidy(&finished)) >
	        rp_rankset_count(&comm->members->ranks);
	for (size_t i = 0; found && i < comm->pasts.n; i++)
		if (comm->pasts.v[i]->number == number)
			rp_add_finding(self->verdict, self->verdict->mismatches,
			               (struct rp_finding){
			                   number > 1 ? RP_SURPLUS_COLLECTIVE : RP_EXTRA_COLLECTIVE,
			                   true, .op = comm->pasts.v[i], .number = number},
			               &comm->pasts.v[i]->ranks);
	if (found && comm->memberships.n)
		rp_add_finding(self->verdict, self->verdict->mismatches,
		               (struct rp_finding){RP_FINALIZED_AFTER, .op = comm->memberships.v[0],
		                                   .number = number - 1},
		               &finished);
	rp_rankset_free(&finished);
	return found;
}

/* The collective that RANKS made last, if it has this NUMBER. */
static const struct rp_location *
last_location(const struct rp_comm *comm, const struct rp_rankset *ranks, int64_t number)
{
	for (size_t i = 0; i < comm->pasts.n; i++)
		if (comm->pasts.v[i]->number == number &&
		    rp_rankset_meets(&comm->pasts.v[i]->ranks, ranks))
			return comm->pasts.v[i]->where;
	return NULL;
}

/* Members that have finalized must have made equally many collectives, and the same ones. */
static bool
check_totals(struct checker *self, const struct rp_comm *comm)
{
	struct rp_rankset *ranks = rp_alloc(comm->memberships.n, sizeof(*ranks));
	struct entry *v = rp_alloc(comm->memberships.n, sizeof(*v));
	enum rp_finding_kind kind = RP_FINALIZED_AFTER;
	size_t n = 0, differing;

	for (size_t i = 0; i < comm->memberships.n; i++) {
		const struct rp_mpi_op *op = comm->memberships.v[i];

		rp_rankset_add_set(&ranks[i], &op->ranks);
		rp_rankset_intersect(&ranks[i], &self->complete);
		v[n] = (struct entry){.op = op, .ranks = &ranks[i]};
		/* A member that made no collective has no such attr. */
		rp_parse_int64(v[n].text[0] = rp_attr(op->attrs, "entered"), &v[n].number);
		n += ranks[i].n > 0;
	}
	if (!(differing = differ(v, n) ? n : 0)) {
		kind = RP_OLDER_DIFFERENCE;
		differing = differ_in_attr(v, n, "sizes");
	}
	for (size_t i = 0; kind == RP_FINALIZED_AFTER && i < RP_MIN(differing, MOST_SIDES_LOCATED);
	     i++)
		v[i].where = last_location(comm, v[i].ranks, v[i].number);
	add_sides(self, kind, v, differing);
	for (size_t i = 0; i < comm->memberships.n; i++)
		rp_rankset_free(&ranks[i]);
	free(ranks);
	free(v);
	return differing;
}

/*
 * Ranks that wait for each other in collectives alone have made them in different orders. If most
 * of them are in the same one, the others are out of step.
 */
static void
check_cycle_of_collectives(struct checker *self)
{
	const struct rp_waits *waits = self->waits;
	int64_t *sizes = rp_alloc(rp_table_count(self->state->comms), sizeof(*sizes));
	int64_t total = 0, largest = 0;
	bool only_collectives = true;

	self->all.n = 0;
	for (size_t i = 0; i < waits->all.n; i++) {
		const struct rp_wait *wait = &waits->all.v[i];
		const struct rp_rank_class *class = &self->state->classes.v[wait->class];
		int64_t *size = &sizes[rp_table_index(wait->op->comm)];

		if (!waits->graph.nodes.v[wait->class].in_cycle)
			continue;
		only_collectives &= wait->op->kind == RP_COLL_OP && wait->op->comm->pasts.n;
		total += rp_rankset_count(&class->ranks);
		*size += rp_rankset_count(&class->ranks);
		largest = RP_MAX(largest, *size);
		*RP_PUSH(self->all) = (struct entry){wait->number,
		                                     {rp_table_key(wait->op->comm)},
		                                     wait->op,
		                                     &class->ranks,
		                                     rp_class_location(class, wait->op)};
	}
	if (only_collectives && largest < total && 2 * largest > total)
		add_sides(self, RP_MISMATCH_SIDE, self->all.v, self->all.n);
	free(sizes);
}

static void
sort_waits(struct checker *self)
{
	const struct rp_waits *waits = self->waits;
	bool *seen = rp_alloc(waits->graph.nodes.n, sizeof(*seen));

	for (size_t i = 0; i < waits->all.n; i++) {
		const struct rp_wait *wait = &waits->all.v[i];
		struct comm_waits *on = &self->by_comm[rp_table_index(wait->op->comm)];
		size_t count;
		const uint32_t *awaited = rp_awaited_classes(waits, wait, &count);

		if (!wait->number)
			continue;
		*RP_PUSH(on->all) = wait;
		if (!rp_wait_is_stuck(waits, wait) || seen[wait->node] ||
		    self->verdict->first_death)
			continue;
		seen[wait->node] = on->trouble.is_stuck = true;
		while (count--)
			on->trouble.waits_for_finished |=
			    self->state->classes.v[awaited[count]].liveness == RP_DONE;
	}
	free(seen);
}

void
rp_find_mismatches(struct rp_verdict *verdict, const struct rp_waits *waits)
{
	const struct rp_mpi_state *state = verdict->state;
	size_t comms = rp_table_count(state->comms);
	struct checker self = {verdict, state, waits,
	                       .by_comm = rp_alloc(comms, sizeof(struct comm_waits))};
	bool stands_still = true;

	for (size_t i = 0; i < state->classes.n; i++) {
		const struct rp_rank_class *class = &state->classes.v[i];

		stands_still &= class->liveness == RP_DONE || rp_class_is_blocked(class);
		if (class->liveness == RP_DONE && !class->has_gaps)
			rp_rankset_add_set(&self.complete, &class->ranks);
	}
	rp_rankset_intersect(rp_rankset_tidy(&self.complete),
	                     &state->status.in_state[RP_FINALIZED]);
	sort_waits(&self);
	for (size_t i = 0; i < comms; i++) {
		const struct rp_comm *comm = rp_table_at(state->comms, i);
		size_t before = rp_table_count(verdict->mismatches);

		if (check_history(&self, comm) || check_last_call(&self, comm) ||
		    check_totals(&self, comm))
			verdict->is_stuck |= stands_still && self.by_comm[i].all.n;
		prefer_stacks(&self, comm, before);
		free(self.by_comm[i].all.v);
	}
	if (!rp_table_count(verdict->mismatches) && !verdict->first_death)
		check_cycle_of_collectives(&self);
	rp_rankset_free(&self.complete);
	free(self.by_comm);
	free(self.all.v);
}
