/* The value of a variable, as one short line. */
#ifndef VARS_VALUE_TEXT_H
#define VARS_VALUE_TEXT_H

#include "vars/frame_view.h"

/* Adds raw text. Long strings, arrays and structs end in "...". */
void rp_add_value(struct rp_buf *out, struct rp_frame_view *frame, Dwarf_Die *variable);

#endif
