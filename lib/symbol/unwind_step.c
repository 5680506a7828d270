/*
 * Applies a row of the unwind tables. libdw finds the row; nearly all rows are a few offsets, which
 * are kept, so that a frame that was seen before takes some nanoseconds.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "symbol/unwind_step.h"

enum { KEPT_RULES = 4096, MOST_SAVED = 12, DEEPEST_EXPRESSION = 16 };

/* The frame address is a register plus an offset, and saved registers are at offsets from that. */
struct rule {
	uint64_t address;
	int32_t cfa_offset;
	uint8_t cfa_register, return_register, count;
	bool is_start;
	struct {
		int16_t offset;
		uint8_t number;
	} saved[MOST_SAVED];
};

struct rp_stepper {
	struct rp_symbols *symbols;
	struct rule rules[KEPT_RULES]; /* by the hash of their address */
};

struct step {
	const struct rp_target *memory;
	const struct rp_registers *frame;
	uint64_t cfa;
	bool lacks_register;
};

struct rp_stepper *
rp_stepper_create(struct rp_symbols *symbols)
{
	struct rp_stepper *stepper = rp_alloc(1, sizeof(*stepper));

	stepper->symbols = symbols;
	return stepper;
}

void
rp_stepper_destroy(struct rp_stepper *stepper)
{
	free(stepper);
}

static bool
read_word(const struct step *step, uint64_t address, uint64_t *word)
{
	return step->memory->read(step->memory->context, address, word, sizeof(*word)) ==
	       sizeof(*word);
}

static bool
read_register(struct step *step, uint64_t number, uint64_t offset, uint64_t *value)
{
	if (!rp_register_is_known(step->frame, number)) {
		step->lacks_register = true;
		return false;
	}
	*value = step->frame->value[number] + offset;
	return true;
}

/* For an operation that takes nothing from the stack. */
static bool
read_operand(struct step *step, const Dwarf_Op *op, uint64_t *value)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return read_register(step, op->atom - DW_OP_breg0, op->number, value);
	if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
		return read_register(step, op->number, op->atom == DW_OP_bregx ? op->number2 : 0,
		                     value);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = step->cfa;
	else
		return false;
	return true;
}

static bool
combine(uint8_t operation, uint64_t *left, uint64_t right)
{
	switch (operation) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

/* Knows the operations that compilers use for aligned frames, linkage stubs and signal handlers. */
static bool
evaluate(struct step *step, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	uint64_t stack[DEEPEST_EXPRESSION];
	size_t n = 0;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (n < DEEPEST_EXPRESSION && read_operand(step, op, &stack[n]))
			n++;
		else if (n && op->atom == DW_OP_plus_uconst)
			stack[n - 1] += op->number;
		else if (n > 1 && combine(op->atom, &stack[n - 2], stack[n - 1]))
			n--;
		else if (op->atom != DW_OP_stack_value &&
		         !(n && op->atom == DW_OP_deref &&
		           read_word(step, stack[n - 1], &stack[n - 1])))
			return false;
	}
	*result = n ? stack[n - 1] : 0;
	return n > 0;
}

/* A row's rule for one register. With no operations, the register is unchanged or lost. */
struct location {
	Dwarf_Op room[3], *ops;
	size_t count;
};

static void
locate(struct location *where, Dwarf_Frame *row, int number)
{
	if (dwarf_frame_register(row, number, where->room, &where->ops, &where->count) != 0)
		*where = (struct location){0};
}

static bool
is_wanted(int number, int return_register, bool after_signal)
{
	return after_signal || number == return_register || RP_KEPT_BY_CALLS >> number & 1;
}

static bool
is_undefined(const struct location *where)
{
	return !where->count && where->ops;
}

/* Returns false if the row is more than offsets. */
static bool
make_rule(struct rule *rule, Dwarf_Frame *row)
{
	bool after_signal;
	int return_register = dwarf_frame_info(row, NULL, NULL, &after_signal);
	struct location where;
	Dwarf_Op *cfa;
	size_t count;

	if (after_signal || return_register < 0 || return_register >= RP_REGISTER_COUNT ||
	    dwarf_frame_cfa(row, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
	    cfa->number >= RP_REGISTER_COUNT || (int64_t)cfa->number2 != (int32_t)cfa->number2)
		return false;
	*rule = (struct rule){.cfa_offset = (int32_t)cfa->number2,
	                      .cfa_register = (uint8_t)cfa->number,
	                      .return_register = (uint8_t)return_register};
	for (int number = 0; number < RP_REGISTER_COUNT; number++) {
		int64_t offset;

		if (!is_wanted(number, return_register, false))
			continue;
		locate(&where, row, number);
		rule->is_start |= number == return_register && is_undefined(&where);
		if (!where.count)
			continue;
		offset = where.count == 2 ? (int64_t)where.ops[1].number : 0;
		if (where.ops[0].atom != DW_OP_call_frame_cfa || where.count > 2 ||
		    (where.count == 2 && where.ops[1].atom != DW_OP_plus_uconst) ||
		    offset != (int16_t)offset || rule->count == MOST_SAVED)
			return false;
		rule->saved[rule->count].offset = (int16_t)offset;
		rule->saved[rule->count++].number = (uint8_t)number;
	}
	return true;
}

static void
start_caller(const struct step *step, struct rp_registers *caller)
{
	*caller = *step->frame;
	caller->known &= RP_KEPT_BY_CALLS;
	rp_register_set(caller, RP_SP, step->cfa);
}

static void
restore(struct rp_registers *caller, unsigned number, bool known, uint64_t value)
{
	rp_register_set(caller, number, value);
	caller->known ^= (uint32_t)!known << number;
}

static enum rp_step_result
finish_caller(struct rp_registers *caller, unsigned return_register, bool after_signal)
{
	if (!rp_register_is_known(caller, return_register))
		return RP_STEP_FAILED;
	caller->pc = caller->value[return_register];
#ifdef __aarch64__
	caller->pc &= (UINT64_C(1) << 48) - 1; /* The rest may be a signature. */
#endif
	return after_signal ? RP_STEP_OUT_OF_HANDLER : RP_STEP_TO_CALLER;
}

static enum rp_step_result
apply_rule(struct step *step, const struct rule *rule, struct rp_registers *caller)
{
	if (rule->is_start)
		return RP_STEP_AT_START;
	if (!read_register(step, rule->cfa_register, (uint64_t)(int64_t)rule->cfa_offset,
	                   &step->cfa))
		return RP_STEP_NEEDS_REGISTER;
	start_caller(step, caller);
	for (unsigned i = 0; i < rule->count; i++) {
		uint64_t value = 0;
		bool known =
		    read_word(step, step->cfa + (uint64_t)(int64_t)rule->saved[i].offset, &value);

		restore(caller, rule->saved[i].number, known, value);
	}
	return finish_caller(caller, rule->return_register, false);
}

static enum rp_step_result
apply_row(struct step *step, Dwarf_Frame *row, struct rp_registers *caller)
{
	bool after_signal;
	int return_register = dwarf_frame_info(row, NULL, NULL, &after_signal);
	struct location where;
	Dwarf_Op *cfa;
	size_t count;

	if (return_register < 0 || dwarf_frame_cfa(row, &cfa, &count) != 0 ||
	    !evaluate(step, cfa, count, &step->cfa))
		return step->lacks_register ? RP_STEP_NEEDS_REGISTER : RP_STEP_FAILED;
	start_caller(step, caller);
	for (int number = 0; number < RP_REGISTER_COUNT; number++) {
		uint64_t value = 0;
		uint8_t last;
		bool known;

		if (!is_wanted(number, return_register, after_signal))
			continue;
		locate(&where, row, number);
		if (number == return_register && is_undefined(&where))
			return RP_STEP_AT_START;
		if (!where.count)
			continue;
		last = where.ops[where.count - 1].atom;
		known = evaluate(step, where.ops, where.count, &value) &&
		        (last == DW_OP_stack_value || last == DW_OP_regx ||
		         read_word(step, value, &value));
		restore(caller, (unsigned)number, known, value);
	}
	return finish_caller(caller, (unsigned)return_register, after_signal);
}

enum rp_step_result
rp_unwind_step(struct rp_stepper *stepper, const struct rp_target *memory, uint64_t address,
               const struct rp_registers *frame, struct rp_registers *caller, uint64_t *cfa)
{
	struct rule *rule = &stepper->rules[rp_mix(address, 0) % KEPT_RULES], fresh;
	struct step step = {.memory = memory, .frame = frame};
	enum rp_step_result result = RP_STEP_FAILED;
	Dwarf_Frame *row = NULL;

	if (rule->address != address && (row = rp_symbols_unwind_row(stepper->symbols, address)) &&
	    make_rule(&fresh, row)) {
		*rule = fresh;
		rule->address = address;
	}
	if (address && rule->address == address)
		result = apply_rule(&step, rule, caller);
	else if (row)
		result = apply_row(&step, row, caller);
	free(row);
	*cfa = step.cfa;
	return result;
}
