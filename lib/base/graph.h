/* Directed graphs, whose vertices are numbered from 0, and their strongly connected components. */
#ifndef BASE_GRAPH_H
#define BASE_GRAPH_H

#include <stddef.h>
#include <stdint.h>

struct rp_edge {
	uint32_t from, to;
};

/* The neighbours of vertex i are v[first[i]] up to v[first[i + 1]], in the order of the edges. */
struct rp_adjacency {
	uint32_t *first, *v;
};

struct rp_graph {
	size_t size; /* the number of vertices */
	struct rp_adjacency out, in;
};

/* Indexes COUNT EDGES between SIZE vertices. The edges are not needed afterwards. */
struct rp_graph rp_graph_index(size_t size, const struct rp_edge *edges, size_t count);
void rp_graph_free(struct rp_graph *graph);

#define RP_NO_PART UINT32_MAX

/*
 * Splits a partition of the vertices into strongly connected components, and returns their number.
 * PART has a number for each vertex: all zeros for the whole graph. Edges between parts are
 * ignored, and so are vertices in RP_NO_PART. Each other vertex gets the number of its component.
 * Within a part, every edge leads to the same component or a higher one. Takes linear time.
 */
uint32_t rp_graph_components(const struct rp_graph *graph, uint32_t *part);

#endif
