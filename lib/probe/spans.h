/* Entering and leaving frames, in the calling thread. All do nothing unless the probe is attached.
 */
#ifndef PROBE_SPANS_H
#define PROBE_SPANS_H

#include "probe/probe.h"

#define RP_NO_MESSAGE ((struct rp_map_message){RP_MAP_NO_BYTES, RP_MAP_NO_PEER, RP_MAP_NO_TAG})
#define RP_NO_MARK rp_map_mark(RP_MAP_PLAIN, 0, 0)

/* SITE is the return address of an MPI call, or NULL. */
void rp_span_enter(enum rp_map_type type, const char *name, const void *site);

/* Leaves the innermost frame of TYPE, and marks those inside it as left open. */
void rp_span_leave(enum rp_map_type type);

/* The same for an MPI call that returned at the tick END. */
void rp_span_leave_mpi(uint64_t end, struct rp_map_message message, struct rp_map_mark mark);

/* Gives the present MPI call one more message, if that has a peer. */
void rp_span_add_message(struct rp_map_message message, struct rp_map_mark mark);

/* The calling thread, or NULL. Sets *NODE to its innermost frame, or to 0 if that has no node. */
struct rp_map_thread *rp_span_thread(rp_ref *node);

/* The node for an allocation called LABEL that is made now, or 0. The caller must not hold the
 * lock. */
rp_ref rp_span_label(const char *label);

/* Closes, at the tick END, what the mapping's previous owner left open. */
void rp_spans_inherit(uint64_t end);

/* For the only thread of a forked child. */
void rp_spans_forget(void);

#endif
