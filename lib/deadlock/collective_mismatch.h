/* Finds members that disagree on the Nth collective of a communicator. */
#ifndef DEADLOCK_COLLECTIVE_MISMATCH_H
#define DEADLOCK_COLLECTIVE_MISMATCH_H

#include "deadlock/findings.h"

void rp_find_mismatches(struct rp_verdict *verdict);

#endif
