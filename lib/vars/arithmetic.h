/* The operations of DWARF expressions that need nothing but the stack of values. */
#ifndef VARS_ARITHMETIC_H
#define VARS_ARITHMETIC_H

#include "vars/dies.h"

struct rp_operand {
	uint64_t bits;
	uint8_t size; /* in bytes; 0 for DWARF's untyped integers */
	bool is_float, is_unsigned;
};

enum { RP_MOST_OPERANDS = 32 };

struct rp_operand_stack {
	struct rp_operand v[RP_MOST_OPERANDS];
	size_t n;
};

/* BITS as a value of the base TYPE. Fails for more than 64 bits. */
bool rp_operand_of_type(struct rp_operand *operand, Dwarf_Die *type, uint64_t bits);

/* Converts *OPERAND to the type of LIKE. */
void rp_operand_convert(struct rp_operand *operand, struct rp_operand like);

/* Fails for any other operation, and for too few or too many operands. */
bool rp_apply_arithmetic(struct rp_operand_stack *stack, const Dwarf_Op *op);

/* Widens an integer of so many bits to 64. */
static inline uint64_t
rp_extend(uint64_t bits, size_t size_in_bits, bool is_signed)
{
	size_t unused = 64 - size_in_bits;

	if (!size_in_bits || size_in_bits >= 64)
		return bits;
	return is_signed ? (uint64_t)((int64_t)(bits << unused) >> unused)
	                 : bits << unused >> unused;
}

#endif
