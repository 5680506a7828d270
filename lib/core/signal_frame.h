/*
 * Open MPI and others catch a fault, print, and raise the signal again, so the core names the
 * second signal. The first is in the frame that the kernel put on the stack for the handler.
 */
#ifndef CORE_SIGNAL_FRAME_H
#define CORE_SIGNAL_FRAME_H

#include <signal.h>

#include "symbol/stack_walk.h"

/*
 * If a handler of the signal in *INFO has run on STACK, replaces *INFO with what that handler got.
 * Returns how many of the innermost frames are the handler's.
 */
size_t rp_find_first_signal(const struct rp_target *memory, const struct rp_stack *stack,
                            siginfo_t *info);

#endif
