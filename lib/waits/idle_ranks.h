/*
 * A rank with almost no work, such as a master, waits all the time however well the others are
 * balanced. So no cause is charged more for such a rank than for the average rank that has work.
 */
#ifndef WAITS_IDLE_RANKS_H
#define WAITS_IDLE_RANKS_H

#include "waits/path_costs.h"
#include "waits/trace_events.h"

/* Marks their main threads, and lists them in WAITS. If many ranks are idle, none counts as such.
 */
void rp_find_idle_ranks(struct rp_trace_events *trace, struct rp_waits *waits);

/* Moves the rest of their waiting from its causes in COSTS to RP_IDLE_SUBJECT. */
void rp_discount_idle_ranks(struct rp_table *costs, struct rp_waits *waits);

#endif
