/* Symbols as programmers write them. Each function adds to OUT only if it returns true. */
#ifndef BASE_DEMANGLE_H
#define BASE_DEMANGLE_H

#include <rankpipe/buf.h>

/* A C++ symbol, through the C++ runtime if that is installed, or a Fortran module's routine. */
bool rp_demangle(struct rp_buf *out, struct rp_str symbol);

/* What typeid gives for a class or a lambda, like "N3app4FillE". Never "f" for float. */
bool rp_demangle_type(struct rp_buf *out, struct rp_str name);

#endif
