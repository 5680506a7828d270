/* Medians, and the one-sided rank-sum test of Wilcoxon, Mann and Whitney. */
#ifndef DIFF_WILCOXON_H
#define DIFF_WILCOXON_H

#include <stdbool.h>
#include <stddef.h>

/* Sorts the COUNT values, at least one, and returns their median. */
double rp_sort_to_median(double *values, size_t count);

/*
 * VALUES holds one sample of FIRST values and then one of SECOND. Returns the chance that, with
 * the values dealt at random, the second ranks at least as high or, unless HIGHER, as low. That is
 * exact, ties included, up to about 40 values a side; beyond, it is the normal approximation.
 */
double rp_wilcoxon(const double *values, size_t first, size_t second, bool higher);

/* The least that the test can give for samples of these sizes. */
double rp_wilcoxon_least(size_t first, size_t second);

#endif
