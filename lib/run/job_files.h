/*
 * The files through which the recorders of one job work together, in DIRECTORY/.job/KEY. While they
 * exist the directory is that job's. The last rank to leave removes them.
 *
 * Each call costs the file system a constant, except those that are noted, which one rank makes.
 * Failures are not reported: ranks that cannot reach each other wait for a bounded time.
 */
#ifndef RUN_JOB_FILES_H
#define RUN_JOB_FILES_H

#include <rankpipe/str.h>
#include <stdint.h>

struct rp_job_files;

enum rp_job_joined {
	RP_JOB_JOINED,
	RP_JOB_IN_USE,     /* by another job that still runs */
	RP_JOB_RANK_TAKEN, /* by a live process with the same key and rank */
	RP_JOB_FAILED,     /* with errno */
};

/* Sets *RESULT if it succeeds. Marks made on this host then raise RP_WAKE_SIGNAL. */
enum rp_job_joined rp_job_join(struct rp_job_files **result, const char *directory, uint64_t key,
                               int32_t rank);

/* Whether DIRECTORY has the files of a job with KEY. */
bool rp_job_is_in(const char *directory, uint64_t key);

/* Leaves all sets, and waits up to NS for the other ranks to leave. Frees JOB, which may be NULL.
 */
void rp_job_leave(struct rp_job_files *job, int64_t ns);

/* Shows other hosts that this rank is alive, unless it has done so in the last NS. */
void rp_job_touch(struct rp_job_files *job, int64_t ns);

/* Sets of ranks. Each is a directory, with a file for each member. */
enum rp_job_set {
	RP_RANKS_ALIVE,
	RP_RANKS_UNSAVED,    /* have not yet saved their state for the end of the job */
	RP_RANKS_BUSY,       /* have not timed out */
	RP_RANKS_STUCK,      /* have timed out between MPI_Init and MPI_Finalize */
	RP_RANKS_FINALIZING, /* have timed out in or after MPI_Finalize */
	RP_JOB_SETS
};

void rp_job_set_member(struct rp_job_files *job, enum rp_job_set set, bool is_member);

/* Any one member, or -1. */
int32_t rp_job_any_member(const struct rp_job_files *job, enum rp_job_set set);

/* Reads the whole set. */
int32_t rp_job_count_members(const struct rp_job_files *job, enum rp_job_set set);

/* True for just one caller each time that the set has become empty. */
bool rp_job_claim_empty_set(struct rp_job_files *job, enum rp_job_set set);

/* When RANK last called rp_job_touch, by the file system's clock. */
int64_t rp_job_last_touch(const struct rp_job_files *job, int32_t rank);
void rp_job_remove_member(struct rp_job_files *job, enum rp_job_set set, int32_t rank);

/* Things that happen once in a job. */
enum rp_job_mark {
	RP_MARK_ENDING = 1,   /* a rank has died; all are to save their state */
	RP_MARK_REPORTED = 2, /* the verdict on that has been printed */
	RP_MARK_KILL = 4,     /* the job hangs, and each rank is to end its program */
	RP_MARK_STARTED = 8,
	RP_MARK_WARNED_BESIDE = 16,
	RP_MARK_WARNED_UNSEEN = 32,
	RP_MARK_WARNED_NO_MPI = 64,
	RP_MARK_WARNED_KOKKOS = 128,
	RP_MARK_WARNED_STACKS = 256,
	RP_MARK_WARNED_GAP = 512,
};

/* Returns false if another rank has made the mark before. */
bool rp_job_mark(struct rp_job_files *job, enum rp_job_mark mark);

/* The marks that have been made, a bit each. */
unsigned rp_job_marks(const struct rp_job_files *job);

/* Replaces this rank's file of RECORDS in the directory that rp_job_saved names. */
void rp_job_save(struct rp_job_files *job, struct rp_str records);
/* Whether RANK has saved no records and is not alive. It may also never have been measured. */
bool rp_job_has_left_unsaved(const struct rp_job_files *job, int32_t rank);

/* Lets a file of the run's directory, called NAME there, stand for the saved records of RANK. */
void rp_job_save_link(struct rp_job_files *job, int32_t rank, struct rp_str name);

const char *rp_job_saved(const struct rp_job_files *job);

#endif
