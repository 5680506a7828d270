/*
 * Handlers for the signals that end a program. The kernel has the probe's handler, with the flags
 * and mask that the program asked for, and sigaction and signal show the program only its own. So
 * MPI and language runtimes, which install handlers only where there are none, install theirs as
 * always.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/alloc.h"
#include "probe/fatal.h"

/* The program's handler of SIGSEGV runs on this stack too. Only the pages that are used count. */
enum { SPARE_STACK = 1 << 20, GUARD = 64 << 10, DEEPEST_HANDLER = 256 << 10 };

typedef void handler(int, siginfo_t *, void *);

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE,  SIGILL, SIGABRT,
                                    SIGTRAP, SIGSYS, SIGXCPU, SIGTERM};

static struct sigaction program_actions[NSIG];

/* The last signal that was given to the program's own handler, in any thread. */
static struct {
	struct rp_death_note note;
	mcontext_t registers; /* a copy of what the note's context points to */
	bool blocks_signal;   /* while the handler runs */
} handled;

static handler on_signal;

static int
kernel_action(int signal, const struct sigaction *action, struct sigaction *old)
{
	static void *cache;
	__typeof__(sigaction) *next;

	*(void **)&next = rp_fatal_next(&cache, "sigaction");
	return next(signal, action, old);
}

static bool
is_fatal(int signal)
{
	for (size_t i = 0; i < RP_COUNT(fatal_signals); i++)
		if (signal == fatal_signals[i])
			return true;
	return false;
}

/* An ignored signal must stay ignored across exec, so the kernel gets that as it is. */
static int
install(int signal, const struct sigaction *wanted)
{
	struct sigaction ours = *wanted;

	if (wanted->sa_handler == SIG_IGN)
		return kernel_action(signal, wanted, NULL);
	if (wanted->sa_handler == SIG_DFL) {
		sigfillset(&ours.sa_mask);
		ours.sa_flags =
		    SA_RESTART; /* This leaves an interrupted call's number in the context. */
	}
	ours.sa_sigaction = on_signal;
	ours.sa_flags = (int)((unsigned)ours.sa_flags & ~SA_RESETHAND) | SA_SIGINFO |
	                (signal == SIGSEGV ? SA_ONSTACK : 0);
	if (wanted->sa_sigaction != on_signal)
		program_actions[signal] = *wanted;
	return kernel_action(signal, &ours, NULL);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those are the C library's */

/* The child of vfork shares the table with its parent, so it must not change it. */
RP_EXPORT int
sigaction(int signal, const struct sigaction *restrict action, struct sigaction *restrict old)
{
	struct sigaction before;

	if (!is_fatal(signal))
		return kernel_action(signal, action, old);
	if (kernel_action(signal, NULL, &before) != 0)
		return -1;
	if (before.sa_sigaction == on_signal)
		before = program_actions[signal];
	if (action && (rp_fatal_is_watching() ? install(signal, action)
	                                      : kernel_action(signal, action, NULL)) != 0)
		return -1;
	if (old)
		*old = before;
	return 0;
}

static sighandler_t
set_handler(void **cache, const char *name, int signal, sighandler_t function, int flags)
{
	struct sigaction action = {.sa_handler = function, .sa_flags = flags}, old;
	sighandler_t (*next)(int, sighandler_t);

	if (is_fatal(signal) && function != SIG_ERR)
		return sigaction(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
	*(void **)&next = rp_fatal_next(cache, name);
	return next(signal, function);
}

static void *next_signal, *next_sysv_signal;

RP_EXPORT sighandler_t
signal(int signal, sighandler_t function)
{
	return set_handler(&next_signal, "signal", signal, function, SA_RESTART);
}

/* This is what signal means in a program that is compiled as strict ISO C. */
RP_EXPORT sighandler_t
__sysv_signal(int signal, sighandler_t function)
{
	return set_handler(&next_sysv_signal, "__sysv_signal", signal, function,
	                   (int)(SA_RESETHAND | SA_NODEFER));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Without it no handler can run after a stack overflow. Only the first thread gets one. */
static void
give_spare_stack(void)
{
	stack_t stack;
	char *start;

	if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
		return;
	start = mmap(NULL, GUARD + SPARE_STACK, PROT_READ | PROT_WRITE,
	             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
	if (start != MAP_FAILED && mprotect(start, GUARD, PROT_NONE) == 0)
		sigaltstack(&(stack_t){.ss_sp = start + GUARD, .ss_size = SPARE_STACK}, NULL);
}

/* Puts the probe's handler before the program's. */
static void
catch_signals(void)
{
	struct sigaction action;

	rp_fatal_next(&next_signal, "signal");
	rp_fatal_next(&next_sysv_signal, "__sysv_signal");
	give_spare_stack();
	for (size_t i = 0; i < RP_COUNT(fatal_signals); i++)
		if (kernel_action(fatal_signals[i], NULL, &action) == 0)
			install(fatal_signals[i], &action);
}

void
rp_fatal_watch(void)
{
	if (rp_fatal_begin_watching(false))
		catch_signals();
}

__attribute__((constructor)) static void
watch_recorders_child(void)
{
	int saved = errno;

	if (rp_fatal_begin_watching(true))
		catch_signals();
	errno = saved;
}

/* The kernel has set a call that it will restart back to its instruction; any other returns EINTR.
 */
static void
read_context(struct rp_death_note *note, const ucontext_t *context)
{
#if defined(__x86_64__)
	static const int arguments[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
	static const unsigned char instruction[] = {0x0f, 0x05};
	const greg_t *registers = context->uc_mcontext.gregs;
	int64_t result = registers[REG_RAX], number = result;

	note->pc = (uint64_t)registers[REG_RIP];
#elif defined(__aarch64__)
	static const int arguments[] = {0, 1, 2, 3, 4, 5};
	static const unsigned char instruction[] = {0x01, 0x00, 0x00, 0xd4};
	const unsigned long long *registers = context->uc_mcontext.regs;
	int64_t result = (int64_t)registers[0], number = (int64_t)registers[8];

	note->pc = context->uc_mcontext.pc;
#endif
#if defined(__x86_64__) || defined(__aarch64__)
	enum { PAGE = 4096, LENGTH = sizeof(instruction) };
	const char *code = (const char *)note->pc;

	if (note->signal != SIGTERM || note->pc % PAGE < LENGTH || note->pc % PAGE > PAGE - LENGTH)
		return;
	if (result == -EINTR && memcmp(code - LENGTH, instruction, LENGTH) == 0)
		note->syscall = RP_UNKNOWN_SYSCALL;
	else if (memcmp(code, instruction, LENGTH) == 0)
		note->syscall = number;
	for (size_t i = 0; i < RP_COUNT(arguments); i++)
		note->syscall_arguments[i] = (uint64_t)registers[arguments[i]];
#else
	(void)note;
	(void)context;
#endif
}

/* Once a handler has returned or left by longjmp, its context is below us, or soon overwritten. */
static bool
has_context_on_stack(void)
{
	uintptr_t context = handled.note.context, here = (uintptr_t)__builtin_frame_address(0);

	return handled.note.tid == gettid() && context > here && context - here < DEEPEST_HANDLER &&
	       memcmp((const char *)context, (const char *)&handled.registers,
	              sizeof(mcontext_t)) == 0;
}

static bool
is_handler_running(const sigset_t *blocked)
{
	return has_context_on_stack() &&
	       (!handled.blocks_signal || sigismember(blocked, handled.note.signal));
}

const struct rp_death_note *
rp_fatal_signal_in_hand(void)
{
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	return is_handler_running(&blocked) ? &handled.note : NULL;
}

/* Whether the signal of NOTE has interrupted the handler of an earlier one, or is raised by it. */
static bool
is_inside_handler(const struct rp_death_note *note, const ucontext_t *context)
{
	return note->context != handled.note.context &&
	       (note->signal == handled.note.signal && note->signal_code <= 0
	            ? has_context_on_stack()
	            : is_handler_running(&context->uc_sigmask));
}

/* A handler often ends by raising its signal again, at once or when it has returned. */
static const struct rp_death_note *
first_cause(const struct rp_death_note *note, bool is_nested)
{
	struct rp_death_note *last = &handled.note;

	if (is_nested)
		return last;
	if (last->tid != note->tid || last->signal != note->signal || last->pc != note->pc)
		return note;
	last->context = note->context;
	return last;
}

/* The signal comes again when this handler has returned, so a core shows the original context. */
static void
die(int signal, siginfo_t *info, ucontext_t *context)
{
	kernel_action(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
	sigdelset(&context->uc_sigmask, signal);
	if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info) != 0)
		raise(signal);
}

/* Returns the program's own handler, or NULL if it has none and is about to die. */
static __attribute__((noinline)) handler *
note_signal(int signal, siginfo_t *info, ucontext_t *context)
{
	handler *function = program_actions[signal].sa_sigaction;
	unsigned flags = (unsigned)program_actions[signal].sa_flags;
	struct rp_death_note note;
	bool is_nested;

	rp_fatal_begin_note(&note, RP_CAUSE_SIGNAL);
	note.signal = signal;
	note.signal_code = info->si_code;
	note.address = (uintptr_t)info->si_addr;
	note.context = (uintptr_t)&context->uc_mcontext;
	read_context(&note, context);
	rp_fatal_name_call(&note);
	is_nested = is_inside_handler(&note, context);
	if (!function) {
		rp_fatal_tell(first_cause(&note, is_nested), false);
		die(signal, info, context);
		return NULL;
	}
	if (flags & SA_RESETHAND)
		sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
	if (!is_nested) {
		handled.note = note;
		handled.blocks_signal = !(flags & SA_NODEFER);
		handled.registers = context->uc_mcontext;
		rp_fatal_leave_note(&note);
	}
	return function;
}

/* The call is a tail call, so a backtrace that the program prints has no frame of the probe. */
static void
on_signal(int signal, siginfo_t *info, void *context)
{
	handler *function = note_signal(signal, info, context);

	if (function)
		function(signal, info, context);
}
