/*
 * There are three ways to get a stack. The kernel's perf events sample a thread that runs its own
 * code. A blocked thread is read through /proc. Any other is stopped for a moment with ptrace: one
 * that works in the kernel, and all running threads where perf events are forbidden.
 *
 * With perf events we also learn when the thread left the processor and why. So the time in each
 * state is exact, and is owed until a stack of that state is seen. Without them, each stack stands
 * for the time since the one before.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "grab/ptrace_capture.h"
#include "sample/perf_ring.h"
#include "sample/sampled_thread.h"

enum { COPIED = 16 << 10, NO_NUMBER = -1 };

/* Locked memory is scarce, so a thread other than the main one must be seen running this often. */
enum { RUNS_BEFORE_PERF = 2 };

/*
 * Time in the kernel is worth stops once it makes up this many of the last 128 periods. Each such
 * period allows some, since most may find the thread in its own code.
 */
enum { KERNEL_PERIODS = 5, STOPS_FOR_A_PERIOD = 6, MOST_STOPS_ALLOWED = 32 };

/* How long rounds stay frequent: for the next one, or while what we saw may come again. */
enum { BRIEFLY = 2, FOR_A_WHILE = 200 }; /* periods */

/* Python's frames are sought in this many samples of a thread, and then in one of as many. */
enum { PYTHON_TRIES = 16 };

/*
 * A sample's region is a guess if the probe no longer remembers it. That will do while the region
 * seldom changes, so a change adds this much doubt, and each other sample takes one away.
 */
enum { DOUBT_OF_A_CHANGE = 32, MOST_DOUBT = 200 };

enum state { UNKNOWN, RUNNING, PREEMPTED, BLOCKED };

/* Time that no sample stands for yet. */
struct owed {
	int64_t preempted, blocked, kernel;
};

/* A capture, with what else must be read while the thread is still. */
struct look {
	struct rp_capture capture;
	const struct rp_map_thread *mapped;
	const struct rp_python *python;
	int64_t time;
	rp_ref node;
	enum rp_wait_reason reason;
	struct rp_python_stack python_stack;
};

struct rp_sampled_thread {
	struct rp_sampled_process *process;
	pid_t tid, own_tid; /* the second is as the program knows it */
	int32_t number;     /* ours, for a thread that has not called the probe */
	struct rp_shm_thread probed;
	int runs, stops_allowed;
	uint64_t samples;
	int64_t last_taken; /* when its last sample was, or else when it was first seen */
	bool runs_python;   /* Many programs only have the interpreter linked in. */

	rp_ref guessed_region;
	int doubt;

	struct rp_perf_ring *ring;
	enum state state;
	int64_t since;           /* all time before that is recorded, owed or left out */
	int64_t unsampled;       /* processor time since the last sample was due */
	__uint128_t kernel_hits; /* a bit for each period of processor time, the last one lowest */
	struct owed owed;

	struct rp_tracer *tracer;
	bool is_asked, was_running; /* the second, at its last stop */
	int64_t ran_since_stop;
	struct look stop, look; /* the tracer's, and our own */

	struct rp_sample_place place, blocked_place;
	bool is_still_blocked; /* at that place */
	int statistics;        /* the descriptor of its schedstat, which changes when it runs */
	char last_statistics[64];
};

static void
note_while_still(struct rp_capture *capture)
{
	struct look *look = capture->context;

	look->time = rp_now();
	look->node = look->mapped ? look->mapped->current : 0;
	look->reason = rp_wait_reason_of(capture->tid, &capture->call, capture->was_blocked);
	rp_python_read(look->python, capture->tid, &look->python_stack);
}

static void
prepare_look(const struct rp_sampled_thread *self, struct look *look)
{
	look->capture.tid = self->tid;
	look->capture.most_copied = COPIED;
	look->capture.while_still = note_while_still;
	look->capture.context = look;
	look->mapped = self->probed.mapped;
	look->python = rp_stack_namer_python(self->process->namer);
}

struct rp_sampled_thread *
rp_sampled_thread_create(struct rp_sampled_process *process, pid_t tid, int64_t since)
{
	struct rp_sampled_thread *self = rp_alloc(1, sizeof(*self));
	char path[64];

	self->process = process;
	self->tid = tid;
	self->own_tid = rp_proc_inner_id(tid);
	self->number = tid == process->pid ? 0 : NO_NUMBER;
	self->since = self->last_taken = since;
	snprintf(path, sizeof(path), "/proc/%d/schedstat", tid);
	self->statistics = open(path, O_RDONLY | O_CLOEXEC);
	return self;
}

static void
close_ring(struct rp_sampled_thread *self)
{
	self->process->rings -= self->ring != NULL;
	rp_perf_ring_close(self->ring);
	self->ring = NULL;
	self->state = UNKNOWN;
}

void
rp_sampled_thread_destroy(struct rp_sampled_thread *self)
{
	rp_tracer_destroy(self->tracer);
	close_ring(self);
	if (self->statistics >= 0)
		close(self->statistics);
	if (self->number > 0)
		*RP_PUSH(self->process->spare_numbers) =
		    (struct rp_spare_number){self->number, self->since};
	rp_buf_free(&self->stop.capture.stack);
	rp_buf_free(&self->look.capture.stack);
	rp_python_stack_free(&self->stop.python_stack);
	rp_python_stack_free(&self->look.python_stack);
	rp_buf_free(&self->place.path);
	rp_buf_free(&self->blocked_place.path);
	free(self);
}

static void
hurry(const struct rp_sampled_thread *self, int periods)
{
	struct rp_sampled_process *process = self->process;

	process->hurry_until =
	    RP_MAX(process->hurry_until, process->now + periods * process->period);
}

struct recalled {
	rp_ref node;
	bool is_guess; /* The thread has changed nodes too often since, so it is a later one. */
};

/* The probe's node at TIME. */
static struct recalled
recall(const struct rp_sampled_thread *self, int64_t time)
{
	const struct rp_map_clock *clock = &self->process->clock;
	const struct rp_map_recent *recent = self->probed.recent;
	uint64_t tick =
	    clock->origin + (uint64_t)(int64_t)((double)(time - clock->origin_monotonic) * 0x1p32 /
	                                        (double)clock->scale);
	uint64_t high = recent ? recent->count : 0,
	         low = high - RP_MIN(high, RP_MAP_RECENT * 7 / 8);
	uint64_t oldest = low;

	while (low < high)
		if (recent->changes[(low + high) / 2 % RP_MAP_RECENT].tick <= tick)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	if (low == oldest && oldest)
		hurry(self, FOR_A_WHILE);
	return (struct recalled){low ? recent->changes[(low - 1) % RP_MAP_RECENT].node : 0,
	                         low == oldest && oldest};
}

/* A guess is never an MPI call: the sample's own stack tells whether it is in one. */
static rp_ref
node_of_sample(struct rp_sampled_thread *self, int64_t time)
{
	struct recalled then = recall(self, time);
	struct rp_shm_node node =
	    rp_shm_decoder_node(rp_sample_recorder_decoder(self->process->recorder), then.node);
	rp_ref region = node.is_mpi ? node.parent : node.ref;

	if (then.is_guess && region != self->guessed_region)
		self->doubt += DOUBT_OF_A_CHANGE;
	else if (self->doubt && self->doubt <= MOST_DOUBT)
		self->doubt--;
	self->doubt = RP_MIN(self->doubt, MOST_DOUBT + 1);
	self->guessed_region = region;
	return then.is_guess ? region : then.node;
}

/* Time in MPI is measured, not sampled. But only samples can tell its Python callers. */
static bool
is_left_out(const struct rp_sampled_thread *self, rp_ref node)
{
	const struct rp_sampled_process *process = self->process;

	return process->is_paused ||
	       (rp_shm_decoder_node(rp_sample_recorder_decoder(process->recorder), node).is_mpi &&
	        (process->map->traces || !self->runs_python));
}

/* Threads that ran at the same time must not share a number, or it would outlast the run. */
static int32_t
new_number(struct rp_sampled_process *process, int64_t first_seen)
{
	for (size_t i = 0; i < process->spare_numbers.n; i++) {
		struct rp_spare_number spare = process->spare_numbers.v[i];

		if (spare.since <= first_seen) {
			process->spare_numbers.v[i] =
			    process->spare_numbers.v[--process->spare_numbers.n];
			return spare.number;
		}
	}
	return ++process->map->last_thread & INT32_MAX;
}

static int32_t
number_of(struct rp_sampled_thread *self)
{
	if (self->probed.mapped)
		return self->probed.mapped->number & INT32_MAX;
	if (self->number == NO_NUMBER)
		self->number = new_number(self->process, self->last_taken);
	return self->number;
}

/* A sample stands for the NS before TIME, but must not hide the one that was taken before it. */
static void
record(struct rp_sampled_thread *self, const struct rp_sample_place *place, int64_t time,
       int64_t ns)
{
	int64_t start = RP_MAX(self->last_taken, time - ns);

	if (!place->path.n || ns <= 0 || self->process->is_paused)
		return;
	rp_sample_record(self->process->recorder, place, number_of(self), start, ns);
	self->last_taken = RP_MAX(start, time);
}

static void
locate(struct rp_sampled_thread *self, struct rp_sample_place *place, const struct look *look,
       const struct rp_thread_state *thread)
{
	struct rp_sampled_process *process = self->process;
	struct rp_sampled_stack stack = {.python_stack = &look->python_stack,
	                                 .reason = look->reason,
	                                 .is_main = self->tid == process->pid,
	                                 .options =
	                                     process->map->mpi_size ? RP_PATH_MPI_MEASURED : 0};

	place->path.n = 0;
	if (is_left_out(self, look->node))
		return;
	rp_sample_locate(process->recorder, place, look->node,
	                 rp_name_stack(process->namer, self->tid, thread, &stack));
	self->runs_python |= look->python_stack.frames.n > 0;
	if (stack.native->left_copy) /* Its outer frames were read later, so do not lag. */
		hurry(self, FOR_A_WHILE);
}

static void
locate_capture(struct rp_sampled_thread *self, struct rp_sample_place *place,
               const struct look *look)
{
	struct rp_thread_state thread = rp_capture_state(&look->capture);

	locate(self, place, look, &thread);
}

static int64_t
take(int64_t *owed)
{
	int64_t all = *owed;

	*owed = 0;
	return all;
}

/* The time since the last stack, when nothing is known of it. */
static int64_t
take_until(struct rp_sampled_thread *self, int64_t time)
{
	int64_t passed = RP_MAX(time - self->since, 0);

	self->since += passed;
	return passed;
}

static void
note_period(struct rp_sampled_thread *self, bool in_kernel)
{
	if (!(self->kernel_hits = self->kernel_hits << 1 | in_kernel))
		self->owed.kernel = 0;
}

/* A sample that is overdue was dropped, because the thread was in the kernel. */
static void
add_processor_time(struct rp_sampled_thread *self, int64_t ns)
{
	int64_t period = self->process->period;

	self->ran_since_stop += ns;
	for (self->unsampled += ns; self->unsampled > period * 3 / 2;) {
		self->unsampled -= period;
		if (is_left_out(self, recall(self, self->since - RP_MIN(self->unsampled, ns)).node))
			continue;
		self->owed.kernel += period;
		self->stops_allowed =
		    RP_MIN(self->stops_allowed + STOPS_FOR_A_PERIOD, MOST_STOPS_ALLOWED);
		note_period(self, true);
	}
}

/* Accounts for the time until UNTIL by the thread's state. Our own stop is no waiting of its. */
static void
advance(struct rp_sampled_thread *self, int64_t until)
{
	int64_t start = self->since, passed = self->state == UNKNOWN ? 0 : take_until(self, until);

	/* It looks blocked until it runs again, which on a busy node may be rounds later. */
	if (self->state == BLOCKED && self->is_asked && !self->stop.capture.was_blocked &&
	    start <= self->stop.time && self->stop.time <= until)
		self->state = PREEMPTED;
	if (self->state == RUNNING)
		add_processor_time(self, passed);
	else if (passed && !is_left_out(self, recall(self, start + passed / 2).node))
		*(self->state == BLOCKED ? &self->owed.blocked : &self->owed.preempted) += passed;
}

static void
take_sample(struct rp_sampled_thread *self, const struct rp_perf_event *event)
{
	struct rp_sampled_process *process = self->process;
	int64_t ns = take(&self->unsampled) + take_until(self, event->time);
	struct look *look = &self->look;

	look->node = node_of_sample(self, event->time);
	look->reason = RP_NOT_WAITING;
	if (is_left_out(self, look->node))
		return;
	if (self->runs_python || ++self->samples < PYTHON_TRIES ||
	    self->samples % PYTHON_TRIES == 0)
		rp_python_read(rp_stack_namer_python(process->namer), self->tid,
		               &look->python_stack);
	locate(self, &self->place, look, &event->thread);
	ns += take(&self->owed.preempted) + (process->ptrace_error ? take(&self->owed.kernel) : 0);
	record(self, &self->place, event->time, ns);
	note_period(self, false);
}

static void
read_ring(struct rp_sampled_thread *self)
{
	static const enum state next_state[] = {[RP_PERF_SAMPLE] = RUNNING,
	                                        [RP_PERF_RUNS] = RUNNING,
	                                        [RP_PERF_PREEMPTED] = PREEMPTED,
	                                        [RP_PERF_BLOCKS] = BLOCKED,
	                                        [RP_PERF_LOST] = UNKNOWN};
	struct rp_perf_event event;

	while (rp_perf_ring_next(self->ring, &event, &self->process->text)) {
		if (self->state == UNKNOWN && event.kind != RP_PERF_SAMPLE)
			self->owed.preempted +=
			    RP_MIN(take_until(self, event.time), self->process->period);
		if (event.kind != RP_PERF_LOST)
			advance(self, event.time);
		if (event.kind == RP_PERF_SAMPLE)
			take_sample(self, &event);
		self->state = next_state[event.kind];
		self->is_still_blocked = false;
		if (self->state == UNKNOWN || !rp_perf_ring_is_large(self->ring))
			hurry(self, FOR_A_WHILE);
	}
}

/* A thread that another tracer has, or that is ending, says nothing about the others. */
static void
note_failed_stop(struct rp_sampled_thread *self, int error)
{
	struct rp_proc_status status;

	if (error != ESRCH && error != EAGAIN && rp_proc_status(&status, self->tid) &&
	    !status.tracer && !strchr("ZX", status.state) && !self->process->stops)
		self->process->ptrace_error = error;
}

/* NEWLY_BLOCKED is how long the thread was blocked while we waited for it to stop. */
static void
take_stop(struct rp_sampled_thread *self, int64_t newly_blocked)
{
	const struct rp_capture *capture = &self->stop.capture;
	int64_t ns;

	self->is_asked = false;
	self->was_running = !capture->error && !capture->was_blocked;
	if (capture->error) {
		note_failed_stop(self, capture->error);
		return;
	}
	self->process->stops += !capture->was_blocked;
	if (self->state == UNKNOWN) {
		ns = take_until(self, self->stop.time);
	} else if (!capture->was_blocked && !is_left_out(self, self->stop.node) &&
	           (capture->call.number != RP_NO_SYSTEM_CALL || capture->call.after_fault)) {
		self->owed.blocked -= newly_blocked;
		ns = take(&self->owed.kernel) + take(&self->owed.preempted) + newly_blocked;
	} else {
		return;
	}
	locate_capture(self, &self->place, &self->stop);
	record(self, &self->place, self->stop.time, ns);
}

static void
ask_for_stop(struct rp_sampled_thread *self)
{
	if (self->process->ptrace_error)
		return;
	hurry(self, BRIEFLY);
	self->ran_since_stop = 0;
	prepare_look(self, &self->stop);
	if (self->tracer || (self->tracer = rp_tracer_create(&self->stop.capture)))
		self->is_asked = rp_tracer_ask(self->tracer);
}

/* Returns false if the thread is not blocked. */
static bool
record_blocked(struct rp_sampled_thread *self)
{
	if (!self->is_still_blocked) {
		prepare_look(self, &self->look);
		if (!rp_capture_blocked(&self->look.capture))
			return false;
		locate_capture(self, &self->blocked_place, &self->look);
		self->is_still_blocked =
		    !self->process->is_paused &&
		    !(self->blocked_place.path.n && self->blocked_place.lacks_callers);
	}
	record(self, &self->blocked_place, self->process->now,
	       take(&self->owed.blocked) + take_until(self, self->process->now));
	if (self->blocked_place.path.n)
		hurry(self, FOR_A_WHILE);
	return true;
}

/* A kernel that keeps no such statistics gives zeros, or no file. */
static bool
has_run(struct rp_sampled_thread *self)
{
	char text[sizeof(self->last_statistics)] = {0};
	bool has = pread(self->statistics, text, sizeof(text), 0) <= 0 || text[0] == '0' ||
	           memcmp(text, self->last_statistics, sizeof(text)) != 0;

	memcpy(self->last_statistics, text, sizeof(text));
	return has;
}

/* Python's frames, and regions that change fast, must be read at the same moment as the stack. */
static bool
needs_stops(const struct rp_sampled_thread *self)
{
	return !self->process->ptrace_error && (self->runs_python || self->doubt > MOST_DOUBT);
}

static void
open_ring(struct rp_sampled_thread *self)
{
	struct rp_sampled_process *process = self->process;

	if (self->runs++ < RUNS_BEFORE_PERF && self->tid != process->pid && !process->ptrace_error)
		return;
	if ((self->ring = rp_perf_ring_open(self->tid, process->period)))
		process->rings++;
	else if (errno != ESRCH)
		process->perf_error = errno;
}

static void
look_at_unknown(struct rp_sampled_thread *self)
{
	if (self->is_still_blocked && !self->blocked_place.path.n && !self->process->is_thorough)
		return;
	self->is_still_blocked &= !self->was_running && !has_run(self);
	if (is_left_out(self, self->probed.mapped ? self->probed.mapped->current : 0)) {
		hurry(self, BRIEFLY);
		take_until(self, self->process->now);
	} else if (self->was_running || !record_blocked(self)) { /* The tracer too sees blocking. */
		if (!self->ring && !self->process->perf_error && !needs_stops(self))
			open_ring(self);
		self->was_running = false;
		if (!self->ring)
			ask_for_stop(self);
	}
}

static int
count_bits(__uint128_t bits)
{
	return __builtin_popcountll((uint64_t)bits) + __builtin_popcountll((uint64_t)(bits >> 64));
}

static void
look_for_kernel_time(struct rp_sampled_thread *self)
{
	hurry(self, BRIEFLY);
	if (self->ran_since_stop > self->process->period / 3) {
		self->stops_allowed--;
		ask_for_stop(self);
	}
}

static void
look_at_known(struct rp_sampled_thread *self, int64_t newly_blocked)
{
	struct rp_sampled_process *process = self->process;

	advance(self, process->now);
	if (newly_blocked > process->period / 20 || process->is_paused)
		hurry(self, process->is_paused ? BRIEFLY : FOR_A_WHILE);
	if (is_left_out(self, self->probed.mapped ? self->probed.mapped->current : 0))
		return;
	if (self->state == BLOCKED)
		record_blocked(self);
	else if (self->owed.kernel && self->stops_allowed &&
	         count_bits(self->kernel_hits) >= KERNEL_PERIODS)
		look_for_kernel_time(self);
}

void
rp_sampled_thread_round(struct rp_sampled_thread *self)
{
	int64_t blocked = self->owed.blocked;

	if (self->is_asked && !rp_tracer_has_answered(self->tracer))
		return;
	if (!self->probed.mapped && self->process->map->owner)
		self->probed = rp_shm_decoder_thread(
		    rp_sample_recorder_decoder(self->process->recorder), self->own_tid);
	if (self->ring)
		read_ring(self);
	if (self->is_asked)
		take_stop(self, self->owed.blocked - blocked);
	if (self->ring && needs_stops(self))
		close_ring(self);
	if (self->process->is_paused)
		self->owed = (struct owed){0};
	if (self->state == UNKNOWN)
		look_at_unknown(self);
	else
		look_at_known(self, self->owed.blocked - blocked);
}
