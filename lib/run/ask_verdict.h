/* Has deadlock-report judge the states that the job's ranks have saved. */
#ifndef RUN_ASK_VERDICT_H
#define RUN_ASK_VERDICT_H

#include "run/recorder_state.h"

/* Whether the states prove that ranks will wait for ever. */
bool rp_verdict_is_proven(const struct rp_recorder *self);

/*
 * Prints the verdict's first lines and the command for the rest. HEADLINE comes first, or with
 * ONLY_IF_NO_VERDICT takes the place of a verdict that could not be made in time.
 */
void rp_verdict_print(const struct rp_recorder *self, const char *headline,
                      bool only_if_no_verdict);

#endif
