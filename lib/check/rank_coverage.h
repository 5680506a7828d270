/* Collects a stream's ranks, threads, nodes and hosts. Several workers may add to it at once. */
#ifndef CHECK_RANK_COVERAGE_H
#define CHECK_RANK_COVERAGE_H

#include "check/trace_check.h"

struct rp_rank_coverage;

/* Fills those parts of INVENTORY, and finds missing ranks and those that are there twice. */
struct rp_rank_coverage *rp_rank_coverage_create(struct rp_trace_check *check);
void rp_rank_coverage_add_id(struct rp_rank_coverage *coverage, const struct rp_id *id);
void rp_rank_coverage_add_proc(struct rp_rank_coverage *coverage, const struct rp_record *rec);

/* Completes the check and destroys the coverage. If DENSE is set, a gap in the ranks is a fault. */
void rp_rank_coverage_finish(struct rp_rank_coverage *coverage, bool dense);

/* Destroys a table of rank sets. */
void rp_rank_table_destroy(struct rp_table *table);

#endif
