/* Adds up the traffic of neighbouring ranks, and chooses the steps of its colours. */
#include <math.h>

#include "plot/binning.h"
#include "plot/matrix_data.h"

enum { MOST_CELLS = 128 * 128, WIDE_RANGE = 20 };

static double
weight_of(const struct rp_matrix *matrix, const struct rp_matrix_cell *cell)
{
	return (double)(matrix->by_messages ? cell->sent.messages : cell->sent.bytes);
}

static void
add_amount(struct rp_traffic_amount *sum, struct rp_traffic_amount more)
{
	sum->bytes += more.bytes;
	sum->messages += more.messages;
}

/* The pairs come by sender, so each row is finished before the next. Fails if the cells run out. */
static bool
fill_cells(struct rp_matrix *matrix, const struct rp_traffic *traffic)
{
	size_t *latest =
	    rp_alloc((size_t)matrix->bins, sizeof(*latest)); /* 1 + a column's last cell */

	matrix->cells.n = 0;
	matrix->unplaced = (struct rp_traffic_amount){0};
	for (size_t i = 0; i < traffic->pairs.n && matrix->cells.n <= MOST_CELLS; i++) {
		const struct rp_traffic_pair *pair = &traffic->pairs.v[i];
		uint32_t row = (uint32_t)(pair->sender / matrix->per_bin),
		         column = (uint32_t)(pair->receiver / matrix->per_bin);

		if (pair->receiver == RP_OTHER_PEERS) {
			add_amount(&matrix->unplaced, pair->sent);
			continue;
		}
		if (!latest[column] || matrix->cells.v[latest[column] - 1].row != row) {
			*RP_PUSH(matrix->cells) =
			    (struct rp_matrix_cell){.row = row, .column = column};
			latest[column] = matrix->cells.n;
		}
		add_amount(&matrix->cells.v[latest[column] - 1].sent, pair->sent);
	}
	free(latest);
	return matrix->cells.n <= MOST_CELLS;
}

static int
by_weight(const void *a, const void *b, void *matrix)
{
	const struct rp_matrix_cell *x = a, *y = b;

	if (weight_of(matrix, x) != weight_of(matrix, y))
		return RP_COMPARE(weight_of(matrix, x), weight_of(matrix, y));
	return x->row != y->row ? RP_COMPARE(y->row, x->row) : RP_COMPARE(y->column, x->column);
}

/* To a whole number of two digits, and then zeros. */
static double
round_down(double weight)
{
	double power = weight >= 100 ? pow(10, floor(log10(weight)) - 1) : 1;

	return floor(weight / power) * power;
}

/* The steps up to the heaviest cell are equal, or grow by one factor if the range is wide. */
static void
choose_steps(struct rp_matrix *matrix)
{
	double least = fmax(weight_of(matrix, matrix->cells.v), 1),
	       most = weight_of(matrix, &matrix->cells.v[matrix->cells.n - 1]);

	for (int colour = 1; colour < RP_MATRIX_COLOURS; colour++) {
		double share = (double)colour / RP_MATRIX_COLOURS;

		matrix->starts[colour] = round_down(
		    most > WIDE_RANGE * least ? least * pow(most / least, share) : most * share);
	}
}

void
rp_matrix_build(struct rp_matrix *matrix, const struct rp_waits *waits, int64_t most_bins)
{
	const struct rp_traffic *traffic = &waits->traffic;
	int64_t last = waits->seen.n ? waits->seen.v[waits->seen.n - 1].last : 0;

	for (size_t i = 0; i < traffic->pairs.n; i++)
		last =
		    RP_MAX(last, RP_MAX(traffic->pairs.v[i].sender, traffic->pairs.v[i].receiver));
	*matrix = (struct rp_matrix){.ranks = RP_MAX(last + 1, waits->size),
	                             .by_messages = !traffic->total.bytes};
	do {
		matrix->per_bin = rp_bin_size(matrix->ranks, most_bins);
		matrix->bins = (matrix->ranks + matrix->per_bin - 1) / matrix->per_bin;
		most_bins = matrix->bins - 1;
	} while (!fill_cells(matrix, traffic));
	rp_sort(matrix->cells.v, matrix->cells.n, sizeof(*matrix->cells.v), by_weight, matrix);
	if (matrix->cells.n)
		choose_steps(matrix);
}

int
rp_matrix_colour(const struct rp_matrix *matrix, const struct rp_matrix_cell *cell)
{
	int colour = RP_MATRIX_COLOURS - 1;

	while (weight_of(matrix, cell) < matrix->starts[colour])
		colour--;
	return colour;
}
