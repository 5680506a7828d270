/* Computes medians and the Wilcoxon rank-sum test. */
#include <math.h>

#include "base/alloc.h"
#include "diff/wilcoxon.h"

enum { MOST_EXACT_STEPS = 20 * 1000 * 1000, FEW = 24 };

static int
ascending(const void *a, const void *b)
{
	return RP_COMPARE(*(const double *)a, *(const double *)b);
}

double
rp_sort_to_median(double *values, size_t count)
{
	if (count > FEW)
		qsort(values, count, sizeof(*values), ascending);
	for (size_t i = 1; i < count; i++) {
		double value = values[i];
		size_t at = i;

		for (; at > 0 && values[at - 1] > value; at--)
			values[at] = values[at - 1];
		values[at] = value;
	}
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Twice the rank of each value, from 0, so that the mean rank of ties is whole. */
static size_t *
score(const double *values, size_t count, bool from_top)
{
	size_t *scores = rp_alloc(count, sizeof(*scores));

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < i; j++)
			if (values[i] == values[j]) {
				scores[i]++;
				scores[j]++;
			} else {
				scores[(values[i] > values[j]) != from_top ? i : j] += 2;
			}
	return scores;
}

/* The share of the ways to draw SIZE of the scores that add up to at most SUM. */
static double
exact_tail(const size_t *scores, size_t count, size_t size, size_t sum)
{
	size_t width = sum + 1;
	double *ways = rp_alloc((size + 1) * width, sizeof(*ways)), share = 0;

	ways[0] = 1;
	for (size_t i = 0; i < count; i++)
		for (size_t drawn = RP_MIN(i + 1, size); drawn > 0; drawn--)
			for (size_t total = scores[i]; total <= sum; total++)
				ways[drawn * width + total] +=
				    ways[(drawn - 1) * width + total - scores[i]];
	for (size_t total = 0; total <= sum; total++)
		share += ways[size * width + total];
	for (size_t i = 0; i < size; i++)
		share = share * (double)(i + 1) / (double)(count - i);
	free(ways);
	return fmin(share, 1);
}

static double
normal_tail(const size_t *scores, size_t count, size_t size, size_t sum)
{
	double n = (double)count, k = (double)size, mean = n - 1, squares = 0;

	for (size_t i = 0; i < count; i++)
		squares += ((double)scores[i] - mean) * ((double)scores[i] - mean);
	if (squares == 0)
		return 1;
	return erfc((k * mean - (double)sum - 1) / sqrt(2 * squares * k * (n - k) / n / (n - 1))) /
	       2;
}

/* It looks at the smaller sample, from the side where the question is whether that ranks low. */
double
rp_wilcoxon(const double *values, size_t first, size_t second, bool higher)
{
	size_t count = first + second, size = RP_MIN(first, second), sum = 0;
	size_t start = first <= second ? 0 : first;
	size_t *scores = score(values, count, higher == (start > 0));
	double steps = 2 * pow((double)count * (double)size, 2), p;

	for (size_t i = start; i < start + size; i++)
		sum += scores[i];
	p = (steps <= MOST_EXACT_STEPS ? exact_tail : normal_tail)(scores, count, size, sum);
	free(scores);
	return p;
}

double
rp_wilcoxon_least(size_t first, size_t second)
{
	double *values = rp_alloc(first + second, sizeof(*values)), p;

	for (size_t i = 0; i < first + second; i++)
		values[i] = (double)i;
	p = rp_wilcoxon(values, first, second, true);
	free(values);
	return p;
}
