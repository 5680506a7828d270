/* Finds the kernel's signal frame on a stack, also after the handler has returned. */
#include <ucontext.h>

#include "core/signal_frame.h"

/* Offsets in the kernel's struct rt_sigframe, from the stack pointer at the handler's return. */
#ifdef __aarch64__
enum {
	INFO = 0,
	PC = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.pc),
	SP = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.sp)
};
#elif defined(__x86_64__)
enum {
	INFO = 304,
	PC = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
	SP = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
};
#else
enum { INFO, PC, SP };
#endif

/* The vector registers are saved between the frame and the interrupted function. */
enum { LARGEST_FRAME = 32 << 10, ALIGNMENT = 16 };

/* Whether a signal frame at ADDRESS has the signal of *INFO and interrupted FRAME. */
static bool
read_signal_frame(const struct rp_target *memory, uint64_t address,
                  const struct rp_stack_frame *frame, siginfo_t *info)
{
	siginfo_t first;

	if (rp_target_word(memory, address + PC) != frame->registers.pc ||
	    rp_target_word(memory, address + SP) != frame->registers.value[RP_SP] ||
	    !rp_target_read(memory, address + INFO, &first, sizeof(first)) ||
	    first.si_signo != info->si_signo)
		return false;
	*info = first;
	return true;
}

size_t
rp_find_first_signal(const struct rp_target *memory, const struct rp_stack *stack, siginfo_t *info)
{
	const struct rp_stack_frame *frames = stack->frames.v;
	uint64_t top = frames->registers.value[RP_SP] / ALIGNMENT * ALIGNMENT;

	for (size_t i = stack->frames.n; i-- > 1;)
		if (!frames[i].is_return_address &&
		    read_signal_frame(memory, frames[i - 1].registers.value[RP_SP], &frames[i],
		                      info))
			return i;
	/* A signal that is blocked in its handler arrives only once that has returned. */
	if (info->si_code == SI_TKILL)
		for (uint64_t below = 0; below < LARGEST_FRAME &&
		                         !read_signal_frame(memory, top - below, frames, info);)
			below += ALIGNMENT;
	return 0;
}
