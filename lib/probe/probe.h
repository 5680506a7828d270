/*
 * The probe lives in someone else's program, so it does as little as it can: it updates counters
 * and appends events in the mapping. It has no threads or signal handlers and sends nothing. It
 * stays idle until a process first calls MPI, Kokkos or a region, so scripts and tools are
 * unharmed.
 */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include <pthread.h>
#include <stddef.h>

#include "shm/layout.h"

#define RP_EXPORT __attribute__((visibility("default")))

/* The probe is loaded with the program, or is small enough for the room kept for latecomers. */
#define RP_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The mapping, if this process owns it. */
extern struct rp_map *rp_probe_map;

/* Held while the mapping or a list that threads share is changed. */
extern pthread_mutex_t rp_probe_lock;

/* Tries, the first time, to become the mapping's owner. Returns whether this process is. */
bool rp_probe_attach(void);

/* Has the next attach make a mapping of its own if trace-run gave none. */
void rp_probe_allow_standalone(void);

/* With a mapping of its own, writes the records and stops measuring. */
void rp_probe_end_standalone(void);

/* Counts a warning, also in a mapping that another process owns. */
void rp_probe_warning(enum rp_map_warning warning);

/* The next definition of NAME after the probe's, wherever its library was loaded; or NULL. */
void *rp_next_symbol(const char *name);

/* Zeroed memory in the mapping, or 0. The caller holds the lock. */
rp_ref rp_probe_alloc(size_t size);
rp_ref rp_probe_copy(const char *text);

/* Where the mapping is. Unlike rp_probe_map it stays, so that other threads' calls can end. */
extern char *rp_probe_base;

static inline void *
rp_probe_at(rp_ref ref)
{
	return rp_probe_base + ref;
}

static inline rp_ref
rp_probe_ref(const void *object)
{
	return object ? (rp_ref)((const char *)object - rp_probe_base) : 0;
}

#endif
