/* Keeps a job's claim on its directory, its sets of ranks and its marks. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>
#include <rankpipe/record.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/host.h"
#include "run/job_files.h"
#include "shm/death.h"

#define CLAIM ".job"
#define SAVED "saved"

/* Locks do not reach other hosts on every file system. There, a rank lives while it touches its
 * file. */
#define UNTOUCHED_FOR (150 * RP_SECOND)

enum { TRIES = 80 };

static const char *const set_names[RP_JOB_SETS] = {"alive", "unsaved", "busy", "stuck",
                                                   "finalizing"};

struct rp_job_files {
	int run_fd, fd; /* the run's directory, and the job's in it */
	int alive_fd;   /* this rank's file among the live ones, which it keeps locked */
	char key[20];
	int32_t rank;
	bool is_member[RP_JOB_SETS];
	int64_t touched;
	char *saved;
};

struct name {
	char text[80];
};

static struct name
member_name(enum rp_job_set set, int32_t rank)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s/%d", set_names[set], rank);
	return name;
}

/* In a shared directory, another user's link could lead anywhere. */
static int
open_directory(int at, const char *name)
{
	return openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int
create_file(int at, const char *name)
{
	return openat(at, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool
create_empty_file(int at, const char *name)
{
	int fd = create_file(at, name);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* Calls VISIT for the entries of a directory until it returns true, and returns whether it did. */
static bool
find_entry(int at, const char *name, bool (*visit)(int at, const char *name, void *context),
           void *context)
{
	int fd = open_directory(at, name);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	bool found = false;

	if (!listing)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(listing));)
		found = *entry->d_name != '.' && visit(fd, entry->d_name, context);
	closedir(listing);
	return found;
}

static bool
remove_tree(int at, const char *name, void *unused)
{
	if (unlinkat(at, name, 0) != 0 && errno != ENOENT) {
		find_entry(at, name, remove_tree, unused);
		unlinkat(at, name, AT_REMOVEDIR);
	}
	return false;
}

/* The file holds the name of the host on which it was locked. */
static bool
is_alive(int fd)
{
	struct flock lock = {.l_type = F_WRLCK};
	char host[256] = {0};
	struct stat st;

	if (fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
		return true;
	if (read(fd, host, sizeof(host) - 1) > 0 && strcmp(host, rp_host_name()) == 0)
		return false;
	return fstat(fd, &st) != 0 ||
	       rp_clock(CLOCK_REALTIME) - st.st_mtime * RP_SECOND < UNTOUCHED_FOR;
}

/* Also removes the file of a rank that has died. */
static bool
rank_is_alive(int at, const char *name, void *unused)
{
	int fd = openat(at, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	bool alive;

	(void)unused;
	if (fd < 0)
		return errno != ENOENT;
	alive = is_alive(fd);
	close(fd);
	return alive || (unlinkat(at, name, 0) != 0 && errno != ENOENT);
}

/* Once the set of live ranks is gone, nobody can join. */
static bool
remove_if_deserted(int fd)
{
	if (unlinkat(fd, set_names[RP_RANKS_ALIVE], AT_REMOVEDIR) != 0 && errno != ENOENT)
		return false;
	find_entry(fd, ".", remove_tree, NULL);
	return true;
}

static bool
add_mark(int at, const char *name, void *marks)
{
	struct rp_str text = rp_str(name);
	int32_t mark;

	(void)at;
	if (rp_str_skip(&text, "mark-") && rp_parse_index(text, &mark))
		*(unsigned *)marks |= (unsigned)mark;
	return false;
}

/* NFS remembers that a name was absent, but a listing is fresh. */
static unsigned
read_marks(int fd)
{
	unsigned marks = 0;

	find_entry(fd, ".", add_mark, &marks);
	return marks;
}

/*
 * Removes the files of a job that has ended. One that is about to end does not count: MPICH's
 * mpirun may return a moment before the recorders are done.
 */
static bool
is_other_live_job(int at, const char *name, void *key)
{
	int fd = open_directory(at, name);
	bool alive = fd >= 0 && (find_entry(fd, set_names[RP_RANKS_ALIVE], rank_is_alive, NULL) ||
	                         !remove_if_deserted(fd));
	bool is_ending = alive && read_marks(fd) & (RP_MARK_ENDING | RP_MARK_KILL);

	if (fd >= 0)
		close(fd);
	if (!alive)
		unlinkat(at, name, AT_REMOVEDIR);
	return alive && !is_ending && strcmp(name, key) != 0;
}

static bool
enter(struct rp_job_files *job)
{
	if ((job->alive_fd = create_file(job->fd, member_name(RP_RANKS_ALIVE, job->rank).text)) < 0)
		return false;
	if (fcntl(job->alive_fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
		rp_write_all(job->alive_fd, rp_str(rp_host_name()));
	return true;
}

static void
close_job(struct rp_job_files *job)
{
	if (job->fd >= 0)
		close(job->fd);
	if (job->alive_fd >= 0)
		close(job->alive_fd);
	job->fd = job->alive_fd = -1;
}

/* The claim gets its name with this rank in it, so it never looks deserted. Sets errno. */
static bool
claim(struct rp_job_files *job)
{
	char *draft = rp_format(CLAIM "-%s-%d-%d", job->key, job->rank, getpid()),
	     *inner = rp_format("%s/%s", draft, job->key);
	bool ok = mkdirat(job->run_fd, draft, 0777) == 0 &&
	          mkdirat(job->run_fd, inner, 0777) == 0 &&
	          (job->fd = open_directory(job->run_fd, inner)) >= 0 &&
	          mkdirat(job->fd, set_names[RP_RANKS_ALIVE], 0777) == 0 && enter(job) &&
	          renameat(job->run_fd, draft, job->run_fd, CLAIM) == 0;
	int error = errno;

	if (!ok) {
		close_job(job);
		remove_tree(job->run_fd, draft, NULL);
	}
	free(inner);
	free(draft);
	errno = error;
	return ok;
}

static bool
stop_at_first(int at, const char *name, void *rank)
{
	(void)at;
	return rp_parse_index(rp_str(name), rank);
}

/* Fails with EAGAIN if other ranks have changed the claim meanwhile. */
static enum rp_job_joined
try_to_join(struct rp_job_files *job)
{
	int claim_fd = open_directory(job->run_fd, CLAIM);

	if (claim_fd >= 0) {
		job->fd = open_directory(claim_fd, job->key);
		close(claim_fd);
	}
	if (job->fd >= 0 && enter(job))
		return RP_JOB_JOINED;
	if (job->fd >= 0 && errno != EEXIST && errno != ENOENT && errno != ESTALE)
		return errno == EACCES ? RP_JOB_IN_USE : RP_JOB_FAILED;
	if (job->fd >= 0 &&
	    rank_is_alive(job->fd, member_name(RP_RANKS_ALIVE, job->rank).text, NULL))
		return RP_JOB_RANK_TAKEN;
	close_job(job);
	if (find_entry(job->run_fd, CLAIM, is_other_live_job, job->key))
		return RP_JOB_IN_USE;
	if (claim(job))
		return RP_JOB_JOINED;
	if (errno == ENOTEMPTY || errno == EEXIST)
		errno = EAGAIN;
	return RP_JOB_FAILED;
}

static void
destroy(struct rp_job_files *job)
{
	int error = errno;

	close_job(job);
	if (job->run_fd >= 0)
		close(job->run_fd);
	free(job->saved);
	free(job);
	errno = error;
}

enum rp_job_joined
rp_job_join(struct rp_job_files **result, const char *directory, uint64_t key, int32_t rank)
{
	struct rp_job_files *job = rp_alloc(1, sizeof(*job));
	enum rp_job_joined joined = RP_JOB_FAILED;

	*job = (struct rp_job_files){.fd = -1, .alive_fd = -1, .rank = rank, .touched = rp_now()};
	snprintf(job->key, sizeof(job->key), "%016" PRIx64, key);
	job->run_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	for (int i = 0;
	     job->run_fd >= 0 && (joined = try_to_join(job)) == RP_JOB_FAILED && errno == EAGAIN;
	     i++) {
		if (i == TRIES) {
			joined = RP_JOB_IN_USE;
			break;
		}
		rp_sleep(i * RP_MILLISECOND);
	}
	if (joined != RP_JOB_JOINED) {
		destroy(job);
		return joined;
	}
	job->is_member[RP_RANKS_ALIVE] = true;
	job->saved = rp_format("%s/" CLAIM "/%s/" SAVED, directory, job->key);
	if (fcntl(job->fd, F_SETSIG, RP_WAKE_SIGNAL) == 0)
		fcntl(job->fd, F_NOTIFY, DN_CREATE | DN_MULTISHOT);
	*result = job;
	return joined;
}

bool
rp_job_is_in(const char *directory, uint64_t key)
{
	char *path = rp_format("%s/" CLAIM "/%016" PRIx64, directory, key);
	bool exists = access(path, F_OK) == 0;

	free(path);
	return exists;
}

/* An open file that is removed would stay behind on NFS. */
void
rp_job_leave(struct rp_job_files *job, int64_t ns)
{
	int64_t deadline = rp_now() + ns, pause = 5 * RP_MILLISECOND;
	char *path;

	if (!job)
		return;
	for (int set = RP_JOB_SETS - 1; set > RP_RANKS_ALIVE; set--)
		rp_job_set_member(job, set, false);
	close(job->alive_fd);
	job->alive_fd = -1;
	rp_job_set_member(job, RP_RANKS_ALIVE, false);
	if (remove_if_deserted(job->fd)) {
		path = rp_format(CLAIM "/%s", job->key);
		unlinkat(job->run_fd, path, AT_REMOVEDIR);
		unlinkat(job->run_fd, CLAIM, AT_REMOVEDIR);
		free(path);
	}
	for (; rp_now() < deadline && rp_job_any_member(job, RP_RANKS_ALIVE) >= 0;
	     pause += pause / 4)
		rp_sleep(pause);
	destroy(job);
}

void
rp_job_touch(struct rp_job_files *job, int64_t ns)
{
	if (rp_now() - job->touched < ns)
		return;
	futimens(job->alive_fd, NULL);
	job->touched = rp_now();
}

int64_t
rp_job_last_touch(const struct rp_job_files *job, int32_t rank)
{
	int fd = openat(job->fd, member_name(RP_RANKS_ALIVE, rank).text,
	                O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat st = {0};

	if (fd >= 0) { /* Opening makes NFS ask the server. */
		fstat(fd, &st);
		close(fd);
	}
	return st.st_mtim.tv_sec * RP_SECOND + st.st_mtim.tv_nsec;
}

void
rp_job_remove_member(struct rp_job_files *job, enum rp_job_set set, int32_t rank)
{
	unlinkat(job->fd, member_name(set, rank).text, 0);
}

void
rp_job_set_member(struct rp_job_files *job, enum rp_job_set set, bool is_member)
{
	struct name name = member_name(set, job->rank);

	if (is_member == job->is_member[set])
		return;
	job->is_member[set] = is_member;
	if (!is_member)
		rp_job_remove_member(job, set, job->rank);
	for (int i = 0;
	     is_member && i < TRIES && !create_empty_file(job->fd, name.text) && errno == ENOENT;
	     i++)
		mkdirat(job->fd, set_names[set], 0777);
}

int32_t
rp_job_any_member(const struct rp_job_files *job, enum rp_job_set set)
{
	int32_t rank;

	return find_entry(job->fd, set_names[set], stop_at_first, &rank) ? rank : -1;
}

static bool
count_entry(int at, const char *name, void *count)
{
	(void)at;
	(void)name;
	++*(int32_t *)count;
	return false;
}

int32_t
rp_job_count_members(const struct rp_job_files *job, enum rp_job_set set)
{
	int32_t count = 0;

	find_entry(job->fd, set_names[set], count_entry, &count);
	return count;
}

bool
rp_job_claim_empty_set(struct rp_job_files *job, enum rp_job_set set)
{
	return unlinkat(job->fd, set_names[set], AT_REMOVEDIR) == 0;
}

bool
rp_job_mark(struct rp_job_files *job, enum rp_job_mark mark)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "mark-%d", mark);
	return create_empty_file(job->fd, name.text) || errno != EEXIST;
}

unsigned
rp_job_marks(const struct rp_job_files *job)
{
	return read_marks(job->fd);
}

static struct name
saved_name(int32_t rank, const char *suffix)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), SAVED "/%d%s", rank, suffix);
	return name;
}

void
rp_job_save(struct rp_job_files *job, struct rp_str records)
{
	struct name draft = saved_name(job->rank, ".new"), name = saved_name(job->rank, ".rp");
	int fd = create_file(job->fd, draft.text);
	bool ok;

	if (fd < 0 && errno == ENOENT) {
		mkdirat(job->fd, SAVED, 0777);
		fd = create_file(job->fd, draft.text);
	}
	ok = fd >= 0 && rp_write_all(fd, RP_STR(RP_BEGIN_LINE "\n")) && rp_write_all(fd, records) &&
	     rp_write_all(fd, RP_STR(RP_END_LINE "\n"));
	if (fd >= 0)
		ok &= close(fd) == 0;
	if (!ok || renameat(job->fd, draft.text, job->fd, name.text) != 0) {
		unlinkat(job->fd, draft.text, 0);
		unlinkat(job->fd, name.text, 0);
	}
}

bool
rp_job_has_left_unsaved(const struct rp_job_files *job, int32_t rank)
{
	return faccessat(job->fd, saved_name(rank, ".rp").text, F_OK, 0) != 0 &&
	       faccessat(job->fd, member_name(RP_RANKS_ALIVE, rank).text, F_OK, 0) != 0;
}

void
rp_job_save_link(struct rp_job_files *job, int32_t rank, struct rp_str name)
{
	char *target = rp_format("../../../%.*s", RP_FMT(name));

	if (symlinkat(target, job->fd, saved_name(rank, ".rp").text) != 0)
		rp_info(RP_VERBOSE, "%s: %s", job->saved, strerror(errno));
	free(target);
}

const char *
rp_job_saved(const struct rp_job_files *job)
{
	return job->saved;
}
