/* From a frame to its caller's, by the unwind tables. */
#ifndef SYMBOL_UNWIND_STEP_H
#define SYMBOL_UNWIND_STEP_H

#include "base/target.h"
#include "symbol/registers.h"
#include "symbol/symbols.h"

/* Remembers the rules of the addresses that it has met lately. */
struct rp_stepper;

struct rp_stepper *rp_stepper_create(struct rp_symbols *symbols);
void rp_stepper_destroy(struct rp_stepper *stepper);

enum rp_step_result {
	RP_STEP_TO_CALLER,
	RP_STEP_OUT_OF_HANDLER, /* of a signal: the pc is no return address */
	RP_STEP_AT_START,       /* of the thread: there is no caller */
	RP_STEP_NEEDS_REGISTER, /* that is not known */
	RP_STEP_FAILED
};

/*
 * ADDRESS is the instruction that FRAME is at, in the space of the symbols. Sets the registers of
 * the CALLER, and the frame's canonical frame address, *CFA, as far as it gets.
 */
enum rp_step_result rp_unwind_step(struct rp_stepper *stepper, const struct rp_target *memory,
                                   uint64_t address, const struct rp_registers *frame,
                                   struct rp_registers *caller, uint64_t *cfa);

#endif
