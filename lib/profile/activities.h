/* What a rank spends its time on: computing, MPI, files or other waiting. */
#ifndef PROFILE_ACTIVITIES_H
#define PROFILE_ACTIVITIES_H

#include <rankpipe/path.h>

/* In a run that was not sampled, all time outside MPI counts as computing. */
enum rp_activity { RP_COMPUTING, RP_IN_MPI, RP_IN_FILE_IO, RP_OTHER_WAITING, RP_ACTIVITIES };

/* That of FRAME and of all that it calls, if its CALLER has this one. MPI-IO is file I/O. */
enum rp_activity rp_activity_of(struct rp_frame frame, enum rp_activity caller);

#endif
