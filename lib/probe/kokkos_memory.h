/* Each memory space's high-water mark, and what was allocated then, in constant time a call. */
#ifndef PROBE_KOKKOS_MEMORY_H
#define PROBE_KOKKOS_MEMORY_H

#include <stdint.h>

/* SPACE is a name of at most 64 bytes. Freeing what was never allocated is ignored. */
void rp_memory_allocate(const char *space, const char *label, const void *address, uint64_t bytes);
void rp_memory_free(const char *space, const void *address);

#endif
