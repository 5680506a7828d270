/*
 * The least and the most that each clock of a group can have read, at several readings of one
 * of them, the reference. These follow from the shortest chains of links to and from it. A steady
 * clock is a straight line through its corridor, and any such line may be the true one.
 */
#ifndef CLOCKS_OFFSET_BOUNDS_H
#define CLOCKS_OFFSET_BOUNDS_H

#include "clocks/pair_bounds.h"

enum { RP_GATES = 24 };

/* How far a clock is ahead of the reference when that reads t: ahead + gain * t. */
struct rp_drift {
	double ahead, gain;
};

/* The same, at least and at most, at each gate. */
struct rp_offset_bounds {
	double least[RP_GATES], most[RP_GATES];
	double gain; /* that leaves most room */
	int visits;  /* this and the next are the search's */
	bool queued;
};

struct rp_clock_group {
	const struct rp_clock_pairs *links;
	const uint32_t *group_of; /* each clock */
	const uint32_t *members;  /* the first is the reference */
	size_t count;

	/* Results. The caller provides a corridor for each clock there is. */
	struct rp_offset_bounds *corridors;
	double gates[RP_GATES]; /* the reference's readings, ascending */
	double drift;           /* the most that was allowed for */
	double room;            /* in the narrowest; negative if it admits no line */
	bool steady, drifts;    /* whether each corridor admits a line; whether some need a gain */
};

/* Finds the corridors of a GROUP of at least two, whose reference runs for LENGTH. */
void rp_offset_bounds_find(struct rp_clock_group *group, double length);

/* The line that keeps furthest from the walls. */
struct rp_drift rp_offset_bounds_middle(const struct rp_clock_group *group, uint32_t clock);

/*
 * How far the truth can be from LINE between the reference's readings FROM and TO. For a group
 * that is not steady, it is only the distance to the walls.
 */
double rp_offset_bounds_error(const struct rp_clock_group *group, uint32_t clock,
                              struct rp_drift line, double from, double to);

#endif
