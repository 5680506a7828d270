/* The shape of the tree. */
#ifndef GATHER_TOPOLOGY_H
#define GATHER_TOPOLOGY_H

/*
 * Gives the parent of each of COUNT ranks, and -1 for rank 0; the caller frees the array. HOSTS
 * numbers their hosts from 0, in order of appearance. The ranks of a host form a tree under its
 * first, and those first ranks form another, each with at most FANOUT children a rank.
 */
int *rp_tree_parents(const int *hosts, int count, int fanout);

#endif
