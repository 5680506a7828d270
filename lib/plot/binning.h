/* Chooses how many ranks or time steps share one cell of a picture. */
#ifndef PLOT_BINNING_H
#define PLOT_BINNING_H

#include <stdint.h>

/*
 * How many of COUNT things share a bin if there may be MOST bins. It is a power of two or like 10,
 * 20 or 50, so that axes have round numbers.
 */
static inline int64_t
rp_bin_size(int64_t count, int64_t most)
{
	int64_t least = (count + most - 1) / most, binary = 1, decimal = 1;

	while (binary < least)
		binary *= 2;
	while (5 * decimal < least)
		decimal *= 10;
	decimal *= decimal >= least ? 1 : 2 * decimal >= least ? 2 : 5;
	return binary < decimal ? binary : decimal;
}

#endif
