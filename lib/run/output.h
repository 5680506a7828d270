/* Chooses the run's directory, and opens and closes the rank's file there. */
#ifndef RUN_OUTPUT_H
#define RUN_OUTPUT_H

#include "run/recorder_state.h"

/*
 * Joins the job as the mapping's rank, and opens the file and the decoder. On failure it sets errno
 * and prints nothing. With RANK_MAY_BE_TAKEN it waits a little for another process to give that up.
 */
bool rp_output_open(struct rp_recorder *self, bool rank_may_be_taken);

/* Says, once in the job, if the records go beside the directory that was asked for. */
void rp_output_warn_if_beside(struct rp_recorder *self);

/* Removes an earlier job's files of ranks that this job does not have. Call it when the size is
 * known. */
void rp_output_remove_higher_ranks(struct rp_recorder *self);

/* Closes the file. The rank is still in the job. */
void rp_output_close(struct rp_recorder *self, enum rp_outcome outcome);

/* Closes and removes the file, and leaves the job. */
void rp_output_discard(struct rp_recorder *self);

void rp_output_free(struct rp_run_output *output);

#endif
