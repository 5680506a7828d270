/* Numbers, characters and strings as text, in the spellings that gdb uses. */
#ifndef VARS_SCALAR_TEXT_H
#define VARS_SCALAR_TEXT_H

#include "vars/dies.h"

enum { RP_LARGEST_SCALAR = 32, RP_LONGEST_STRING = 200 };

/* Adds the value of a base or enumeration TYPE that has these BYTES. */
void rp_add_scalar(struct rp_buf *out, Dwarf_Die *type, struct rp_str bytes);

bool rp_type_is_signed(Dwarf_Die *type);

/* Adds TEXT between QUOTEs, with backslash escapes. */
void rp_add_quoted(struct rp_buf *out, struct rp_str text, char quote);

#endif
