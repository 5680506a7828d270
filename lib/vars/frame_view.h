/* A thread and one of its frames, as the debugging information sees them. */
#ifndef VARS_FRAME_VIEW_H
#define VARS_FRAME_VIEW_H

#include "symbol/stack_walk.h"
#include "vars/dies.h"

/* A stopped thread, or a copy of one. */
struct rp_thread_view {
	struct rp_symbols *symbols;
	struct rp_code_map *code;
	const struct rp_stack *stack;
	const struct rp_thread_state *state;
	const unsigned char *vector_registers; /* 16 bytes each; may be NULL */
};

/* A frame of the user's code. */
struct rp_frame_view {
	const struct rp_thread_view *thread;
	size_t index; /* in the stack */
	Dwarf_Die function;
	Dwarf_Addr pc; /* as linked; for a return address, inside the call before it */
	uint64_t bias; /* from addresses as linked to those in the process */
};

/* Fails if the frame is not in the user's code, or that has no debugging information. */
bool rp_frame_view_at(struct rp_frame_view *frame, const struct rp_thread_view *thread,
                      size_t index);

/* Like rp_target's read, but from the copy of the stack where that has the address. */
size_t rp_thread_view_read(const struct rp_thread_view *thread, uint64_t address, void *to,
                           size_t size);

/* Copies at most 16 bytes of the register with this DWARF number. Returns how many it has. */
size_t rp_frame_view_register(const struct rp_frame_view *frame, uint64_t number, void *to);

/* Adds "&name" or "&name+8" if ADDRESS lies in a function or a static variable. */
bool rp_thread_view_add_symbol(const struct rp_thread_view *thread, struct rp_buf *out,
                               uint64_t address);

#endif
