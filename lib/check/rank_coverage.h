/* Who is in a stream: its ranks, threads, nodes and hosts. Workers may add to it at once. */
#ifndef CHECK_RANK_COVERAGE_H
#define CHECK_RANK_COVERAGE_H

#include "check/trace_check.h"

struct rp_attendance;

/* Fills those parts of INVENTORY, and finds missing ranks and those that are there twice. */
struct rp_attendance *rp_attendance_create(struct rp_inventory *inventory);
void rp_attendance_add_id(struct rp_attendance *attendance, const struct rp_id *id);
void rp_attendance_add_proc(struct rp_attendance *attendance, const struct rp_record *rec);

/* Completes the inventory and destroys the attendance. DENSE says that a gap in the ranks is a
 * fault.
 */
void rp_attendance_finish(struct rp_attendance *attendance, bool dense);

/* Destroys a table of rank sets. */
void rp_rank_table_destroy(struct rp_table *table);

#endif
