/* Joining samples into spans: one for each stretch in which a frame stays on its thread's stack. */
#ifndef EXPORT_SAMPLES_TO_SPANS_H
#define EXPORT_SAMPLES_TO_SPANS_H

#include "sort/sort_fields.h"

/*
 * Empties SAMPLES into SPANS. Each sample keeps its length, so totals stay the same. One that
 * overlaps the one before it, or follows within half its length, is moved to where that ends.
 */
bool rp_join_samples(struct rp_field_sorter *samples, struct rp_field_sorter *spans);

/*
 * The same for threads of a sampled trace, whose spans are in MIXED too. Those are kept as they
 * are, and their callers and the functions of the samples become spans around and inside them.
 */
bool rp_join_samples_with_spans(struct rp_field_sorter *mixed, struct rp_field_sorter *spans);

#endif
