/* Strongly connected components against the transitive closure, on random graphs. */
#include "base/graph.h"
#include "check.h"

enum { MOST = 24 };

static void
check_graph(uint32_t size, size_t count, int parts)
{
	struct rp_edge edges[3 * MOST];
	uint32_t before[MOST], part[MOST], reach[MOST], used = 0, components;
	struct rp_graph graph;

	for (uint32_t i = 0; i < size; i++) {
		before[i] = part[i] = pick(10) ? (uint32_t)pick(parts) : RP_NO_PART;
		reach[i] = 1U << i;
	}
	for (struct rp_edge *edge = edges; edge < edges + count; edge++) {
		*edge = (struct rp_edge){(uint32_t)draw(size), (uint32_t)draw(size)};
		if (part[edge->from] == part[edge->to])
			reach[edge->from] |= 1U << edge->to;
	}
	for (uint32_t via = 0; via < size; via++)
		for (uint32_t i = 0; i < size; i++)
			reach[i] |= reach[i] >> via & 1 ? reach[via] : 0;
	graph = rp_graph_index(size, edges, count);
	components = rp_graph_components(&graph, part);
	for (uint32_t i = 0; i < size; i++) {
		CHECK((part[i] == RP_NO_PART) == (before[i] == RP_NO_PART));
		if (part[i] == RP_NO_PART)
			continue;
		used |= 1U << part[i];
		for (uint32_t j = 0; j < size; j++) {
			CHECK((part[i] == part[j]) == (reach[i] >> j & reach[j] >> i & 1));
			CHECK(!(reach[i] >> j & 1) || part[i] <= part[j]);
		}
	}
	CHECK(used == (1U << components) - 1);
	rp_graph_free(&graph);
}

int
main(void)
{
	for (int round = 0; round < 5000; round++) {
		uint32_t size = 1 + (uint32_t)draw(MOST);

		check_graph(size, draw(3 * (uint64_t)size), 1 + pick(2));
	}
	return 0;
}
