/*
 * Captures each thread once. Only a stop gives all registers, but a thread that is blocked in the
 * kernel is read without one, unless a stop is known to be harmless. Each is traced by a
 * short-lived thread of ours: a tracee that has not stopped cannot be detached, but the kernel
 * detaches it when its tracer ends, also if we are killed.
 */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/procfs.h"
#include "grab/ptrace_capture.h"
#include "grab/tracee.h"

/* Frames further out are read later, from the running process; they change least. */
enum { COPIED = 128 << 10, RED_ZONE = 128, TRACER_STACK = 256 << 10 };

enum { TRIES = 100, SEIZE_PAUSE = 3 * RP_MILLISECOND };

struct rp_tracer {
	pthread_t thread;
	struct rp_capture *capture;
	struct rp_tracee tracee;
	bool started;
	bool holds_tracee; /* one that has died or changed its id: only the tracer's end frees it */

	/* For a tracer that is used repeatedly. */
	sem_t asked;
	atomic_bool has_answered, is_busy;
};

static void
copy_stack(struct rp_capture *capture)
{
	size_t size = capture->most_copied ? capture->most_copied : COPIED;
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

enum look { RUNNING, COPIED_WHILE_BLOCKED, WOKE_UP, BETTER_STOPPED };

static bool
is_better_stopped(const struct rp_capture *capture)
{
	struct rp_proc_status status;

	return !rp_proc_status(&status, capture->tid) || strchr("TtZX", status.state) ||
	       (status.state == 'S' && rp_system_call_resumes(&capture->call));
}

static enum look
look_without_stop(struct rp_capture *capture, bool wants_all_registers)
{
	struct rp_buf before = {0}, after = {0};
	enum look look = RUNNING;

	capture->was_blocked =
	    rp_proc_read(&before, capture->tid, "syscall") &&
	    rp_blocked_parse(rp_buf_str(&before), &capture->call, &capture->registers);
	if (capture->was_blocked && wants_all_registers && is_better_stopped(capture)) {
		look = BETTER_STOPPED;
	} else if (capture->was_blocked) {
		capture->time = rp_clock(CLOCK_REALTIME);
		copy_stack(capture);
		rp_proc_read(&after, capture->tid, "syscall");
		look = rp_str_equal(rp_buf_str(&before), rp_buf_str(&after)) ? COPIED_WHILE_BLOCKED
		                                                             : WOKE_UP;
	}
	rp_buf_free(&before);
	rp_buf_free(&after);
	return look;
}

bool
rp_capture_blocked(struct rp_capture *capture)
{
	return look_without_stop(capture, false) == COPIED_WHILE_BLOCKED;
}

/* A thread that calls exec takes the id of its process, so we wait for any. */
static bool
await_stop(pid_t tid, siginfo_t *stop)
{
	int status;

	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	while ((status = waitid(P_ALL, 0, stop, RP_TRACEE_EVENTS | __WNOTHREAD)) != 0 &&
	       errno == EINTR)
		continue;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return status == 0 && stop->si_code == CLD_TRAPPED && stop->si_pid == tid;
}

/* Answers before detaching, which may take long if the stop has cut a transfer short. */
static void
capture_seized(struct rp_tracer *tracer)
{
	struct rp_capture *capture = tracer->capture;
	struct rp_tracee *tracee = &tracer->tracee;
	int64_t asked = rp_now();
	bool is_released;
	siginfo_t stop;

	tracer->holds_tracee = true;
	if (!rp_tracee_interrupt(tracee) || !await_stop(tracee->tid, &stop)) {
		capture->error = ESRCH;
		return;
	}
	capture->time = rp_clock(CLOCK_REALTIME);
	if (!(capture->error = rp_tracee_registers(tracee, &capture->registers, &capture->call)))
		copy_stack(capture);
	capture->stopped_for = rp_now() - asked;
	is_released = rp_tracee_release(tracee, &stop);
	tracer->has_answered = true;
	while (!is_released && await_stop(tracee->tid, &stop))
		is_released = rp_tracee_release(tracee, &stop);
	tracer->holds_tracee = !is_released;
}

/* A thread can have only one tracer. If that is another stack-grab, it will be done in a moment. */
static void
capture_thread(struct rp_tracer *tracer, bool wants_all_registers)
{
	struct rp_capture *capture = tracer->capture;
	struct rp_proc_status status;
	int error = EAGAIN, unexplained = 0;

	for (int tries = 0; tries < TRIES && unexplained < 4; tries++) {
		enum look look = look_without_stop(capture, wants_all_registers);

		if (look == COPIED_WHILE_BLOCKED || look == WOKE_UP) {
			if (!(error = look == WOKE_UP ? EAGAIN : 0))
				break;
		} else if (rp_tracee_seize(&tracer->tracee)) {
			capture_seized(tracer);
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
trace_once(void *context)
{
	struct rp_tracer *tracer = context;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_cleanup_push(abandon, &tracer->tracee);
	capture_thread(tracer, true);
	pthread_cleanup_pop(false);
	return NULL;
}

static void *
trace_when_asked(void *context)
{
	struct rp_tracer *tracer = context;

	pthread_cleanup_push(abandon, &tracer->tracee);
	for (bool goes_on = true; goes_on;) {
		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
		if (sem_wait(&tracer->asked) != 0)
			continue;
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
		capture_thread(tracer, false);
		goes_on = !tracer->holds_tracee;
		tracer->has_answered = true;
		tracer->is_busy = false;
	}
	pthread_cleanup_pop(false);
	return NULL;
}

/* Returns 0 or an errno value. */
static int
start_tracer(struct rp_tracer *tracer, struct rp_capture *capture, void *(*trace)(void *))
{
	pthread_attr_t small;
	int error;

	tracer->capture = capture;
	tracer->tracee.tid = capture->tid;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, TRACER_STACK);
	error = pthread_create(&tracer->thread, &small, trace, tracer);
	pthread_attr_destroy(&small);
	tracer->started = error == 0;
	return error;
}

struct rp_tracer *
rp_tracer_create(struct rp_capture *capture)
{
	struct rp_tracer *tracer = rp_alloc(1, sizeof(*tracer));

	sem_init(&tracer->asked, 0, 0);
	if (start_tracer(tracer, capture, trace_when_asked) == 0)
		return tracer;
	free(tracer);
	return NULL;
}

void
rp_tracer_destroy(struct rp_tracer *tracer)
{
	if (!tracer)
		return;
	if (tracer->started) {
		pthread_cancel(tracer->thread);
		pthread_join(tracer->thread, NULL);
	}
	free(tracer);
}

bool
rp_tracer_ask(struct rp_tracer *tracer)
{
	if (tracer->is_busy)
		return false;
	if (tracer->holds_tracee) {
		pthread_join(tracer->thread, NULL);
		tracer->holds_tracee = false;
		start_tracer(tracer, tracer->capture, trace_when_asked);
	}
	if (!tracer->started)
		return false;
	tracer->is_busy = true;
	tracer->has_answered = false;
	sem_post(&tracer->asked);
	return true;
}

bool
rp_tracer_has_answered(const struct rp_tracer *tracer)
{
	return tracer->has_answered;
}

/* Blocks signals meanwhile: a thread that is finishing a transfer must get its registers back. */
void
rp_capture(struct rp_capture *captures, size_t count, int64_t timeout)
{
	struct rp_tracer tracers[RP_CAPTURES_AT_ONCE] = {0};
	struct timespec deadline;
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	for (size_t i = 0; i < count; i++) {
		int error;

		captures[i].stopped_for = 0;
		captures[i].stack.n = 0;
		captures[i].error = ETIMEDOUT;
		if ((error = start_tracer(&tracers[i], &captures[i], trace_once)))
			captures[i].error = error;
	}
	deadline = rp_timespec(rp_clock(CLOCK_REALTIME) + timeout);
	for (size_t i = 0; i < count; i++)
		if (tracers[i].started &&
		    pthread_timedjoin_np(tracers[i].thread, NULL, &deadline) != 0) {
			pthread_cancel(tracers[i].thread);
			pthread_join(tracers[i].thread, NULL);
		}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}
