/* A wait-for graph whose nodes wait for all, or for any one, of the nodes that they point to. */
#ifndef DEADLOCK_AND_OR_GRAPH_H
#define DEADLOCK_AND_OR_GRAPH_H

#include <stdint.h>

#include "base/alloc.h"

/* So a node that waits for all of nothing is free, and one that waits for any of nothing never is.
 */
struct rp_wait_node {
	bool any;
	bool stuck;            /* it can never be released */
	bool in_cycle;         /* and would stay so even if all outside its cycle were */
	uint32_t first, count; /* of its targets, once solved */
};

struct rp_wait_edge {
	uint32_t from, to;
};

/* Zeroed, it is empty. */
struct rp_wait_graph {
	RP_ARRAY(struct rp_wait_node) nodes;
	RP_ARRAY(struct rp_wait_edge) edges;
	uint32_t *targets;
};

uint32_t rp_wait_node(struct rp_wait_graph *graph, bool any);
void rp_wait_edge(struct rp_wait_graph *graph, uint32_t from, uint32_t to);

/* Fills in the nodes, in time linear in the graph. */
void rp_wait_solve(struct rp_wait_graph *graph);
void rp_wait_free(struct rp_wait_graph *graph);

#endif
