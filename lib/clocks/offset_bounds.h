/*
 * Lower and upper bounds on each clock of a component, at several readings of one reference clock.
 * They follow from the shortest chains of messages to and from the reference. A clock with a
 * constant rate is a straight line between its bounds, and any such line may be the true one.
 */
#ifndef CLOCKS_OFFSET_BOUNDS_H
#define CLOCKS_OFFSET_BOUNDS_H

#include "clocks/pair_bounds.h"

enum { RP_SAMPLE_TIMES = 24 };

/* How far a clock is ahead of the reference when that reads t: offset + skew * t. */
struct rp_clock_line {
	double offset, skew;
};

/* The lower and upper bound of that offset at each sample time. */
struct rp_offset_bounds {
	double least[RP_SAMPLE_TIMES], most[RP_SAMPLE_TIMES];
	double skew; /* that leaves most slack */
	int visits;  /* this and the next are the search's */
	bool queued;
};

struct rp_clock_component {
	const struct rp_clock_pairs *pairs;
	const uint32_t *component_of; /* indexed by clock */
	const uint32_t *members;      /* the first is the reference */
	size_t count;

	/* Results. The caller provides bounds for every clock. */
	struct rp_offset_bounds *bounds;
	double sample_times[RP_SAMPLE_TIMES]; /* the reference's readings, ascending */
	double drift;                         /* the most that was allowed for */
	double slack;        /* of the narrowest bounds; negative if no line fits */
	bool steady, drifts; /* whether a line fits every clock; whether some need a skew */
};

/* Finds the bounds of a COMPONENT of at least two, whose reference runs for LENGTH. */
void rp_offset_bounds_find(struct rp_clock_component *component, double length);

/* Fits the offset and skew with the widest margin to all bounds. */
struct rp_clock_line rp_offset_bounds_middle(const struct rp_clock_component *component,
                                             uint32_t clock);

/*
 * How far the truth can be from LINE between the reference's readings FROM and TO. For a component
 * that is not steady, it is only the distance to the bounds.
 */
double rp_offset_bounds_error(const struct rp_clock_component *component, uint32_t clock,
                              struct rp_clock_line line, double from, double to);

#endif
