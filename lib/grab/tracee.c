/*
 * Stops and resumes a thread. PTRACE_SEIZE sends no signal and leaves a stopped process stopped.
 * But the request to stop interrupts a system call as a signal would, so a call that the thread has
 * just begun must be restarted.
 */
#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/procfs.h"
#include "base/target.h"
#include "grab/tracee.h"

/* The kernel's own results for a call to be restarted: always, or unless a signal handler runs. */
enum { RESTART = -512, RESTART_UNLESS_HANDLED = -514 };

enum { AT_SYSTEM_CALL = SIGTRAP | 0x80, INTERRUPTED = PTRACE_EVENT_STOP << 8 | SIGTRAP };

bool
rp_tracee_seize(const struct rp_tracee *tracee)
{
	return ptrace(PTRACE_SEIZE, tracee->tid, NULL, (void *)PTRACE_O_TRACESYSGOOD) == 0;
}

bool
rp_tracee_interrupt(const struct rp_tracee *tracee)
{
	return ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) == 0;
}

static int
signal_of(const siginfo_t *stop)
{
	return stop->si_status >= AT_SYSTEM_CALL ? 0 : stop->si_status;
}

/* It fails for a thread that has been killed meanwhile, whose end is then reported to us. */
static bool
detach(struct rp_tracee *tracee, int signal)
{
	tracee->is_finishing = false;
	return ptrace(PTRACE_DETACH, tracee->tid, NULL, (void *)(intptr_t)signal) == 0;
}

#if defined(__x86_64__) || defined(__aarch64__)
static int
get_registers(pid_t tid, struct user_regs_struct *r)
{
	struct iovec room = {r, sizeof(*r)};

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) != 0)
		return errno;
	return room.iov_len == sizeof(*r) ? 0 : ENOEXEC;
}
#endif

#ifdef __x86_64__
enum { RESUME_FLAG = 1 << 16 }; /* The processor sets it when an instruction faults. */

static struct rp_system_call
call_of(const struct user_regs_struct *r)
{
	return (struct rp_system_call){RP_MAX((int64_t)r->orig_rax, RP_NO_SYSTEM_CALL),
	                               {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9},
	                               r->eflags & RESUME_FLAG};
}

int
rp_tracee_registers(const struct rp_tracee *tracee, struct rp_registers *registers,
                    struct rp_system_call *call)
{
	struct user_regs_struct r = {0};
	int error = get_registers(tracee->tid, &r);

	*registers = rp_registers_of(&r);
	*call = call_of(&r);
	return error;
}

static void
set_arguments(struct user_regs_struct *r, const struct rp_system_call *call)
{
	unsigned long long *const in_order[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};

	for (size_t i = 0; i < RP_COUNT(in_order); i++)
		*in_order[i] = call->arguments[i];
}

static bool
continue_tracing(struct rp_tracee *tracee, int signal)
{
	ptrace(PTRACE_SYSCALL, tracee->tid, NULL, (void *)(intptr_t)signal);
	return false;
}

/* Makes the program's own call return the total number of bytes transferred. */
static bool
end_transfer(struct rp_tracee *tracee, struct user_regs_struct *r, int signal)
{
	set_arguments(r, &tracee->transfer.call);
	r->rip = tracee->transfer.returns_to;
	r->rax = tracee->transfer.done;
	r->orig_rax = (unsigned long long)RP_NO_SYSTEM_CALL;
	ptrace(PTRACE_SETREGS, tracee->tid, NULL, r);
	return detach(tracee, signal);
}

/* Makes the thread run the same syscall instruction again, for the remaining bytes. */
static bool
continue_transfer(struct rp_tracee *tracee, struct user_regs_struct *r, int signal)
{
	struct rp_system_call rest;

	if (!rp_short_transfer_rest(&tracee->transfer, tracee->tid, &rest))
		return end_transfer(tracee, r, signal);
	set_arguments(r, &rest);
	r->rip = tracee->transfer.returns_to - 2;
	r->rax = (uint64_t)rest.number;
	r->orig_rax = (unsigned long long)RP_NO_SYSTEM_CALL;
	ptrace(PTRACE_SETREGS, tracee->tid, NULL, r);
	tracee->is_finishing = true;
	return continue_tracing(tracee, signal);
}

/* A traced thread also stops for the signals that it ignores. */
static bool
has_handler(pid_t tid, int signal)
{
	struct rp_buf status = {0};
	const char *field =
	    rp_proc_read(&status, tid, "status") ? strstr(rp_buf_cstr(&status), "SigCgt:\t") : NULL;
	struct rp_str rest = rp_str(field ? field + strlen("SigCgt:\t") : "");
	uint64_t caught = UINT64_MAX;

	rp_take_hex(&rest, &caught);
	rp_buf_free(&status);
	return caught >> (signal - 1) & 1;
}

/* Whether we caused the stop, so that without us the call would not have been interrupted. */
static bool
is_our_stop(pid_t tid, const siginfo_t *stop)
{
	return stop->si_status == INTERRUPTED ||
	       (signal_of(stop) && !has_handler(tid, signal_of(stop)));
}

static bool
release_from_transfer(struct rp_tracee *tracee, struct user_regs_struct *r, const siginfo_t *stop)
{
	int64_t result = (int64_t)r->rax;

	if (stop->si_status != AT_SYSTEM_CALL)
		return !tracee->transfer.is_abandoned && is_our_stop(tracee->tid, stop)
		           ? continue_tracing(tracee, signal_of(stop))
		           : end_transfer(tracee, r, signal_of(stop));
	if ((tracee->transfer.is_inside = !tracee->transfer.is_inside)) {
		if (tracee->transfer.is_abandoned)
			return end_transfer(tracee, r, 0); /* That skips the call. */
		return continue_tracing(tracee, 0);
	}
	tracee->transfer.done += (uint64_t)RP_MAX(result, 0);
	if (!tracee->transfer.is_abandoned && (result > 0 || result == RESTART || result == -EINTR))
		return continue_transfer(tracee, r, 0);
	return end_transfer(tracee, r, 0);
}

bool
rp_tracee_release(struct rp_tracee *tracee, const siginfo_t *stop)
{
	struct rp_target memory = rp_live_target(tracee->tid);
	bool in_group_stop = stop->si_status != INTERRUPTED && !signal_of(stop);
	struct user_regs_struct r;
	char instruction[2];

	if (get_registers(tracee->tid, &r) != 0)
		return detach(tracee, signal_of(stop));
	if (tracee->is_finishing)
		return release_from_transfer(tracee, &r, stop);
	if ((int64_t)r.orig_rax < 0 || in_group_stop)
		return detach(tracee, signal_of(stop));
	if ((int64_t)r.rax == -EINTR && r.orig_rax != SYS_close) {
		r.rax = (unsigned long long)RESTART_UNLESS_HANDLED;
		ptrace(PTRACE_SETREGS, tracee->tid, NULL, &r);
	} else if ((int64_t)r.rax > 0) {
		tracee->transfer = (struct rp_short_transfer){
		    .call = call_of(&r), .done = r.rax, .returns_to = r.rip};
		if (rp_transfer_is_short(&tracee->transfer, tracee->tid) &&
		    rp_target_read(&memory, r.rip - 2, instruction, 2) &&
		    memcmp(instruction, "\x0f\x05", 2) == 0 && is_our_stop(tracee->tid, stop))
			return continue_transfer(tracee, &r, signal_of(stop));
	}
	return detach(tracee, signal_of(stop));
}
#else
int
rp_tracee_registers(const struct rp_tracee *tracee, struct rp_registers *registers,
                    struct rp_system_call *call)
{
	int error = ENOEXEC;

	*registers = (struct rp_registers){0};
	*call = (struct rp_system_call){.number = RP_NO_SYSTEM_CALL};
#ifdef __aarch64__
	struct user_regs_struct r = {0};

	error = get_registers(tracee->tid, &r);
	*registers = rp_registers_of(&r);
#endif
	(void)tracee;
	return error;
}

/* Here the kernel has overwritten the call's first argument, so it cannot be made again. */
bool
rp_tracee_release(struct rp_tracee *tracee, const siginfo_t *stop)
{
	return detach(tracee, signal_of(stop));
}
#endif

void
rp_tracee_abandon(struct rp_tracee *tracee)
{
	siginfo_t stop;

	tracee->transfer.is_abandoned = true;
	if (tracee->is_finishing)
		rp_tracee_interrupt(tracee);
	while (tracee->is_finishing)
		if (waitid(P_PID, (id_t)tracee->tid, &stop, RP_TRACEE_EVENTS) != 0)
			tracee->is_finishing = errno == EINTR;
		else if (stop.si_code == CLD_TRAPPED)
			rp_tracee_release(tracee, &stop);
		else
			tracee->is_finishing = false;
}
