/* Compares the Wilcoxon rank-sum test with trying every split of the values. */
#include <math.h>

#include "check.h"
#include "diff/wilcoxon.h"

/* Twice the number of pairs in which the value in the set SECOND is the higher; ties count half. */
static int
wins(const double *values, int count, unsigned second)
{
	int sum = 0;

	for (int i = 0; i < count; i++)
		for (int j = 0; j < count; j++)
			if (second >> i & ~(second >> j) & 1)
				sum += (values[i] > values[j]) + (values[i] >= values[j]);
	return sum;
}

static double
by_trying_all(const double *values, int first, int second, bool higher)
{
	int count = first + second, seen = wins(values, count, ((1U << second) - 1) << first);
	double all = 0, extreme = 0;

	for (unsigned set = 0; set < 1U << count; set++)
		if (__builtin_popcount(set) == second) {
			int sum = wins(values, count, set);

			all++;
			extreme += higher ? sum >= seen : sum <= seen;
		}
	return extreme / all;
}

static void
check_small(void)
{
	int first = 1 + pick(6), second = 1 + pick(6), range = 1 + pick(20);
	bool higher = pick(2);
	double values[12];

	for (int i = 0; i < first + second; i++)
		values[i] = pick(range);
	CHECK(fabs(rp_wilcoxon(values, first, second, higher) -
	           by_trying_all(values, first, second, higher)) < 1e-12);
}

/* Of samples from one source, about a twentieth pass at 0.05. */
static void
check_large(size_t first, size_t second)
{
	double values[200];
	int passed = 0;

	for (int trial = 0; trial < 1000; trial++) {
		for (size_t i = 0; i < first + second; i++)
			values[i] = pick(30);
		passed += rp_wilcoxon(values, first, second, trial % 2) <= 0.05;
	}
	CHECK(passed > 30 && passed < 70);
	CHECK(rp_wilcoxon_least(first, second) < 1e-12);
}

int
main(void)
{
	for (int trial = 0; trial < 500; trial++)
		check_small();
	check_large(50, 50);
	check_large(90, 45);
	CHECK(fabs(rp_wilcoxon_least(10, 10) * 184756 - 1) < 1e-12);
	CHECK(rp_sort_to_median((double[]){9, 1, 4}, 3) == 4);
	CHECK(rp_sort_to_median((double[]){9, 1, 4, 2}, 4) == 3);
	return 0;
}
