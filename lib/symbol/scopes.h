/* What debugging information says about an address. */
#ifndef SYMBOL_SCOPES_H
#define SYMBOL_SCOPES_H

#include <elfutils/libdwfl.h>

#include <rankpipe/path.h>

struct rp_scopes;

/* NULL if MODULE has no debugging information. The other functions take that too. */
struct rp_scopes *rp_scopes_create(Dwfl_Module *module);
void rp_scopes_destroy(struct rp_scopes *scopes);

/*
 * Adds to PATH the frames at ADDRESS, which SYMBOL covers unless that is NULL. A frame without a
 * line has the raw text PLACE.
 */
void rp_scopes_add_frames(struct rp_scopes *scopes, struct rp_buf *path, Dwarf_Addr address,
                          const char *symbol, struct rp_str place);

/* Adds "file:line" for ADDRESS, if that is known. */
bool rp_scopes_add_line(struct rp_scopes *scopes, struct rp_buf *out, Dwarf_Addr address);

/* Finds the FUNCTION around ADDRESS, and sets *LINKED to that address as its entries have it. */
bool rp_scopes_function(struct rp_scopes *scopes, Dwarf_Addr address, Dwarf_Die *function,
                        Dwarf_Addr *linked);

bool rp_unit_is_fortran(Dwarf_Die *unit);

#endif
