/* Finds the hot spots in the bottom-up rows of a report. */
#include "profile/hot_spots.h"
#include "calltree/frame_names.h"
#include "calltree/function_frames.h"

/* A caller is named if this share of the cost comes from it. */
#define USUAL 0.8

/* The rows that follow ROW, up to END, start with its callers. */
static bool
is_split_by_caller(const struct rp_row *row, const struct rp_row *end, bool has_functions)
{
	enum rp_frame_class class = rp_frame_class_of(row->frame);
	double shown = 0;

	if ((class < RP_FRAME_SYSTEM && !(has_functions && rp_frame_is_mpi(row->frame))) ||
	    row->depth + 1 >= RP_MOST_HOT_FRAMES)
		return false;
	for (const struct rp_row *caller = row + 1; caller < end && caller->depth > row->depth;
	     caller++)
		shown += caller->depth == row->depth + 1 ? caller->average : 0;
	return shown > row->average / 2;
}

static bool
is_unnamed(const struct rp_row *row)
{
	return rp_unnamed_function_module(row->frame).n > 0;
}

/* The caller that ROW's cost usually comes from, or NULL. */
static const struct rp_row *
usual_caller(const rp_rows *rows, const struct rp_row *row)
{
	const struct rp_row *next = row + 1;

	return next < rows->v + rows->n && next->depth == row->depth + 1 &&
	               next->depth < RP_MOST_HOT_FRAMES && next->average >= USUAL * row->average
	           ? next
	           : NULL;
}

/* Goes up to the nearest caller that has a name, if the cost comes from one. */
static const struct rp_row *
outermost_shown(const rp_rows *rows, const struct rp_row *row)
{
	const struct rp_row *caller = row->depth == 1 ? usual_caller(rows, row) : NULL,
	                    *near = caller ? caller : row, *far = near;

	while (far && is_unnamed(far))
		far = usual_caller(rows, far);
	return far ? far : near;
}

static struct rp_hot_spot
make_spot(const rp_rows *rows, const struct rp_row *row)
{
	struct rp_hot_spot spot = {.row = row};

	for (row = outermost_shown(rows, row);; row = &rows->v[row->parent - 1]) {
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
	bool has_functions = breakdown->summary.sample_rate || breakdown->summary.has_functions;

	for (size_t i = 0; i < rows->n; i++) {
		const struct rp_row *row = &rows->v[i];

		if (row->depth > skip_below)
			continue;
		skip_below = is_split_by_caller(row, rows->v + rows->n, has_functions) ? UINT32_MAX
		                                                                       : row->depth;
		if (skip_below == row->depth)
			*RP_PUSH(spots) = make_spot(rows, row);
	}
	if (breakdown->has_callers && breakdown->outside.max > 0)
		*RP_PUSH(spots) = (struct rp_hot_spot){.row = &breakdown->outside};
	rp_sort(spots.v, spots.n, sizeof(*spots.v), by_average, NULL);
	return spots;
}
