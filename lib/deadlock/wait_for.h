/* Finds who waits for whom, and so deadlocks and stalls. */
#ifndef DEADLOCK_WAIT_FOR_H
#define DEADLOCK_WAIT_FOR_H

#include "deadlock/findings.h"

/* Names culprits only if what it finds is more severe than the verdict so far. */
void rp_find_waits(struct rp_verdict *verdict);

#endif
