/* Passes a dying program's note to the recorder, through a mapping of the header alone. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "probe/fatal.h"

/* The recorder may be stuck on a file system, and the program must still be able to die. */
#define LONGEST_WAIT (30 * RP_SECOND)

static struct rp_map *header;
static pid_t watched;
static _Atomic pid_t telling_thread;

void *
rp_fatal_next(void **cache, const char *name)
{
	void *next = __atomic_load_n(cache, __ATOMIC_RELAXED);

	if (!next)
		__atomic_store_n(cache, next = dlsym(RTLD_NEXT, name), __ATOMIC_RELAXED);
	return next;
}

static struct rp_map *
map_header(void)
{
	const char *name = getenv(RP_MAP_VARIABLE);
	int fd = name ? open(name, O_RDWR | O_CLOEXEC | O_NOFOLLOW) : -1;
	struct rp_map *map = MAP_FAILED;
	struct stat st;

	if (fd < 0)
		return NULL;
	if (fstat(fd, &st) == 0 && st.st_uid == geteuid() && st.st_size >= (off_t)sizeof(*map))
		map = mmap(NULL, sizeof(*map), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return map == MAP_FAILED ? NULL : map;
}

bool
rp_fatal_begin_watching(bool only_recorders_child)
{
	if (rp_fatal_is_watching() || (!header && !(header = map_header())) ||
	    (only_recorders_child && header->child != getpid()))
		return false;
	if (header->child == getpid())
		rp_map_death(header)->preloaded = true;
	watched = getpid();
	return true;
}

bool
rp_fatal_is_watching(void)
{
	return watched && watched == getpid();
}

struct rp_map *
rp_fatal_map(void)
{
	return rp_fatal_is_watching() && (!header->owner || header->owner == watched) ? header
	                                                                              : NULL;
}

void
rp_fatal_begin_note(struct rp_death_note *note, enum rp_cause cause)
{
	*note = (struct rp_death_note){.cause = cause,
	                               .time = rp_clock(CLOCK_REALTIME),
	                               .pid = getpid(),
	                               .tid = gettid(),
	                               .syscall = RP_NO_SYSCALL};
}

/* Sleeps a moment, and returns whether to go on waiting. The C library's sleep could cancel the
 * thread. */
static bool
pause_for_recorder(int64_t deadline)
{
	syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0,
	        &(struct timespec){.tv_nsec = RP_MILLISECOND}, NULL);
	return rp_now() < deadline && header->supervisor > 0 && kill(header->supervisor, 0) == 0;
}

static bool
try_turn(void)
{
	pid_t nobody = 0;

	return atomic_compare_exchange_strong(&telling_thread, &nobody, gettid());
}

void
rp_fatal_leave_note(const struct rp_death_note *note)
{
	if (!rp_fatal_map() || !try_turn())
		return;
	rp_map_death(header)->note = *note;
	telling_thread = 0;
}

/*
 * A thread that comes second waits for the first, and then a little longer, so that the first gets
 * to end the process in its way.
 */
void
rp_fatal_tell(const struct rp_death_note *note, bool aborts_job)
{
	int64_t deadline = rp_now() + LONGEST_WAIT;
	struct rp_map_death *shared;
	bool waited = false;
	int saved = errno;

	if (!rp_fatal_map() || header->supervisor <= 0 || telling_thread == gettid())
		return;
	shared = rp_map_death(header);
	while (!try_turn() && pause_for_recorder(deadline))
		waited = true;
	if (telling_thread == gettid()) {
		shared->note = *note;
		shared->aborts_job = aborts_job;
		shared->asked++;
		kill(header->supervisor, RP_WAKE_SIGNAL);
		while (shared->answered != shared->asked && pause_for_recorder(deadline))
			continue;
		telling_thread = 0;
	}
	for (deadline = rp_now() + 200 * RP_MILLISECOND; waited && pause_for_recorder(deadline);)
		continue;
	errno = saved;
}
