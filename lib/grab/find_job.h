/* Finding the processes of an MPI job on this host. */
#ifndef GRAB_FIND_JOB_H
#define GRAB_FIND_JOB_H

#include <stdint.h>

#include "base/procfs.h"

struct rp_member {
	pid_t pid;
	int32_t rank; /* or -1 */
	int32_t size; /* of the job, or 0 */
};

typedef RP_ARRAY(struct rp_member) rp_members;

/* Adds PID as it is, with the rank that its environment gives. */
void rp_members_add_pid(rp_members *members, pid_t pid);

/*
 * Adds the program of each rank of JOB, by rank. JOB is a launcher's pid, a Slurm job id with or
 * without ".STEP", or NULL for the user's only job. On failure, prints an error.
 */
bool rp_members_add_job(rp_members *members, const char *job);

#endif
