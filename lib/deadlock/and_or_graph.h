/* A wait-for graph whose nodes wait for all, or for any one, of the nodes that they point to. */
#ifndef DEADLOCK_AND_OR_GRAPH_H
#define DEADLOCK_AND_OR_GRAPH_H

#include <stdint.h>

#include "base/alloc.h"
#include "base/graph.h"

/* With no edges, a node that waits for all is released, and one that waits for any is stuck. */
struct rp_wait_node {
	bool any;
	bool stuck;            /* it can never be released */
	bool in_cycle;         /* even if all nodes outside its cycle were released */
	uint32_t first, count; /* of its targets, once solved */
};

/* Zeroed, it is empty. */
struct rp_wait_graph {
	RP_ARRAY(struct rp_wait_node) nodes;
	RP_ARRAY(struct rp_edge) edges;
	uint32_t *targets;
};

uint32_t rp_wait_node(struct rp_wait_graph *graph, bool any);
void rp_wait_edge(struct rp_wait_graph *graph, uint32_t from, uint32_t to);

/* Fills in the nodes, in time linear in the graph. */
void rp_wait_solve(struct rp_wait_graph *graph);
void rp_wait_free(struct rp_wait_graph *graph);

#endif
