/* Finds the nodes of a wait-for graph that can never be released, and the cycles among them. */
#include "deadlock/and_or_graph.h"

uint32_t
rp_wait_node(struct rp_wait_graph *graph, bool any)
{
	*RP_PUSH(graph->nodes) = (struct rp_wait_node){.any = any};
	return (uint32_t)graph->nodes.n - 1;
}

void
rp_wait_edge(struct rp_wait_graph *graph, uint32_t from, uint32_t to)
{
	*RP_PUSH(graph->edges) = (struct rp_edge){from, to};
}

void
rp_wait_free(struct rp_wait_graph *graph)
{
	free(graph->nodes.v);
	free(graph->edges.v);
	free(graph->targets);
}

/* Takes out of its PART each node that is released if all nodes outside that part are. */
static void
release(const struct rp_wait_graph *graph, struct rp_adjacency out, struct rp_adjacency in,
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
		if (part[i] != RP_NO_PART && !needs[i])
			released[pending++] = i;
	}
	while (pending) {
		uint32_t node = released[--pending];

		for (uint32_t at = in.first[node]; at < in.first[node + 1]; at++)
			if (part[in.v[at]] == part[node] && needs[in.v[at]] &&
			    --needs[in.v[at]] == 0)
				released[pending++] = in.v[at];
		part[node] = RP_NO_PART;
	}
	free(needs);
	free(released);
}

void
rp_wait_solve(struct rp_wait_graph *graph)
{
	/* A cycle can fall apart into smaller ones, but hardly more than once. */
	enum { ROUNDS = 3 };
	size_t size = graph->nodes.n;
	struct rp_graph index = rp_graph_index(size, graph->edges.v, graph->edges.n);
	struct rp_adjacency out = index.out, in = index.in;
	uint32_t *part = rp_alloc(size, sizeof(*part));

	release(graph, out, in, part);
	for (size_t i = 0; i < size; i++)
		graph->nodes.v[i].stuck = part[i] != RP_NO_PART;
	for (int round = 0; round < ROUNDS; round++) {
		rp_graph_components(&index, part);
		release(graph, out, in, part);
	}
	for (size_t i = 0; i < size; i++) {
		struct rp_wait_node *node = &graph->nodes.v[i];

		node->first = out.first[i];
		node->count = out.first[i + 1] - out.first[i];
		node->in_cycle = part[i] != RP_NO_PART && node->count;
	}
	graph->targets = out.v;
	index.out.v = NULL;
	rp_graph_free(&index);
	free(part);
}
