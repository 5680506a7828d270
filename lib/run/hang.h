/*
 * Agreeing, through the run's directory, that a whole job hangs. A rank whose state is on disk
 * leaves a mark; one that is not hung keeps touching its link to the mapping.
 */
#ifndef RUN_HANG_H
#define RUN_HANG_H

#include <stdbool.h>
#include <stdint.h>

struct rp_hang {
	const char *directory;
	int32_t rank, size;
	int64_t touched, marked, announced; /* when, or 0 */

	/* The first rank that had no mark, and since when its link has had this time. */
	int32_t awaited;
	int64_t awaited_stamp, awaited_since;
};

/* Says that this rank is not hung. */
void rp_hang_deny(struct rp_hang *hang);

/* Says that it is, and that its state is safe. */
void rp_hang_mark(struct rp_hang *hang, bool in_finalize);

/* Whether every rank that can be seen from here has said so, or has stopped saying anything. */
bool rp_hang_is_general(struct rp_hang *hang);

/* Says that this rank ends the job; and whether one has said so. */
void rp_hang_announce_end(struct rp_hang *hang);
bool rp_hang_is_ending(const struct rp_hang *hang);

/*
 * After announcing: whether ranks in MPI_Finalize are still to be waited for. They must die first.
 * The death of the last rank outside it completes their fence, and if one of them dies just then,
 * PMIx 4.2 completes the fence twice, which crashes or hangs mpirun.
 */
bool rp_hang_others_go_first(const struct rp_hang *hang);

/* Waits a little for all marks to go, since launchers kill the other ranks once one has exited. */
void rp_hang_await_others(const struct rp_hang *hang);

#endif
