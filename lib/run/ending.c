/* Finds out why a rank dies, and has the job's ranks save their state before they are killed. */
#include <stdio.h>
#include <sys/wait.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "python/python.h"
#include "run/ask_verdict.h"
#include "run/ending.h"
#include "run/snapshot.h"

/* How long a dead rank holds back the launcher: for the others' states, and in all. */
#define OTHERS_SAVE_WITHIN (5 * RP_SECOND)
#define REPORTED_WITHIN (16 * RP_SECOND)

/* The verdict follows what the dying program prints, unless that takes longer than this. */
#define PROGRAM_ENDS_WITHIN (2 * RP_SECOND)

/* A rank that is told to save its state first gets a moment to reach the call in which it will
 * wait. */
#define SETTLED_AFTER (100 * RP_MILLISECOND)
#define SETTLES_WITHIN (500 * RP_MILLISECOND)

/* An abort or an error this soon after SIGTERM is the program's answer to it. */
#define ANSWERS_WITHIN (5 * RP_SECOND)

/*
 * The state at another rank's death is kept for this long, since a rank may react to that death
 * before the launcher ends it.
 */
#define STATE_KEPT_FOR (25 * RP_SECOND)

static void
stop_keeping_state(struct rp_recorder *self)
{
	if (self->ending.kept_until)
		rp_map_death(self->map)->snapshot_is_final = false;
	self->ending.kept_until = 0;
}

static bool
is_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static bool
came_from_outside(struct rp_recorder *self, const struct rp_death_note *death)
{
	struct rp_child *child = self->child;

	if (death->signal && !is_fault(death->signal))
		rp_child_learn_signals(child);
	if (rp_child_was_sent(child, death->signal))
		return true;
	if (!child->told_to_end || death->time < child->told_to_end)
		return false;
	return death->cause == RP_CAUSE_EXIT || death->signal == SIGKILL ||
	       death->time - child->told_to_end < ANSWERS_WITHIN;
}

static void
set_death(struct rp_recorder *self, struct rp_death_note death)
{
	bool was_killed = death.cause == RP_CAUSE_SIGNAL && death.signal == SIGKILL;

	self->ending.by_oom_killer = was_killed && rp_oom_has_struck(&self->oom);
	if (death.cause != RP_CAUSE_HANG && !self->ending.by_oom_killer &&
	    came_from_outside(self, &death)) {
		death.cause = RP_CAUSE_TERMINATED;
		if (!rp_child_was_sent(self->child, death.signal))
			death.signal = self->child->ending_signal;
		*death.call = *death.argument = *death.error = '\0';
	}
	if (death.cause != RP_CAUSE_TERMINATED)
		stop_keeping_state(self);
	self->ending.kept_until = 0;
	self->ending.death = death;
	rp_snapshot_update_attrs(self);
}

/* A program that fails before it has started MPI has usually just said why. */
static bool
deserves_verdict(const struct rp_recorder *self)
{
	const struct rp_death_note *death = &self->ending.death;
	bool is_parallel = rp_recorder_uses_mpi(self) || self->launch.by_pytorch;

	if (death->cause == RP_CAUSE_TERMINATED)
		return is_parallel && !self->map->finalized;
	if (death->cause == RP_CAUSE_EXIT || death->cause == RP_CAUSE_EXCEPTION)
		return is_parallel;
	return death->cause != RP_CAUSE_HANG && death->signal != SIGPIPE;
}

/* The verdict that another rank prints needs this one's state, even if it is in MPI_Finalize. */
static bool
has_state_to_save(const struct rp_recorder *self)
{
	return deserves_verdict(self) ||
	       (self->ending.death.cause == RP_CAUSE_TERMINATED && rp_recorder_uses_mpi(self));
}

static void
save(struct rp_recorder *self)
{
	rp_snapshot_save(self);
	rp_job_set_member(self->job, RP_RANKS_UNSAVED, false);
	self->ending.saved = true;
}

static void
announce(struct rp_recorder *self)
{
	if (has_state_to_save(self))
		save(self);
	if (!deserves_verdict(self))
		return;
	self->ending.announced = true;
	if (!(self->marks & RP_MARK_REPORTED) && rp_job_mark(self->job, RP_MARK_ENDING))
		self->ending.report_at = rp_now() + PROGRAM_ENDS_WITHIN;
}

#ifdef RP_HAVE_LIBDW
static bool
read_exception(struct rp_recorder *self, struct rp_death_note *note)
{
	struct rp_python *python = rp_python_attach(note->pid, false);
	struct rp_python_stack stack = {0};
	struct rp_buf text = {0};
	bool found;

	rp_python_read(python, note->pid, &stack);
	found = python && rp_python_exception(python, &stack, &text, &self->ending.traceback);
	if (found)
		snprintf(note->error, sizeof(note->error), "%s", rp_buf_cstr(&text));
	else
		self->ending.traceback.n = 0;
	rp_buf_free(&text);
	rp_python_stack_free(&stack);
	rp_python_close(python);
	return found;
}
#else
static bool
read_exception(struct rp_recorder *self, struct rp_death_note *note)
{
	(void)self;
	(void)note;
	return false;
}
#endif

static bool
is_valid(const struct rp_recorder *self, const struct rp_death_note *note)
{
	return note->cause > RP_CAUSE_NONE && note->cause <= RP_CAUSE_EXCEPTION &&
	       note->pid == rp_recorder_program(self);
}

static void
take_note(struct rp_recorder *self, struct rp_death_note note)
{
	struct rp_run_ending *ending = &self->ending;

	if (ending->death.cause || !is_valid(self, &note) ||
	    (note.cause == RP_CAUSE_EXCEPTION && !read_exception(self, &note)))
		return;
	set_death(self, note);
	if (ending->death.cause != RP_CAUSE_TERMINATED || !rp_snapshot_is_fresh(self))
		rp_snapshot_take(self, true, &ending->death);
	rp_map_death(self->map)->snapshot_is_final = true;
	announce(self);
}

/* A script may start another program after one has died. */
static void
forget_earlier_program(struct rp_recorder *self)
{
	struct rp_run_ending *ending = &self->ending;

	if (!ending->death.cause || ending->death.pid == rp_recorder_program(self))
		return;
	rp_ending_report(self);
	ending->death = (struct rp_death_note){0};
	ending->traceback.n = 0;
	rp_map_death(self->map)->snapshot_is_final = false;
	rp_snapshot_update_attrs(self);
}

/* After MPI_Abort or a fatal error, the program itself tells the launcher to end the job. */
void
rp_ending_answer(struct rp_recorder *self)
{
	struct rp_map_death *shared = rp_map_death(self->map);
	uint32_t asked = shared->asked;

	if (asked == shared->answered)
		return;
	forget_earlier_program(self);
	take_note(self, shared->note);
	if (shared->aborts_job)
		rp_ending_report(self);
	shared->answered = asked;
}

static void
save_for_other_rank(struct rp_recorder *self)
{
	struct rp_run_ending *ending = &self->ending;

	if (!ending->noticed)
		ending->noticed = rp_now();
	if (rp_now() - ending->noticed < SETTLES_WITHIN &&
	    rp_recorder_idle_time(self) < SETTLED_AFTER)
		return;
	if (!rp_snapshot_is_fresh(self))
		rp_snapshot_take(self, true, NULL);
	save(self);
	if (!ending->death.cause) {
		rp_map_death(self->map)->snapshot_is_final = true;
		ending->kept_until = rp_now() + STATE_KEPT_FOR;
	}
}

void
rp_ending_watch(struct rp_recorder *self)
{
	struct rp_run_ending *ending = &self->ending;

	rp_oom_watch(&self->oom);
	forget_earlier_program(self);
	if (rp_now() >= ending->kept_until ||
	    (self->options->hang_timeout &&
	     rp_recorder_idle_time(self) >= self->options->hang_timeout))
		stop_keeping_state(self);
	if (self->marks & RP_MARK_ENDING && !ending->saved)
		save_for_other_rank(self);
	if (ending->report_at && rp_now() >= ending->report_at)
		rp_ending_report(self);
	/* The program has outlived SIGTERM, and SIGKILL may give no time. */
	if (ending->signal_seen != self->child->told_to_end && !ending->death.cause &&
	    rp_clock(CLOCK_REALTIME) - self->child->told_to_end > SETTLED_AFTER) {
		ending->signal_seen = self->child->told_to_end;
		if (!rp_snapshot_is_fresh(self))
			rp_snapshot_take(self, true, NULL);
	}
}

/* A script outlives a program that was killed, and then tells of it by its status. */
static int
fatal_signal(const struct rp_recorder *self)
{
	int status = self->child->status, code = WEXITSTATUS(status);

	if (WIFSIGNALED(status))
		return WTERMSIG(status);
	return rp_recorder_program(self) != self->child->pid && !self->map->ended && code > 128 &&
	               code < 128 + NSIG
	           ? code - 128
	           : 0;
}

/* For a program that ended without waiting in the probe. */
static struct rp_death_note
death_by_status(const struct rp_recorder *self)
{
	struct rp_death_note note = rp_map_death(self->map)->note;
	struct rp_death_note death = {.time = rp_clock(CLOCK_REALTIME),
	                              .pid = rp_recorder_program(self)};
	int signal = fatal_signal(self), status = WEXITSTATUS(self->child->status);

	if (self->hang.killing_since) {
		death.cause = RP_CAUSE_HANG;
	} else if (is_valid(self, &note) && note.cause == RP_CAUSE_SIGNAL &&
	           (signal ? signal == note.signal : status != 0)) {
		return note; /* Its own handler ended it. */
	} else if (signal) {
		death.cause = RP_CAUSE_SIGNAL;
		death.signal = signal;
	} else if (!self->map->finalized && (status || rp_recorder_uses_mpi(self))) {
		death.cause = RP_CAUSE_EXIT;
		death.status = status;
	}
	return death;
}

void
rp_ending_conclude(struct rp_recorder *self)
{
	struct rp_death_note death;

	forget_earlier_program(self);
	if (self->ending.death.cause)
		return;
	if (!(death = death_by_status(self)).cause) {
		stop_keeping_state(self);
		return;
	}
	set_death(self, death);
	if (!has_state_to_save(self))
		return;
	if (!self->map->snap_holds ||
	    self->map->snap_progress != rp_shm_decoder_progress(self->decoder))
		rp_snapshot_take(self, false, NULL);
	rp_map_death(self->map)->snapshot_is_final = true;
	announce(self);
}

static void
print_verdict(struct rp_recorder *self)
{
	const struct rp_death_note *death = &self->ending.death;
	struct rp_buf headline = {0};

	if (death->cause == RP_CAUSE_TERMINATED)
		rp_buf_adds(&headline, "the job was ended from outside");
	else
		rp_buf_printf(&headline, "rank %d has failed", self->map->rank);
	if (death->signal) {
		rp_buf_adds(&headline, " with ");
		rp_add_signal_name(&headline, death->signal);
	}
	rp_verdict_print(self, rp_buf_cstr(&headline), true);
	rp_buf_free(&headline);
}

void
rp_ending_report(struct rp_recorder *self)
{
	struct rp_run_ending *ending = &self->ending;
	int64_t start = rp_now(), pause = 5 * RP_MILLISECOND;

	if (ending->report_at) {
		for (; rp_job_any_member(self->job, RP_RANKS_UNSAVED) >= 0 &&
		       rp_now() - start < OTHERS_SAVE_WITHIN;
		     pause += pause / 8)
			rp_sleep(pause);
		if (rp_verbosity > RP_QUIET && !(rp_job_marks(self->job) & RP_MARK_REPORTED))
			print_verdict(self);
		rp_job_mark(self->job, RP_MARK_REPORTED);
	} else if (ending->announced) {
		for (; (rp_job_marks(self->job) & (RP_MARK_ENDING | RP_MARK_REPORTED)) ==
		           RP_MARK_ENDING &&
		       rp_now() - start < REPORTED_WITHIN;
		     pause += pause / 4)
			rp_sleep(pause);
	}
	ending->report_at = 0;
	ending->announced = false;
}
