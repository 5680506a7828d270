/* Notices that a rank has timed out, and ends the job once all have. */
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "run/ask_verdict.h"
#include "run/hang.h"
#include "run/snapshot.h"
#include "run/unseen.h"
#include "text/units.h"

/* MPI_Init waits for all ranks to be started, which takes long on a large or busy machine. */
#define START_UP_TIMEOUT (30 * RP_SECOND)

/* A busy rank whose recorder has not touched its file for this long is on a host that failed. */
#define TOUCH_EVERY (4 * RP_SECOND)
#define SILENT_FOR (20 * RP_SECOND)

/* A rank that has just moved on needs this long to say so. */
#define GRACE (200 * RP_MILLISECOND)

/* Ranks that write to another host's disk time out at about the same moment. */
#define GRACE_FOR_OTHERS (2 * RP_SECOND)

#define FINALIZING_END_WITHIN (3 * RP_SECOND)

static bool
may_kill(const struct rp_recorder *self)
{
	return self->options->kill_on_hang || self->options->kill_on_deadlock;
}

static int64_t
timeout_of(const struct rp_recorder *self)
{
	const struct rp_map *map = self->map;
	int64_t timeout = self->options->hang_timeout;

	if (!map->mpi_size && map->size != 1)
		timeout = RP_MAX(timeout, START_UP_TIMEOUT);
	return timeout + (map->leaving_out_since && !map->finalized ? START_UP_TIMEOUT : 0);
}

/* Ranks before MPI_Init or after MPI_Finalize do not keep a job alive, but alone they are no hang.
 */
static void
tell_job(struct rp_recorder *self, bool timed_out)
{
	bool finalized = self->map->finalized;
	bool is_expected_to_progress = rp_recorder_uses_mpi(self) ||
	                               (self->map->size == 1 && !rp_unseen_has_mpi_library(self));

	if (!may_kill(self))
		return;
	if (timed_out)
		rp_snapshot_save(self);
	else
		rp_job_set_member(self->job, RP_RANKS_BUSY, true);
	rp_job_set_member(self->job, RP_RANKS_STUCK,
	                  timed_out && !finalized && is_expected_to_progress);
	rp_job_set_member(self->job, RP_RANKS_FINALIZING, timed_out && finalized);
	rp_job_set_member(self->job, RP_RANKS_BUSY, !timed_out);
}

static void
time_out(struct rp_recorder *self)
{
	rp_snapshot_take(self, true, NULL);
	fdatasync(self->output.fd);
	tell_job(self, true);
	self->hang = (struct rp_run_hang){.timed_out = rp_now(), .awaited = -1};
	rp_info(RP_VERBOSE, "rank %d makes no progress; its state is in %s", self->map->rank,
	        self->output.file);
}

static void
drop_silent_rank(struct rp_recorder *self, int32_t rank)
{
	struct rp_run_hang *hang = &self->hang;
	int64_t touch = rp_job_last_touch(self->job, rank);

	if (rank != hang->awaited || touch != hang->awaited_touch) {
		hang->awaited = rank;
		hang->awaited_touch = touch;
		hang->awaited_since = rp_now();
	}
	if (rp_now() - hang->awaited_since > SILENT_FOR)
		rp_job_remove_member(self->job, RP_RANKS_BUSY, rank);
}

static void
check_other_ranks(struct rp_recorder *self)
{
	struct rp_run_hang *hang = &self->hang;
	int32_t busy = rp_job_any_member(self->job, RP_RANKS_BUSY);

	if (busy >= 0)
		drop_silent_rank(self, busy);
	else if (rp_job_claim_empty_set(self->job, RP_RANKS_BUSY))
		hang->judge_at =
		    rp_now() + (rp_job_count_members(self->job, RP_RANKS_ALIVE) == self->map->size
		                    ? GRACE
		                    : GRACE_FOR_OTHERS);
	hang->next_check =
	    rp_now() + RP_MIN(rp_now() - hang->timed_out + RP_SECOND, 2 * TOUCH_EVERY);
}

static void
announce_kill(struct rp_recorder *self, bool is_proven)
{
	struct rp_buf headline = {0};

	rp_buf_printf(&headline,
	              "ending the job with status %d: %sno rank has made progress in MPI for ",
	              RP_HUNG_STATUS, is_proven ? "it is deadlocked, and " : "");
	rp_format_duration(&headline, self->options->hang_timeout);
	if (rp_job_mark(self->job, RP_MARK_REPORTED))
		rp_verdict_print(self, rp_buf_cstr(&headline), false);
	else
		rp_error("%s", rp_buf_cstr(&headline));
	rp_job_mark(self->job, RP_MARK_KILL);
	self->marks |= RP_MARK_KILL;
	rp_buf_free(&headline);
}

static bool
all_have_timed_out(struct rp_recorder *self)
{
	return rp_job_any_member(self->job, RP_RANKS_BUSY) < 0 &&
	       rp_shm_decoder_progress(self->decoder) == self->map->progress;
}

static void
judge(struct rp_recorder *self)
{
	self->hang.judge_at = 0;
	if (!all_have_timed_out(self))
		return;
	if (rp_job_any_member(self->job, RP_RANKS_STUCK) < 0) {
		if (!rp_recorder_uses_mpi(self) && rp_job_mark(self->job, RP_MARK_WARNED_NO_MPI))
			rp_warn(
			    "no call of MPI_Init has been seen, so trace-run cannot tell whether the job hangs, and will not end it");
	} else if (self->options->kill_on_hang)
		announce_kill(self, false);
	else if (rp_verdict_is_proven(self) && all_have_timed_out(self))
		announce_kill(self, true);
}

static void
signal_program(const struct rp_recorder *self, int signal)
{
	kill(rp_recorder_program(self), signal);
	kill(self->child->pid, signal);
}

/*
 * Ranks in MPI_Finalize must die first. The death of the last rank outside it completes their
 * fence, and if one of them dies just then, PMIx 4.2 completes it twice, which crashes or hangs
 * mpirun.
 */
static void
kill_in_turn(struct rp_recorder *self)
{
	struct rp_run_hang *hang = &self->hang;

	if (!hang->killing_since) {
		hang->killing_since = rp_now();
		self->child->forced_exit = RP_HUNG_STATUS;
		signal_program(self, SIGSTOP); /* It is not to react to the others' deaths. */
	}
	if (!self->map->finalized && rp_now() - hang->killing_since < FINALIZING_END_WITHIN &&
	    rp_job_any_member(self->job, RP_RANKS_FINALIZING) >= 0)
		return;
	signal_program(self, SIGKILL);
	hang->killed = true;
}

static bool
has_timed_out(struct rp_recorder *self)
{
	if (self->map->ended || rp_recorder_idle_time(self) < timeout_of(self) ||
	    rp_unseen_reason(self))
		return false;
	if (self->hang.timed_out || !rp_child_is_suspended(self->child))
		return true;
	self->map->progress_at = self->map->last_seen;
	return false;
}

void
rp_hang_watch(struct rp_recorder *self)
{
	struct rp_run_hang *hang = &self->hang;

	if (!self->options->hang_timeout || hang->killed)
		return;
	if (may_kill(self))
		rp_job_touch(self->job, TOUCH_EVERY);
	if (self->marks & RP_MARK_KILL) {
		kill_in_turn(self);
	} else if (!has_timed_out(self)) {
		if (hang->timed_out)
			tell_job(self, false);
		hang->timed_out = 0;
	} else if (!hang->timed_out) {
		time_out(self);
	} else if (hang->judge_at) {
		if (rp_now() >= hang->judge_at)
			judge(self);
	} else if (may_kill(self) && rp_now() >= hang->next_check) {
		check_other_ranks(self);
	}
}
