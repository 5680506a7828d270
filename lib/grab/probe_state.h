/* MPI's state in a process that runs under trace-run. */
#ifndef GRAB_PROBE_STATE_H
#define GRAB_PROBE_STATE_H

#include <sys/types.h>

#include <rankpipe/writer.h>

struct rp_probed;

/* NULL if the process has no probe. SITES serves to name call sites, and must outlive the result.
 */
struct rp_sites;
struct rp_probed *rp_probed_open(pid_t pid, struct rp_sites *sites, struct rp_writer *out);
void rp_probed_close(struct rp_probed *probed);

/* Whether the rank is known to have made no progress for a while. */
bool rp_probed_is_still(struct rp_probed *probed);

bool rp_probed_is_finalized(const struct rp_probed *probed);

/*
 * Writes its state as snapshot SNAP, and adds to the ATTRS of its proc record. It counts as moving
 * unless it is still, or has made no progress since it was opened and is not DYING.
 */
void rp_probed_write(struct rp_probed *probed, int32_t snap, bool dying, struct rp_buf *attrs);

#endif
