/* Finds the hot spots in the bottom-up rows of a report. */
#include "profile/hot_spots.h"
#include "calltree/function_frames.h"

/* A caller is named if this share of the cost comes from it. */
#define USUAL 0.8

/* The rows that follow ROW, up to END, start with its callers. */
static bool
is_split_by_caller(const struct rp_row *row, const struct rp_row *end)
{
	enum rp_frame_class class = rp_frame_class_of(row->frame);
	double shown = 0;

	if (class == RP_FRAME_MEASURED || class == RP_FRAME_FUNCTION ||
	    row->depth + 1 >= RP_MOST_HOT_FRAMES)
		return false;
	for (const struct rp_row *caller = row + 1; caller < end && caller->depth > row->depth;
	     caller++)
		shown += caller->depth == row->depth + 1 ? caller->average : 0;
	return shown > row->average / 2;
}

static struct rp_hot_spot
make_spot(const rp_rows *rows, const struct rp_row *row)
{
	struct rp_hot_spot spot = {.row = row};
	const struct rp_row *next = row + 1;

	if (row->depth == 1 && next < rows->v + rows->n && next->depth == 2 &&
	    next->average >= USUAL * row->average)
		spot.frames[spot.depth++] = next->frame;
	for (;; row = &rows->v[row->parent - 1]) {
		spot.frames[spot.depth++] = row->frame;
		if (!row->parent)
			return spot;
	}
}

static int
by_average(const void *a, const void *b, void *unused)
{
	const struct rp_hot_spot *x = a, *y = b;

	(void)unused;
	if (x->row->average != y->row->average)
		return RP_COMPARE(y->row->average, x->row->average);
	return x->depth && y->depth ? RP_COMPARE(x->row, y->row) : RP_COMPARE(y->depth, x->depth);
}

rp_hot_spots
rp_hot_spots_find(const struct rp_breakdown *breakdown)
{
	const rp_rows *rows = &breakdown->rows[RP_UP];
	rp_hot_spots spots = {0};
	uint32_t skip_below = UINT32_MAX;

	for (size_t i = 0; i < rows->n; i++) {
		const struct rp_row *row = &rows->v[i];

		if (row->depth > skip_below)
			continue;
		skip_below = is_split_by_caller(row, rows->v + rows->n) ? UINT32_MAX : row->depth;
		if (skip_below == row->depth)
			*RP_PUSH(spots) = make_spot(rows, row);
	}
	if (breakdown->has_callers && breakdown->outside.max > 0)
		*RP_PUSH(spots) = (struct rp_hot_spot){.row = &breakdown->outside};
	rp_sort(spots.v, spots.n, sizeof(*spots.v), by_average, NULL);
	return spots;
}
