/*
 * Takes one look at each thread. One that is blocked in the kernel is read where it is, unless a
 * stop is known to be harmless, for only a stop gives all registers. Each is traced by a
 * short-lived thread of ours: a tracee that has not stopped cannot be detached, but the kernel lets
 * go of it when its tracer ends, as it does if we are killed.
 */
#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/procfs.h"
#include "grab/ptrace_capture.h"
#include "grab/tracee.h"

/* Frames further out are read later, from the running process; they change least. */
enum { COPIED = 128 << 10, RED_ZONE = 128, TRACER_STACK = 256 << 10 };

enum { TRIES = 100, SEIZE_PAUSE = 3 * RP_MILLISECOND };

void
rp_capture_stack(struct rp_capture *capture, size_t size)
{
	struct rp_target memory = rp_live_target(capture->tid);

	capture->stack.n = 0;
	capture->stack_start = capture->registers.value[RP_SP] - RED_ZONE;
	capture->stack.n =
	    memory.read(memory.context, capture->stack_start,
	                rp_buf_room(&capture->stack, size + RED_ZONE), size + RED_ZONE);
	if (capture->while_still)
		capture->while_still(capture);
}

struct rp_thread_state
rp_capture_state(const struct rp_capture *capture)
{
	return (struct rp_thread_state){capture->registers, rp_buf_str(&capture->stack),
	                                capture->stack_start, rp_live_target(capture->tid)};
}

/* Returns false if the thread has to be stopped instead. *MOVED says that it woke up meanwhile. */
static bool
capture_blocked(struct rp_capture *capture, bool *moved)
{
	struct rp_buf before = {0}, after = {0};
	struct rp_proc_status status;
	bool blocked = rp_proc_status(&status, capture->tid) && !strchr("TtZX", status.state) &&
	               rp_proc_read(&before, capture->tid, "syscall") &&
	               rp_blocked_parse(rp_buf_str(&before), &capture->call, &capture->registers) &&
	               (status.state != 'S' || !rp_system_call_resumes(&capture->call));

	if (blocked) {
		capture->time = rp_clock(CLOCK_REALTIME);
		rp_capture_stack(capture, COPIED);
		rp_proc_read(&after, capture->tid, "syscall");
		*moved = !rp_str_equal(rp_buf_str(&before), rp_buf_str(&after));
	}
	rp_buf_free(&before);
	rp_buf_free(&after);
	return blocked;
}

static bool
await_stop(pid_t tid, siginfo_t *stop)
{
	int status;

	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	while ((status = waitid(P_PID, (id_t)tid, stop, RP_TRACEE_EVENTS)) != 0 && errno == EINTR)
		continue;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return status == 0 && stop->si_code == CLD_TRAPPED;
}

static void
capture_seized(struct rp_capture *capture, struct rp_tracee *tracee)
{
	int64_t asked = rp_now();
	siginfo_t stop;

	if (!rp_tracee_interrupt(tracee) || !await_stop(tracee->tid, &stop)) {
		capture->error = ESRCH;
		return;
	}
	capture->time = rp_clock(CLOCK_REALTIME);
	if (!(capture->error = rp_tracee_registers(tracee, &capture->registers, &capture->call)))
		rp_capture_stack(capture, COPIED);
	capture->stopped_for = rp_now() - asked;
	while (!rp_tracee_release(tracee, &stop) && await_stop(tracee->tid, &stop))
		continue;
}

struct tracer {
	pthread_t thread;
	struct rp_capture *capture;
	struct rp_tracee tracee;
	bool started;
};

/* A thread has one tracer at a time, and another stack-grab is done with it in a moment. */
static void
capture_thread(struct tracer *tracer)
{
	struct rp_capture *capture = tracer->capture;
	struct rp_proc_status status;
	int error = EAGAIN, unexplained = 0;

	for (int tries = 0; tries < TRIES && unexplained < 4; tries++) {
		bool moved;

		if (capture_blocked(capture, &moved)) {
			if (!(error = moved ? EAGAIN : 0))
				break;
		} else if (rp_tracee_seize(&tracer->tracee)) {
			capture_seized(capture, &tracer->tracee);
			return;
		} else if ((error = errno) != EPERM) {
			break;
		} else if (rp_proc_status(&status, capture->tid) && status.tracer) {
			rp_sleep(SEIZE_PAUSE);
		} else {
			unexplained++;
		}
	}
	capture->error = error;
}

static void
abandon(void *tracee)
{
	rp_tracee_abandon(tracee);
}

static void *
trace(void *context)
{
	struct tracer *tracer = context;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_cleanup_push(abandon, &tracer->tracee);
	capture_thread(tracer);
	pthread_cleanup_pop(false);
	return NULL;
}

/* Signals wait meanwhile: a thread that is finishing a transfer must get its registers back. */
void
rp_capture(struct rp_capture *captures, size_t count, int64_t timeout)
{
	struct tracer tracers[RP_CAPTURES_AT_ONCE];
	struct timespec deadline;
	pthread_attr_t small;
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, TRACER_STACK);
	for (size_t i = 0; i < count; i++) {
		int error;

		tracers[i] =
		    (struct tracer){.capture = &captures[i], .tracee.tid = captures[i].tid};
		captures[i].stopped_for = 0;
		captures[i].stack.n = 0;
		captures[i].error = ETIMEDOUT;
		error = pthread_create(&tracers[i].thread, &small, trace, &tracers[i]);
		if (!(tracers[i].started = error == 0))
			captures[i].error = error;
	}
	pthread_attr_destroy(&small);
	deadline = rp_timespec(rp_clock(CLOCK_REALTIME) + timeout);
	for (size_t i = 0; i < count; i++)
		if (tracers[i].started &&
		    pthread_timedjoin_np(tracers[i].thread, NULL, &deadline) != 0) {
			pthread_cancel(tracers[i].thread);
			pthread_join(tracers[i].thread, NULL);
		}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}
