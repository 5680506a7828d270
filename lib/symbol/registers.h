/* A thread's registers, by their DWARF numbers on this processor. */
#ifndef SYMBOL_REGISTERS_H
#define SYMBOL_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/ucontext.h>
#include <sys/user.h>

struct user_regs_struct;

#ifdef __aarch64__
enum { RP_FP = 29, RP_SP = 31, RP_REGISTER_COUNT = 32 };
#define RP_KEPT_BY_CALLS UINT32_C(0x7ff80000) /* x19 to x30 */
#else
enum { RP_FP = 6, RP_SP = 7, RP_REGISTER_COUNT = 17 };
#define RP_KEPT_BY_CALLS UINT32_C(0xf048) /* rbx, rbp, r12 to r15 */
#endif

struct rp_registers {
	uint64_t pc, value[RP_REGISTER_COUNT];
	uint32_t known; /* a bit for each value */
};

/* From the register set NT_PRSTATUS. None is known on other processors. */
static inline struct rp_registers
rp_registers_of(const struct user_regs_struct *r)
{
#if defined(__x86_64__)
	return (struct rp_registers){r->rip,
	                             {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp,
	                              r->rsp, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14,
	                              r->r15, r->rip},
	                             (UINT32_C(1) << RP_REGISTER_COUNT) - 1};
#elif defined(__aarch64__)
	struct rp_registers registers = {.pc = r->pc, .known = UINT32_MAX};

	for (int i = 0; i < RP_SP; i++)
		registers.value[i] = r->regs[i];
	registers.value[RP_SP] = r->sp;
	return registers;
#else
	(void)r;
	return (struct rp_registers){0};
#endif
}

/* From the context that the kernel saves for a signal's handler. */
static inline struct rp_registers
rp_registers_of_signal(const mcontext_t *context)
{
#if defined(__x86_64__)
	static const int order[RP_REGISTER_COUNT] = {
	    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
	    REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	struct rp_registers registers = {.pc = (uint64_t)context->gregs[REG_RIP],
	                                 .known = (UINT32_C(1) << RP_REGISTER_COUNT) - 1};

	for (int i = 0; i < RP_REGISTER_COUNT; i++)
		registers.value[i] = (uint64_t)context->gregs[order[i]];
	return registers;
#elif defined(__aarch64__)
	return rp_registers_of(
	    (const struct user_regs_struct *)context->regs); /* They start alike. */
#else
	(void)context;
	return (struct rp_registers){0};
#endif
}

static inline bool
rp_register_is_known(const struct rp_registers *registers, uint64_t number)
{
	return number < RP_REGISTER_COUNT && registers->known >> number & 1;
}

static inline void
rp_register_set(struct rp_registers *registers, unsigned number, uint64_t value)
{
	registers->value[number] = value;
	registers->known |= UINT32_C(1) << number;
}

#endif
