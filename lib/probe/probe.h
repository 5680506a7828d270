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

/* For the paths that every MPI call takes. */
#define RP_USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RP_RARE __attribute__((noinline, cold))

/* Kokkos may load the probe with dlopen, and the loader has little such storage to spare. */
#define RP_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The mapping, if this process owns it. */
extern struct rp_map *rp_probe_map;

/* Held while the mapping grows or a list that threads share is changed. It defers cancellation. */
void rp_probe_lock(void);
void rp_probe_unlock(void);

/* Opens trace-run's mapping or, with OR_CREATE, makes one if there is none. Returns NULL on
 * failure. */
struct rp_mapping *rp_probe_open_mapping(bool or_create);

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

/* Notes that some of PART could not be recorded. */
void rp_probe_drop(enum rp_map_part part);

/* Zeroed memory in the mapping, or 0 after rp_probe_drop. The caller holds the lock. */
rp_ref rp_probe_alloc_for(enum rp_map_part part, size_t size);
rp_ref rp_probe_copy(const char *text);

static inline rp_ref
rp_probe_alloc(size_t size)
{
	return rp_probe_alloc_for(RP_PART_PATHS, size);
}

/* The same for a caller that does not hold the lock. */
rp_ref rp_probe_take(enum rp_map_part part, size_t size);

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

/* Notes that the counts of messages can no longer be trusted. */
static inline void
rp_probe_miscount(void)
{
	((struct rp_map *)rp_probe_at(0))->miscounted = true;
}

#endif
