/* Arranges ranks into trees: one on each host, and one over the hosts. */
#include <stdint.h>

#include "base/alloc.h"
#include "gather/topology.h"

typedef RP_ARRAY(int) members;

/* The size of the smallest full tree such that FANOUT of them hold COUNT members. */
static int64_t
subtree_size(int64_t count, int fanout)
{
	int64_t size = 1;

	if (fanout == 1)
		return count;
	while (size * fanout < count)
		size = size * fanout + 1;
	return size;
}

/*
 * Each subtree has consecutive ranks, so that its reduced rank sets stay short. It is also as full
 * as possible, so that there are few inner nodes.
 */
static void
link_members(int *parents, members group, int fanout)
{
	int64_t *ends = rp_alloc(group.n, sizeof(*ends));

	ends[0] = (int64_t)group.n;
	for (size_t top = 0; top < group.n; top++) {
		int64_t first = (int64_t)top + 1, size = subtree_size(ends[top] - first, fanout);

		for (int64_t child = first; child < ends[top]; child += size) {
			ends[child] = RP_MIN(child + size, ends[top]);
			parents[group.v[child]] = group.v[top];
		}
	}
	free(ends);
}

int *
rp_tree_parents(const int *hosts, int count, int fanout)
{
	int *parents = rp_alloc((size_t)count, sizeof(*parents));
	members *locals = rp_alloc((size_t)count, sizeof(*locals)), firsts = {0};

	parents[0] = -1;
	for (int rank = 0; rank < count; rank++) {
		if (!locals[hosts[rank]].n)
			*RP_PUSH(firsts) = rank;
		*RP_PUSH(locals[hosts[rank]]) = rank;
	}
	link_members(parents, firsts, fanout);
	for (size_t host = 0; host < firsts.n; host++) {
		link_members(parents, locals[host], fanout);
		free(locals[host].v);
	}
	free(locals);
	free(firsts.v);
	return parents;
}
