/* What MPI launchers tell a process through its environment. */
#ifndef BASE_LAUNCHER_H
#define BASE_LAUNCHER_H

#include <stdint.h>

#include <rankpipe/buf.h>

struct rp_launch {
	int32_t rank;      /* or -1 */
	int32_t size;      /* or 0 */
	struct rp_str job; /* equal on all ranks of a job; may be empty */
	struct rp_str slurm_job, slurm_step;
	bool by_slurm;   /* only Slurm gives the rank */
	bool by_pytorch; /* torchrun or a similar launcher gives it, so the job may not use MPI */
};

/* Reads ENVIRONMENT, which is like /proc/PID/environ. The result borrows from it. */
struct rp_launch rp_launch_parse(struct rp_str environment);

/* The same for this process; the result borrows from SPACE. */
struct rp_launch rp_launch_own(struct rp_buf *space);

/* For this process: a number that is equal on all ranks of its job and differs between jobs. */
uint64_t rp_launch_key(const struct rp_launch *launch);

/*
 * Adds this process's job id, usable in a file name: the scheduler's, or else one for this launch.
 * If WITH_STEP is set, each launch inside a scheduler job gets its own id.
 */
void rp_launch_add_job_id(struct rp_buf *out, const struct rp_launch *launch, bool with_step);

/* The value of NAME in such an environment; its p is NULL if there is none. */
struct rp_str rp_environment_get(struct rp_str environment, const char *name);

/*
 * For a rank that is about to exit without MPI_Finalize. MPICH's mpirun passes STATUS on only if it
 * is told so, and then kills the others without warning.
 */
void rp_launcher_fail(int status);

/* Whether the "NAME=value" ENTRY would make an MPI program think that it is part of our job. */
bool rp_is_launcher_variable(const char *entry);

#endif
