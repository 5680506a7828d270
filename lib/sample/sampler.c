/* The sampler's thread: finds the process and its threads, and gives each a turn in every round. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/procfs.h"
#include "sample/sample_tree.h"
#include "sample/sampled_thread.h"
#include "sample/sampler.h"
#include "shm/ticks.h"

enum { AREA_SIZE = 1 << 20, ALIGNMENT = 64 };

/* While the kernel takes all samples, a round reads this many. Waking up is most of the cost. */
enum { PERIODS_AT_EASE = 8 };

/*
 * A stop costs many times as much as a perf event. So a profile at the usual rate that has only
 * stops adds a period to its pause after each such time, up to a limit.
 */
#define SLOW_DOWN_EVERY (5 * RP_SECOND)
enum { MOST_PERIODS_BETWEEN_STOPS = 5 };

/* Idle threads, and new ones, are looked at this seldom at most. */
enum { PERIODS_UNTIL_THOROUGH = 3 };

#define LONGEST_PAUSE (100 * RP_MILLISECOND)
#define SEARCH_EVERY (200 * RP_MILLISECOND)

/* Between rounds further apart than this, samples are lost. A quarter of the run is a warning. */
#define LONGEST_GAP (2 * LONGEST_PAUSE)

/* Programs that only start the one to be sampled. */
static const char wrappers[] = "sh bash dash zsh ksh csh tcsh busybox time timeout";

struct member {
	pid_t tid;
	struct rp_sampled_thread *thread;
};

struct rp_sampler {
	struct rp_sampled_process process;
	struct rp_sites *sites;
	struct rp_map_samples *area;
	int rate;
	pthread_t thread;
	bool is_started, has_had_owner;
	sem_t stop;

	RP_ARRAY(struct member) members;
	int tasks; /* the descriptor of the process's directory of threads */
	nlink_t links;
	struct rp_buf exe, own_exe, text, lines;
	int64_t last_thorough, next_search;
	int64_t started, missed; /* the second is the time in which no samples were taken */
	int64_t only_stops;      /* the time without perf events */
	double weighted_time;    /* each moment counts as often as the pause then had periods */
	uint64_t left_out;
};

static struct rp_map_samples *
take_area(struct rp_mapping *mapping, const char *path)
{
	struct rp_map *map = mapping->map;
	size_t start = ((size_t)map->used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	size_t backed = (size_t)map->backed + AREA_SIZE;
	int fd = open(path, O_RDWR | O_CLOEXEC);
	bool ok;

	errno = fd < 0 ? errno : ENOMEM;
	ok = fd >= 0 && backed <= mapping->size && rp_mapping_back(fd, backed);
	if (!ok)
		rp_warn("not sampling: no room in %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	if (!ok)
		return NULL;
	map->backed = (uint32_t)backed;
	map->used = (uint32_t)(start + AREA_SIZE);
	map->samples = (rp_ref)start;
	map->call_paths = true;
	return (struct rp_map_samples *)(mapping->base + start);
}

struct rp_sampler *
rp_sampler_create(struct rp_mapping *mapping, const char *path, struct rp_sites *sites, int rate)
{
	struct rp_map_samples *area = take_area(mapping, path);
	struct rp_sampler *self;

	if (!area)
		return NULL;
	area->size = AREA_SIZE;
	area->rate = (uint32_t)rate;
	self = rp_alloc(1, sizeof(*self));
	self->sites = sites;
	self->area = area;
	self->rate = rate;
	self->tasks = -1;
	self->process.map = mapping->map;
	self->process.period = RP_SECOND / rate;
	self->process.recorder = rp_sample_recorder_create(mapping, area, sites);
	rp_proc_link(&self->own_exe, getpid(), "exe");
	sem_init(&self->stop, 0, 0);
	return self;
}

static void
leave_process(struct rp_sampler *self)
{
	while (self->members.n)
		rp_sampled_thread_destroy(self->members.v[--self->members.n].thread);
	rp_stack_namer_destroy(self->process.namer);
	if (self->tasks >= 0)
		close(self->tasks);
	self->process.namer = NULL;
	self->process.pid = 0;
	self->tasks = -1;
}

/* The newest child of PID, or 0. */
static pid_t
child_of(struct rp_sampler *self, pid_t pid)
{
	char *name = rp_format("task/%d/children", pid);
	int32_t child = 0;

	rp_proc_read(&self->text, pid, name);
	for (struct rp_str rest = rp_str_trim(rp_buf_str(&self->text)); rest.n;)
		rp_parse_index(rp_str_cut(&rest, ' '), &child);
	free(name);
	return child;
}

/*
 * The process that the probe measures. Until there is one, it is the child or what a script is
 * running. Leaves its program's name in the text.
 */
static pid_t
find_process(struct rp_sampler *self)
{
	const struct rp_map *map = self->process.map;
	pid_t pid = map->owner ? map->owner : map->child;

	while (pid && rp_proc_link(&self->text, pid, "exe")) {
		struct rp_str exe = rp_buf_str(&self->text);

		rp_str_chop(&exe, " (deleted)");
		self->text.n = exe.n;
		if (rp_str_equal(exe, rp_buf_str(&self->own_exe)))
			return 0;
		if (map->owner || !rp_str_among(rp_str_basename(exe), wrappers))
			return pid;
		pid = child_of(self, pid);
	}
	return 0;
}

/* What a script ran before the measured program is not part of the profile. */
static void
follow_process(struct rp_sampler *self)
{
	struct rp_sampled_process *process = &self->process;
	struct rp_sample_tree *tree = rp_sample_recorder_tree(process->recorder);
	bool has_owner = process->map->owner;
	pid_t pid = find_process(self);

	if (pid && (pid != process->pid ||
	            !rp_str_equal(rp_buf_str(&self->text), rp_buf_str(&self->exe)))) {
		char *tasks = rp_format("/proc/%d/task", pid);

		leave_process(self);
		if (!self->has_had_owner)
			rp_sample_tree_mark(tree);
		self->exe.n = 0;
		rp_buf_add(&self->exe, rp_buf_str(&self->text));
		process->pid = pid;
		process->namer = rp_stack_namer_create(self->sites, pid);
		self->tasks = open(tasks, O_RDONLY | O_CLOEXEC);
		self->links = 0;
		free(tasks);
	}
	if (has_owner && !self->has_had_owner)
		rp_sample_tree_forget_marked(tree);
	self->has_had_owner = has_owner;
}

/* The kernel lists threads from the oldest, so those that we know keep their order. */
static void
list_threads(struct rp_sampler *self)
{
	size_t known = self->members.n, next = 0, kept = 0;
	rp_pids tids = {0};

	rp_proc_list(&tids, self->process.pid);
	for (size_t i = 0; i < known; i++)
		if (next < tids.n && tids.v[next] == self->members.v[i].tid) {
			self->members.v[kept++] = self->members.v[i];
			next++;
		} else {
			rp_sampled_thread_round(self->members.v[i].thread);
			rp_sampled_thread_destroy(self->members.v[i].thread);
		}
	for (self->members.n = kept; next < tids.n; next++) {
		*RP_PUSH(self->members) = (struct member){
		    tids.v[next],
		    rp_sampled_thread_create(&self->process, tids.v[next], self->last_thorough)};
		self->process.hurry_until = self->process.now + SEARCH_EVERY;
	}
	free(tids.v);
}

/* That directory has a link for each thread. */
static bool
has_other_thread_count(struct rp_sampler *self)
{
	nlink_t before = self->links;
	struct stat st;

	self->links = fstat(self->tasks, &st) == 0 ? st.st_nlink : 0;
	return self->links != before;
}

static void
read_clocks(struct rp_sampled_process *process)
{
	process->clock = process->map->clock;
	rp_ticks_calibrate(&process->clock);
	process->clock.origin = rp_ticks(process->clock.cycles);
	process->clock.origin_monotonic = process->now = rp_now();
}

/* Returns the time since the round before. */
static int64_t
take_round(struct rp_sampler *self)
{
	struct rp_sampled_process *process = &self->process;
	const struct rp_map *map = process->map;
	int64_t before = process->now;
	bool searches;

	read_clocks(process);
	process->is_paused = map->leaving_out_since || map->left_out != self->left_out;
	self->left_out = map->left_out;
	process->is_thorough =
	    process->now - self->last_thorough >= PERIODS_UNTIL_THOROUGH * process->period;
	searches = process->is_thorough && process->now >= self->next_search;
	if (searches || !process->pid ||
	    (map->owner ? map->owner != process->pid || !self->has_had_owner
	                : process->is_thorough))
		follow_process(self);
	if (process->pid && (process->is_thorough || !self->links) &&
	    (has_other_thread_count(self) || searches))
		list_threads(self);
	for (size_t i = 0; i < self->members.n; i++)
		rp_sampled_thread_round(self->members.v[i].thread);
	if (searches) {
		rp_sample_recorder_name_nodes(process->recorder);
		self->next_search = process->now + SEARCH_EVERY;
	}
	if (process->is_thorough)
		self->last_thorough = process->now;
	return process->now - before;
}

static int64_t
periods_between_samples(const struct rp_sampler *self)
{
	if (self->process.rings || self->process.map->traces || self->rate != RP_USUAL_SAMPLE_RATE)
		return 1;
	return RP_MIN(1 + self->only_stops / SLOW_DOWN_EVERY, MOST_PERIODS_BETWEEN_STOPS);
}

/* Reports take the noise of a profile from its rate, so that must be the true one. */
static void
note_passed_time(struct rp_sampler *self, int64_t passed)
{
	const struct rp_sampled_process *process = &self->process;

	if (passed > LONGEST_GAP + 2 * process->period)
		self->missed += passed;
	self->weighted_time += (double)passed * (double)periods_between_samples(self);
	if (process->stops && !process->rings)
		self->only_stops += passed;
	if (self->weighted_time > 0)
		self->area->rate =
		    (uint32_t)(0.5 + self->rate * (double)(process->now - self->started) /
		                         self->weighted_time);
}

static int64_t
next_round(const struct rp_sampler *self)
{
	const struct rp_sampled_process *process = &self->process;
	int64_t pause = process->period * periods_between_samples(self);

	if (process->pid && process->now >= process->hurry_until)
		pause = RP_MAX(pause, RP_MIN(process->period * PERIODS_AT_EASE, LONGEST_PAUSE));
	return process->now + rp_varied_pause(pause);
}

static void *
sample(void *context)
{
	struct rp_sampler *self = context;
	struct timespec until;

	do {
		note_passed_time(self, take_round(self));
		until = rp_timespec(next_round(self) - rp_now() + rp_clock(CLOCK_REALTIME));
	} while (sem_timedwait(&self->stop, &until) != 0);
	note_passed_time(self, take_round(self));
	rp_sample_recorder_name_nodes(self->process.recorder);
	leave_process(self);
	return NULL;
}

void
rp_sampler_start(struct rp_sampler *self)
{
	sigset_t all, old;
	int error;

	if (!self)
		return;
	self->started = self->last_thorough = self->process.now = rp_now();
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	if ((error = pthread_create(&self->thread, NULL, sample, self)))
		rp_warn("not sampling: cannot start a thread: %s", strerror(error));
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	self->is_started = !error;
}

bool
rp_sampler_write(struct rp_sampler *self, struct rp_writer *out)
{
	if (self)
		rp_sample_recorder_take(self->process.recorder, &self->lines);
	return self && self->lines.n && rp_write_buf(out, &self->lines);
}

/* What holds for every rank is said by the first. */
static void
warn_of_gaps(const struct rp_sampler *self)
{
	const struct rp_sampled_process *process = &self->process;
	int64_t run = process->now - self->started;
	struct rp_sample_counts counts = rp_sample_recorder_counts(process->recorder);
	int32_t rank = process->map->rank;

	if (process->perf_error && process->ptrace_error && (!rank || counts.samples))
		rp_warn("running threads could not be sampled: perf_event_open: %s; ptrace: %s",
		        strerror(process->perf_error), strerror(process->ptrace_error));
	else if (process->ptrace_error && !rank)
		rp_warn("time in the kernel may be charged to the wrong function: ptrace: %s",
		        strerror(process->ptrace_error));
	if (self->missed > RP_SECOND && self->missed > run / 4)
		rp_warn(
		    "rank %d has too few samples: the sampler was held up for %.1f of %.1f seconds",
		    rank, (double)self->missed / RP_SECOND, (double)run / RP_SECOND);
	if (counts.cut > counts.samples / 100)
		rp_warn("rank %d has too many call paths; %" PRIu64 " of %" PRIu64
		        " samples lack their inner functions",
		        rank, counts.cut, counts.samples);
	rp_info(RP_VERBOSE,
	        "rank %d: %" PRIu64 " samples, %" PRIu64 " without their outer frames, %" PRIu64
	        " stops; perf events: %s",
	        rank, counts.samples, counts.broken, process->stops,
	        process->perf_error ? strerror(process->perf_error) : "allowed");
}

void
rp_sampler_finish(struct rp_sampler *self, struct rp_writer *out)
{
	if (!self)
		return;
	if (self->is_started) {
		sem_post(&self->stop);
		pthread_join(self->thread, NULL);
		rp_sampler_write(self, out);
		warn_of_gaps(self);
	}
	rp_sample_recorder_destroy(self->process.recorder);
	free(self->process.spare_numbers.v);
	free(self->members.v);
	rp_buf_free(&self->process.text);
	rp_buf_free(&self->exe);
	rp_buf_free(&self->own_exe);
	rp_buf_free(&self->text);
	rp_buf_free(&self->lines);
	free(self);
}
