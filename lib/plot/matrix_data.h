/* The traffic between ranks, in a bounded number of cells. See trace-plot(1). */
#ifndef PLOT_MATRIX_DATA_H
#define PLOT_MATRIX_DATA_H

#include "waits/waits.h"

enum { RP_MATRIX_COLOURS = 6 };

/* What the senders of one row sent to the receivers of one column. */
struct rp_matrix_cell {
	uint32_t row, column;
	struct rp_traffic_amount sent;
};

struct rp_matrix {
	int64_t ranks, per_bin, bins;
	RP_ARRAY(struct rp_matrix_cell) cells; /* those with traffic, the lightest first */
	struct rp_traffic_amount unplaced;     /* whose receivers the probe did not keep */
	bool by_messages;                      /* since all are empty */
	double starts[RP_MATRIX_COLOURS];      /* the least weight of each colour */
};

/* Uses up to MOST_BINS rows and columns, or fewer if too many cells would have traffic. */
void rp_matrix_build(struct rp_matrix *matrix, const struct rp_waits *waits, int64_t most_bins);

int rp_matrix_colour(const struct rp_matrix *matrix, const struct rp_matrix_cell *cell);

#endif
