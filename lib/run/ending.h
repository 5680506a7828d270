/*
 * What happens when a rank dies. Its recorder takes the stacks, saves them and marks the job as
 * ending. The other ranks then save theirs, and the first to have died prints the verdict.
 */
#ifndef RUN_ENDING_H
#define RUN_ENDING_H

#include "run/recorder_state.h"

/* Attends to a program that waits in the probe to be looked at before it dies. */
void rp_ending_answer(struct rp_recorder *self);

/* Call this several times a second, with the rank's progress and the job's marks up to date. */
void rp_ending_watch(struct rp_recorder *self);

/* Once the program has ended: finds the cause, if it did not end well, and tells the job. */
void rp_ending_conclude(struct rp_recorder *self);

/* Prints the verdict, or waits for the rank that does. Launchers end a job when a rank exits. */
void rp_ending_report(struct rp_recorder *self);

#endif
