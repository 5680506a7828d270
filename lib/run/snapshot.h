/* Writes a rank's state and stacks as they are now. */
#ifndef RUN_SNAPSHOT_H
#define RUN_SNAPSHOT_H

#include "run/recorder_state.h"

/* Takes the decoder's LINES. Its context is the recorder. */
void rp_snapshot_sink(void *recorder, struct rp_str lines);

/*
 * Writes a snapshot to the rank's file, which replaces the earlier ones. If the rank is dying, that
 * of NOTE's thread is the faulting stack; NOTE may be NULL. Does nothing after the final snapshot.
 */
void rp_snapshot_take(struct rp_recorder *self, bool with_stacks, const struct rp_death_note *note);

/* Whether the last snapshot has stacks that are recent, and the rank has not moved on since. */
bool rp_snapshot_is_fresh(struct rp_recorder *self);

/* Gives the job the last snapshot, with the cause of death if there is one, for a verdict. */
void rp_snapshot_save(struct rp_recorder *self);

/* Puts the cause of death, and what else only the recorder knows, where the decoder finds it. */
void rp_snapshot_update_attrs(struct rp_recorder *self);

/* "SIGSEGV". */
void rp_add_signal_name(struct rp_buf *out, int signal);

#endif
