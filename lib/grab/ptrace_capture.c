/*
 * Each thread is traced by a short-lived thread of ours. A tracee that has not stopped cannot be
 * detached, but the kernel lets go of it when its tracer ends, as it does if we are killed.
 * PTRACE_SEIZE sends no signal and leaves a stopped process stopped.
 */
#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/procfs.h"
#include "grab/ptrace_capture.h"

/* Frames further out are read later, from the running process; they change least. */
enum { COPIED = 128 << 10, RED_ZONE = 128, TRACER_STACK = 128 << 10 };

enum { SEIZE_TRIES = 100, SEIZE_PAUSE = 3 * RP_MILLISECOND };

size_t
rp_peek(pid_t tid, uint64_t address, void *to, size_t size)
{
	ssize_t n = process_vm_readv(tid, &(struct iovec){to, size}, 1,
	                             &(struct iovec){(void *)address, size}, 1, 0);

	return n > 0 ? (size_t)n : 0;
}

#if defined(__x86_64__) || defined(__aarch64__)
static int
copy_registers(struct rp_capture *capture)
{
	struct user_regs_struct r;
	struct iovec room = {&r, sizeof(r)};

	if (ptrace(PTRACE_GETREGSET, capture->tid, NT_PRSTATUS, &room) != 0)
		return errno;
	if (room.iov_len != sizeof(r))
		return ENOEXEC;
#ifdef __x86_64__
	const uint64_t in_order[] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
	                             r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};

	capture->pc = r.rip;
	capture->sp = r.rsp;
#else
	uint64_t in_order[RP_MAX_REGISTERS];

	memcpy(in_order, r.regs, sizeof(r.regs));
	capture->pc = r.pc;
	capture->sp = in_order[RP_MAX_REGISTERS - 1] = r.sp;
#endif
	memcpy(capture->registers, in_order, sizeof(in_order));
	capture->register_count = RP_COUNT(in_order);
	return 0;
}
#else
static int
copy_registers(struct rp_capture *capture)
{
	(void)capture;
	return ENOEXEC;
}
#endif

/* The stop is not consumed, so a signal that caused it still arrives should we die now. */
static int
await_stop(pid_t tid, int *signal)
{
	siginfo_t info;
	int status;

	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	while ((status = waitid(P_PID, (id_t)tid, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL)) !=
	           0 &&
	       errno == EINTR)
		continue;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	if (status != 0 || info.si_code != CLD_TRAPPED)
		return ESRCH;
	*signal = info.si_status >> 8 ? 0 : info.si_status;
	return 0;
}

/* A thread has one tracer at a time, and another stack-grab is done with it in a moment. */
static bool
seize(pid_t tid)
{
	struct rp_proc_status status;
	int unexplained = 0;

	for (int tries = 0; ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0; tries++) {
		if (errno != EPERM || tries == SEIZE_TRIES || unexplained == 3)
			return false;
		if (rp_proc_status(&status, tid) && status.tracer)
			rp_sleep(SEIZE_PAUSE);
		else
			unexplained++;
	}
	return true;
}

static void *
trace(void *context)
{
	struct rp_capture *capture = context;
	pid_t tid = capture->tid;
	int signal = 0, error;
	int64_t stopped;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	if (!seize(tid) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0) {
		capture->error = errno;
		return NULL;
	}
	stopped = rp_now();
	error = await_stop(tid, &signal);
	capture->time = rp_clock(CLOCK_REALTIME);
	if (!error && !(error = copy_registers(capture))) {
		capture->stack_start = capture->sp - RED_ZONE;
		capture->stack.n = rp_peek(tid, capture->stack_start, capture->stack.p, COPIED);
	}
	capture->stopped_for = rp_now() - stopped;
	ptrace(PTRACE_DETACH, tid, NULL, (void *)(intptr_t)signal);
	capture->error = error;
	return NULL;
}

void
rp_capture(struct rp_capture *captures, size_t count, int64_t timeout)
{
	pthread_t tracers[RP_CAPTURES_AT_ONCE];
	bool started[RP_CAPTURES_AT_ONCE];
	struct timespec deadline;
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, TRACER_STACK);
	for (size_t i = 0; i < count; i++) {
		int error;

		captures[i].stack.n = 0;
		captures[i].error = ETIMEDOUT;
		rp_buf_room(&captures[i].stack, COPIED);
		error = pthread_create(&tracers[i], &small, trace, &captures[i]);
		if (!(started[i] = error == 0))
			captures[i].error = error;
	}
	pthread_attr_destroy(&small);
	deadline = rp_timespec(rp_clock(CLOCK_REALTIME) + timeout);
	for (size_t i = 0; i < count; i++)
		if (started[i] && pthread_timedjoin_np(tracers[i], NULL, &deadline) != 0) {
			pthread_cancel(tracers[i]);
			pthread_join(tracers[i], NULL);
		}
}
