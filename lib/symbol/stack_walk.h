/* From a thread's registers and memory to its frames. The thread may be live or in a core file. */
#ifndef SYMBOL_STACK_WALK_H
#define SYMBOL_STACK_WALK_H

#include "base/target.h"
#include "symbol/code_map.h"
#include "symbol/registers.h"

struct rp_stack_frame {
	struct rp_registers registers; /* its pc is that in the process; the sp is always known */
	uint64_t address;              /* the pc in the space of the symbols */
	uint64_t cfa;                  /* the canonical frame address, or 0 */
	bool is_return_address;
};

enum rp_stack_end { RP_STACK_WHOLE, RP_STACK_BROKEN, RP_STACK_TOO_DEEP };

struct rp_stack {
	RP_ARRAY(struct rp_stack_frame) frames; /* innermost first; at least one */
	enum rp_stack_end end;
	bool left_copy; /* some of it was read from the memory, and not from the copy */
	bool left_code; /* the tables led to an address that the code map does not have */
};

struct rp_thread_state {
	struct rp_registers registers;
	struct rp_str copy; /* of the stack's inner part, if the thread has gone on since */
	uint64_t copy_start;
	struct rp_target memory;
};

struct rp_stack_walker;

struct rp_stack_walker *rp_stack_walker_create(struct rp_symbols *symbols);
void rp_stack_walker_destroy(struct rp_stack_walker *self);

/* The result has at most MOST_FRAMES, and is valid until the next call. */
const struct rp_stack *rp_stack_walk(struct rp_stack_walker *self, struct rp_code_map *code,
                                     const struct rp_thread_state *thread, size_t most_frames);

#endif
