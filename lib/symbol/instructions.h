/* What x86-64 machine code tells about a frame that the unwind tables cannot get past. */
#ifndef SYMBOL_INSTRUCTIONS_H
#define SYMBOL_INSTRUCTIONS_H

#include <stdbool.h>

#include "base/target.h"

/*
 * Whether the instruction before ADDRESS can be a call. Sets *CALLEE to the function that it calls,
 * through the linkage table too, or to 0 if only the registers said which.
 */
bool rp_follows_call(const struct rp_target *memory, uint64_t address, uint64_t *callee);

/*
 * How far the function at START moves the stack pointer below its return address as it begins. It
 * may take more later.
 */
uint64_t rp_least_frame_size(const struct rp_target *memory, uint64_t start);

#endif
