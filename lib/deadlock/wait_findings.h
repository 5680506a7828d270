/* Reads the culprits of a deadlock or a stall, and the chain of waits, from the wait-for graph. */
#ifndef DEADLOCK_WAIT_FINDINGS_H
#define DEADLOCK_WAIT_FINDINGS_H

#include "deadlock/findings.h"
#include "deadlock/wait_for.h"

/*
 * If there is no verdict yet and some ranks hold up others, this gives one, with them as culprits.
 * A rank that is merely late is a culprit only with LATENESS_COUNTS.
 */
void rp_add_wait_findings(struct rp_verdict *verdict, const struct rp_waits *waits,
                          bool lateness_counts);

#endif
