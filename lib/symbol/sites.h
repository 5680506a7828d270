/*
 * Finds the source locations of calls, even after the program has ended. Without libdw, it gives
 * only module and offset.
 */
#ifndef SYMBOL_SITES_H
#define SYMBOL_SITES_H

#include <stdint.h>

#include "shm/decode.h"

/* Several threads may share one. */
struct rp_sites;

struct rp_sites *rp_sites_create(void);
void rp_sites_destroy(struct rp_sites *sites);

/* Adds, as raw text, the place of the call that returns to OFFSET from the start of MODULE. */
void rp_sites_locate(void *sites, struct rp_buf *out, struct rp_str module, uint64_t offset);

/* What a decoder needs to write to WRITE, with the names of places and callers from SITES. */
struct rp_shm_decoder_setup rp_sites_decoding(struct rp_sites *sites,
                                              void (*write)(void *context, struct rp_str lines),
                                              void *context);

/*
 * Extends PATH by the frames at ADDRESS, as the symbols of MODULE count it; for a RETURN_ADDRESS,
 * by those of the call before it. Returns false, and adds nothing, if the file cannot be read.
 */
bool rp_sites_add_frames(struct rp_sites *sites, struct rp_buf *path, struct rp_str module,
                         uint64_t address, bool return_address);

/*
 * Locks and returns the symbols of SITES, for the caller's use until it unlocks them. Needs libdw.
 */
struct rp_symbols *rp_sites_lock(struct rp_sites *sites);
void rp_sites_unlock(struct rp_sites *sites);

#endif
