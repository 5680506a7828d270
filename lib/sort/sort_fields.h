/* An external sort of a tool's own records: by id, then time, then longer span first. */
#ifndef SORT_SORT_FIELDS_H
#define SORT_SORT_FIELDS_H

#include <rankpipe/record.h>

struct rp_field_sorter;

/* What does not fit in about 16 MiB goes to TMPDIR. */
struct rp_field_sorter *rp_field_sorter_create(void);
void rp_field_sorter_destroy(struct rp_field_sorter *sorter);

/* FIELDS must make a valid record. On failure, prints an error and returns false. */
bool rp_field_sorter_add(struct rp_field_sorter *sorter, const struct rp_fields *fields);

/*
 * Calls VISIT, until it returns false, with each set of records whose keys are equal, in the order
 * in which they were added. A set larger than the deepest path comes in parts. VISIT may change the
 * array, which lasts until it returns. The sorter is empty afterwards.
 */
typedef bool rp_field_visitor(void *context, struct rp_fields *ties, size_t count);
bool rp_field_sorter_visit(struct rp_field_sorter *sorter, rp_field_visitor *visit, void *context);

#endif
