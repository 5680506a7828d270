/* Finds members of a communicator that disagree on its collectives. */
#ifndef DEADLOCK_COLLECTIVE_MISMATCH_H
#define DEADLOCK_COLLECTIVE_MISMATCH_H

#include "deadlock/findings.h"
#include "deadlock/wait_for.h"

/*
 * Adds the sides of each disagreement to the verdict's mismatches, or for datatypes to its misuse.
 * Sets `is_stuck` if all ranks have come to a standstill behind one.
 */
void rp_find_mismatches(struct rp_verdict *verdict, const struct rp_waits *waits);

#endif
