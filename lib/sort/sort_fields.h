/* An external sort of a tool's own records: by id, then time, then longer span first. */
#ifndef SORT_SORT_FIELDS_H
#define SORT_SORT_FIELDS_H

#include <rankpipe/record.h>

struct rp_staging;

/* What does not fit in about 16 MiB goes to TMPDIR. */
struct rp_staging *rp_staging_create(void);
void rp_staging_destroy(struct rp_staging *sorter);

/* FIELDS must make a valid record. On failure, prints an error and returns false. */
bool rp_staging_add(struct rp_staging *sorter, const struct rp_fields *fields);

/*
 * Calls VISIT, until it returns false, with each set of records whose keys are equal, in the order in
 * which they were added. A set larger than the deepest path comes in parts. VISIT may change the
 * array, which lasts until it returns. The sorter is empty afterwards.
 */
typedef bool rp_staging_visitor(void *context, struct rp_fields *ties, size_t count);
bool rp_staging_visit(struct rp_staging *sorter, rp_staging_visitor *visit, void *context);

#endif
