/* Decides why a job hung or died. See deadlock-report(1). */
#ifndef DEADLOCK_VERDICT_H
#define DEADLOCK_VERDICT_H

#include "deadlock/findings.h"

/* STATE must outlive the verdict. */
void rp_judge(struct rp_verdict *verdict, const struct rp_mpi_state *state);
void rp_verdict_free(struct rp_verdict *verdict);

#endif
