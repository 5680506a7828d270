/* Who is in a stream: its ranks, threads, nodes and hosts. Workers may add to it at once. */
#ifndef ANALYSIS_ROSTER_H
#define ANALYSIS_ROSTER_H

#include "analysis/inventory.h"

struct rp_roster;

/* Fills those parts of INVENTORY, and finds missing ranks and those that are there twice. */
struct rp_roster *rp_roster_create(struct rp_inventory *inventory);
void rp_roster_add_id(struct rp_roster *roster, const struct rp_id *id);
void rp_roster_add_proc(struct rp_roster *roster, const struct rp_record *rec);

/* Completes the inventory and destroys the roster. DENSE says that a gap in the ranks is a fault.
 */
void rp_roster_finish(struct rp_roster *roster, bool dense);

/* Destroys a table of rank sets. */
void rp_rank_table_destroy(struct rp_table *table);

#endif
