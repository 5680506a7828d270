/* The functions that led to a call. Each path is unwound once, and then recognised on the stack. */
#ifndef PROBE_CALL_PATH_H
#define PROBE_CALL_PATH_H

#include "probe/probe.h"

/*
 * The innermost rp_map_frame of the calling thread's path to SITE, or 0 if there is no room. SITE
 * is a return address on its stack, or NULL for the first one outside the probe. FRAME is the
 * caller's __builtin_frame_address(0). The caller must not hold the lock.
 */
rp_ref rp_call_path(const void *site, const void *frame);

/* The name of the module that has ADDRESS, or 0, and the *OFFSET from its start. Takes the lock. */
rp_ref rp_module_at(uint64_t address, uint32_t *offset);

#endif
