/* The calls that start and end MPI. Their time is not the program's. */
#ifndef WRAPPERS_STARTUP_H
#define WRAPPERS_STARTUP_H

#include "probe/current_call.h"

void rp_follow_startup(struct rp_call *call);
void rp_follow_shutdown(struct rp_call *call);

/* Begins to follow an MPI that was started without the probe. Returns whether calls are followed.
 */
bool rp_join_late(void);

#endif
