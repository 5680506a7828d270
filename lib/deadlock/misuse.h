/* Finds uses of MPI that are wrong even if the program finishes. */
#ifndef DEADLOCK_MISUSE_H
#define DEADLOCK_MISUSE_H

#include "deadlock/findings.h"

/* Adds them to the verdict's misuse, each with its ranks as culprits. */
void rp_find_misuse(struct rp_verdict *verdict);

#endif
