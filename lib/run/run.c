#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>
#include <rankpipe/writer.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/launcher.h"
#include "grab/grab.h"
#include "run/child.h"
#include "run/hang.h"
#include "run/remove_old_files.h"
#include "run/run.h"
#include "sample/sampler.h"
#include "shm/decode.h"
#include "shm/rundir.h"
#include "shm/ticks.h"
#include "symbol/sites.h"

#define PROBE "librankpipe-probe.so"

/* The counter's rate is measured at least this long before spans depend on it. */
#define CALIBRATION (10 * RP_MILLISECOND)
#define BUSY_PAUSE (RP_MILLISECOND / 2)
#define LONGEST_TRACE_PAUSE (10 * RP_MILLISECOND)
#define PROFILE_PAUSE (100 * RP_MILLISECOND)

/* mpirun kills all ranks within milliseconds of the first one's exit; until then it waits a second.
 */
#define LINGER (500 * RP_MILLISECOND)

/* MPI_Init waits for all ranks to be started, which takes long on a large or busy machine. */
#define START_UP_TIMEOUT (30 * RP_SECOND)

enum { HUNG_STATUS = 124 };

struct supervisor {
	const struct rp_run_options *options;
	struct rp_mapping mapping;
	char *map_path, *link, *file, *tag;
	int fd;
	struct rp_writer *out;
	struct rp_sites *sites;
	struct rp_shm_decoder *scribe;
	struct rp_sampler *sampler;
	struct rp_child child;
	struct rp_hang hang;
	int64_t next_look;
	bool killed;
};

/* The loader parts LD_PRELOAD at spaces and colons. Takes PROBE; the name lasts as long as we do.
 */
static char *
plain_alias(char *probe)
{
	int directory;

	*basename(probe) = '\0';
	if ((directory = open(probe, O_PATH | O_CLOEXEC)) < 0)
		rp_error("%s: %s", probe, strerror(errno));
	free(probe);
	return directory < 0 ? NULL : rp_format("/proc/%d/fd/%d/" PROBE, getpid(), directory);
}

static char *
find_probe(void)
{
	char *self = realpath("/proc/self/exe", NULL), *beside, *probe;
	struct rp_str directory = rp_str(self ? self : "");

	directory.n -= rp_str_basename(directory).n;
	beside = rp_format("%.*s../lib/" PROBE, RP_FMT(directory));
	if (!(probe = realpath(beside, NULL)))
		rp_error("%s: %s", beside, strerror(errno));
	free(beside);
	free(self);
	return probe && strpbrk(probe, " :") ? plain_alias(probe) : probe;
}

/* Kokkos 3 reads only the first variable, and later versions refuse two that differ. */
static void
load_probe(const char *probe, const char *map_path)
{
	static const char *const kokkos[] = {"KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS"};
	const char *others = getenv("LD_PRELOAD");
	char *preload =
	    rp_format("%s%s%s", others ? others : "", others && *others ? ":" : "", probe);

	setenv("LD_PRELOAD", preload, 1);
	setenv(RP_MAP_VARIABLE, map_path, 1);
	for (size_t i = 0; i < RP_COUNT(kokkos); i++) {
		const char *tool = getenv(kokkos[i]);

		if (tool && *tool && !strstr(tool, PROBE))
			rp_warn("the probe takes the place of %s=%s", kokkos[i], tool);
		setenv(kokkos[i], probe, 1);
	}
	free(preload);
}

static bool
create_mapping(struct supervisor *self, const char *directory)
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

/* Says why it fails, and leaves errno. */
static bool
prepare(struct supervisor *self)
{
	const struct rp_run_options *options = self->options;
	const char *suffix = options->gzip ? ".rp.gz" : ".rp";
	struct rp_buf environment = {0};
	struct rp_launch launch = rp_launch_own(&environment);
	int32_t rank = RP_MAX(launch.rank, 0);

	rp_buf_free(&environment);
	self->file = rp_run_file(options->directory, rank, suffix);
	self->link = rp_run_file(options->directory, rank, ".map");
	if ((self->fd = rp_run_create(options->directory, rank, launch.rank < 0 ? 1 : launch.size,
	                              suffix)) < 0)
		return rp_error("%s: %s", self->file, strerror(errno));
	self->out = rp_writer_on(self->fd, self->file, RP_RECORDS);
	if ((self->tag = rp_job_tag()))
		rp_write_text(self->out, rp_str(self->tag));
	rp_writer_flush(self->out);
	if (!create_mapping(self, "/dev/shm") && !create_mapping(self, rp_scratch_directory()))
		return rp_error("cannot make the probe's mapping in /dev/shm or %s: %s",
		                rp_scratch_directory(), strerror(errno));
	if (symlink(self->map_path, self->link) != 0)
		rp_info(RP_VERBOSE, "%s: %s", self->link, strerror(errno));
	self->mapping.map->supervisor = getpid();
	self->mapping.map->traces = options->trace;
	self->mapping.map->sync_sends = options->sync_sends;
	self->mapping.map->progress_at = self->mapping.map->clock.origin;
	self->hang = (struct rp_hang){
	    .directory = options->directory, .rank = rank, .size = self->mapping.map->size};
	self->sites = rp_sites_create();
	if (options->sample_rate)
		self->sampler = rp_sampler_create(&self->mapping, self->map_path, self->sites,
		                                  options->sample_rate);
	self->scribe = rp_shm_decoder_create(
	    &self->mapping, rp_sites_decoding(self->sites, rp_writer_sink, self->out));
	return true;
}

/* A proc record that makes the snapshot before it history. */
static void
write_condition(struct supervisor *self, struct rp_snapshot snapshot)
{
	const struct rp_map *map = self->mapping.map;
	struct rp_buf attrs = {0};

	rp_attr_add(&attrs, "state", rp_str(map->finalized ? "finalized" : "running"));
	rp_shm_decoder_add_condition(self->scribe, &attrs, snapshot);
	rp_attr_add_number(&attrs, "snap", snapshot.number);
	rp_write_for(self->out, rp_map_id(map), NULL,
	             (struct rp_fields){.kind = RP_PROC, .attrs = rp_buf_str(&attrs)});
	rp_shm_decoder_state(self->scribe, snapshot);
	rp_buf_free(&attrs);
}

static bool
take_stacks(struct supervisor *self)
{
#ifdef RP_HAVE_LIBDW
	const struct rp_map *map = self->mapping.map;
	struct rp_member member = {map->owner ? map->owner : map->child, map->rank, map->size};

	rp_grab(&(rp_members){&member, 1, 1}, self->out,
	        &(struct rp_grab_options){.count = 1, .timeout = 2 * RP_SECOND, .snap = map->snap});
	return true;
#else
	(void)self;
	return false;
#endif
}

static void
take_snapshot(struct supervisor *self, bool hung)
{
	struct rp_map *map = self->mapping.map;
	struct rp_snapshot snapshot = {++map->snap, map->last_seen,
	                               !hung && !rp_map_is_still(map, map->progress)};

	if (!hung || !take_stacks(self))
		write_condition(self, snapshot);
	rp_writer_flush(self->out);
	map->snap_progress = map->progress;
	map->snap_holds = !snapshot.moving;
	if (hung) {
		fdatasync(self->fd);
		rp_hang_mark(&self->hang, map->finalized);
		rp_info(RP_VERBOSE, "rank %d makes no progress; its state is in %s", map->rank,
		        self->file);
	}
}

static void
signal_program(const struct supervisor *self, int signal)
{
	if (self->mapping.map->owner)
		kill(self->mapping.map->owner, signal);
	kill(self->child.pid, signal);
}

/* A rank in MPI_Finalize only follows the others in ending: if all are there, nothing hangs. */
static void
end_job_if_agreed(struct supervisor *self)
{
	struct rp_hang *hang = &self->hang;
	bool follows = self->mapping.map->finalized && !hang->announced;

	if (!follows && !hang->announced && rp_hang_is_general(hang)) {
		signal_program(self, SIGSTOP); /* It is not to react to the others' deaths. */
		rp_hang_announce_end(hang);
	}
	if (follows ? rp_hang_is_ending(hang) : hang->announced && !rp_hang_others_go_first(hang)) {
		signal_program(self, SIGKILL);
		self->killed = true;
	}
}

static void
look_for_hang(struct supervisor *self)
{
	const struct rp_run_options *options = self->options;
	struct rp_map *map = self->mapping.map;
	uint64_t progress = rp_shm_decoder_progress(self->scribe);
	int64_t timeout = map->comms || map->size == 1
	                      ? options->hang_timeout
	                      : RP_MAX(options->hang_timeout, START_UP_TIMEOUT);
	struct rp_proc_status status;

	if (map->multiple && rp_proc_status(&status, map->owner))
		map->live_threads = status.threads;
	if (progress != map->progress) {
		map->progress = progress;
		map->progress_at = map->last_seen;
		if (map->snap_holds)
			take_snapshot(self, false);
	}
	if (!options->hang_timeout || map->ended || self->killed)
		return;
	if (!self->hang.announced &&
	    rp_ticks_to_ns(&map->clock, map->last_seen - map->progress_at) <
	        timeout + (map->leaving_out_since && !map->finalized ? START_UP_TIMEOUT : 0))
		rp_hang_deny(&self->hang);
	else if (!self->hang.marked)
		take_snapshot(self, true);
	else if (options->kill_on_hang)
		end_job_if_agreed(self);
}

/* Room in the rings is given back only once their spans are with the kernel, so none can be lost.
 */
static void
watch(struct supervisor *self)
{
	struct rp_map *map = self->mapping.map;
	int64_t pause = CALIBRATION;
	bool streaming = false, warned = false;

	while (rp_child_wait(&self->child, pause)) {
		uint64_t spans = 0;

		map->last_seen = rp_ticks(map->clock.cycles);
		if (!streaming)
			rp_ticks_calibrate(&map->clock);
		if (rp_now() >= self->next_look) {
			look_for_hang(self);
			self->next_look = rp_now() + PROFILE_PAUSE / 2;
		}
		if (self->child.told_to_end && !warned && !map->snap_holds)
			take_snapshot(
			    self,
			    false); /* The program outlives SIGTERM, so SIGKILL may take us both. */
		warned = self->child.told_to_end;
		if (!map->traces) {
			pause = PROFILE_PAUSE;
			continue;
		}
		if (rp_sampler_write(self->sampler, self->out))
			rp_writer_flush(self->out);
		if (rp_now() - map->clock.origin_monotonic >= CALIBRATION &&
		    (spans = rp_shm_decoder_spans(self->scribe))) {
			streaming = true;
			rp_writer_flush(self->out);
			rp_shm_decoder_release(self->scribe);
		}
		pause = spans > RP_MAP_EVENTS / 4 ? 0
		        : spans > RP_MAP_EVENTS / 16
		            ? BUSY_PAUSE
		            : RP_MIN(2 * pause + BUSY_PAUSE, LONGEST_TRACE_PAUSE);
	}
	if (!streaming)
		rp_ticks_calibrate(&map->clock);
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
conclude(struct supervisor *self)
{
	struct rp_map *map = self->mapping.map;
	const char *gap;

	map->last_seen = rp_ticks(map->clock.cycles);
	if (!map->resident)
		map->resident = (uint64_t)self->child.usage.ru_maxrss * 1024;
	gap = rp_shm_decoder_finish(self->scribe, map->ended ? map->ended : map->last_seen,
	                            state_of(map, self->child.status), map->traces);
	if (!gap && map->mpi_size > map->size && map->size == 1)
		gap =
		    "MPI has several ranks, but no launcher gave trace-run one; the order is: mpirun -n N trace-run ...";
	if (gap)
		rp_error("%s: %s", self->file, gap);
	rp_map_warn(map);
	if (!map->owner)
		rp_info(RP_VERBOSE,
		        "the program called no MPI, Kokkos or region, or is linked statically");
	return gap ? RP_INCOMPLETE : RP_WHOLE;
}

static void
clean_up(struct supervisor *self, enum rp_outcome outcome)
{
	const struct rp_map *map = self->mapping.map;

	if (self->out)
		rp_writer_close(self->out, outcome);
	if (self->fd >= 0 && close(self->fd) != 0)
		rp_error("%s: %s", self->file, strerror(errno));
	if (map) {
		unlink(self->map_path);
		unlink(self->link);
	}
	if (map && map->mpi_size && self->tag) /* MPI_Init has waited for all ranks. */
		rp_remove_stale(self->options->directory, map->rank, map->size, self->tag);
	if (map && map->size != 1 && (self->child.told_to_end || self->killed))
		rp_sleep(LINGER);
	if (self->hang.marked) /* Only now, so that the other ranks have seen it. */
		rp_hang_deny(&self->hang);
	if (self->killed)
		rp_hang_await_others(&self->hang);
	rp_shm_decoder_destroy(self->scribe);
	rp_sites_destroy(self->sites);
	rp_mapping_close(&self->mapping);
	free(self->map_path);
	free(self->link);
	free(self->file);
	free(self->tag);
}

int
rp_run(char *const *argv, const struct rp_run_options *options)
{
	struct supervisor self = {.options = options, .fd = -1};
	char *probe = find_probe();
	bool measuring = probe && prepare(&self);
	bool started =
	    measuring || (probe && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG));

	if (measuring && self.map_path)
		load_probe(probe, self.map_path);
	else if (started)
		rp_warn("running %s without measuring it", argv[0]);
	free(probe);
	started = started && rp_child_start(&self.child, argv);
	if (started && measuring) {
		self.mapping.map->child = self.child.pid;
		rp_sampler_start(self.sampler);
		watch(&self);
	}
	rp_sampler_finish(self.sampler, self.out);
	while (started && !measuring && rp_child_wait(&self.child, RP_SECOND))
		continue;
	clean_up(&self, started && measuring ? conclude(&self) : RP_FAILED);
	if (self.killed)
		rp_launcher_fail(HUNG_STATUS);
	return !started ? -1 : self.killed ? W_EXITCODE(HUNG_STATUS, 0) : self.child.status;
}
