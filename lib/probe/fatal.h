/*
 * Tells the recorder that the program is about to die, and waits while it takes the stacks. All of
 * this is safe in a signal handler, and the program then dies just as it would have.
 */
#ifndef PROBE_FATAL_H
#define PROBE_FATAL_H

#include "probe/probe.h"
#include "shm/death.h"

/* From fatal_signals.c: starts watching this process. trace-run's child is watched from its start.
 */
void rp_fatal_watch(void);

/* The first half of that. Returns false if the process is watched already, or is not to be. */
bool rp_fatal_begin_watching(bool only_recorders_child);

/* The mapping's header, if this is the process whose death the recorder wants to know of; else
 * NULL. */
struct rp_map *rp_fatal_map(void);

/* Whether this process is watched. A child that it has forked is not. */
bool rp_fatal_is_watching(void);

/* Starts a note for the calling thread. */
void rp_fatal_begin_note(struct rp_death_note *note, enum rp_cause cause);

/* Gives NOTE to the recorder without waiting, in case the program ends with no further word. */
void rp_fatal_leave_note(const struct rp_death_note *note);

/* Gives it NOTE and waits. With ABORTS_JOB the recorder first lets the other ranks save their
 * state. */
void rp_fatal_tell(const struct rp_death_note *note, bool aborts_job);

/* From fatal_arguments.c: adds the MPI call that the thread is in, and returns whether there is
 * one. */
bool rp_fatal_name_call(struct rp_death_note *note);

/* From fatal_signals.c: the note of the signal whose handler the calling thread is running, or
 * NULL. */
const struct rp_death_note *rp_fatal_signal_in_hand(void);

/* The definition of NAME that the probe's hides. *CACHE keeps it, so later calls are safe anywhere.
 */
void *rp_fatal_next(void **cache, const char *name);

#endif
