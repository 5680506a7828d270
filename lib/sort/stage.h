/* Sorting what a tool makes for its own use: by id, time and longer span first, within a cap. */
#ifndef SORT_STAGE_H
#define SORT_STAGE_H

#include <rankpipe/record.h>

struct rp_stage;

/* What does not fit in about 16 MiB goes to TMPDIR. */
struct rp_stage *rp_stage_create(void);
void rp_stage_destroy(struct rp_stage *stage);

/* FIELDS must make a sound record. False, said, on failure. */
bool rp_stage_add(struct rp_stage *stage, const struct rp_fields *fields);

/*
 * Calls VISIT, until it gives false, with each run of records whose keys are equal, in the order in
 * which they were added. A run longer than the deepest path comes in parts. VISIT may change the
 * array, which lasts until it returns. The stage is empty afterwards.
 */
typedef bool rp_stage_visitor(void *context, struct rp_fields *ties, size_t count);
bool rp_stage_visit(struct rp_stage *stage, rp_stage_visitor *visit, void *context);

#endif
