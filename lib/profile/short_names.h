/* Shortens the names of C++ functions for narrow columns. */
#ifndef PROFILE_SHORT_NAMES_H
#define PROFILE_SHORT_NAMES_H

#include <rankpipe/buf.h>

/* How many columns of a terminal TEXT takes. */
size_t rp_columns_of(struct rp_str text);

/*
 * Adds NAME, which is as rp_show gives it, without its namespaces: "PairLJCut::compute". To fit
 * COLUMNS, it then loses template arguments from the inside out, and at last its middle.
 */
void rp_add_short_name(struct rp_buf *out, struct rp_str name, size_t columns);

#endif
