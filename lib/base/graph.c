/* Adjacency lists, and Kosaraju's algorithm without recursion. */
#include "base/graph.h"
#include "base/alloc.h"

static struct rp_adjacency
index_edges(size_t size, const struct rp_edge *edges, size_t count, bool backward)
{
	struct rp_adjacency all = {rp_alloc(size + 1, sizeof(uint32_t)),
	                           rp_alloc(count, sizeof(uint32_t))};

	for (size_t i = 0; i < count; i++)
		all.first[backward ? edges[i].to : edges[i].from]++;
	for (size_t i = 1; i <= size; i++)
		all.first[i] += all.first[i - 1];
	for (size_t i = count; i-- > 0;)
		all.v[--all.first[backward ? edges[i].to : edges[i].from]] =
		    backward ? edges[i].from : edges[i].to;
	return all;
}

struct rp_graph
rp_graph_index(size_t size, const struct rp_edge *edges, size_t count)
{
	return (struct rp_graph){size, index_edges(size, edges, count, false),
	                         index_edges(size, edges, count, true)};
}

void
rp_graph_free(struct rp_graph *graph)
{
	free(graph->out.first);
	free(graph->out.v);
	free(graph->in.first);
	free(graph->in.v);
}

/* Lists the vertices in the order in which a depth-first search of their parts finishes them. */
static size_t
order_by_finish(const struct rp_graph *graph, const uint32_t *part, uint32_t *stack,
                uint32_t *order)
{
	/* For each vertex: 0 until it is reached, then one more than the edges followed. */
	uint32_t *tried = rp_alloc(graph->size, sizeof(*tried));
	struct rp_adjacency out = graph->out;
	size_t finished = 0, depth = 0;

	for (uint32_t start = 0; start < graph->size; start++) {
		if (!tried[start] && part[start] != RP_NO_PART)
			tried[stack[depth++] = start] = 1;
		while (depth) {
			uint32_t vertex = stack[depth - 1];
			uint32_t at = out.first[vertex] + tried[vertex]++ - 1;

			if (at == out.first[vertex + 1])
				order[finished++] = stack[--depth];
			else if (!tried[out.v[at]] && part[out.v[at]] == part[vertex])
				tried[stack[depth++] = out.v[at]] = 1;
		}
	}
	free(tried);
	return finished;
}

uint32_t
rp_graph_components(const struct rp_graph *graph, uint32_t *part)
{
	uint32_t *order = rp_alloc(graph->size, sizeof(*order)), count = 0;
	uint32_t *stack = rp_alloc(graph->size, sizeof(*stack));
	uint32_t *component = rp_alloc(graph->size, sizeof(*component));
	struct rp_adjacency in = graph->in;

	memset(component, 0xff, graph->size * sizeof(*component));
	for (size_t i = order_by_finish(graph, part, stack, order), depth = 0; i-- > 0;) {
		if (component[order[i]] == RP_NO_PART)
			component[stack[depth++] = order[i]] = count++;
		while (depth) {
			uint32_t vertex = stack[--depth];

			for (uint32_t at = in.first[vertex]; at < in.first[vertex + 1]; at++)
				if (component[in.v[at]] == RP_NO_PART &&
				    part[in.v[at]] == part[vertex])
					component[stack[depth++] = in.v[at]] = count - 1;
		}
	}
	memcpy(part, component, graph->size * sizeof(*part));
	free(component);
	free(stack);
	free(order);
	return count;
}
