/* The reader's inner loop: finding the bytes that end a column or may not stand in one. */
#ifndef IO_SCAN_H
#define IO_SCAN_H

#include <stddef.h>
#include <stdint.h>

/* A scanner may read this far past its text, and write that many offsets more than it returns. */
enum { RP_SCAN_SLACK = 128, RP_SCAN_SPARE = 72 };

/* Stores the offset of each control, DEL and backslash in the N < 65000 bytes; returns how many. */
typedef size_t rp_scanner(const char *text, size_t n, uint16_t *offsets);

/* The scanners that this processor can run, fastest first, portable last; NULL-terminated. */
rp_scanner *const *rp_scanners(void);

#endif
