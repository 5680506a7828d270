/* The places of calls in a program that may have ended. Without libdw they are module and offset.
 */
#ifndef SYMBOL_SITES_H
#define SYMBOL_SITES_H

#include <stdint.h>

#include <rankpipe/buf.h>

struct rp_sites;

struct rp_sites *rp_sites_create(void);
void rp_sites_destroy(struct rp_sites *sites);

/* Adds, as raw text, the place of the call that returns to OFFSET from the start of MODULE. */
void rp_sites_locate(void *sites, struct rp_buf *out, struct rp_str module, uint64_t offset);

#endif
