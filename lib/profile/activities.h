/* What a rank spends its time on: computing, MPI, files or other waiting. */
#ifndef PROFILE_ACTIVITIES_H
#define PROFILE_ACTIVITIES_H

#include <rankpipe/record.h>
#include <rankpipe/tree.h>

/* In a run that was not sampled, all time outside MPI counts as computing. MPI-IO is file I/O. */
enum rp_activity { RP_COMPUTING, RP_IN_MPI, RP_IN_FILE_IO, RP_OTHER_WAITING, RP_ACTIVITIES };

/* The activity of FRAME and of all that it calls, given the activity of its CALLER. */
enum rp_activity rp_activity_of(struct rp_frame frame, enum rp_activity caller);

/* Returns the activity of each node of TREE. The caller frees the array. */
uint8_t *rp_activities_of(const struct rp_tree *tree);

/* The least and the most time that one rank computes. Zeroed, it covers no ranks. */
struct rp_computing_range {
	rp_sum least, most;
	int32_t least_rank, most_rank;
	int64_t ranks; /* how many it covers */
};

void rp_computing_range_merge(struct rp_computing_range *range, struct rp_computing_range more);

#endif
