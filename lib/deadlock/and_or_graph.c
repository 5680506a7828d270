/* Finds the nodes of a wait-for graph that can never be released, and the cycles among them. */
#include "deadlock/and_or_graph.h"

/* The neighbours of node i are v[first[i]] up to v[first[i + 1]]. */
struct adjacency {
	uint32_t *first, *v;
};

#define OUTSIDE UINT32_MAX

uint32_t
rp_wait_node(struct rp_wait_graph *graph, bool any)
{
	*RP_PUSH(graph->nodes) = (struct rp_wait_node){.any = any};
	return (uint32_t)graph->nodes.n - 1;
}

void
rp_wait_edge(struct rp_wait_graph *graph, uint32_t from, uint32_t to)
{
	*RP_PUSH(graph->edges) = (struct rp_wait_edge){from, to};
}

void
rp_wait_free(struct rp_wait_graph *graph)
{
	free(graph->nodes.v);
	free(graph->edges.v);
	free(graph->targets);
}

static struct adjacency
index_edges(const struct rp_wait_graph *graph, bool backward)
{
	struct adjacency all = {rp_alloc(graph->nodes.n + 1, sizeof(uint32_t)),
	                        rp_alloc(graph->edges.n, sizeof(uint32_t))};
	const struct rp_wait_edge *edges = graph->edges.v;

	for (size_t i = 0; i < graph->edges.n; i++)
		all.first[backward ? edges[i].to : edges[i].from]++;
	for (size_t i = 1; i <= graph->nodes.n; i++)
		all.first[i] += all.first[i - 1];
	for (size_t i = graph->edges.n; i-- > 0;)
		all.v[--all.first[backward ? edges[i].to : edges[i].from]] =
		    backward ? edges[i].from : edges[i].to;
	return all;
}

/* Takes out of its PART each node that is released if all nodes outside that part are. */
static void
release(const struct rp_wait_graph *graph, struct adjacency out, struct adjacency in,
        uint32_t *part)
{
	size_t size = graph->nodes.n, pending = 0;
	uint32_t *needs = rp_alloc(size, sizeof(*needs)),
	         *released = rp_alloc(size, sizeof(*released));

	for (uint32_t i = 0; i < size; i++) {
		uint32_t inside = 0;

		for (uint32_t at = out.first[i]; at < out.first[i + 1]; at++)
			inside += part[out.v[at]] == part[i];
		needs[i] =
		    graph->nodes.v[i].any ? inside == out.first[i + 1] - out.first[i] : inside;
		if (part[i] != OUTSIDE && !needs[i])
			released[pending++] = i;
	}
	while (pending) {
		uint32_t node = released[--pending];

		for (uint32_t at = in.first[node]; at < in.first[node + 1]; at++)
			if (part[in.v[at]] == part[node] && needs[in.v[at]] &&
			    --needs[in.v[at]] == 0)
				released[pending++] = in.v[at];
		part[node] = OUTSIDE;
	}
	free(needs);
	free(released);
}

/* Lists the nodes in the order in which a depth-first search within their parts finishes them. */
static size_t
order_by_finish(size_t size, struct adjacency out, const uint32_t *part, uint32_t *order)
{
	uint32_t *stack = rp_alloc(size, sizeof(*stack)), *taken = rp_alloc(size, sizeof(*taken));
	bool *seen = rp_alloc(size, sizeof(*seen));
	size_t finished = 0, depth = 0;

	for (uint32_t start = 0; start < size; start++) {
		if (!seen[start] && part[start] != OUTSIDE)
			seen[stack[depth++] = start] = true;
		while (depth) {
			uint32_t node = stack[depth - 1], at = out.first[node] + taken[node]++;

			if (at == out.first[node + 1])
				order[finished++] = stack[--depth];
			else if (!seen[out.v[at]] && part[out.v[at]] == part[node])
				seen[stack[depth++] = out.v[at]] = true;
		}
	}
	free(seen);
	free(taken);
	free(stack);
	return finished;
}

/* Kosaraju's method: splits the parts into strongly connected ones. */
static void
split(size_t size, struct adjacency out, struct adjacency in, uint32_t *part)
{
	uint32_t *order = rp_alloc(size, sizeof(*order)), *stack = rp_alloc(size, sizeof(*stack)),
	         *finer = rp_alloc(size, sizeof(*finer));

	memset(finer, 0xff, size * sizeof(*finer));
	for (size_t i = order_by_finish(size, out, part, order), depth = 0; i-- > 0;) {
		if (finer[order[i]] == OUTSIDE)
			finer[stack[depth++] = order[i]] = order[i];
		while (depth) {
			uint32_t node = stack[--depth];

			for (uint32_t at = in.first[node]; at < in.first[node + 1]; at++)
				if (finer[in.v[at]] == OUTSIDE && part[in.v[at]] == part[node])
					finer[stack[depth++] = in.v[at]] = order[i];
		}
	}
	memcpy(part, finer, size * sizeof(*part));
	free(finer);
	free(stack);
	free(order);
}

void
rp_wait_solve(struct rp_wait_graph *graph)
{
	enum {
		ROUNDS = 3
	}; /* A cycle can fall apart into smaller ones, but hardly more than once. */
	size_t size = graph->nodes.n;
	struct adjacency out = index_edges(graph, false), in = index_edges(graph, true);
	uint32_t *part = rp_alloc(size, sizeof(*part));

	release(graph, out, in, part);
	for (size_t i = 0; i < size; i++)
		graph->nodes.v[i].stuck = part[i] != OUTSIDE;
	for (int round = 0; round < ROUNDS; round++) {
		split(size, out, in, part);
		release(graph, out, in, part);
	}
	for (size_t i = 0; i < size; i++) {
		struct rp_wait_node *node = &graph->nodes.v[i];

		node->first = out.first[i];
		node->count = out.first[i + 1] - out.first[i];
		node->in_cycle = part[i] != OUTSIDE && node->count;
	}
	graph->targets = out.v;
	free(out.first);
	free(in.first);
	free(in.v);
	free(part);
}
