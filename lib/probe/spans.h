/* Entering and leaving frames, in the calling thread. All do nothing unless the probe is attached.
 */
#ifndef PROBE_SPANS_H
#define PROBE_SPANS_H

#include "probe/current_call.h"
#include "probe/thread_log.h"

/* SITE is NULL, except for an MPI call that is not in the table: then it is its return address. */
void rp_span_enter(enum rp_map_type type, const char *name, const void *site);

/* Leaves the innermost frame of TYPE, and marks those inside it as left open. */
void rp_span_leave(enum rp_map_type type);

/* Sets the thread, node and start of CALL. Returns false if there is no room for the thread. */
bool rp_span_enter_call(struct rp_call *call);
void rp_span_leave_call(const struct rp_call *call);

/* Ends the MPI call that the program has jumped out of. IS_LATE: that may have been long ago. */
void rp_span_abandon_call(bool is_late);

/* Gives the present MPI call one more message, if that has a number. */
void rp_span_add_message(struct rp_map_message message, struct rp_map_mark mark);

/* The same, but trace-run waits until thread->held has moved on. Returns the event from 1, or 0. */
uint64_t rp_span_hold_message(struct rp_map_message message, struct rp_map_mark mark);

/* Changes the number of such an EVENT. Returns false if it has been let go. */
bool rp_span_renumber(const struct rp_map_thread *thread, uint64_t event, uint64_t number);

/* The calling thread, or NULL. */
struct rp_map_thread *rp_span_thread(void);

/* The node for an allocation called LABEL that is made now, or 0. The caller must not hold the
 * lock. */
rp_ref rp_span_label(const char *label);

#endif
