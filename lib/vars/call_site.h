/* What a caller passed. Optimised code often keeps an argument nowhere else. */
#ifndef VARS_CALL_SITE_H
#define VARS_CALL_SITE_H

#include "vars/frame_view.h"

/*
 * Finds the CALLER of FRAME, and the expression for the VALUE that it passed: in the register with
 * this NUMBER or, if PARAMETER is not NULL, for that.
 */
bool rp_passed_value(struct rp_frame_view *frame, uint64_t number, Dwarf_Die *parameter,
                     struct rp_frame_view *caller, Dwarf_Attribute *value);

/* Whether OP names a register, and which. */
bool rp_op_register(const Dwarf_Op *op, uint64_t *number);

#endif
