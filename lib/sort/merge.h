/* Merging sorted streams, and the temporary files that hold them. */
#ifndef SORT_MERGE_H
#define SORT_MERGE_H

#include <rankpipe/reader.h>

#include "sort/key.h"

/*
 * Merges COUNT readers that share INTAKE into OUT; ties go to the earlier one. With CHECK, a
 * record out of order is a failure.
 */
bool rp_merge(struct rp_reader *const *readers, size_t count, const struct rp_intake *intake,
              struct rp_writer *out, enum rp_sort_by by, bool check);

/* Sorted runs in temporary files, in input order. They are merged as they pile up. */
struct rp_spills;

struct rp_spills *rp_spills_create(enum rp_sort_by by, size_t memory);
void rp_spills_destroy(struct rp_spills *runs);

/* How many streams may be merged at once, and the memory for each. */
size_t rp_spills_fan_in(const struct rp_spills *runs);
size_t rp_spills_reader_bytes(const struct rp_spills *runs);

/* Begin and end a run. rp_spills_begin returns the run's writer, or NULL on failure. */
struct rp_writer *rp_spills_begin(struct rp_spills *runs);
bool rp_spills_end(struct rp_spills *runs, struct rp_writer *run);

/* Merges some if too many have piled up. */
bool rp_spills_compact(struct rp_spills *runs);

/* Merges all into OUT. */
bool rp_spills_write(struct rp_spills *runs, struct rp_writer *out);

#endif
