/* What debugging information says about an address. */
#ifndef SYMBOL_SCOPES_H
#define SYMBOL_SCOPES_H

#include <elfutils/libdwfl.h>

#include <rankpipe/path.h>

/*
 * Adds to PATH the frames at ADDRESS, which is in MODULE. A frame without a line has the raw text
 * PLACE.
 */
void rp_add_scopes(struct rp_buf *path, Dwfl_Module *module, Dwarf_Addr address,
                   struct rp_str place);

/* Adds "file:line" for ADDRESS, if that is known. */
bool rp_add_line(struct rp_buf *out, Dwfl_Module *module, Dwarf_Addr address);

#endif
