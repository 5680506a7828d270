/* Tells the rank that died first from those that died of it. */
#ifndef DEADLOCK_DEATHS_H
#define DEADLOCK_DEATHS_H

#include "deadlock/findings.h"

/* Sets the verdict's `first_death`, `first_dead` and `fault`, if a rank died of its own accord. */
void rp_find_first_death(struct rp_verdict *verdict);

/* Whether that rank died in a collective or of an MPI error, and not of a bad argument. */
bool rp_may_have_died_of_mismatch(const struct rp_verdict *verdict);

/* Adds all deaths. With BLAMES, the first and those just like it are culprits. */
void rp_add_deaths(struct rp_verdict *verdict, bool blames);

#endif
