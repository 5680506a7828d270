/*
 * Regions, and Kokkos's sections, which are recorded as regions. Sections need not nest, so when a
 * frame ends, those that began inside it and are still open are ended and begun again.
 */
#ifndef PROBE_KOKKOS_SECTIONS_H
#define PROBE_KOKKOS_SECTIONS_H

#include <stdint.h>

void rp_region_push(const char *name);
void rp_region_pop(void);

/* Returns 0 if there is no memory; the other functions ignore that id. */
uint32_t rp_section_create(const char *name);
void rp_section_destroy(uint32_t id);

/* A section must be stopped by the thread that started it. */
void rp_section_start(uint32_t id);
void rp_section_stop(uint32_t id);

#endif
