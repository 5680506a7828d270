/* rp_rankset_classes: a sweep over the edges of all intervals. */
#include <rankpipe/rankset.h>

#include "base/alloc.h"
#include "base/hashtable.h"

/* From RANK on, SET starts or stops holding. */
struct edge {
	uint32_t rank, set;
};

typedef RP_ARRAY(uint32_t) indices;

static int
compare_edges(const void *a, const void *b, void *unused)
{
	const struct edge *x = a, *y = b;

	(void)unused;
	return x->rank != y->rank ? RP_COMPARE(x->rank, y->rank) : RP_COMPARE(x->set, y->set);
}

/* Fills AFTER with the sets that hold once the N ascending EDGES have toggled those in BEFORE. */
static void
toggle(indices *after, const indices *before, const struct edge *edges, size_t n)
{
	size_t i = 0;

	after->n = 0;
	for (const struct edge *edge = edges; edge < edges + n; edge++) {
		while (i < before->n && before->v[i] < edge->set)
			*RP_PUSH(*after) = before->v[i++];
		if (i < before->n && before->v[i] == edge->set)
			i++;
		else
			*RP_PUSH(*after) = edge->set;
	}
	while (i < before->n)
		*RP_PUSH(*after) = before->v[i++];
}

/* Fills CLASSES, whose keys are lists of members, with their ranks. */
static void
sweep(struct rp_table *classes, const struct edge *edges, size_t n)
{
	indices lists[2] = {0};

	for (size_t from = 0, to = 0, step = 0; from < n; from = to, step++) {
		indices *active = &lists[step % 2];

		while (to < n && edges[to].rank == edges[from].rank)
			to++;
		toggle(active, &lists[(step + 1) % 2], edges + from, to - from);
		if (active->n && to < n) {
			struct rp_str key = {(const char *)active->v, active->n * sizeof(uint32_t)};

			rp_rankset_add(rp_table_put(classes, key, NULL), (int32_t)edges[from].rank,
			               (int32_t)(edges[to].rank - 1));
		}
	}
	free(lists[0].v);
	free(lists[1].v);
}

static bool
are_apart_and_ascending(const struct rp_rankset *const *sets, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!sets[i]->n ||
		    (i && sets[i]->v[0].first <= sets[i - 1]->v[sets[i - 1]->n - 1].last))
			return false;
	return true;
}

void
rp_rankset_classes(const struct rp_rankset *const *sets, size_t count, rp_class_visitor *visit,
                   void *context)
{
	RP_ARRAY(struct edge) edges = {0};
	struct rp_table *classes;

	if (are_apart_and_ascending(sets, count)) {
		for (uint32_t i = 0; i < count; i++)
			visit(context, sets[i], &i, 1);
		return;
	}
	for (uint32_t i = 0; i < count; i++)
		for (uint32_t j = 0; j < sets[i]->n; j++) {
			*RP_PUSH(edges) = (struct edge){(uint32_t)sets[i]->v[j].first, i};
			*RP_PUSH(edges) = (struct edge){(uint32_t)sets[i]->v[j].last + 1, i};
		}
	rp_sort(edges.v, edges.n, sizeof(*edges.v), compare_edges, NULL);
	classes = rp_table_create(sizeof(struct rp_rankset));
	sweep(classes, edges.v, edges.n);
	free(edges.v);
	for (size_t i = 0; i < rp_table_count(classes); i++) {
		struct rp_rankset *ranks = rp_table_at(classes, i);
		struct rp_str members = rp_table_key(ranks);

		visit(context, ranks, (const uint32_t *)(const void *)members.p,
		      members.n / sizeof(uint32_t));
		rp_rankset_free(ranks);
	}
	rp_table_destroy(classes);
}
