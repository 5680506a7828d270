/* Sorting records, in any amount, within a cap on memory. */
#ifndef SORT_SORT_H
#define SORT_SORT_H

#include <rankpipe/options.h>
#include <rankpipe/reader.h>

#include "sort/key.h"

struct rp_sort_options {
	int by; /* enum rp_sort_by */
	size_t memory;
};

/* Sorts the operands into OUT and warns of extreme disorder. May lower the intake's threads. */
bool rp_sort_files(struct rp_intake *intake, struct rp_operands operands, struct rp_writer *out,
                   struct rp_sort_options options);

/* The same for files that are each sorted already; one that is not is a failure. */
bool rp_merge_files(struct rp_intake *intake, struct rp_operands operands, struct rp_writer *out,
                    struct rp_sort_options options);

/* Whether IN is sorted. Stops at the first record that is not, and names it. */
bool rp_is_sorted(struct rp_reader *in, enum rp_sort_by by);

#endif
