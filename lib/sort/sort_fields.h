/* Sorting what a tool makes for its own use: by id, time and longer span first, within a cap. */
#ifndef SORT_SORT_FIELDS_H
#define SORT_SORT_FIELDS_H

#include <rankpipe/record.h>

struct rp_staging;

/* What does not fit in about 16 MiB goes to TMPDIR. */
struct rp_staging *rp_staging_create(void);
void rp_staging_destroy(struct rp_staging *stage);

/* FIELDS must make a sound record. False, said, on failure. */
bool rp_staging_add(struct rp_staging *stage, const struct rp_fields *fields);

/*
 * Calls VISIT, until it gives false, with each run of records whose keys are equal, in the order in
 * which they were added. A run longer than the deepest path comes in parts. VISIT may change the
 * array, which lasts until it returns. The stage is empty afterwards.
 */
typedef bool rp_staging_visitor(void *context, struct rp_fields *ties, size_t count);
bool rp_staging_visit(struct rp_staging *stage, rp_staging_visitor *visit, void *context);

#endif
