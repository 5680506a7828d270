/* Constants, stack operations and arithmetic, as in section 2.5.1 of DWARF 5. */
#include <math.h>

#include "base/alloc.h"
#include "vars/arithmetic.h"

static void
set_integer(struct rp_operand *operand, uint64_t bits)
{
	operand->bits =
	    rp_extend(bits, 8 * (size_t)operand->size, !operand->is_unsigned && !operand->is_float);
}

static double
real_of(struct rp_operand operand)
{
	union {
		uint64_t bits;
		float single;
		double real;
	} value = {operand.bits};

	if (operand.is_float)
		return operand.size == sizeof(float) ? value.single : value.real;
	return operand.is_unsigned ? (double)operand.bits : (double)(int64_t)operand.bits;
}

static void
set_real(struct rp_operand *operand, double real)
{
	float single = (float)real;

	operand->bits = 0;
	memcpy(&operand->bits, operand->size == sizeof(single) ? (void *)&single : &real,
	       operand->size);
}

bool
rp_operand_of_type(struct rp_operand *operand, Dwarf_Die *type, uint64_t bits)
{
	int64_t encoding = rp_die_number(type, DW_AT_encoding, 0);
	int size = dwarf_bytesize(type);

	*operand = (struct rp_operand){0, (uint8_t)size, encoding == DW_ATE_float,
	                               encoding != DW_ATE_signed && encoding != DW_ATE_signed_char};
	set_integer(operand, bits);
	return size >= (operand->is_float ? 4 : 1) && size <= 8;
}

void
rp_operand_convert(struct rp_operand *operand, struct rp_operand like)
{
	double real = real_of(*operand);

	if (like.is_float)
		set_real(&like, real);
	else if (operand->is_float)
		set_integer(&like, fabs(real) < 0x1p63 ? (uint64_t)(int64_t)real : 0);
	else
		set_integer(&like, operand->bits);
	*operand = like;
}

static bool
compare(uint8_t operation, struct rp_operand *left, struct rp_operand right)
{
	int order = left->is_float      ? RP_COMPARE(real_of(*left), real_of(right))
	            : left->is_unsigned ? RP_COMPARE(left->bits, right.bits)
	                                : RP_COMPARE((int64_t)left->bits, (int64_t)right.bits);
	const bool results[] = {order == 0, order >= 0, order > 0,
	                        order <= 0, order < 0,  order != 0};

	if (left->is_float && (isnan(real_of(*left)) || isnan(real_of(right))))
		return false;
	*left = (struct rp_operand){.bits = results[operation - DW_OP_eq]};
	return true;
}

static bool
combine_reals(uint8_t operation, struct rp_operand *left, double x, double y)
{
	set_real(left, operation == DW_OP_plus    ? x + y
	               : operation == DW_OP_minus ? x - y
	               : operation == DW_OP_mul   ? x * y
	                                          : x / y);
	return operation == DW_OP_plus || operation == DW_OP_minus || operation == DW_OP_mul ||
	       operation == DW_OP_div;
}

/* For untyped integers, division is signed and the remainder is not. */
static uint64_t
divide(uint8_t operation, struct rp_operand left, uint64_t y)
{
	uint64_t x = left.bits;

	if (left.is_unsigned || (operation == DW_OP_mod && !left.size))
		return operation == DW_OP_mod ? x % y : x / y;
	if (y == UINT64_MAX)
		return operation == DW_OP_mod ? 0 : -x;
	return (uint64_t)(operation == DW_OP_mod ? (int64_t)x % (int64_t)y
	                                         : (int64_t)x / (int64_t)y);
}

static bool
combine(uint8_t operation, struct rp_operand *left, struct rp_operand right)
{
	uint64_t x = left->bits, y = right.bits;

	if (operation >= DW_OP_eq && operation <= DW_OP_ne)
		return compare(operation, left, right);
	if (left->is_float)
		return combine_reals(operation, left, real_of(*left), real_of(right));
	switch (operation) {
	case DW_OP_plus:
		x += y;
		break;
	case DW_OP_minus:
		x -= y;
		break;
	case DW_OP_mul:
		x *= y;
		break;
	case DW_OP_and:
		x &= y;
		break;
	case DW_OP_or:
		x |= y;
		break;
	case DW_OP_xor:
		x ^= y;
		break;
	case DW_OP_shl:
		x = y < 64 ? x << y : 0;
		break;
	case DW_OP_shr:
		x = y < 64 ? rp_extend(x, 8 * (size_t)left->size, false) >> y : 0;
		break;
	case DW_OP_shra:
		x = (uint64_t)((int64_t)rp_extend(x, 8 * (size_t)left->size, true) >>
		               RP_MIN(y, 63));
		break;
	case DW_OP_div:
	case DW_OP_mod:
		if (!y)
			return false;
		x = divide(operation, *left, y);
		break;
	default:
		return false;
	}
	set_integer(left, x);
	return true;
}

static bool
change(const Dwarf_Op *op, struct rp_operand *top)
{
	bool negates = op->atom == DW_OP_neg || (op->atom == DW_OP_abs && real_of(*top) < 0);

	if (negates && top->is_float)
		set_real(top, -real_of(*top));
	else if (negates)
		set_integer(top, -top->bits);
	else if (op->atom == DW_OP_not)
		set_integer(top, ~top->bits);
	else if (op->atom == DW_OP_plus_uconst)
		set_integer(top, top->bits + op->number);
	else
		return op->atom == DW_OP_abs;
	return true;
}

static bool
push(struct rp_operand_stack *stack, const Dwarf_Op *op)
{
	uint64_t back = op->atom == DW_OP_dup ? 0 : op->atom == DW_OP_over ? 1 : op->number;
	struct rp_operand *top = &stack->v[stack->n];

	if (stack->n == RP_MOST_OPERANDS)
		return false;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*top = (struct rp_operand){.bits = op->atom - DW_OP_lit0};
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*top = (struct rp_operand){.bits = op->number};
	else if ((op->atom == DW_OP_dup || op->atom == DW_OP_over || op->atom == DW_OP_pick) &&
	         back < stack->n)
		*top = stack->v[stack->n - 1 - back];
	else
		return false;
	stack->n++;
	return true;
}

/* Moves the top operand down, below COUNT others. */
static bool
sink(struct rp_operand_stack *stack, size_t count)
{
	struct rp_operand top = stack->v[stack->n - 1];

	if (stack->n <= count)
		return false;
	memmove(&stack->v[stack->n - count], &stack->v[stack->n - count - 1], count * sizeof(top));
	stack->v[stack->n - count - 1] = top;
	return true;
}

bool
rp_apply_arithmetic(struct rp_operand_stack *stack, const Dwarf_Op *op)
{
	if (push(stack, op) || op->atom == DW_OP_nop)
		return true;
	if (!stack->n)
		return false;
	if (op->atom == DW_OP_swap || op->atom == DW_OP_rot)
		return sink(stack, op->atom == DW_OP_swap ? 1 : 2);
	if (change(op, &stack->v[stack->n - 1]))
		return true;
	stack->n--;
	return op->atom == DW_OP_drop ||
	       (stack->n && combine(op->atom, &stack->v[stack->n - 1], stack->v[stack->n]));
}
