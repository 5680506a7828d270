/* Sorts records in memory: the inner loop of trace-sort. */
#ifndef SORT_ITEM_SORT_H
#define SORT_ITEM_SORT_H

#include "sort/key.h"

/* A record in memory. */
struct rp_item {
	struct rp_when when;
	const char *line;
	uint32_t size;
	uint32_t id; /* a number that ascends with id order */
};

/*
 * Sorts the N ITEMS, keeping the order of ties. All ids are below IDS. SPARE has room for as many
 * items; the result is in one of the two, which is returned.
 */
struct rp_item *rp_items_sort(struct rp_item *items, struct rp_item *spare, size_t n, uint32_t ids,
                              enum rp_sort_by by, int threads);

#endif
