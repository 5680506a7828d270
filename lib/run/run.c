/* The recorder: makes the mapping, follows the program while it runs, and finishes its records. */
#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/procfs.h"
#include "run/ending.h"
#include "run/environment.h"
#include "run/hang.h"
#include "run/job_tag.h"
#include "run/output.h"
#include "run/snapshot.h"
#include "run/stream_spans.h"
#include "run/unseen.h"
#include "sample/sampler.h"
#include "shm/rundir.h"
#include "shm/ticks.h"
#include "symbol/sites.h"

#define PROFILE_PAUSE (100 * RP_MILLISECOND)

#define TOUCH_EVERY (60 * RP_SECOND)

/* Ranks that were killed in MPI_Finalize give the launcher this long to notice, before the others
 * die. */
#define LAUNCHER_NOTICES_WITHIN (300 * RP_MILLISECOND)

/* Launchers kill all ranks soon after the first one's exit, so ranks that were ended wait for each
 * other. */
#define OTHERS_END_WITHIN (5 * RP_SECOND)

struct request {
	char *const *argv;
	const struct rp_run_options *options;
	char *probe;
};

static bool
create_mapping(struct rp_recorder *self, const char *directory)
{
	char *absolute = realpath(directory, NULL),
	     *path = rp_format("%s/" RP_MAP_PREFIX "XXXXXX", absolute ? absolute : directory);
	int fd = mkstemp(path);
	bool ok = fd >= 0 && rp_mapping_create(&self->mapping, fd);
	int error = errno;

	if (fd >= 0)
		close(fd);
	if (fd >= 0 && !ok)
		unlink(path);
	if (ok)
		self->map_path = path;
	else
		free(path);
	free(absolute);
	errno = error;
	return ok;
}

static void
fill_header(struct rp_recorder *self)
{
	struct rp_map *map = self->map = self->mapping.map;

	map->supervisor = getpid();
	map->child = self->child->pid;
	map->sync_sends = self->options->sync_sends || self->options->strict;
	map->strict = self->options->strict;
	map->no_fences = self->options->no_fences;
	map->progress_at = map->clock.origin;
}

/* Only a directory that the user has named, and got wrong, keeps the program from running. */
static void
explain_no_output(struct rp_recorder *self)
{
	bool is_wrong = errno == EACCES || errno == EPERM || errno == EROFS || errno == ENOTDIR ||
	                errno == ENOENT || errno == ELOOP || errno == ENAMETOOLONG;

	if (is_wrong && self->options->needs_directory) {
		rp_error("cannot write to %s: %s", self->output.directory, strerror(errno));
		self->child->forced_exit = RP_EXIT_TROUBLE;
		kill(self->child->pid, SIGKILL);
	} else if (!is_wrong || self->map->rank == 0) {
		rp_warn("cannot write to %s: %s; running %s without measuring it",
		        self->output.directory, strerror(errno), self->argv[0]);
	}
}

static bool
prepare(struct rp_recorder *self)
{
	self->launch = rp_launch_own(&self->environment);
	if (!create_mapping(self, "/dev/shm") && !create_mapping(self, rp_scratch_directory())) {
		rp_warn("cannot make a file in /dev/shm or %s: %s; running %s without measuring it",
		        rp_scratch_directory(), strerror(errno), self->argv[0]);
		return false;
	}
	snprintf(self->child->mapping, sizeof(self->child->mapping), "%s", self->map_path);
	fill_header(self);
	self->sites = rp_sites_create();
	if (!rp_output_open(self, false)) {
		explain_no_output(self);
		rp_output_discard(self);
		return false;
	}
	rp_oom_watch(&self->oom);
	if (self->options->sample_rate)
		self->sampler = rp_sampler_create(&self->mapping, self->map_path, self->sites,
		                                  self->options->sample_rate);
	return true;
}

/* In "trace-run mpirun app", the launcher that gave the program its rank is not ours. */
static bool
has_same_launcher(const struct rp_recorder *self)
{
	struct rp_buf environment = {0};
	bool same =
	    rp_recorder_program(self) == self->child->pid ||
	    (rp_proc_read(&environment, rp_recorder_program(self), "environ") && environment.n &&
	     rp_launch_parse(rp_buf_str(&environment)).rank == self->launch.rank);

	rp_buf_free(&environment);
	return same;
}

/* MPI's own rank and size count, whatever the environment said. Returns false if the records are
 * lost. */
static bool
take_rank_from_mpi(struct rp_recorder *self)
{
	struct rp_map *map = self->map;
	int32_t size = map->mpi_size, rank = map->mpi_rank;
	bool must_move = rank != map->rank || self->output.rank_was_taken;

	self->knows_mpi_rank = true;
	if (size > 1 && rank >= 0 && rank < size && (size != map->size || must_move) &&
	    has_same_launcher(self)) {
		map->size = size;
		if (must_move) {
			self->lost_spans = self->stream.has_begun;
			map->rank = rank;
			rp_output_discard(self);
			if (!rp_output_open(self, true))
				return rp_error("cannot write to %s: %s", self->output.directory,
				                strerror(errno));
		}
	}
	rp_output_warn_if_beside(self);
	rp_output_remove_higher_ranks(self);
	return true;
}

/* The time for which the whole job was suspended does not count toward a hang. */
static void
follow_progress(struct rp_recorder *self)
{
	struct rp_map *map = self->map;
	uint64_t progress = rp_shm_decoder_progress(self->decoder);
	struct rp_proc_status status;
	sigset_t resumed;

	if (map->multiple && rp_proc_status(&status, map->owner))
		map->live_threads = status.threads;
	sigemptyset(&resumed);
	sigaddset(&resumed, SIGCONT);
	if (sigtimedwait(&resumed, NULL, &(struct timespec){0}) > 0)
		map->progress_at = map->last_seen;
	if (progress == map->progress)
		return;
	map->progress = progress;
	map->progress_at = map->last_seen;
	if (map->snap_holds && map->snap_progress != progress)
		rp_snapshot_take(self, false, NULL);
}

/* Marks made on this host wake us. Those of other hosts are looked for only while the rank waits.
 */
static void
read_marks(struct rp_recorder *self, bool woken)
{
	int64_t idle = rp_recorder_idle_time(self);
	int64_t pause =
	    self->hang.timed_out ? RP_SECOND : RP_MIN(RP_SECOND + idle / 8, 10 * RP_SECOND);

	if (!woken && (self->map->size == 1 || idle < RP_SECOND || rp_now() < self->next_poll))
		return;
	self->marks |= rp_job_marks(self->job);
	self->next_poll = rp_now() + pause;
}

static void
look(struct rp_recorder *self, bool woken)
{
	follow_progress(self);
	read_marks(self, woken);
	rp_job_touch(self->job, TOUCH_EVERY);
	rp_unseen_watch(self);
	rp_ending_watch(self);
	rp_hang_watch(self);
	self->next_look = rp_now() + PROFILE_PAUSE / 2;
}

/* Returns false if the records are lost. */
static bool
watch(struct rp_recorder *self)
{
	struct rp_map *map = self->map;
	int64_t pause = RP_CALIBRATION;

	if (self->launch.rank >= 0 && !self->output.rank_was_taken) {
		rp_output_warn_if_beside(self);
		if (map->size > 0)
			rp_output_remove_higher_ranks(self);
	}
	for (;;) {
		bool woken = false, runs = rp_child_wait(self->child, pause, &woken);

		map->last_seen = rp_ticks(map->clock.cycles);
		if (self->stream.has_begun)
			rp_ticks_steer(map);
		else
			rp_ticks_calibrate(&map->clock);
		if (!self->knows_mpi_rank && (map->mpi_size || !runs) && !take_rank_from_mpi(self))
			return false;
		if (!runs)
			return true;
		rp_ending_answer(self);
		if (woken || rp_now() >= self->next_look)
			look(self, woken);
		pause = map->traces ? rp_stream_spans(self, pause) : PROFILE_PAUSE;
	}
}

/* A script outlives a program that was killed, and then tells of it by its status. */
static const char *
state_of(const struct rp_map *map, int status)
{
	bool killed = map->owner && map->owner != map->child ? !map->ended && status != 0
	                                                     : WIFSIGNALED(status);

	return killed ? "killed" : map->finalized ? "finalized" : "exited";
}

static enum rp_outcome
finish_records(struct rp_recorder *self, uint64_t end)
{
	struct rp_map *map = self->map;
	const char *gap;

	if (!map->resident)
		map->resident = (uint64_t)self->child->usage.ru_maxrss * 1024;
	gap = rp_shm_decoder_finish(self->decoder, end, state_of(map, self->child->status),
	                            map->traces);
	if (!gap && map->mpi_size > map->size && map->size == 1)
		gap =
		    "the program has several ranks, but trace-run was started only once; the order is: mpirun -n N trace-run ...";
	if (!gap && self->lost_spans)
		gap =
		    "the spans from before MPI_Init are lost, because the launcher gave no rank or a wrong one";
	if (gap && rp_job_mark(self->job, RP_MARK_WARNED_GAP))
		rp_error("%s: %s", self->output.file, gap);
	rp_map_warn(map);
	if (!map->owner)
		rp_info(RP_VERBOSE,
		        "the program called neither MPI nor Kokkos, and marked no region");
	return gap ? RP_INCOMPLETE : RP_WHOLE;
}

static void
conclude(struct rp_recorder *self)
{
	const struct rp_map *map = self->map;
	uint64_t end = map->ended ? map->ended : map->last_seen;

	rp_unseen_watch(self);
	rp_ending_conclude(self);
	rp_output_close(self, finish_records(self, end));
	unlink(self->map_path);
	if (map->mpi_size && self->output.tag) /* MPI_Init has waited for all ranks. */
		rp_remove_stale(self->output.directory, map->rank, map->size, self->output.tag);
	rp_ending_report(self);
	if (self->hang.killed && map->finalized)
		rp_sleep(LAUNCHER_NOTICES_WITHIN);
}

static void
clean_up(struct rp_recorder *self)
{
	bool was_ended = self->hang.killed || self->ending.death.cause == RP_CAUSE_TERMINATED;

	rp_job_leave(self->job, was_ended ? OTHERS_END_WITHIN : 0);
	rp_shm_decoder_destroy(self->decoder);
	rp_sites_destroy(self->sites);
	rp_mapping_close(&self->mapping);
	rp_output_free(&self->output);
	rp_oom_free(&self->oom);
	rp_buf_free(&self->snapshot.records);
	rp_buf_free(&self->ending.traceback);
	rp_buf_free(&self->environment);
	free(self->map_path);
}

static void
record(struct rp_child *child, const void *context)
{
	const struct request *request = context;
	struct rp_recorder self = {
	    .options = request->options, .argv = request->argv, .child = child};
	bool measuring = prepare(&self), woken = false;

	rp_child_release(child, measuring ? self.map_path : "");
	rp_sampler_start(self.sampler);
	measuring = measuring && watch(&self);
	rp_sampler_finish(self.sampler, self.out);
	if (measuring) {
		conclude(&self);
	} else if (self.map_path) {
		self.map->supervisor = 0; /* The probe must not wait for us. */
		unlink(self.map_path);
	}
	while (!child->ended && rp_child_wait(child, RP_SECOND, &woken))
		continue;
	clean_up(&self);
}

static void
before_exec(const char *map_path, const void *context)
{
	const struct request *request = context;

	rp_preload_probe(request->probe, map_path);
}

/*
 * Where a site puts trace-run before every program, the user's own trace-run takes over. Measuring
 * trace-gather could replace the records that it is about to read.
 */
int
rp_run(char *const *argv, const struct rp_run_options *options)
{
	struct request request = {argv, options, NULL};
	int status, forced_exit;

	if (rp_str_among(rp_str_basename(rp_str(argv[0])), "trace-run trace-gather"))
		rp_child_exec(argv);
	if (!(request.probe = rp_find_probe())) {
		rp_warn("running %s without measuring it", argv[0]);
		rp_child_exec(argv);
	}
	status = rp_child_run(
	    &(struct rp_child_setup){argv, record, before_exec, &request, options->io_timeout},
	    &forced_exit);
	free(request.probe);
	if (forced_exit == RP_HUNG_STATUS)
		rp_launcher_fail(forced_exit);
	return forced_exit ? W_EXITCODE(forced_exit, 0) : status;
}
