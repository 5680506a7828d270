/*
 * Finds ranks that are in several sets, in time that depends on the number of intervals, not ranks.
 */
#ifndef RECORD_RANKSET_OVERLAP_H
#define RECORD_RANKSET_OVERLAP_H

#include <rankpipe/rankset.h>

#include "base/hashtable.h"

/* Leaves each rank only in the first of the COUNT SETS that has it. */
void rp_rankset_keep_first(struct rp_rankset *const *sets, size_t count);

/* Adds to SHARED the ranks that are in more than one of the rank sets that TABLE holds. */
void rp_rankset_find_shared(const struct rp_table *table, struct rp_rankset *shared);

#endif
