/*
 * How messages bound the offset between two clocks. If the sender's clock read X when a message
 * left and the receiver's read Y when it had arrived, then the receiver's read at most Y when the
 * sender's read X. For clocks with constant rates only the lower convex hull of these points
 * matters, and it has few points. Clocks are numbered from 0, and readings are nanoseconds after
 * each clock's first.
 */
#ifndef CLOCKS_PAIR_BOUNDS_H
#define CLOCKS_PAIR_BOUNDS_H

#include <stdint.h>

#include "base/alloc.h"
#include "base/hashtable.h"

enum rp_message_side { RP_SENDER, RP_RECEIVER };

struct rp_timestamps {
	double of[2]; /* each side */
};

struct rp_clock_pair {
	uint32_t clock[2];
	RP_ARRAY(struct rp_timestamps) hull; /* ascending */
};

typedef RP_ARRAY(struct rp_clock_pair *) rp_clock_pair_list;

struct rp_clock_pairs {
	struct rp_table *all;
	rp_clock_pair_list *of[2]; /* for each clock: those where it is on that side */
	size_t clocks;
};

void rp_clock_pairs_start(struct rp_clock_pairs *pairs, size_t clocks);
void rp_clock_pairs_free(struct rp_clock_pairs *pairs);

/* Drops points to bound its memory. That only widens the bounds. */
void rp_clock_pairs_add(struct rp_clock_pairs *pairs, uint32_t sender, uint32_t receiver,
                        struct rp_timestamps point);

/*
 * Given the READING of the clock on SIDE, returns an upper bound on the receiver's clock, or a
 * lower bound on the sender's, at that moment. The rates may differ by at most the fraction DRIFT.
 */
double rp_clock_pair_bound(const struct rp_clock_pair *pair, enum rp_message_side side,
                           double reading, double drift);

/*
 * Gives each clock the number of its COMPONENT: the clocks that all reach each other by messages.
 * Messages lead to the same component or a higher one.
 */
void rp_clock_pairs_components(const struct rp_clock_pairs *pairs, uint32_t *component);

#endif
